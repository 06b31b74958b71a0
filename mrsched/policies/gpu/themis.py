"""Themis: finish-time fairness (Mahajan et al., NSDI 2020)."""

from collections.abc import Iterable, Iterator

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.toolkit import Gang, Positive, RoundOrder

_LEAST_S = 1e-9


class _ThemisGang(Gang):
    """`job_s` is the policy's count of job-seconds when it arrived."""

    def __init__(self, view: View, unit: Task | Job, job_s: float) -> None:
        super().__init__(view, unit)
        self.job_s = job_s
        # A batch job is taken to use the whole cluster when it has it to itself.
        self._pace = self.max_width if self.is_batch else 1
        self.length_s = self.left_s(view)
        capacity = sum(view.cluster.capacity[kind] for kind in self.kinds) or self.max_width
        self.cluster_share = self.requested_width / capacity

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
        self._ranked: list[_ThemisGang] = []
        self._job_s = self._counted_s = 0.0

    def add_gang(self, view: View, unit: Task | Job) -> _ThemisGang:
        self._ranked.append(_ThemisGang(view, unit, self._job_s))
        return self._ranked[-1]

    def remove_gang(self, gang: _ThemisGang) -> None:
        self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[_ThemisGang]:
        return self._ranked

    def prepare(self, view: View) -> Iterator[Action]:
        self._job_s += len(self._ranked) * (view.now - self._counted_s)
        self._counted_s = view.now
        return super().prepare(view)

    def plan_round(self, view: View) -> Iterator[Action]:
        self._rank(view)
        for gang in self._ranked:
            gang.packing = "consolidate"
        yield from self.enforce(view, self._ranked)
        yield from self.repack(view, self._ranked)
        for gang in self._ranked:  # devices that are left over are better than none
            gang.packing = "pack"
        yield from self.fill(view, self._ranked)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self.waiting and view.free():
            self._rank(view)
        return self.fill(view, self._ranked)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and only ranks them by fairness"

    def _rank(self, view: View) -> None:
        def fairness(gang: _ThemisGang) -> float:
            age_s = view.now - gang.arrived_s
            jobs = (self._job_s - gang.job_s) / age_s if age_s else count
            private_s = gang.length_s * max(1.0, gang.cluster_share * jobs)
            return (age_s + self.round_s + gang.left_s(view)) / max(private_s, _LEAST_S)

        count = len(self._ranked)
        self._ranked.sort(key=fairness, reverse=True)
