"""Spark's task scheduler: its pools, and delay scheduling with either timer rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mrsched.inputs.settings import NonNegative
from mrsched.model.cluster import Locality
from mrsched.policies.queues.fair import Fair
from mrsched.policies.queues.pools import SLACK
from mrsched.scheduler.actions import Action, Start, Wake
from mrsched.scheduler.handles import Job, Match, Stage
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.view import View


class SparkPools(Fair):
    """Spark's FIFO mode or, with queues, its FAIR mode: FIFO inside a pool that states no order."""

    leaf_order = "fifo"


@dataclass(slots=True)
class _Timer:
    since_s: float
    level: int = Locality.NODE
    clean: bool = True  # no offer was refused since the last reset


class LocalityWait(Placement):
    """Spark's `spark.locality.wait`: a stage goes one level out for each `wait_s` since a reset.

    With `legacy`, as before Spark 3.1, any launch resets the timer. Otherwise only a round of
    offers in which the stage refused none does.
    """

    reads_estimates = False

    def __init__(self, wait_s: NonNegative = 3.0, legacy: bool = False) -> None:
        self._wait_s, self._legacy = wait_s, legacy
        self._timers: dict[Stage, _Timer] = {}
        self._wake_s = 0.0

    def _steps(self, timer: _Timer, now: float) -> float:
        return (now - timer.since_s + SLACK) // self._wait_s if self._wait_s else math.inf

    def place(self, view: View, order: Order) -> Iterator[Action]:
        submitted = self._start_timers(view)
        launched: dict[Stage, int] = {}  # with the nearest level
        refused: list[Stage] = []
        # Spark offers a task's core as the task ends, and only then submits the job's next stage.
        ended = {run.task.job for run in view.finished} if submitted else set()
        late = {job for job in ended if submitted.issuperset(job.ready_stages)}
        passed = set(late)
        while view.waiting_count and view.offer_count:
            if not (match := self._next(view, order, passed, refused)):
                if not late:
                    break
                passed, late = passed - late, set()
                continue
            yield Start(match.task, match.node)
            stage, level = match.task.stage, match.locality
            if level is Locality.NONE:
                continue
            launched[stage] = min(level, launched.get(stage, level))
            if self._legacy:
                self._timers[stage] = _Timer(view.now, level)
        if not self._legacy:
            # Spark offers a task's freed core alone, and every free core at other times.
            offered_all = (submitted or not view.finished) and view.free() == sum(
                map(view.free, view.offers())
            )
            for stage in refused:
                self._timers[stage].clean = False
            for stage, nearest in launched.items():
                if stage not in refused and (offered_all or self._timers[stage].clean):
                    self._timers[stage] = _Timer(view.now, nearest)
        if refused and not view.cluster.heartbeat_s:
            yield from self._wake(view.now, refused)

    def _start_timers(self, view: View) -> set[Stage]:
        """Returns the stages that have just become ready."""
        submitted = set()
        for job in view.changed(self):
            for stage in job.ready_stages:
                if stage not in self._timers:
                    self._timers[stage] = _Timer(view.now)
                    submitted.add(stage)
        for job in view.departed:
            for stage in job.stages:
                self._timers.pop(stage, None)
        return submitted

    def _next(
        self, view: View, order: Order, passed: set[Job], refused: list[Stage]
    ) -> Match | None:
        for job in order.jobs(view):
            if job in passed:
                continue
            if match := view.nearest(job):
                timer = self._timers[match.task.stage]
                if match.locality <= timer.level + self._steps(timer, view.now):
                    return match
                refused.append(match.task.stage)
            elif order.blocking and any(view.too_big(job, node) for node in view.offers()):
                break
            passed.add(job)
        return None

    def _wake(self, now: float, refused: list[Stage]) -> Iterator[Wake]:
        timers = [self._timers[stage] for stage in refused]
        wake_s = min(t.since_s + (self._steps(t, now) + 1) * self._wait_s for t in timers)
        if wake_s < math.inf and not now + SLACK < self._wake_s <= wake_s:
            self._wake_s = wake_s
            yield Wake(wake_s)
