"""A timetable of the tasks that still wait, as a list scheduler builds it."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import islice
from operator import add
from statistics import fmean
from typing import NamedTuple

from mrsched.policies.parts.device_list import DeviceList, nodes_up, of_ample_kinds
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


class Gaps:
    """The times at which one device is free. The last gap has no end."""

    def __init__(self, from_s: float) -> None:
        self._starts_s, self._ends_s = [from_s], [math.inf]

    @property
    def last_s(self) -> float:
        """Return the time from which the device has nothing booked."""
        return self._starts_s[-1]

    def earliest_s(self, ready_s: float, length_s: float) -> float:
        """Return the earliest start, not before `ready_s`, of a gap that is long enough."""
        starts_s, ends_s = self._starts_s, self._ends_s
        gap = bisect_left(ends_s, ready_s + length_s)
        while starts_s[gap] + length_s > ends_s[gap]:
            gap += 1
        return starts_s[gap] if starts_s[gap] > ready_s else ready_s

    def take(self, start_s: float, finish_s: float) -> None:
        gap = bisect_left(self._ends_s, finish_s)
        around = (self._starts_s[gap], start_s), (finish_s, self._ends_s[gap])
        rest = [(from_s, until_s) for from_s, until_s in around if until_s > from_s]
        self._starts_s[gap : gap + 1] = [from_s for from_s, _ in rest]
        self._ends_s[gap : gap + 1] = [until_s for _, until_s in rest]


class Plan:
    """The timetable that `Planner.schedule` fills in.

    It leaves out the stages that no device that is up can run, the tasks beyond the horizon, and
    all that come after either.
    """

    devices: DeviceList
    tasks: dict[Stage, list[Task]]
    """The tasks to book of each stage, the longest first."""
    run_s: dict[Task, dict[int, float]]
    """Each task's time on each device that is up and can run it."""
    mean_s: dict[Stage, float]
    """The time of each stage's longest task, as a mean over the devices."""

    def __init__(
        self, view: View, devices: DeviceList, jobs: Sequence[Job], under_way: Mapping[int, Task]
    ) -> None:
        self._view, self.devices = view, devices
        self._node_of = devices.node_of
        self._gaps = [Gaps(devices.drained_s(device)) for device in range(len(devices))]
        self.tasks, self.run_s, self.mean_s = {}, {}, {}
        self._bookings: list[tuple[Task, TimeSlot]] = []
        # For each stage and node: how many unfinished tasks are there, and when the last ends.
        self._output: dict[Stage, dict[int, tuple[int, float]]] = {}
        for device, task in under_way.items():
            self._count_output(task, device, devices.drained_s(device))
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
            means_s = {}
            for task in islice(stage.waiting_tasks(), count):
                run_s = self.devices.run_s(task)
                self.run_s[task] = run_s = (
                    run_s if all_up else {one: run_s[one] for one in candidates}
                )
                means_s[task] = fmean(run_s.values())
            self.tasks[stage] = sorted(means_s, key=means_s.__getitem__, reverse=True)
            self.mean_s[stage] = max(means_s.values())

    def by_priority(
        self, stages: Sequence[Stage], priority: Mapping[Stage, float]
    ) -> Iterator[Task]:
        """Yield the stages' tasks, highest priority first, but parents before children."""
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
            yield from self.tasks[stage]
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
        run_s, node_of, gaps = self.run_s[task], self._node_of, self._gaps
        ready_s, read_s = self._inputs(task)
        if task.stage.width > 1:
            return self._wide_slot(task, ready_s, read_s)
        least_s, best = math.inf, (0, 0.0, 0.0)
        for device in run_s if candidates is None else candidates:
            node = node_of[device]
            length_s = run_s[device] + read_s[node]
            after_s = length_s + penalty_s[device] if penalty_s else length_s
            if ready_s[node] + after_s < least_s:
                start_s = gaps[device].earliest_s(ready_s[node], length_s)
                if start_s + after_s < least_s:
                    least_s, best = start_s + after_s, (device, start_s, start_s + length_s)
        return TimeSlot(*best)

    def _wide_slot(self, task: Task, ready_s: list[float], read_s: list[float]) -> TimeSlot:
        """Try, for each kind and speed, the devices that are free soonest and no slower."""
        run_s, width = self.run_s[task], task.stage.width
        node_of, kind_of = self._node_of, self.devices.kind_of
        free_s = {one: max(self._gaps[one].last_s, ready_s[node_of[one]]) for one in run_s}
        soonest = sorted(run_s, key=free_s.__getitem__)
        slots = []
        for kind, slowest_s in dict.fromkeys((kind_of[one], run_s[one]) for one in run_s):
            chosen = [one for one in soonest if kind_of[one] == kind and run_s[one] <= slowest_s]
            if len(chosen := chosen[:width]) == width:
                start_s = free_s[chosen[-1]]
                first, *others = sorted(chosen, key=lambda one: read_s[node_of[one]])
                length_s = read_s[node_of[first]] + max(run_s[one] for one in chosen)
                slots.append(TimeSlot(first, start_s, start_s + length_s, tuple(others)))
        return min(slots, key=lambda slot: slot.finish_s)

    def book(self, task: Task, slot: TimeSlot) -> None:
        """Reserve the slot for the task."""
        for device in (slot.device, *slot.other_devices):
            self._gaps[device].take(slot.start_s, slot.finish_s)
        self._count_output(task, slot.device, slot.finish_s)
        self._bookings.append((task, slot))

    def _count_output(self, task: Task, device: int, finish_s: float) -> None:
        by_node, node = self._output.setdefault(task.stage, {}), self._node_of[device]
        count, last_s = by_node.get(node, (0, 0.0))
        by_node[node] = count + 1, max(last_s, finish_s)

    def _inputs(self, task: Task) -> tuple[list[float], list[float]]:
        """Return, by node, when the task could start and how long it would then read."""
        view, stage = self._view, task.stage
        cluster, parents = view.cluster, stage.parents
        nodes = range(len(cluster.nodes))
        if task.replicas or any(parent.done for parent, _ in parents):
            ready_s = [view.data_ready_s(task, node) for node in nodes]
            read_s = [view.read_s(task, node) for node in nodes]
        else:
            ready_s, read_s = [view.now] * len(nodes), [0.0] * len(nodes)
        for parent, size in parents:
            piece = size / (parent.size * stage.size)
            for source, (count, last_s) in self._output.get(parent, {}).items():
                moves_s = [count * piece * each_s for each_s in self.devices._s_per_byte(source)]
                if cluster.network == "overlapped":
                    ready_s = [
                        last_s + move_s if last_s + move_s > at_s else at_s
                        for at_s, move_s in zip(ready_s, moves_s, strict=True)
                    ]
                else:
                    ready_s = [max(at_s, last_s) for at_s in ready_s]
                    read_s = list(map(add, read_s, moves_s))
        return ready_s, read_s
