"""Backfilling, as batch systems do it: Mu'alem and Feitelson, IEEE TPDS 12(6), 2001.

Each ready task counts as a job of the paper: it asks for some devices, for an estimated time.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, filterfalse, islice, takewhile
from operator import attrgetter

from mrsched import Action, Job, Policy, Start, Task, View, Wake, WorkloadTraits
from mrsched.policies.gpu.availability import Availability, Kinds, Need, Reservation
from mrsched.policies.gpu.backlog import Backlog, Shape
from mrsched.toolkit import Count, JobDict, find_devices

_SOON_S = 1e-6
_START_S = attrgetter("start_s")


class _Backfilling(Policy):
    def __init__(self) -> None:
        self._kinds: Kinds | None = None

    def _kinds_of(self, view: View) -> Kinds:
        self._kinds = self._kinds or Kinds(view)
        return self._kinds

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "it queues each task of a job on its own, and does not wait for locality"
        if workload.has_elastic_tasks:
            yield "it runs elastic tasks at the width that they ask for"


def _ready_tasks(jobs: Iterable[Job]) -> Iterator[Task]:
    return (task for job in jobs for task in job.ready_tasks())


def _start_if_due(view: View, task: Task, slot: Reservation) -> Generator[Action, None, bool]:
    """Start a task whose time has come, if its devices are really free. Return whether it did."""
    due = slot.start_s <= view.now + _SOON_S
    if devices := due and find_devices(view, task, kind=slot.kind):
        yield Start(task, devices)
    return bool(devices)


class Easy(_Backfilling):
    """By arrival. A later job may start now if, by the estimates, it does not delay the first."""

    def __init__(self) -> None:
        super().__init__()
        self._backlog: Backlog | None = None

    def decide(self, view: View) -> Iterator[Action]:
        backlog = self._backlog = self._backlog or Backlog(self._kinds_of(view))
        backlog.refresh(view)
        if not view.waiting_count or not view.free():
            return
        queue = _ready_tasks(view.ordered())
        if not (blocked := (yield from self._start_in_order(view, backlog, queue))):
            return
        job, free = blocked
        siblings = takewhile(lambda task: task.job is job, queue)
        for task in chain(siblings, _ready_tasks(_may_fit(view, backlog, free, job))):
            if task.stage.width <= view.free():
                if (yield from _start_if_due(view, task, slot := free.earliest(task))):
                    free.take(slot)
                if not view.free():
                    return

    def _start_in_order(
        self, view: View, backlog: Backlog, queue: Iterator[Task]
    ) -> Generator[Action, None, tuple[Job, Availability] | None]:
        """Start tasks until one must wait. Return its job, and what its reservation leaves free.

        Returns None if no later task could start. The running tasks are many, so they are looked
        at only when that is needed, and again only for a wider task.
        """
        started: dict[Task, Reservation] = {}
        free, widest = None, 0
        for task in queue:
            width = task.stage.width
            if not (slot := self._at_once(view, task)):
                if not backlog.shapes(view):
                    break
                if not free or width > widest:
                    free, widest = self._availability(view, width, started), width
                slot = free.earliest(task)
            if not (yield from _start_if_due(view, task, slot)):
                if not free or width > widest:
                    free = self._availability(view, width, started)
                free.take(slot)
                return task.job, free
            if not view.free():
                break
            started[task] = slot
            if free:
                free.take(slot)
        return None

    def _at_once(self, view: View, task: Task) -> Reservation | None:
        """Return the first task's reservation, if every kind that it can use has room now."""
        width, lengths_s = task.stage.width, self._kinds_of(view).lengths_s(view, task)
        if any(view.free(None, kind) < width for kind in lengths_s):
            return None
        now = view.now
        return min(
            Reservation(now, now + time_s, kind, width) for kind, time_s in lengths_s.items()
        )

    def _availability(
        self, view: View, width: int, started: dict[Task, Reservation]
    ) -> Availability:
        """Return as much of the future as matters while the first task has that width.

        A task that started at this instant counts for the length of its reservation.
        """
        enough = width + view.free() + sum(slot.width for slot in started.values())
        free = Availability(view, self._kinds_of(view), started.values(), enough)
        for task, slot in started.items():
            free.give_back(slot._replace(end_s=task.running[0].finish_s))
        return free


def _may_fit(view: View, backlog: Backlog, free: Availability, after: Job) -> Iterator[Job]:
    """Yield the later jobs by arrival, but for those that are too wide or too long to start now."""

    def until_s(shape: Shape) -> float:
        kinds = [kind for kind in shape.kinds if shape.width <= view.free(None, kind)]
        soon_s = view.now + _SOON_S
        return max((free.profiles[k].shortage_s(shape.width, soon_s) for k in kinds), default=-1.0)

    while job := backlog.next_job(view, after, until_s):
        yield (after := job)


class Conservative(_Backfilling):
    """Every job gets the earliest reservation that delays no other, when it arrives.

    Whenever a job ends, the others move up in order of arrival. If a reservation cannot be kept,
    as when a job outlasts its estimate, all are made again in the order of their times.

    Only the first `depth` waiting jobs get reservations, and the others wait to be among them.
    """

    def __init__(self, depth: Count = 150) -> None:
        super().__init__()
        self._depth, self._was_cut_short = depth, False
        self._slots: JobDict[Task, Reservation] = JobDict()
        # These hold until the job changes.
        self._served: set[Job] = set()  # each of whose ready tasks has a reservation
        self._needs: dict[Job, dict[Task, Need]] = {}

    def decide(self, view: View) -> Iterator[Action]:
        slots = self._slots
        self._forget_changed(view)
        if view.interrupted:
            for task in [task for task in slots if not _is_ready(task)]:
                del slots[task]
        if not view.waiting_count:
            return
        free = Availability(view, self._kinds_of(view), slots.values())
        if free.is_overbooked() or self._next_start_s() < view.now - _SOON_S:
            free = Availability(view, self._kinds_of(view))
            for task in sorted(slots, key=lambda task: slots[task].start_s):
                self._reserve(view, free, task)
        if view.finished or view.interrupted or math.inf in map(_START_S, slots.values()):
            for task, slot in list(slots.items()):
                if (moved := free.move(slot, self._need(view, task))) is not slot:
                    slots[task] = moved
        yield from self._reserve_and_start(view, free)
        # If one is overdue, the event that frees its devices comes first.
        next_s = self._next_start_s()
        if view.now + _SOON_S < next_s < math.inf:
            yield Wake(next_s)

    def notes_on_run(self) -> Iterable[str]:
        if self._was_cut_short:
            yield (
                f"more than {self._depth:,} jobs waited at once, and the later ones got no "
                "reservation and were not backfilled; see its setting depth"
            )

    def _reserve_and_start(self, view: View, free: Availability) -> Iterator[Action]:
        """Reserve for the new tasks, and start the due ones, which may bring more within reach."""
        while True:
            waiting = view.waiting_count
            self._was_cut_short |= waiting > self._depth
            self._forget_changed(view)
            for job in filterfalse(self._served.__contains__, islice(view.ordered(), self._depth)):
                self._served.add(job)
                for task in job.ready_tasks():
                    if task not in self._slots:
                        self._reserve(view, free, task)
            soon_s = view.now + _SOON_S
            for task, slot in [one for one in self._slots.items() if one[1].start_s <= soon_s]:
                if (yield from _start_if_due(view, task, slot)):
                    del self._slots[task]
            if waiting <= self._depth or view.waiting_count == waiting:
                return

    def _next_start_s(self) -> float:
        return min(map(_START_S, self._slots.values()), default=math.inf)

    def _forget_changed(self, view: View) -> None:
        for job in view.changed(self):
            self._served.discard(job)
            self._needs.pop(job, None)

    def _need(self, view: View, task: Task) -> Need:
        needs = self._needs.setdefault(task.job, {})
        if (need := needs.get(task)) is None:
            need = needs[task] = self._kinds_of(view).need(view, task)
        return need

    def _reserve(self, view: View, free: Availability, task: Task) -> None:
        self._slots[task] = slot = free.earliest_for(self._need(view, task))
        free.take(slot)


def _is_ready(task: Task) -> bool:
    return task.job.live and task.stage.parents_done
