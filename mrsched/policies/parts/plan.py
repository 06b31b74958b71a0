"""A timetable of the tasks that still wait, as a list scheduler builds it."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from operator import add
from statistics import fmean
from typing import NamedTuple

from mrsched.policies.parts.device_pool import Pool
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.view import View

_TIE_DIGITS = 9  # ranks that differ by rounding alone are tied
HORIZON = 8  # tasks for each device, from the stages that have several


class Slot(NamedTuple):
    host: int
    start_s: float
    finish_s: float
    others: tuple[int, ...] = ()  # a wide task's further hosts


class Gaps:
    """The times at which one device is free. The last gap has no end."""

    def __init__(self, from_s: float) -> None:
        self._starts_s, self._ends_s = [from_s], [math.inf]

    @property
    def last_s(self) -> float:
        """From when it is free for good."""
        return self._starts_s[-1]

    def earliest_s(self, ready_s: float, length_s: float) -> float:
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
    """`run_s` has each task's time on each device that is up and can run it.

    Stages with no such device, and all that come after them, are left out. So is what lies beyond
    the horizon: the plan then holds only until `lasts` more tasks have been handed out.
    """

    def __init__(
        self, view: View, pool: Pool, jobs: Sequence[Job], under_way: Mapping[int, Task]
    ) -> None:
        self._view, self.pool = view, pool
        self._node_of = [device.node for device in pool.devices]
        self._gaps = [Gaps(pool.drained_s(host)) for host in range(len(pool.devices))]
        self.run_s: dict[Task, dict[int, float]] = {}
        self.booked: list[tuple[Task, Slot]] = []
        # For each stage and node: how many unfinished tasks are there, and when the last ends.
        self._output: dict[Stage, dict[int, tuple[int, float]]] = {}
        for host, task in under_way.items():
            self._count_output(task, host, pool.drained_s(host))
        self.tasks: dict[Stage, list[Task]] = {}  # the longest first
        self.mean_s: dict[Stage, float] = {}
        self.lasts = math.inf
        self._take_in(stage for job in jobs for stage in job.stages if stage.waiting)

    def _take_in(self, stages: Iterable[Stage]) -> None:
        up = self.pool.up()
        all_up = all(up)
        stranded: set[Stage] = set()
        # Ready stages have a horizon of their own, or those that cannot start would shut them out.
        room: dict[tuple[int, ...], int] = {}
        for stage in stages:
            hosts = self.pool.hosts(stage)
            if not all_up:
                hosts = self.pool.enough(stage.width, (h for h in hosts if up[self._node_of[h]]))
            if not hosts or (stranded and any(parent in stranded for parent, _ in stage.parents)):
                stranded.add(stage)
                continue
            count = stage.waiting
            if stage.size > 1:
                need, horizon = (stage.parents_done, *hosts), HORIZON * len(hosts)
                count = min(count, room.setdefault(need, horizon))
                room[need] -= count
                if count < stage.waiting:
                    stranded.add(stage)
                    self.lasts = min(self.lasts, horizon // 2)
                    if not count:
                        continue
            means_s = {}
            for task in islice(stage.waiting_tasks(), count):
                run_s = self.pool.run_s(task)
                self.run_s[task] = run_s = run_s if all_up else {h: run_s[h] for h in hosts}
                means_s[task] = fmean(run_s.values())
            self.tasks[stage] = sorted(means_s, key=means_s.__getitem__, reverse=True)
            self.mean_s[stage] = max(means_s.values())

    def by_priority(
        self, stages: Sequence[Stage], priority: Mapping[Stage, float]
    ) -> Iterator[Task]:
        """The stages' tasks: each time, of the highest stage whose parents have been given."""
        entries = {
            stage: (-round(priority[stage], _TIE_DIGITS), place)
            for place, stage in enumerate(stages)
        }
        front = Front(entries)
        heap = [entries[stage] for stage in front.first]
        heapify(heap)
        while heap:
            stage = stages[heappop(heap)[1]]
            yield from self.tasks[stage]
            for child in front.after(stage):
                heappush(heap, entries[child])

    def best_slot(
        self,
        task: Task,
        hosts: Iterable[int] | None = None,
        penalty_s: Mapping[int, float] | None = None,
    ) -> Slot:
        """The slot, in a gap or at the end, with the least finish time plus its host's penalty."""
        run_s, node_of, gaps = self.run_s[task], self._node_of, self._gaps
        ready_s, read_s = self._inputs(task)
        if task.stage.width > 1:
            return self._wide_slot(task, ready_s, read_s)
        least_s, best = math.inf, (0, 0.0, 0.0)
        for host in run_s if hosts is None else hosts:
            node = node_of[host]
            length_s = run_s[host] + read_s[node]
            after_s = length_s + penalty_s[host] if penalty_s else length_s
            if ready_s[node] + after_s < least_s:
                start_s = gaps[host].earliest_s(ready_s[node], length_s)
                if start_s + after_s < least_s:
                    least_s, best = start_s + after_s, (host, start_s, start_s + length_s)
        return Slot(*best)

    def _wide_slot(self, task: Task, ready_s: list[float], read_s: list[float]) -> Slot:
        """For each kind and pace, tries the devices that are free soonest and no slower."""
        run_s, width, kind_of = self.run_s[task], task.stage.width, self.pool.kind_of
        free_s = {h: max(self._gaps[h].last_s, ready_s[self._node_of[h]]) for h in run_s}
        soonest = sorted(run_s, key=free_s.__getitem__)
        slots = []
        for kind, slowest_s in dict.fromkeys((kind_of[host], run_s[host]) for host in run_s):
            hosts = [h for h in soonest if kind_of[h] == kind and run_s[h] <= slowest_s][:width]
            if len(hosts) == width:
                start_s = free_s[hosts[-1]]
                first, *others = sorted(hosts, key=lambda host: read_s[self._node_of[host]])
                length_s = read_s[self._node_of[first]] + max(run_s[host] for host in hosts)
                slots.append(Slot(first, start_s, start_s + length_s, tuple(others)))
        return min(slots, key=lambda slot: slot.finish_s)

    def book(self, task: Task, slot: Slot) -> None:
        for host in (slot.host, *slot.others):
            self._gaps[host].take(slot.start_s, slot.finish_s)
        self._count_output(task, slot.host, slot.finish_s)
        self.booked.append((task, slot))

    def _count_output(self, task: Task, host: int, finish_s: float) -> None:
        by_node, node = self._output.setdefault(task.stage, {}), self._node_of[host]
        count, last_s = by_node.get(node, (0, 0.0))
        by_node[node] = count + 1, max(last_s, finish_s)

    def _inputs(self, task: Task) -> tuple[list[float], list[float]]:
        """For each node: when the task could start there, and how long it would then read."""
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
                moves_s = [count * piece * each_s for each_s in self.pool.s_per_byte(source)]
                if cluster.network == "overlapped":
                    ready_s = [
                        last_s + move_s if last_s + move_s > at_s else at_s
                        for at_s, move_s in zip(ready_s, moves_s, strict=True)
                    ]
                else:
                    ready_s = [max(at_s, last_s) for at_s in ready_s]
                    read_s = list(map(add, read_s, moves_s))
        return ready_s, read_s


class Front:
    """Walks a set of stages with parents before children."""

    def __init__(self, stages: Collection[Stage]) -> None:
        self._awaited = {
            stage: sum(parent in stages for parent, _ in stage.parents) for stage in stages
        }
        self.first = [stage for stage, count in self._awaited.items() if not count]

    def after(self, stage: Stage) -> Iterator[Stage]:
        """Count a stage as given, and yield the children that waited for it alone."""
        for child, _ in stage.children:
            if child in self._awaited:
                self._awaited[child] -= 1
                if not self._awaited[child]:
                    yield child
