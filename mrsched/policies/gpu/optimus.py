"""Optimus: elastic widths by marginal gain (Peng et al., EuroSys 2018)."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import Literal

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.toolkit import Gang, Positive, RoundOrder


def _time_s(gang: Gang, width: int) -> float:
    return gang.remaining_s / (width if gang.is_batch else gang.task.stage.speedup(width))


class Optimus(RoundOrder[Gang]):
    """One GPU for each job, then each further GPU where it cuts the remaining time most.

    It is given the lengths and curves that Optimus fits as jobs run. If there are more jobs than
    GPUs, `first` says which get one: the earliest, as in its authors' code, or the shortest.
    """

    def __init__(
        self, round_s: Positive = 600, first: Literal["earliest", "shortest"] = "earliest"
    ) -> None:
        super().__init__(round_s)
        self._by_length = first == "shortest"

    def _turn(self, gang: Gang) -> float:
        return _time_s(gang, gang.min_width) if self._by_length else gang.job.arrival

    def _next_device(self, job: Job) -> tuple[bool, float]:
        """Return a batch job's rank: jobs with no device go first, and the others by gain."""
        if held := job.devices:
            return True, -job.remaining_s / (held * (held + 1))
        return False, job.remaining_s if self._by_length else job.arrival

    def add_gang(self, view: View, unit: Task | Job) -> Gang:
        gang = Gang(view, unit)
        gang.target_width = gang.min_width
        return gang

    def jobs(self, view: View) -> Iterator[Job]:
        return (
            job
            for job in (view.ordered(self._next_device) if self.batch_jobs else ())
            if job in self.batch_jobs
        )

    def plan_round(self, view: View) -> Iterator[Action]:
        room = self.available(view)
        chosen: dict[Gang, str] = {}
        gains: list[tuple[float, int, Gang]] = []

        def bid(gang: Gang, turn: int) -> None:
            if gang.target_width < gang.max_width:
                gain_s = _time_s(gang, gang.target_width) - _time_s(gang, gang.target_width + 1)
                if gain_s > 0:
                    heappush(gains, (-gain_s, turn, gang))

        for gang in sorted([*self.running, *self.waiting], key=self._turn):
            gang.target_width = gang.min_width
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
                bid(gang, turn)
        yield from self.run_only(view, chosen)
        for gang in self.waiting:
            gang.target_width = gang.min_width
        yield from self.between_rounds(view)

    def between_rounds(self, view: View) -> Iterator[Action]:
        in_turn = view.free() and not self._by_length
        return self.fill(view, sorted(self.waiting, key=self._turn) if in_turn else self.waiting)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield (
                "on jobs of many tasks it preempts nothing, "
                "and gives each free slot by marginal gain"
            )
        if workload.has_training_jobs and not workload.has_elastic_tasks:
            yield "no training job has a scaling curve, so it resizes none"
