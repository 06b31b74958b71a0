"""Job orders that are kept up to date, so that no decision sorts the queue."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from mrsched.scheduler.handles import Job
from mrsched.scheduler.state import JobState

JobKey = Callable[[Job], Any]

_MAX_ORDERS = 16


def by_arrival(job: Job) -> int:
    """Give every job the same key, so that the tie-break by arrival decides."""
    return 0


class StaleOrderError(Exception):
    """A key's value changed at a time when the order does not look at it again."""


class JobOrder:
    """The waiting jobs by a key, then by arrival. Only jobs that changed are moved."""

    audited: ClassVar[bool] = False  # `mrsched check` sets it: every read then tests every key

    def __init__(self, key: JobKey, waiting: dict[JobState, None]) -> None:
        self._key = key
        self._keys: list[tuple[Any, int]] = []
        self._jobs: list[Job] = []
        self._key_of: dict[JobState, tuple[Any, int]] = {}
        self._readers = 0
        self.changed = dict(waiting)

    def __iter__(self) -> Iterator[Job]:
        if self.changed:
            self._update()
        if self.audited:
            self._audit()
        self._readers += 1
        try:
            yield from self._jobs
        finally:
            self._readers -= 1

    def _update(self) -> None:
        if self._readers:  # they go on in the order that they began with
            self._jobs = self._jobs[:]
        keys, jobs, key_of = self._keys, self._jobs, self._key_of
        for job in self.changed:
            old = key_of.get(job)
            new = (self._key(job.handle), job.arrival) if job.ready else None
            if old == new:
                continue
            if old is not None:
                place = bisect_left(keys, old)
                del keys[place], jobs[place], key_of[job]
            if new is not None:
                place = bisect_left(keys, new)
                keys.insert(place, new)
                jobs.insert(place, job.handle)
                key_of[job] = new
        self.changed.clear()

    def _audit(self) -> None:
        for job, (kept, _) in self._key_of.items():
            if (now := self._key(job.handle)) < kept or kept < now:
                raise StaleOrderError(
                    f"the key given to view.ordered changed from {kept!r} to {now!r} for "
                    f"{job.handle!r}, though none of its tasks started or ended, so the order is "
                    "out of date. Use sorted(view.waiting_jobs, key=...) for such a key"
                )

    def forget(self, job: JobState) -> None:
        """Let go of a job that has ended, even if this order is never read again."""
        if job not in self._key_of:
            self.changed.pop(job, None)


class JobIndex:
    """The waiting jobs, their orders, and the jobs that changed since each reader last asked."""

    def __init__(self) -> None:
        self.waiting: dict[JobState, None] = {}
        self._by_arrival = JobOrder(by_arrival, self.waiting)
        self.orders: dict[JobKey, JobOrder] = {by_arrival: self._by_arrival}
        self._unread: dict[object, dict[JobState, None]] = {}
        self._listeners: list[dict[JobState, None]] = []  # each gets every job that changes

    def update(self, job: JobState) -> None:
        """Note that a job arrived or ended, or that one of its tasks started or stopped."""
        if job.ready:
            if job not in self.waiting:
                self.waiting[job] = self._by_arrival.changed[job] = None
        elif job in self.waiting:
            del self.waiting[job]
            self._by_arrival.changed[job] = None
        for changed in self._listeners:
            changed[job] = None

    def forget(self, job: JobState) -> None:
        for order in self.orders.values():
            order.forget(job)

    def add_order(self, key: JobKey) -> JobOrder:
        if len(self.orders) > _MAX_ORDERS:  # a new lambda in every call must not pile up
            del self.orders[list(self.orders)[1]]
        order = self.orders[key] = JobOrder(key, self.waiting)
        self._gather_listeners()
        return order

    def changed_since(self, reader: object, live: Iterable[JobState]) -> list[JobState]:
        changed = self._unread.get(reader)
        if changed is None:
            self._unread[reader] = {}
            self._gather_listeners()
            return list(live)
        jobs = list(changed)
        changed.clear()
        return jobs

    def _gather_listeners(self) -> None:
        keyed = [order.changed for order in self.orders.values() if order is not self._by_arrival]
        self._listeners = [*keyed, *self._unread.values()]
