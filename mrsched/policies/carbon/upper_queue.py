"""GREEN's upper queue: the jobs that are still growing, and their share of the cluster."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from itertools import chain, count, filterfalse
from operator import attrgetter

from mrsched import Job, Running, Task, View
from mrsched.policies.carbon.meter import MeteredGang

_WIDTH, _TURN = attrgetter("width"), attrgetter("turn")


class GreenGang(MeteredGang):
    first_efficiency = 0.0
    degradation = 1.0
    wave = 0  # the tasks that a batch job has finished since its own last round
    turn: tuple[bool, float, int]  # in the upper queue

    def __init__(self, view: View, unit: Task | Job, upper: UpperQueue) -> None:
        super().__init__(view, unit)
        self._upper = upper

    def on_start(self, view: View) -> None:
        super().on_start(view)
        self._upper.count_held(self, self.width)

    def on_stop(self, view: View) -> None:
        super().on_stop(view)
        self._upper.count_held(self, -self.width)

    def on_task_done(self, view: View, run: Running) -> None:
        super().on_task_done(view, run)
        self.wave += run.width


def not_running(jobs: Iterable[GreenGang]) -> Iterator[GreenGang]:
    return filterfalse(_WIDTH, jobs)


class UpperQueue:
    """Keeps its jobs in both orders that `split` may need, so that no decision sorts them."""

    def __init__(self, ranks: bool) -> None:
        self.jobs: dict[GreenGang, None] = {}  # by arrival
        self._by_turn: list[GreenGang] = []
        self._ranks, self._numbers = ranks, count()
        self._held = 0  # by its training tasks

    def add(self, job: GreenGang) -> None:
        self.jobs[job] = None
        self._insert(job, next(self._numbers))

    def remove(self, job: GreenGang) -> None:
        self.count_held(job, -job.width)
        del self.jobs[job]
        self._take_out(job)

    def move(self, job: GreenGang) -> None:
        """Put a job in its new place, after its degradation has been measured."""
        self._take_out(job)
        self._insert(job, job.turn[-1])

    def count_held(self, job: GreenGang, devices: int) -> None:
        if job in self.jobs:
            self._held += devices

    def split(
        self, quota: float, waiting_only: bool
    ) -> tuple[Iterator[GreenGang], Iterator[GreenGang]]:
        """Return the jobs within the queue's share of the devices, and those beyond it.

        One job is always within it, however wide. If not all are, those that have not yet been
        measured go first, and then the least degraded. With `waiting_only`, running training
        tasks are left out, and keep their part of the share. Read the first part before the second.
        """
        held, choose = (self._held, not_running) if waiting_only else (0, iter)
        is_ranked = self._ranks and _exceeds(held, choose(self.jobs), quota)
        jobs = choose(self._by_turn if is_ranked else self.jobs)
        too_wide: list[GreenGang] = []
        return _within(held, jobs, quota, too_wide), chain(too_wide, jobs)

    def _insert(self, job: GreenGang, number: int) -> None:
        job.turn = (job.first_efficiency > 0, -round(job.degradation, 9), number)
        insort(self._by_turn, job, key=_TURN)

    def _take_out(self, job: GreenGang) -> None:
        del self._by_turn[bisect_left(self._by_turn, job.turn, key=_TURN)]


def _exceeds(held: int, jobs: Iterator[GreenGang], quota: float) -> bool:
    for job in jobs if held <= quota else ():
        held += job.target_width
        if held > quota:
            break
    return held > quota


def _within(
    held: int, jobs: Iterator[GreenGang], quota: float, too_wide: list[GreenGang]
) -> Iterator[GreenGang]:
    """Yield jobs until the quota is full, and put those that it skips in `too_wide`."""
    if held and held + 1 > quota:
        return
    for job in jobs:
        if held and held + job.target_width > quota:
            too_wide.append(job)
        else:
            held += job.target_width
            yield job
            if held + 1 > quota:
                return
