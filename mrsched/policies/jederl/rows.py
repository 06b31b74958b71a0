"""Keeps the state of the jobs that a network is shown, in arrays with a row for each stage."""

from collections.abc import Iterable

import numpy as np

from mrsched import Job, Stage, View
from mrsched.policies.jederl.graphs import Floats, Graphs, Indexes, JobGraph, Layout
from mrsched.toolkit import DeviceList, JobDict

_NOT_READY = 0  # in place of a need


class StageRows:
    """`waiting` counts each stage's waiting tasks. `due_s` has each job's likely and least end."""

    graphs: Graphs

    def __init__(self, view: View, devices: DeviceList, layout: Layout, version: int) -> None:
        self._view, self._devices, self._layout, self._version = view, devices, layout, version
        self._graph_of: JobDict[Job, JobGraph] = JobDict()
        self._due_s_of: JobDict[Job, Floats] = JobDict()
        self._first_row: dict[Job, int] = {}
        self.stages: dict[int, Stage] = {}  # by row, without those of ended jobs
        self.waiting, self.due_s = np.zeros(0), np.zeros((0, 2))
        # A need is a number for a stage's kinds, memory and width.
        self._needs: dict[object, int] = {}
        self._eligible: list[frozenset[int]] = [frozenset()]  # by need
        self._is_wide = np.zeros(1, bool)
        self._need = np.zeros(0, np.intp)  # by row
        self._place = np.zeros(0, np.intp)  # by row: in the order of all the ready stages

    def show(self, jobs: Iterable[Job]) -> None:
        """Build the arrays anew. Only then do they lose the rows of the jobs that have ended."""
        self._first_row, stages = {}, list[Stage]()
        for job in jobs:
            if job not in self._graph_of:
                self._graph_of[job] = JobGraph(job, self._devices, self._layout, self._version)
                self._due_s_of[job] = np.zeros(2)
            self._first_row[job] = len(stages)
            stages += self._graph_of[job].stages
        self.stages = dict(enumerate(stages))
        shown = list(self._first_row)
        self.graphs = Graphs.of([self._graph_of[job] for job in shown])
        self.due_s = np.array([self._due_s_of[job] for job in shown])
        self._due_s_of.update(zip(shown, self.due_s, strict=True))  # these follow the array
        self.waiting = np.zeros(len(self.stages))
        self._need, self._place = np.zeros((2, len(self.stages)), np.intp)
        for job in shown:
            self._read(job)

    def forget(self, job: Job) -> None:
        """Let go of a job that has ended, and leave its rows empty."""
        if (first := self._first_row.pop(job, None)) is not None:
            for row in range(first, first + len(job.stages)):
                del self.stages[row]
                self.waiting[row], self._need[row] = 0, _NOT_READY

    def row_of(self, stage: Stage) -> int | None:
        first = self._first_row.get(stage.job)
        return None if first is None else first + self._graph_of[stage.job].row_of[stage]

    def _read(self, job: Job) -> None:
        first, stages = self._first_row[job], job.stages
        rows = slice(first, first + len(stages))
        self.waiting[rows] = [stage.waiting for stage in stages]
        self._need[rows] = _NOT_READY
        for place, stage in enumerate(job.ready_stages, first):
            if stage.parents_done:
                row = first + self._graph_of[job].row_of[stage]
                self._need[row], self._place[row] = self._need_of(stage), place

    def _need_of(self, stage: Stage) -> int:
        if (key := (stage.kinds, stage.memory_mb, stage.width)) not in self._needs:
            self._needs[key] = len(self._eligible)
            self._eligible.append(frozenset(self._devices.eligible(stage)))
            self._is_wide = np.append(self._is_wide, stage.width > 1)
        return self._needs[key]

    def startable(self, idle: set[int]) -> Indexes:
        """Bring the rows up to date, and return those of `startable_stages`, in its order."""
        for job in self._view.changed(self):
            if job in self._first_row:
                self._read(job)
        is_met = np.array([not devices.isdisjoint(idle) for devices in self._eligible])[self._need]
        for row in self.wide(is_met.nonzero()[0]):
            task = next(self.stages[row].waiting_tasks())
            is_met[row] = bool(self._devices.available(task, idle))
        rows = is_met.nonzero()[0]
        return rows[self._place[rows].argsort()]

    def wide(self, rows: Indexes) -> list[int]:
        """Return those of these ready rows whose tasks need several devices."""
        return list(rows[self._is_wide[self._need[rows]]].tolist())
