"""Reads the view into arrays, whenever a learned policy has a choice to make."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mrsched import Assign, Job, Stage, Start, View
from mrsched.policies.jederl.features import Observation, Snapshot
from mrsched.policies.jederl.graphs import TINY_S, Floats, Graphs, Indexes, JobGraph, Layout
from mrsched.policies.jederl.lookahead import Lookahead
from mrsched.policies.jederl.network import Interface
from mrsched.policies.jederl.overrun import Overrun
from mrsched.policies.jederl.reservations import Reservations
from mrsched.toolkit import DeviceList, JobDict

Choice = tuple[int, int]  # a candidate task and a device
Chooser = Callable[[Observation], Choice]


class Observer:
    """Turns the view into observations, and choices into actions.

    At each instant call `refresh`, then `observe` and `assign` in turn until no choice is left.
    """

    def __init__(self, view: View, interface: Interface) -> None:
        self._view, self._devices, self._interface = view, DeviceList(view), interface
        devices, nodes = self._devices, view.cluster.nodes
        kinds = list(view.cluster.kinds)
        kind = np.array([kinds.index(name) for name in devices.kind_of])
        speed = np.array(
            [nodes[n].speed[k] for n, k in zip(devices.node_of, devices.kind_of, strict=True)]
        )
        mean_speed = (np.bincount(kind, speed) / np.bincount(kind))[kind]
        self._layout = Layout(np.array(devices.node_of), kind, speed, speed / mean_speed)
        self._on_node = [np.flatnonzero(self._layout.node == n).tolist() for n in range(len(nodes))]
        self._up: list[bool] = []
        self._free_seen = [-1] * len(nodes)
        self._idle: set[int] = set()
        self._drained_s = np.zeros(len(devices))
        self._jobs: JobDict[Job, JobGraph] = JobDict()
        self._waiting = np.zeros(0)
        self._due_s = np.zeros((0, 2))  # each job's likely and least end
        self._row_of: JobDict[Stage, int] = JobDict()
        self._costs: dict[Stage, Floats] = {}
        self._candidates: list[Stage] = []
        self._reserved = Reservations(len(devices))

    def decide(self, choose: Chooser) -> Iterator[Assign | Start]:
        """Yield the actions of one whole instant."""
        self.refresh()
        while (now := self.observe()) is not None:
            if action := self.assign(*choose(now)):
                yield action

    def refresh(self) -> None:
        """Take in what happened at this instant."""
        view = self._view
        up = [view.is_up(node) for node in range(len(self._on_node))]
        wide_ended = any(run.width > 1 for run in view.finished)
        reset = wide_ended or up != self._up or bool(view.departed or view.interrupted)
        if view.arrived:
            self._add_jobs()
        if reset:
            self._up = up
            self._costs.clear()
            self._reserved = Reservations(len(self._devices))
            self._count_waiting()
        # Reading every device at every instant would cost as much as the network does.
        stale = {attempt.node for attempt in view.finished}
        for node, seen in enumerate(self._free_seen):
            if reset or node in stale or view.free(node) != seen:
                self._read_devices(node, self._on_node[node])

    def _add_jobs(self) -> None:
        """Build the arrays anew. Only then do they lose the rows of the jobs that have ended."""
        jobs, due_s = self._view.jobs, []
        for job in jobs:
            if job in self._jobs:
                due_s.append(self._due_s[self._graphs.job_of[self._row_of[job.stages[0]]]])
            else:
                due_s.append(np.zeros(2))
                self._jobs[job] = JobGraph(
                    job, self._devices, self._layout, self._interface.version
                )
        self._due_s = np.array(due_s)
        self._graphs: Graphs = Graphs.of([self._jobs[job] for job in jobs])
        stages = [stage for job in jobs for stage in job.stages]
        self._row_of.update((stage, row) for row, stage in enumerate(stages))
        self._waiting = np.array([stage.waiting for stage in stages], float)

    def _count_waiting(self) -> None:
        self._waiting[:] = 0
        for stage, row in self._row_of.items():
            if stage.job.live:
                self._waiting[row] = stage.waiting

    def _read_devices(self, node: int, devices: list[int]) -> None:
        view = self._view
        self._free_seen[node] = view.free(node)
        for device in devices:
            named = view.cluster.devices[device]
            self._drained_s[device] = drained_s = view.drained_s(*named)
            if drained_s <= view.now and self._up[node] and not view.assigned(*named):
                self._idle.add(device)
                for task in self._reserved.release(device):
                    self._forget_costs(task.stage)
            else:
                self._idle.discard(device)

    def observe(self) -> Observation | None:
        """Return an observation, or None if there is nothing to choose."""
        view, idle = self._view, self._idle
        startable = self._devices.startable_stages(idle)
        self._candidates = candidates = self._reserved.with_free_tasks(startable)
        if not candidates:
            return None
        rows = self._rows_of(candidates)
        self._waiting[rows] = [stage.waiting for stage in candidates]  # failed tasks come back
        costs = np.array([self._costs_of(stage) for stage in candidates])
        self._rule_out(costs[:, 0])
        is_idle = np.zeros(len(self._drained_s), bool)
        is_idle[list(idle)] = True
        due_s, least_due_s = np.maximum(self._due_s - view.now, 0.0).T
        snapshot = Snapshot(
            graphs=self._graphs,
            layout=self._layout,
            waiting=self._waiting.copy(),
            due_s=due_s,
            least_due_s=least_due_s,
            idle=is_idle,
            free_s=np.maximum(self._free_at_s() - view.now, 0.0),
            ready_rows=rows if len(rows) == len(startable) else self._rows_of(startable),
            rows=rows,
            ready_s=np.maximum(costs[:, 0] - view.now, 0.0),
            busy_s=costs[:, 1],
        )
        if self._interface.version == 1:
            return Observation(snapshot)
        return Overrun(snapshot) if self._interface.reserves else Lookahead(snapshot)

    def _rows_of(self, stages: list[Stage]) -> Indexes:
        return np.array([self._row_of[stage] for stage in stages])

    def _free_at_s(self) -> Floats:
        return np.maximum(self._drained_s, self._reserved.until_s)

    def _rule_out(self, ready_s: Floats) -> None:
        """Forbid queueing behind a wide task, and queueing a wide task."""
        if held := self._devices.held_by_wide_tasks():
            ready_s[:, list(held)] = math.inf
        for row, stage in enumerate(self._candidates):
            if stage.width > 1:
                task = self._reserved.next_task(stage)
                barred = np.ones(len(self._drained_s), bool)
                barred[self._devices.available(task, self._idle)] = False
                ready_s[row, barred] = math.inf

    def _costs_of(self, stage: Stage) -> Floats:
        costs = self._costs.get(stage)
        if costs is None:
            self._costs[stage] = costs = np.zeros((2, len(self._drained_s)))
            costs[0] = math.inf
            task = self._reserved.next_task(stage)
            for device, (ready_s, busy_s) in self._devices.costs(task).items():
                costs[0, device], costs[1, device] = ready_s, busy_s + TINY_S
        return costs

    def _forget_costs(self, stage: Stage) -> None:
        """Drop the costs of a stage whose next task may have changed."""
        if stage.size > 1:
            self._costs.pop(stage, None)

    def assign(self, candidate: int, device: int) -> Assign | Start | None:
        """Return the action, if any, for a choice in the last observation. It must be applied."""
        stage, now = self._candidates[candidate], self._view.now
        task, (ready_s, busy_s) = self._reserved.next_task(stage), self._costs[stage][:, device]
        if self._interface.reserves and device not in self._idle:
            end_s = max(now, self._free_at_s()[device], ready_s) + busy_s
            if self._reserved.add(task, device, end_s):
                self._forget_costs(stage)
                return None
        del self._costs[stage]
        end_s = max(now, self._drained_s[device], ready_s) + busy_s
        idle = set(self._idle) if stage.width > 1 else self._idle
        action = self._devices.assign(task, device, self._idle)
        for taken in idle - self._idle or (device,):
            self._drained_s[taken] = end_s
            self._free_seen[self._devices.node_of[taken]] = -1
        row, stages = self._row_of[stage], self._graphs.stages
        self._waiting[row] -= 1
        due_s, node = self._due_s[self._graphs.job_of[row]], self._devices.node_of[device]
        due_s[0] = max(due_s[0], end_s + stages.rank_s[row] - stages.run_s[row])
        due_s[1] = max(due_s[1], end_s + stages.tail_s[row, node])
        return action
