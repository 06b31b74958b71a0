"""The jobs at the head of a long queue, which are all that a planner looks at."""

from collections.abc import Callable, Iterable
from functools import partial

from mrsched.scheduler.handles import Job
from mrsched.scheduler.job_dict import JobDict
from mrsched.scheduler.view import View

_STAGES_FOR_A_DEVICE = 2


class JobWindow:
    """Takes whole jobs in order, until each kind of device has `stages` waiting stages.

    It widens to two stages for each device, and to the largest batch that has arrived at once.
    """

    def __init__(self, stages: int, by_work: bool) -> None:
        self.stages, self._by_work = stages, by_work
        self.is_cut = False  # whether it left out a job the last time
        self._kinds: JobDict[Job, set[str]] = JobDict()
        self._keys: dict[str, Callable[[Job], tuple[bool, float]]] = {}

    def jobs(self, view: View, under_way: Iterable[Job]) -> list[Job]:
        """Return the window's jobs and those under way, by remaining work or by arrival."""
        kinds, arrived = view.cluster.capacity, sum(len(job.stages) for job in view.arrived)
        self.stages = max(self.stages, arrived, _STAGES_FOR_A_DEVICE * sum(kinds.values()))
        chosen: set[Job] = set()
        for kind in kinds:
            room, key = self.stages, self._keys.setdefault(kind, partial(self._key, kinds, kind))
            for job in view.ordered(key):
                if room <= 0 or kind not in self._kinds[job]:
                    break
                chosen.add(job)
                room -= sum(1 for stage in job.stages if stage.waiting)
        chosen.update(job for job in under_way if job.live)
        self.is_cut = sum(1 for job in chosen if job.waiting) < view.waiting_count
        return sorted(chosen, key=lambda job: (self._rank(job), job.arrival))

    def _rank(self, job: Job) -> float:
        return job.remaining_s if self._by_work else 0.0

    def _key(self, every_kind: Iterable[str], kind: str, job: Job) -> tuple[bool, float]:
        """Put the jobs last that have no use for this kind of device."""
        if job not in self._kinds:
            self._kinds[job] = {one for stage in job.stages for one in stage.kinds or every_kind}
        return kind not in self._kinds[job], self._rank(job)
