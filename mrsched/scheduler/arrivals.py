"""The jobs that have yet to arrive: at a stated time, or a gap after other jobs have ended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import heappop, heappush

from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S
from mrsched.model.records import JobRow
from mrsched.model.workload import JobSpec


class Arrivals:
    """`coming` is a heap of the jobs whose time is known. `ended` is the run's growing record."""

    coming: list[tuple[float, int, JobSpec]]
    awaited: dict[int, int]  # by a job's place, how many it still waits for
    _followers: dict[str, list[int]]
    _jobs: Sequence[JobSpec]
    _ended: list[JobRow]
    _seen: int

    def __init__(self, jobs: Sequence[JobSpec], ended: list[JobRow]) -> None:
        self._jobs, self._ended, self._seen = jobs, ended, 0
        self.coming = sorted(
            (job.submit_s, at, job) for at, job in enumerate(jobs) if not job.after
        )
        self.awaited, self._followers = {}, {}
        for place, job in enumerate(jobs):
            for name in job.after:
                self.awaited[place] = self.awaited.get(place, 0) + 1
                self._followers.setdefault(name, []).append(place)

    def next_s(self) -> float:
        return self.coming[0][0] if self.coming else NEVER_S

    def pop_due(self, now: float, due: list[JobSpec]) -> float:
        """Move the jobs of this instant into `due`. Returns a time that is not before any."""
        while self.next_s() <= now + SAME_INSTANT_S:
            now = max(now, self.next_s())
            due.append(heappop(self.coming)[2])
        return now

    def note_ends(self, now: float) -> None:
        """Give a time to each job whose last predecessor has just finished or failed."""
        for row in self._ended[self._seen :]:
            for place in self._followers.pop(row.job, ()):
                self.awaited[place] -= 1
                if not self.awaited[place]:
                    del self.awaited[place]
                    job = self._jobs[place]
                    at_s = max(job.submit_s, now + job.gap_s)
                    heappush(self.coming, (at_s, place, replace(job, submit_s=at_s)))
        self._seen = len(self._ended)

    def with_followers(self, due: list[JobSpec], now: float) -> Iterator[JobSpec]:
        """Yield the due jobs and those that follow without a gap. Read it after the events."""
        yield from due
        self.note_ends(now)
        while self.coming and self.coming[0][0] <= now:
            yield heappop(self.coming)[2]
