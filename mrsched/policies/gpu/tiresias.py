"""Tiresias: discretised least attained service (Gu et al., NSDI 2019)."""

import math
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Task, View, Wake, WorkloadTraits
from mrsched.policies.gpu.service_queue import InTurn, ServiceQueue
from mrsched.toolkit import Gang, GangOrder, Packing, Positive

_SOON_S = 1e-6


class _TiresiasGang(Gang):
    """Counts its attained service. `level` is its queue, which it leaves at `crosses_s`."""

    def __init__(self, view: View, unit: Task | Job, policy: "Tiresias", number: int) -> None:
        super().__init__(view, unit)
        self._policy, self.number = policy, number
        self.level, self.waits, self.place = 0, True, 0
        self.served_s = self.since_s = 0.0
        self.crosses_s = math.inf

    def on_start(self, view: View) -> None:
        self.since_s, self.waits = view.now, False
        self._policy.note_change(self)

    def on_stop(self, view: View) -> None:
        self.served_s += (view.now - self.since_s) * self.width
        self.waits = True
        self._policy.note_change(self)

    def on_change(self, view: View) -> None:
        self.served_s, self.since_s, self.waits = self.job.served_s, view.now, not self.devices
        self._policy.note_change(self)


class Tiresias(GangOrder[_TiresiasGang]):
    """Three queues by attained GPU-seconds. A job moves down as it crosses a limit.

    Jobs that scattering slows by more than `pack_limit` are consolidated, and the rest fill gaps.
    """

    reads_estimates = False

    def __init__(
        self,
        first_gpu_s: Positive = 3250,
        second_gpu_s: Positive = 7200,
        pack_limit: Annotated[float, Field(ge=1)] = 1.1,
    ) -> None:
        super().__init__()
        if second_gpu_s <= first_gpu_s:
            raise ValueError("second_gpu_s should be more than first_gpu_s")
        self._limits_s, self._pack_limit = (first_gpu_s, second_gpu_s), pack_limit
        self._others: Packing = "pack"  # gaps are worth filling once some job needs whole nodes
        self._queues: list[ServiceQueue[_TiresiasGang]] = [ServiceQueue() for _ in range(3)]
        self._by_number: dict[int, _TiresiasGang] = {}
        self._crossings: list[tuple[float, int]] = []  # a heap of times, with a gang's number
        self._counter = count()

    def add_gang(self, view: View, unit: Task | Job) -> _TiresiasGang:
        gang = _TiresiasGang(view, unit, self, next(self._counter))
        gang.packing = self._others
        if not gang.is_batch and view.worst_slowdown(gang.task) > self._pack_limit:
            gang.packing, self._others = "consolidate", "gaps"
        self._by_number[gang.number] = gang
        self._queues[0].append(gang)
        return gang

    def remove_gang(self, gang: _TiresiasGang) -> None:
        self._queues[gang.level].remove(gang)
        del self._by_number[gang.number]

    def note_change(self, gang: _TiresiasGang) -> None:
        """Note that a job has started or stopped."""
        self._queues[gang.level].note_change(gang)
        self.predict_demotion(gang)

    def predict_demotion(self, gang: _TiresiasGang) -> None:
        """Note when a running job will reach its queue's limit."""
        gang.crosses_s = math.inf
        if gang.level < len(self._limits_s) and not gang.waits:
            left_s = self._limits_s[gang.level] - gang.served_s
            gang.crosses_s = gang.since_s + left_s / gang.devices
            heappush(self._crossings, (gang.crosses_s, gang.number))

    def ranking(self, view: View) -> Iterable[_TiresiasGang]:
        return InTurn(self._queues)

    def prepare(self, view: View) -> Iterator[Action]:
        self.refresh(view)
        soon_s = view.now + _SOON_S
        while self._next_crossing_s() <= soon_s:
            self._demote(soon_s)
        if self.all_fit(view):
            yield from self.fill(view, self.waiting)
        else:
            yield from self.enforce(view, *self._contested(view))
            for queue in self._queues:
                queue.regroup()
        at_s = max(self._next_crossing_s(), soon_s)
        if at_s < math.inf:
            yield Wake(at_s)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and ranks them by attained service"

    def _contested(self, view: View) -> tuple[Iterable[_TiresiasGang], float]:
        """Return the ranking without the running jobs that surely go on, and the devices for it.

        On a large cluster that leaves out most of them. It takes each job's target width to be
        fixed, which a subclass need not keep to.
        """
        ranking, room = self.ranking(view), self.available(view)
        is_simple = len(room) == 1 and not self.batch_jobs and type(self) is Tiresias
        if is_simple and isinstance(ranking, InTurn):
            return ranking.contested(*room.values())
        return ranking, math.inf

    def _next_crossing_s(self) -> float:
        while self._crossings:
            at_s, number = self._crossings[0]
            if (gang := self._by_number.get(number)) and gang.crosses_s == at_s:
                return at_s
            heappop(self._crossings)  # the gang has since stopped, changed or ended
        return math.inf

    def _demote(self, by_s: float) -> None:
        """Move down the jobs that reach their limit by then, keeping their order."""
        due = []
        while self._next_crossing_s() <= by_s:
            due.append(self._by_number[heappop(self._crossings)[1]])
        level = due[0].level  # one queue at a time
        for gang in sorted(dict.fromkeys(due), key=attrgetter("place")):
            if gang.level == level:
                self._queues[level].remove(gang)
                gang.level += 1
                self._queues[gang.level].append(gang)
            self.predict_demotion(gang)
