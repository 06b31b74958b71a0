"""Earliest deadline first (Liu and Layland, JACM 20(1), 1973)."""

import math
from bisect import insort
from collections.abc import Iterable, Iterator
from itertools import takewhile

from mrsched import Action, Job, Reject, Task, View, Wake, WorkloadTraits
from mrsched.toolkit import Gang, GangOrder

_SLACK_S = 1e-9  # a Wake may come this much early, with another event


def _urgency(gang: Gang) -> tuple[float, int]:
    deadline_s = gang.job.deadline_s
    return math.inf if deadline_s is None else deadline_s, gang.job.arrival


class Edf(GangOrder[Gang]):
    """The earliest deadline first, and then the jobs without one. Skips a job that does not fit.

    It preempts jobs of one task, if `preempt`. With `firm`, it rejects a job at its deadline.
    """

    reads_estimates = False

    def __init__(self, preempt: bool = True, firm: bool = False) -> None:
        super().__init__()
        self._preempt, self._firm = preempt, firm
        self._ranked: list[Gang] = []

    def add_gang(self, view: View, unit: Task | Job) -> Gang:
        insort(self._ranked, gang := Gang(view, unit), key=_urgency)
        return gang

    def remove_gang(self, gang: Gang) -> None:
        self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[Gang]:
        return self._ranked

    def prepare(self, view: View) -> Iterator[Action]:
        if self._firm:
            yield from self._reject_late(view)
        self.refresh(view)
        if self._preempt and not self.all_fit(view):
            yield from self.enforce(view, self._ranked)
        else:
            yield from self.fill(view, self._ranked, lazy=True)

    def _reject_late(self, view: View) -> Iterator[Action]:
        due = (gang.job for gang in self._ranked)
        for job in [*takewhile(lambda job: _is_late(job, view.now), due), *view.arrived]:
            if job.live and _is_late(job, view.now):
                yield Reject(job, "its deadline passed")
        for job in view.arrived:
            if job.deadline_s is not None:
                yield Wake(job.deadline_s)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_deadlines:
            yield "no job has a deadline, so it goes by arrival; see deadline_factor"
        if workload.has_batch_jobs and self._preempt:
            yield "it does not preempt the tasks of a job that has many"


def _is_late(job: Job, now: float) -> bool:
    return job.deadline_s is not None and job.deadline_s <= now + _SLACK_S
