"""Ranks jobs by Themis's finish-time fairness, which changes for all of them as time passes."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

_LEAST_S = 1e-9


class Bid(NamedTuple):
    """What a job's fairness is worked out from."""

    arrived_s: float
    job_s: float  # the count of job-seconds when it arrived
    length_s: float
    cluster_share: float
    left_s: float


class FairnessRanking(Generic[T]):
    """Keeps each job's bid in a column of an array, so that all are judged at once."""

    def __init__(self) -> None:
        self.ranked: list[T] = []
        self._order = np.empty(0, np.intp)  # the column of each of those
        self._column_of: dict[T, int] = {}
        self._unused: list[int] = []
        self._bids = np.empty((len(Bid.__annotations__), 0))
        self._jobs = np.empty(0, object)

    def append(self, job: T, bid: Bid) -> None:
        if not self._unused:
            size = len(self._jobs)
            more = max(16, size // 4)
            self._bids = np.pad(self._bids, ((0, 0), (0, more)))
            self._jobs = np.append(self._jobs, np.empty(more, object))
            self._unused += range(size, size + more)
        self._column_of[job] = column = self._unused.pop()
        self._bids[:, column], self._jobs[column] = bid, job
        self.ranked.append(job)
        self._order = np.concatenate((self._order, (column,)))

    def remove(self, job: T) -> None:
        column = self._column_of.pop(job)
        others = self._order != column
        del self.ranked[others.argmin()]
        self._order, self._jobs[column] = self._order[others], None
        self._unused.append(column)

    def set_left(self, job: T, left_s: float) -> None:
        self._bids[-1, self._column_of[job]] = left_s

    def sort(self, now: float, job_s: float, lease_s: float) -> None:
        """Put first the jobs that would fare worst without a lease. Ties keep their order."""
        arrived_s, before_s, length_s, cluster_share, left_s = self._bids
        age_s = now - arrived_s
        jobs = np.full(len(age_s), float(len(self.ranked)))
        np.divide(job_s - before_s, age_s, out=jobs, where=age_s != 0)
        private_s = length_s * np.maximum(1.0, cluster_share * jobs)
        fairness = (age_s + lease_s + left_s) / np.maximum(private_s, _LEAST_S)
        self._order = self._order[(-fairness[self._order]).argsort(kind="stable")]
        self.ranked = self._jobs[self._order].tolist()
