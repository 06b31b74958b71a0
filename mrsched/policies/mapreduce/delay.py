"""Delay scheduling (Zaharia et al., EuroSys 2010), with the rule of Hadoop 0.21."""

import math
from collections.abc import Callable, Iterable

from mrsched import Action, Job, Locality, Order, View, WorkloadTraits
from mrsched.toolkit import JobDict, LocalityClock, NonNegative, OfferPlacement, OfferRule

NONE: int = Locality.NONE
NODE: int = Locality.NODE
RACK: int = Locality.RACK
REMOTE: int = Locality.REMOTE
_NEVER_S: float = math.inf
_MANY_OFFERS: int = 16


class DelayRule(OfferRule):
    """The rule of `Delay`. Its attributes are listed for the compiler."""

    _wait_s: float
    _clock: LocalityClock
    _last_level: JobDict[Job, int]  # unless it was node-local
    _job: object  # this and the next repeat one entry of that, or its lack
    _level: int
    _next_step: Callable[[Job, float], float]

    def __init__(self, wait_s: float) -> None:
        self._wait_s, self._clock, self._last_level = wait_s, LocalityClock(), JobDict()
        self._job, self._level, self._next_step = None, NODE, self._next_step_s

    def farthest(self, job: Job, now: float) -> int:
        waited_s = self._clock.waited_s(job, now)
        if waited_s < self._wait_s:
            return self._level_of(job)
        if waited_s < 2 * self._wait_s and self._level_of(job) == NODE:
            return RACK
        return REMOTE

    def _level_of(self, job: Job) -> int:
        if job is not self._job:  # a job mostly answers many offers in a row
            self._job, self._level = job, self._last_level.get(job, NODE)
        return self._level

    def _next_step_s(self, job: Job, waited_s: float) -> float:
        if waited_s < self._wait_s:
            return self._wait_s
        return 2 * self._wait_s if waited_s < 2 * self._wait_s else _NEVER_S

    def offers(self, view: View) -> Iterable[int]:
        # On a large idle cluster, skip the offers that every job is bound to decline.
        if view.offer_count <= _MANY_OFFERS:
            return view.offers()
        for job in view.ordered():
            if self.farthest(job, view.now) != NODE:
                return view.offers()
        return view.offers(view.ordered())

    def on_start(self, job: Job, locality: int, now: float) -> None:
        if locality == NONE:
            return
        self._clock.reset(job, now)
        if locality == self._level_of(job):
            return
        self._level = locality
        if locality == NODE:
            del self._last_level[job]
        else:
            self._last_level[job] = locality

    def is_steady(self, job: Job) -> bool:
        return self._clock.is_running(job)

    def review(self, view: View, order: Order) -> Iterable[Action]:
        self._job = None  # so as not to keep one that has ended
        return self._clock.wakes(view, order, self._next_step)


class Delay(OfferPlacement):
    """A job may go one level beyond its last launch after `wait_s`, and two after twice that."""

    def __init__(self, wait_s: NonNegative = 4.5) -> None:
        self.offer_rule = DelayRule(wait_s)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks:
            yield "no task has an input block, so it never waits for locality"
