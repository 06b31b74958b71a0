"""Measures how long each job has waited for locality."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.scheduler.actions import Wake
from mrsched.scheduler.handles import Job
from mrsched.scheduler.job_dict import JobDict
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View


@dataclass(slots=True)
class _Wait:
    earlier_s: float = 0.0  # waited before `since_s`
    since_s: float | None = None  # None while the clock stands still
    declined: dict[int, None] = field(default_factory=dict)  # nodes, the latest last

    def waited_s(self, now: float) -> float:
        # Rounded up slightly, so that a job woken at its deadline has reached it.
        running_s = 0.0 if self.since_s is None else now - self.since_s
        return self.earlier_s + running_s + SAME_INSTANT_S * (1 + now * 1e-6)


_NO_WAIT = _Wait()


class LocalityClock:
    """Times each job's wait. A clock runs for as long as a device that the job declined is free."""

    def __init__(self) -> None:
        self._waits: JobDict[Job, _Wait] = JobDict()
        self._running: dict[Job, _Wait] = {}
        self._wake_s = math.inf  # the latest that it has set

    def waited_s(self, job: Job, now: float) -> float:
        """Return how long the job has waited since its last reset."""
        return (self._waits.get(job, _NO_WAIT) if self._waits else _NO_WAIT).waited_s(now)

    def reset(self, job: Job, now: float) -> None:
        """Set the job's wait back to zero, as when it launches a task."""
        if self._waits and (wait := self._waits.get(job)) is not None:
            wait.earlier_s = 0.0
            if wait.since_s is None:
                del self._waits[job]
            else:
                wait.since_s = now

    def update(
        self, view: View, order: Order, next_step_s: Callable[[Job, float], float]
    ) -> Iterator[Wake]:
        """Start and stop the clocks, and yield a Wake for the next wait that runs out.

        Call it last in each instant. `next_step_s(job, waited_s)` returns the wait at which the job
        may next accept an offer that it now declines.
        """
        now = view.now
        if self._running:
            self._stop_clocks(view)
        if view.waiting_count and view.offer_count:
            self._note_declines(view, order)
        wake_s = math.inf
        for job, wait in self._running.items():
            assert wait.since_s is not None
            due_s = wait.since_s + next_step_s(job, wait.waited_s(now)) - wait.earlier_s
            if now < due_s < wake_s:
                wake_s = due_s
        if wake_s < math.inf and wake_s != self._wake_s:
            self._wake_s = wake_s
            yield Wake(wake_s)

    def _stop_clocks(self, view: View) -> None:
        stopped = []
        for job, wait in self._running.items():
            nodes = wait.declined
            while nodes and not view.free(next(reversed(nodes))):
                nodes.popitem()
            if not nodes or not job.waiting:
                assert wait.since_s is not None
                wait.earlier_s, wait.since_s = wait.earlier_s + view.now - wait.since_s, None
                nodes.clear()
                stopped.append(job)
        for job in stopped:
            del self._running[job]

    def _note_declines(self, view: View, order: Order) -> None:
        """Start the clock of each job that could still use an offer, and so has declined it."""
        lasting_offers = not view.cluster.heartbeat_s
        for job in order.jobs(view):
            wait = self._running.get(job)
            if wait and lasting_offers:
                continue
            for node in view.offers():
                if view.pick(job, node):
                    if wait is None:
                        wait = self._running[job] = self._waits.setdefault(job, _Wait())
                        wait.since_s = view.now
                    wait.declined[node] = None
                    break
                if order.blocking and view.too_big(job, node):
                    return
