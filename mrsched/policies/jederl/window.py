"""Limits the jobs that a network is shown, since each of its choices reads them all."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from operator import attrgetter

from mrsched import Job, Stage, View
from mrsched.toolkit import DeviceList

_REMAINING = attrgetter("remaining_s")


class Window:
    """`jobs` are the live jobs, by arrival, if there are at most `most`.

    Otherwise they are a third as many: those with least work left that have a task to assign.
    In so long a queue the other jobs hardly get a turn.
    """

    def __init__(self, view: View, devices: DeviceList, most: float) -> None:
        self._view, self._devices, self._most = view, devices, most
        self.jobs: dict[Job, None] = {}
        self.is_partial = False
        self._live = 0
        self._keys: dict[str, Callable[[Job], float]] = {
            kind: partial(_remaining_s_if_ready, kind) for kind in view.cluster.kinds
        }

    def refresh(self) -> bool:
        """Take in this instant's arrivals and departures. Return whether `jobs` has changed."""
        view, was_partial = self._view, self.is_partial
        arrived, departed = len(view.arrived), len(view.departed)
        self._live += arrived - departed
        self.is_partial = self._live > self._most
        if self.is_partial:
            return bool(arrived or departed) and self._select()
        if arrived or was_partial:
            self.jobs = dict.fromkeys(view.jobs)
            return bool(self.jobs)
        return False

    @property
    def _room(self) -> int:
        return math.ceil(self._most / 3)

    def refill(self) -> bool:
        """Replace any jobs that have no task left to assign. Return whether `jobs` has changed."""
        return sum(map(_has_waiting_task, self.jobs)) < self._room and self._select()

    def _select(self) -> bool:
        most = self._room
        pool = {
            *filter(_has_waiting_task, self.jobs),
            *islice(self._view.ordered(_REMAINING), most),
        }
        smallest = sorted(pool, key=attrgetter("remaining_s", "arrival"))[:most]
        if not smallest or self.jobs.keys() == set(smallest):
            return False
        self.jobs = dict.fromkeys(sorted(smallest, key=attrgetter("arrival")))
        return True

    def stage_outside(self, idle: set[int]) -> Stage | None:
        """Return a stage that idle devices can run, of the smallest job outside that has one."""
        kinds = {self._devices.kind_of[device] for device in idle} if self.is_partial else ()
        found = filter(None, (self._first_outside(kind, idle) for kind in sorted(kinds)))
        return min(found, key=attrgetter("job.remaining_s", "job.arrival"), default=None)

    def _first_outside(self, kind: str, idle: set[int]) -> Stage | None:
        key = self._keys[kind]
        for job in self._view.ordered(key):
            if job in self.jobs:
                continue
            if key(job) == math.inf:
                break
            for stage in job.ready_stages:
                if stage.parents_done and self._devices.available(
                    next(stage.waiting_tasks()), idle
                ):
                    return stage
        return None


def _has_waiting_task(job: Job) -> bool:
    return job.live and (job.waiting > 0 or any(stage.waiting for stage in job.stages))


def _remaining_s_if_ready(kind: str, job: Job) -> float:
    """Return the job's remaining work if it has a ready task for this kind, or else infinity."""
    for stage in job.ready_stages:
        if stage.parents_done and (stage.kinds is None or kind in stage.kinds):
            return job.remaining_s
    return math.inf
