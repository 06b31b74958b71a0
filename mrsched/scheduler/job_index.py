"""Job orders that are kept up to date, so that no decision sorts the queue."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from mrsched.scheduler.handles import Job
from mrsched.scheduler.state import JobState

if TYPE_CHECKING:
    from mrsched.scheduler.policy import Order

JobKey = Callable[[Job], Any]
_Order = TypeVar("_Order", bound="type[Order]")

AUDIT = SimpleNamespace(orders=False)  # `mrsched check` sets it: every read then tests every key

_MAX_ORDERS: int = 16
_FEW: int = 32  # an order this short is searched for an ended job at once
_METHODS = ("jobs", "prepare", "review")


def by_arrival(job: Job) -> int:
    """Give every job the same key, so that the tie-break by arrival decides."""
    return 0


def key_only(order: _Order) -> _Order:
    """Mark an order class as one that, if its `jobs` returns `view.ordered(key)`, does no more.

    It then always returns that, and takes no actions. So the toolkit's placements stop calling it,
    and call the key only to compare jobs. A subclass that overrides a method loses the mark.
    """
    order._key_only_methods = [getattr(order, name) for name in _METHODS]  # type: ignore[attr-defined]
    return order


def _is_key_only(order: Order) -> bool:
    methods = [getattr(getattr(order, name, None), "__func__", None) for name in _METHODS]
    return methods == getattr(order, "_key_only_methods", None)


class StaleOrderError(Exception):
    """A key's value changed at a time when the order does not look at it again."""


class RankedJob:
    """A job in one order."""

    job: JobState | None  # None once it has ended and left the order
    handle: Job | None
    arrival: int
    key: Any
    is_listed: bool
    has_changed: bool
    is_stale: bool  # its key, which is not needed while it is alone

    def __init__(self, job: JobState) -> None:
        self.job, self.handle, self.arrival, self.key = job, job.handle, job.arrival, None
        self.is_listed = self.has_changed = self.is_stale = False


class JobOrder:
    """The waiting jobs by a key, then by arrival. Only jobs that changed are moved."""

    readers: int  # the iterators under way, which go on in the order that they began with
    is_lazy: bool  # whether the key may be called late
    _key: JobKey
    _ranked: list[RankedJob]
    _handles: list[Job]  # of the same jobs
    _latest: RankedJob | None  # that changed
    _entries: dict[JobState, RankedJob]
    _changed: list[RankedJob]
    _is_audited: bool

    def __init__(self, key: JobKey, waiting: Iterable[JobState]) -> None:
        self._key, self._ranked, self._entries, self._changed = key, [], {}, []
        self.readers, self._is_audited, self.is_lazy = 0, AUDIT.orders, False
        self._handles, self._latest = [], None
        for job in waiting:
            self.note_change(job)

    def note_change(self, job: JobState) -> None:
        entry: RankedJob | None = self._latest
        if entry is None or entry.job is not job:
            entry = self._latest = self._entries.get(job)
            if entry is None:
                entry = self._latest = self._entries[job] = RankedJob(job)
        if self.is_lazy and entry.is_listed and len(self._ranked) == 1 and job.is_waiting:
            entry.is_stale = True
        elif not entry.has_changed:
            entry.has_changed = True
            self._changed.append(entry)

    def forget(self, job: JobState) -> None:
        """Let go of a job that has ended, even if this order is never read again."""
        entry: RankedJob | None = self._entries.pop(job, None)
        if entry is not None:
            entry.job = None
            # Nobody reads an order while no job waits, so a short one may still list it.
            if len(self._ranked) <= _FEW and not self.readers and entry in self._ranked:
                place = self._ranked.index(entry)
                del self._ranked[place], self._handles[place]
                entry.is_listed = False
            if not entry.is_listed:
                entry.handle = None

    def current(self) -> list[Job]:
        """Return the order as it now stands. Callers must not change it."""
        if self._changed and self.readers:
            self._handles = self._handles[:]
        entry: RankedJob
        while self._changed:
            entry = self._changed.pop()
            entry.has_changed = False
            self._move(entry)
        if self._is_audited:
            self._audit()
        return self._handles

    def _move(self, entry: RankedJob) -> None:
        waits: bool = entry.job is not None and entry.job.first_ready is not None
        key = self._key(entry.handle) if waits and entry.handle is not None else None
        if waits == entry.is_listed and (not waits or len(self._ranked) == 1 or key == entry.key):
            entry.key, entry.is_stale = key, False
            return
        if entry.is_listed:
            place = self._place_of(entry)
            if place == len(self._ranked) or self._ranked[place] is not entry:
                place = self._ranked.index(entry)  # the keys have no consistent order, as with NaN
            del self._ranked[place], self._handles[place]
        entry.key, entry.is_listed, entry.is_stale = key, False, False
        if waits and entry.handle is not None:
            if len(self._ranked) == 1:
                self._renew(self._ranked[0])
            place = self._place_of(entry)
            self._ranked.insert(place, entry)
            self._handles.insert(place, entry.handle)
            entry.is_listed = True  # only now, since comparing keys may raise

    def _renew(self, entry: RankedJob) -> None:
        if entry.is_stale and entry.handle is not None:
            entry.key, entry.is_stale = self._key(entry.handle), False

    def _place_of(self, entry: RankedJob) -> int:
        low: int = 0
        high = len(self._ranked)
        while low < high:
            middle = (low + high) >> 1
            other: RankedJob = self._ranked[middle]
            is_tie: bool = other.key is entry.key or other.key == entry.key
            if other.arrival < entry.arrival if is_tie else other.key < entry.key:
                low = middle + 1
            else:
                high = middle
        return low

    def _audit(self) -> None:
        for entry in self._ranked:
            assert entry.handle is not None
            if (now := self._key(entry.handle)) < entry.key or entry.key < now:
                raise StaleOrderError(
                    f"the key given to view.ordered changed from {entry.key!r} to {now!r} for "
                    f"{entry.handle!r}, though none of its tasks started or ended, so the order is "
                    "out of date. Use sorted(view.waiting_jobs, key=...) for such a key"
                )


class OrderedJobs:
    """Iterates over an order, as that stands when the first job is asked for."""

    _order: JobOrder | None  # None at the end
    _ranked: list[Job] | None  # None at the beginning
    _place: int

    def __iter__(self) -> OrderedJobs:
        return self

    def __next__(self) -> Job:
        job = self._next()
        if job is None:
            raise StopIteration
        return job

    def __del__(self) -> None:
        self._close()

    def _next(self) -> Job | None:
        if self._order is None:
            return None
        if self._ranked is None:
            self._ranked = self._order.current()
            self._order.readers += 1
        if self._place >= len(self._ranked):
            self._close()
            return None
        self._place += 1
        return self._ranked[self._place - 1]

    def _close(self) -> None:
        if self._order is not None and self._ranked is not None:
            self._order.readers -= 1
        self._order = None


class JobIndex:
    """The waiting jobs, their orders, and the jobs that changed since each reader last asked."""

    waiting: dict[JobState, None]
    _by_arrival: JobOrder
    _orders: dict[JobKey, JobOrder]
    _keyed: list[JobOrder]  # all but the first
    _unread: dict[object, dict[Job, None]]
    _ranker: Order | None  # the one that `ranked` was last given
    _kept: JobOrder | None  # its order, if it goes by a key only

    def __init__(self) -> None:
        self.waiting, self._keyed, self._unread = {}, [], {}
        self._ranker = self._kept = None
        self._by_arrival = JobOrder(by_arrival, ())
        self._orders = {by_arrival: self._by_arrival}

    def update(self, job: JobState) -> None:
        """Note that a job arrived or ended, or that one of its tasks started or stopped."""
        if job.is_waiting != (job.first_ready is not None):
            job.is_waiting = not job.is_waiting
            if job.is_waiting:
                self.waiting[job] = None
            else:
                del self.waiting[job]
            self._by_arrival.note_change(job)
        order: JobOrder
        if self._keyed:
            for order in self._keyed:
                order.note_change(job)
        if self._unread:
            self._note_unread(job)

    def _note_unread(self, job: JobState) -> None:
        unread: dict[Job, None]
        for unread in self._unread.values():
            unread[job.handle] = None

    def forget(self, job: JobState) -> None:
        order: JobOrder
        for order in self._orders.values():
            order.forget(job)

    def ordered(self, key: JobKey) -> OrderedJobs:
        jobs: OrderedJobs = OrderedJobs.__new__(OrderedJobs)
        jobs._order, jobs._ranked, jobs._place = self.order(key), None, 0
        return jobs

    def ranked(self, ranker: Order, view: Any) -> Iterable[Job]:
        """Return `ranker.jobs(view)`, to be read before the next action and never changed."""
        if ranker is self._ranker:
            return ranker.jobs(view) if self._kept is None else self._kept.current()
        jobs: Iterable[Job] = ranker.jobs(view)
        self._ranker, self._kept = ranker, None
        if type(jobs) is OrderedJobs and _is_key_only(ranker):
            ordered: OrderedJobs = jobs
            self._kept = ordered._order
        if self._kept is not None:
            self._kept.is_lazy = not AUDIT.orders
        return jobs

    def knows_key_of(self, ranker: Order) -> bool:
        """Return whether `ranked` has found that this order goes by a key only."""
        return ranker is self._ranker and self._kept is not None

    def order(self, key: JobKey) -> JobOrder:
        if key is self._by_arrival._key:
            return self._by_arrival
        order: JobOrder | None = self._orders.get(key)
        if order is None:
            if len(self._orders) > _MAX_ORDERS:  # a new lambda in every call must not pile up
                del self._orders[list(self._orders)[1]]
                self._ranker = None
            order = self._orders[key] = JobOrder(key, self.waiting)
            self._keyed = list(self._orders.values())[1:]
        return order

    def changed_since(self, reader: object, live: Iterable[JobState]) -> list[Job]:
        changed = self._unread.get(reader)
        if changed is None:
            self._unread[reader] = {}
            return [job.handle for job in live]
        jobs = list(changed)
        changed.clear()
        return jobs
