"""Optimus: elastic widths by marginal gain (Peng et al., EuroSys 2018)."""

from bisect import insort
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count, filterfalse, groupby
from operator import attrgetter
from typing import Literal

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.toolkit import Gang, Positive, RoundOrder

_ARRIVAL = attrgetter("arrival")


class _OptimusGang(Gang):
    """`tie` orders the gangs of one job: running ones first, each by its last start or stop."""

    def __init__(self, view: View, unit: Task | Job, clock: Iterator[int]) -> None:
        super().__init__(view, unit)
        self.target_width, self.arrival = self.min_width, self.job.arrival
        self._clock = clock
        self._speedups: dict[int, float] = {}
        self.tie = (True, next(clock))

    def speedup(self, width: int) -> float:
        if width not in self._speedups:
            self._speedups[width] = width if self.is_batch else self.task.stage.speedup(width)
        return self._speedups[width]

    def on_start(self, view: View) -> None:
        self.tie = (False, next(self._clock))

    def on_stop(self, view: View) -> None:
        self.tie = (True, next(self._clock))


def _earliest_first(by_arrival: Iterable[_OptimusGang]) -> Iterator[_OptimusGang]:
    for _, gangs in groupby(by_arrival, _ARRIVAL):
        yield from sorted(gangs, key=attrgetter("tie"))


class Optimus(RoundOrder[_OptimusGang]):
    """One GPU for each job, then each further GPU where it cuts the remaining time most.

    It is given the lengths and curves that Optimus fits as jobs run. If there are more jobs than
    GPUs, `first` says which get one: the earliest, as in its authors' code, or the shortest.
    """

    def __init__(
        self, round_s: Positive = 600, first: Literal["earliest", "shortest"] = "earliest"
    ) -> None:
        super().__init__(round_s)
        self._by_length = first == "shortest"
        self._by_arrival: list[_OptimusGang] = []
        self._grown: dict[_OptimusGang, None] = {}  # beyond their least width, in the last round
        self._clock = count()

    def _in_turn(self) -> Iterable[_OptimusGang]:
        if self._by_length:
            gangs = [*self.running, *self.waiting]
            return sorted(gangs, key=lambda gang: gang.remaining_s / gang.speedup(gang.min_width))
        return _earliest_first(self._by_arrival)

    def _next_device(self, job: Job) -> tuple[bool, float]:
        """Return a batch job's rank: jobs with no device go first, and the others by gain."""
        if held := job.devices:
            return True, -job.remaining_s / (held * (held + 1))
        return False, job.remaining_s if self._by_length else job.arrival

    def add_gang(self, view: View, unit: Task | Job) -> _OptimusGang:
        insort(self._by_arrival, gang := _OptimusGang(view, unit, self._clock), key=_ARRIVAL)
        return gang

    def remove_gang(self, gang: _OptimusGang) -> None:
        self._by_arrival.remove(gang)
        self._grown.pop(gang, None)

    def jobs(self, view: View) -> Iterator[Job]:
        return (
            job
            for job in (view.ordered(self._next_device) if self.batch_jobs else ())
            if job in self.batch_jobs
        )

    def plan_round(self, view: View) -> Iterator[Action]:
        room = self.available(view)
        chosen: dict[_OptimusGang, str] = {}
        gains: list[tuple[float, int, _OptimusGang]] = []

        def bid(gang: _OptimusGang, turn: int) -> None:
            if (width := gang.target_width) < gang.max_width:
                left_s = gang.remaining_s
                gain_s = left_s / gang.speedup(width) - left_s / gang.speedup(width + 1)
                if gain_s > 0:
                    heappush(gains, (-gain_s, turn, gang))

        for gang in self._grown:
            gang.target_width = gang.min_width
        self._grown.clear()
        for gang in self._in_turn():
            if not any(room.values()):
                break
            if gang.is_batch:
                gang.reserve(view, room)
            elif kind := next(
                (kind for kind in gang.kinds if room[kind] >= gang.target_width), None
            ):
                chosen[gang] = kind
                room[kind] -= gang.target_width
                bid(gang, len(chosen))
        while gains:
            _, turn, gang = heappop(gains)
            if room[chosen[gang]]:
                room[chosen[gang]] -= 1
                gang.target_width += 1
                self._grown[gang] = None
                bid(gang, turn)
        yield from self.run_only(view, chosen)
        for gang in self._grown:
            if not gang.width:
                gang.target_width = gang.min_width
        yield from self.between_rounds(view)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self._by_length:
            return self.fill(view, self.waiting)
        waiting = filterfalse(attrgetter("width"), self._by_arrival)
        return self.fill(view, _earliest_first(waiting), lazy=True)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield (
                "on jobs of many tasks it preempts nothing, "
                "and gives each free slot by marginal gain"
            )
        if workload.has_training_jobs and not workload.has_elastic_tasks:
            yield "no training job has a scaling curve, so it resizes none"
