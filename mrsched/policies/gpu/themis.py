"""Themis: finish-time fairness (Mahajan et al., NSDI 2020)."""

from collections.abc import Iterable, Iterator
from itertools import islice

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.policies.gpu.finish_times import Bid, FairnessRanking
from mrsched.toolkit import Gang, Positive, RoundOrder


class _ThemisGang(Gang):
    """Adds itself to `stopped` when it stops, after which its time to finish stays the same."""

    def __init__(self, view: View, unit: Task | Job, stopped: dict["_ThemisGang", None]) -> None:
        super().__init__(view, unit)
        self._stopped = stopped
        # A batch job is taken to use the whole cluster when it has it to itself.
        self._pace = self.max_width if self.is_batch else 1

    def on_stop(self, view: View) -> None:
        self._stopped[self] = None

    def first_bid(self, view: View, job_s: float) -> Bid:
        capacity = sum(view.cluster.capacity[kind] for kind in self.kinds) or self.max_width
        length_s = self.left_s(view)
        return Bid(self.arrived_s, job_s, length_s, self.requested_width / capacity, length_s)

    def left_s(self, view: View) -> float:
        """Estimate its time to finish, as it is placed now."""
        runs = [] if self.is_batch else self.task.running
        slowdown = view.slowdown(self.task, runs[0].allocation) if runs else 1.0
        return self.remaining_s / self._pace * slowdown


class Themis(RoundOrder[_ThemisGang]):
    """When leases end, serves first the jobs whose finish-time fairness would be worst without one.

    That is a job's time in the shared cluster over its time on a private 1/N of it, where N is the
    mean number of jobs in its life so far. Jobs bid truthfully and at their own widths, so the
    paper's auction comes down to that order. Winners are consolidated where that is possible.
    """

    def __init__(self, lease_s: Positive = 600) -> None:
        super().__init__(lease_s)
        self._fairness: FairnessRanking[_ThemisGang] = FairnessRanking()
        self._stopped: dict[_ThemisGang, None] = {}  # since the last ranking
        self._job_s = self._counted_s = 0.0

    def add_gang(self, view: View, unit: Task | Job) -> _ThemisGang:
        gang = _ThemisGang(view, unit, self._stopped)
        self._fairness.append(gang, gang.first_bid(view, self._job_s))
        return gang

    def remove_gang(self, gang: _ThemisGang) -> None:
        self._fairness.remove(gang)
        self._stopped.pop(gang, None)

    def ranking(self, view: View) -> Iterable[_ThemisGang]:
        return self._fairness.ranked

    def prepare(self, view: View) -> Iterator[Action]:
        self._job_s += len(self._fairness.ranked) * (view.now - self._counted_s)
        self._counted_s = view.now
        return super().prepare(view)

    def plan_round(self, view: View) -> Iterator[Action]:
        self._rank(view)
        ranked, packing = self._fairness.ranked, self.packing
        self.packing = packing or "consolidate"
        yield from self.enforce(view, ranked)
        winners = islice((gang for gang in ranked if gang.width), len(self.running))
        yield from self.repack(view, winners)
        self.packing = packing  # devices that are left over are better than none
        yield from self.fill(view, ranked, lazy=True)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self.waiting and view.free():
            self._rank(view)
        return self.fill(view, self._fairness.ranked, lazy=True)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and only ranks them by fairness"

    def _rank(self, view: View) -> None:
        for gang in self.running | self._stopped | dict.fromkeys(self.batch_jobs.values()):
            self._fairness.set_left(gang, gang.left_s(view))
        self._stopped.clear()
        self._fairness.sort(view.now, self._job_s, self.round_s)
