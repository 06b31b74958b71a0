"""Delay scheduling (Zaharia et al., EuroSys 2010), with the rule of Hadoop 0.21."""

import math
from collections.abc import Iterable, Iterator

from mrsched import Action, Job, Locality, Match, Order, View, WorkloadTraits
from mrsched.toolkit import JobDict, LocalityClock, NonNegative, OfferPlacement

NONE, NODE, RACK, REMOTE = Locality  # an enum's members are slow to look up
_MANY_OFFERS = 16


class Delay(OfferPlacement):
    """A job may go one level beyond its last launch after `wait_s`, and two after twice that."""

    def __init__(self, wait_s: NonNegative = 4.5) -> None:
        self._wait_s = wait_s
        self._clock = LocalityClock()
        self._last_level: JobDict[Job, Locality] = JobDict()  # unless it was node-local
        self._allowed_now: dict[Job, Locality] = {}

    def _allowed(self, job: Job, now: float) -> Locality:
        """Return the farthest locality level at which the job may launch a task now."""
        waited_s = self._clock.waited_s(job, now)
        if waited_s < self._wait_s:
            return self._last_level.get(job, NODE)
        if waited_s < 2 * self._wait_s and job not in self._last_level:
            return RACK
        return REMOTE

    def _next_step_s(self, job: Job, waited_s: float) -> float:
        if waited_s < self._wait_s:
            return self._wait_s
        return 2 * self._wait_s if waited_s < 2 * self._wait_s else math.inf

    def offers(self, view: View) -> Iterable[int]:
        # On a large idle cluster, skip the offers that every job is bound to decline.
        if view.offer_count > _MANY_OFFERS:
            now = view.now
            if all(self._allowed(job, now) is NODE for job in view.ordered()):
                return view.offers(near=view.ordered())
        return view.offers()

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        allowed = self._allowed_now.get(job)
        if allowed is None:
            self._allowed_now[job] = allowed = self._allowed(job, view.now)
        match = view.pick(job, node, allowed)
        if match and (level := match.locality) is not NONE:
            self._clock.reset(job, view.now)
            if allowed is not NODE:
                del self._allowed_now[job]
                if level is NODE:
                    self._last_level.pop(job, None)
                else:
                    self._last_level[job] = level
        return match

    def place(self, view: View, order: Order) -> Iterator[Action]:
        self._allowed_now.clear()
        yield from super().place(view, order)
        yield from self._clock.update(view, order, self._next_step_s)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks:
            yield "no task has an input block, so it never waits for locality"
