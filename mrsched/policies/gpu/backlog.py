"""The waiting jobs by width and length, so that backfilling need not try each of them."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrsched import Job, View
from mrsched.policies.gpu.availability import Kinds


class Shape(NamedTuple):
    """What a job needs at least to start a task: that many devices, of one of those kinds."""

    width: int
    kinds: tuple[str, ...]


class _Group:
    """The jobs of one shape, by arrival."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.arrivals: list[int] = []
        self.lengths_s = array("d")

    def add(self, job: Job, length_s: float) -> None:
        place = bisect_left(self.arrivals, job.arrival)
        self.jobs.insert(place, job)
        self.arrivals.insert(place, job.arrival)
        self.lengths_s.insert(place, length_s)

    def remove(self, job: Job) -> None:
        place = bisect_left(self.arrivals, job.arrival)
        del self.jobs[place], self.arrivals[place], self.lengths_s[place]

    def first(self, after: int, now: float, until_s: float) -> Job | None:
        start = bisect_right(self.arrivals, after)
        if start == len(self.jobs):
            return None
        in_time = now + np.frombuffer(self.lengths_s)[start:] <= until_s
        place = int(in_time.argmax())
        return self.jobs[start + place] if in_time[place] else None


class Backlog:
    """Finds the jobs that may fit in a gap. A job with many waiting tasks counts as very short."""

    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._groups: dict[Shape, _Group] = {}
        self._shapes: dict[Job, Shape] = {}
        self._unlisted: dict[Job, None] = {}  # most start before anyone looks for them

    def refresh(self, view: View) -> None:
        """Take in the jobs that have changed."""
        for job in view.changed(self):
            if shape := self._shapes.pop(job, None):
                self._groups[shape].remove(job)
                if not self._groups[shape].jobs:
                    del self._groups[shape]
            if job.live and job.waiting:
                self._unlisted[job] = None
            else:
                self._unlisted.pop(job, None)

    def shapes(self, view: View) -> list[Shape]:
        """Return the waiting jobs' shapes for which enough devices are free."""
        self.refresh(view)
        while self._unlisted:
            self._list(view, self._unlisted.popitem()[0])
        free = view.free()
        return [shape for shape in self._groups if shape.width <= free]

    def next_job(self, view: View, after: Job, until_s: Callable[[Shape], float]) -> Job | None:
        """Return the first later arrival that, if started now, could end by its shape's time."""
        found = [
            job
            for shape in self.shapes(view)
            if (job := self._groups[shape].first(after.arrival, view.now, until_s(shape)))
        ]
        return min(found, key=lambda job: job.arrival, default=None)

    def _list(self, view: View, job: Job) -> None:
        stages = job.ready_stages
        if len(stages) == 1 == stages[0].waiting:
            lengths_s = self._kinds.lengths_s(view, next(stages[0].waiting_tasks()))
        else:
            lengths_s = dict.fromkeys(view.cluster.kinds, 0.0)
        self._shapes[job] = shape = Shape(min(stage.width for stage in stages), tuple(lengths_s))
        if shape not in self._groups:
            self._groups[shape] = _Group()
        self._groups[shape].add(job, min(lengths_s.values()))
