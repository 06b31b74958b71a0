"""Backfilling, as batch systems do it: Mu'alem and Feitelson, IEEE TPDS 12(6), 2001.

Each ready task counts as a job of the paper: it asks for some devices, for an estimated time.
"""

import math
from collections.abc import Generator, Iterable, Iterator

from mrsched import Action, Policy, Start, Task, View, Wake, WorkloadTraits
from mrsched.policies.gpu.availability import Availability, Kinds, Reservation
from mrsched.toolkit import JobDict, find_devices

_SOON_S = 1e-6


class _Backfilling(Policy):
    def __init__(self) -> None:
        self._kinds: Kinds | None = None

    def _availability(self, view: View) -> Availability:
        self._kinds = self._kinds or Kinds(view)
        return Availability(view, self._kinds)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "it queues each task of a job on its own, and does not wait for locality"
        if workload.has_elastic_tasks:
            yield "it runs elastic tasks at the width that they ask for"


def _queue(view: View) -> Iterator[Task]:
    return (task for job in view.ordered() for task in job.ready_tasks())


def _start_if_due(view: View, task: Task, slot: Reservation) -> Generator[Action, None, bool]:
    """Start a task whose time has come, if its devices are really free. Return whether it did."""
    due = slot.start_s <= view.now + _SOON_S
    if devices := due and find_devices(view, task, kind=slot.kind):
        yield Start(task, devices)
    return bool(devices)


class Easy(_Backfilling):
    """By arrival. A later job may start now if, by the estimates, it does not delay the first."""

    def decide(self, view: View) -> Iterator[Action]:
        if not view.waiting_count or not view.free():
            return
        free, blocked = self._availability(view), False
        for task in _queue(view):
            if blocked and task.stage.width > view.free():
                continue
            slot = free.earliest(task)
            started = yield from _start_if_due(view, task, slot)
            if started or not blocked:
                free.take(slot)
            blocked = blocked or not started
            if not view.free():
                return


class Conservative(_Backfilling):
    """Every job gets the earliest reservation that delays no other, when it arrives.

    Whenever a job ends, the others move up in order of arrival. If a reservation cannot be kept,
    as when a job outlasts its estimate, all are made again in the order of their times.
    """

    def __init__(self) -> None:
        super().__init__()
        self._slots: JobDict[Task, Reservation] = JobDict()

    def decide(self, view: View) -> Iterator[Action]:
        slots = self._slots
        if view.interrupted:
            for task in [task for task in slots if not _is_ready(task)]:
                del slots[task]
        if not view.waiting_count:
            return
        free = self._availability(view)
        for slot in slots.values():
            free.take(slot)
        if free.is_overbooked() or any(s.start_s < view.now - _SOON_S for s in slots.values()):
            free = self._availability(view)
            for task in sorted(slots, key=lambda task: slots[task].start_s):
                self._reserve(free, task)
        if view.finished or view.interrupted or any(s.start_s == math.inf for s in slots.values()):
            for task, slot in list(slots.items()):
                free.give_back(slot)
                self._reserve(free, task)
        for task in _queue(view):
            if task not in slots:
                self._reserve(free, task)
        for task, slot in list(slots.items()):
            if (yield from _start_if_due(view, task, slot)):
                del slots[task]
        # If one is overdue, the event that frees its devices comes first.
        next_s = min((slot.start_s for slot in slots.values()), default=math.inf)
        if view.now + _SOON_S < next_s < math.inf:
            yield Wake(next_s)

    def _reserve(self, free: Availability, task: Task) -> None:
        self._slots[task] = slot = free.earliest(task)
        free.take(slot)


def _is_ready(task: Task) -> bool:
    return task.job.live and task.stage.parents_done
