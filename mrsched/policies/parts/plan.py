"""A timetable of the tasks that still wait, as a list scheduler builds it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from mrsched.policies.parts.device_list import DeviceList, nodes_up, of_ample_kinds
from mrsched.policies.parts.timetable import Inputs, Timetable
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.view import View

_TIE_DIGITS = 9  # ranks that differ by rounding alone are tied
HORIZON = 8  # how many tasks are planned for each device, from the stages that have several


class TimeSlot(NamedTuple):
    """When a task would run, and on which device."""

    device: int
    start_s: float
    finish_s: float
    other_devices: tuple[int, ...] = ()  # of a wide task


class Plan:
    """The timetable that `Planner.schedule` fills in.

    It leaves out the stages that no device that is up can run, the tasks beyond the horizon, and
    all that come after either.
    """

    devices: DeviceList
    tasks: dict[Stage, list[Task]]
    """The tasks to book of each stage, the longest first."""
    run_s: dict[Task, dict[int, float]]
    """Each task's time on each device that is up and can run it. Equal tasks share a dict."""
    mean_s: dict[Stage, float]
    """The time of each stage's longest task, as a mean over the devices."""

    def __init__(
        self, view: View, devices: DeviceList, jobs: Sequence[Job], under_way: Mapping[int, Task]
    ) -> None:
        self._view, self.devices = view, devices
        self._node_of = devices.node_of
        self._timetable = Timetable(map(devices.drained_s, range(len(devices))), self._node_of)
        self._gaps = self._timetable.gaps
        self.tasks, self.run_s, self.mean_s = {}, {}, {}
        self._bookings: list[tuple[Task, TimeSlot]] = []
        # For each stage and node: how many unfinished tasks are there, and when the last ends.
        self._output: dict[Stage, dict[int, tuple[int, float]]] = {}
        self._inputs_of: dict[Stage, Inputs] = {}  # those of its tasks that have no block
        for device, task in under_way.items():
            self._count_output(task.stage, [TimeSlot(device, 0.0, self._gaps[device].last_s)])
        # How many tasks the planner may hand out before it renews a plan that was cut short.
        self._valid_for = math.inf
        self._add_stages(stage for job in jobs for stage in job.stages if stage.waiting)

    def _add_stages(self, stages: Iterable[Stage]) -> None:
        up = nodes_up(self._view)
        all_up = all(up)
        left_out: set[Stage] = set()
        # Ready stages have a horizon of their own, or those that cannot start would shut them out.
        room: dict[tuple[int, ...], int] = {}
        for stage in stages:
            candidates = self.devices.eligible(stage)
            if not all_up:
                candidates = [one for one in candidates if up[self._node_of[one]]]
                candidates = of_ample_kinds(self.devices, candidates, stage.width)
            if not candidates or (
                left_out and any(parent in left_out for parent, _ in stage.parents)
            ):
                left_out.add(stage)
                continue
            count = stage.waiting
            if stage.size > 1:
                need, horizon = (stage.parents_done, *candidates), HORIZON * len(candidates)
                count = min(count, room.setdefault(need, horizon))
                room[need] -= count
                if count < stage.waiting:
                    left_out.add(stage)
                    self._valid_for = min(self._valid_for, horizon // 2)
                    if not count:
                        continue
            self._add_tasks(stage, count, None if all_up else candidates)

    def _add_tasks(self, stage: Stage, count: int, only: list[int] | None) -> None:
        by_work: dict[float, tuple[dict[int, float], float]] = {}
        tasks, means_s = list(islice(stage.waiting_tasks(), count)), []
        for task in tasks:
            if (work_s := task.remaining_s) not in by_work:
                run_s = self.devices.run_s(task)
                run_s = {one: run_s[one] for one in only} if only else run_s
                by_work[work_s] = run_s, fmean(run_s.values())
            self.run_s[task], mean_s = by_work[work_s]
            means_s.append(mean_s)
        longest_first = sorted(range(count), key=means_s.__getitem__, reverse=True)
        self.tasks[stage], self.mean_s[stage] = [tasks[at] for at in longest_first], max(means_s)

    def by_priority(
        self, stages: Sequence[Stage], priority: Mapping[Stage, float]
    ) -> Iterator[Task]:
        """Yield the stages' tasks, highest priority first, but parents before children."""
        for stage in self.stages_by_priority(stages, priority):
            yield from self.tasks[stage]

    def stages_by_priority(
        self, stages: Sequence[Stage], priority: Mapping[Stage, float]
    ) -> Iterator[Stage]:
        """Yield the stages, highest priority first, but parents before children."""
        entries = {
            stage: (-round(priority[stage], _TIE_DIGITS), place)
            for place, stage in enumerate(stages)
        }
        graph = TopologicalSorter({s: [p for p, _ in s.parents if p in entries] for s in stages})
        graph.prepare()
        heap: list[tuple[float, int]] = []
        while graph.is_active():
            for stage in graph.get_ready():
                heappush(heap, entries[stage])
            stage = stages[heappop(heap)[1]]
            yield stage
            graph.done(stage)

    def best_slot(
        self,
        task: Task,
        candidates: Iterable[int] | None = None,
        penalty_s: Mapping[int, float] | None = None,
    ) -> TimeSlot:
        """Return the slot, in a gap or at the end, in which the task finishes earliest.

        `candidates` limits the devices, and `penalty_s` is added to the finish time on each.
        Neither applies to a wide task. The task's parents must be booked.
        """
        if task.stage.width > 1:
            return self._wide_slot(task)
        run_s = self.run_s[task]
        devices = run_s if candidates is None else dict.fromkeys(candidates)
        self._timetable.consider(devices, run_s, self._inputs(task), penalty_s)
        return TimeSlot(*self._timetable.best())

    def _wide_slot(self, task: Task) -> TimeSlot:
        """Try, for each kind and speed, the devices that are free soonest and no slower."""
        run_s, width, kind_of = self.run_s[task], task.stage.width, self.devices.kind_of
        inputs, free_s, read_s = self._inputs(task), {}, {}
        for one in run_s:
            ready_s, read_s[one] = inputs.on(self._node_of[one])
            free_s[one] = max(self._gaps[one].last_s, ready_s)
        soonest = sorted(run_s, key=free_s.__getitem__)
        slots = []
        for kind, slowest_s in dict.fromkeys((kind_of[one], run_s[one]) for one in run_s):
            chosen = [one for one in soonest if kind_of[one] == kind and run_s[one] <= slowest_s]
            if len(chosen := chosen[:width]) == width:
                start_s = free_s[chosen[-1]]
                first, *others = sorted(chosen, key=read_s.__getitem__)
                length_s = read_s[first] + max(run_s[one] for one in chosen)
                slots.append(TimeSlot(first, start_s, start_s + length_s, tuple(others)))
        return min(slots, key=lambda slot: slot.finish_s)

    def book(self, task: Task, slot: TimeSlot) -> None:
        """Reserve the slot for the task."""
        for device in (slot.device, *slot.other_devices):
            self._gaps[device].take(slot.start_s, slot.finish_s)
        self._count_output(task.stage, [slot])
        self._bookings.append((task, slot))

    def book_stage(self, stage: Stage, penalty_s: Mapping[int, float] | None = None) -> None:
        """Book each of the stage's tasks in turn in its best slot. It is quicker than a loop."""
        tasks, timetable = self.tasks[stage], self._timetable
        run_s = self.run_s[tasks[0]]
        if stage.width > 1 or any(self.run_s[one] is not run_s or one.replicas for one in tasks):
            for task in tasks:
                self.book(task, self.best_slot(task, penalty_s=penalty_s))
            return
        timetable.consider(run_s, run_s, self._inputs(tasks[0]), penalty_s)
        slots = [TimeSlot(*timetable.take_best()) for _ in tasks]
        self._count_output(stage, slots)
        self._bookings += zip(tasks, slots, strict=True)

    def _count_output(self, stage: Stage, slots: list[TimeSlot]) -> None:
        children = stage.children
        for child, _ in children:
            self._inputs_of.pop(child, None)
        by_node, node_of = self._output.setdefault(stage, {}), self._node_of
        for device, _, finish_s, _ in slots if children else ():
            count, last_s = by_node.get(node := node_of[device], (0, 0.0))
            by_node[node] = count + 1, finish_s if finish_s > last_s else last_s

    def _inputs(self, task: Task) -> Inputs:
        if task.replicas:
            return self._find_inputs(task)
        if task.stage not in self._inputs_of:
            self._inputs_of[task.stage] = self._find_inputs(task)
        return self._inputs_of[task.stage]

    def _find_inputs(self, task: Task) -> Inputs:
        stage, inputs = task.stage, Inputs(*self.devices._inputs(task))
        for parent, size in stage.parents:
            if outputs := self._output.get(parent):
                inputs.add_output(self._view.cluster, outputs, size / (parent.size * stage.size))
        return inputs
