"""Counts what each queue holds and asks for, and admits jobs within the limits on running jobs."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from mrsched.model.queues import Queue, Queues
from mrsched.scheduler.state import JobState


@dataclass(slots=True, eq=False)
class _Totals:
    queue: Queue
    parent: "_Totals | None"
    devices: int = 0
    assigned: int = 0
    memory_mb: float = 0.0
    demand: int = 0
    demand_mb: float = 0.0
    jobs: int = 0
    waiting_jobs: int = 0
    devices_by_user: Counter[str | None] = field(default_factory=Counter)
    memory_by_user: dict[str | None, float] = field(default_factory=dict)
    waiting_by_user: Counter[str | None] = field(default_factory=Counter)

    def path(self) -> "list[_Totals]":
        return [self, *self.parent.path()] if self.parent else [self]


class QueueUsage:
    """What a queue and those below it hold and ask for. It is read-only, and always current."""

    __slots__ = ("_totals",)

    def __init__(self, totals: _Totals) -> None:
        self._totals = totals

    @property
    def devices(self) -> int:
        """The devices of running tasks, and one for each assigned task that has yet to start."""
        return self._totals.devices

    @property
    def assigned(self) -> int:
        """The number of assigned tasks that have yet to start."""
        return self._totals.assigned

    @property
    def memory_mb(self) -> float:
        """The memory of running and assigned tasks."""
        return self._totals.memory_mb

    @property
    def demand(self) -> int:
        """The devices asked for by admitted jobs' waiting tasks whose parents have finished."""
        return self._totals.demand

    @property
    def demand_mb(self) -> float:
        """The memory that those tasks ask for."""
        return self._totals.demand_mb

    @property
    def jobs(self) -> int:
        """The number of admitted jobs."""
        return self._totals.jobs

    @property
    def waiting_jobs(self) -> int:
        """The number of admitted jobs with a task that could start."""
        return self._totals.waiting_jobs

    @property
    def devices_by_user(self) -> Mapping[str | None, int]:
        """The devices of each user who holds any. Any other user reads as 0."""
        return MappingProxyType(self._totals.devices_by_user)

    @property
    def memory_by_user(self) -> Mapping[str | None, float]:
        """The memory of each user who holds any. Other users may be missing."""
        return MappingProxyType(self._totals.memory_by_user)

    @property
    def waiting_by_user(self) -> Mapping[str | None, int]:
        """The number of waiting jobs of each user who has any."""
        return MappingProxyType(self._totals.waiting_by_user)


class _Share(NamedTuple):
    """What the totals now include for one job."""

    devices: int = 0
    assigned: int = 0
    memory_mb: float = 0.0
    demand: int = 0
    demand_mb: float = 0.0
    waiting: bool = False


class QueueTracker:
    """Keeps each queue's totals."""

    def __init__(self, queues: Queues) -> None:
        self._queues = queues
        self._totals: dict[str | None, _Totals] = {None: _Totals(queues.root, None)}
        for queue in queues.pools:
            self._totals[queue.name] = _Totals(queue, self._totals[queue.parent])
        self._paths: dict[JobState, list[_Totals]] = {}
        self._shares: dict[JobState, _Share] = {}
        self._held_back: dict[JobState, None] = {}  # by a limit on running jobs
        self._to_try: dict[JobState, None] = {}
        self._jobs_by_user: Counter[str | None] = Counter()

    def usage(self, name: str | None) -> QueueUsage:
        return QueueUsage(self._totals[name])

    def submit(self, job: JobState) -> None:
        """Put a job into its queue, where it waits to be admitted."""
        self._paths[job] = path = self._totals[self._queues.leaf_of[job.spec.queue]].path()
        self._shares[job] = _Share()
        job.limited_by = tuple(totals.queue for totals in path if totals.queue.is_limited)
        job.admitted = False
        self._held_back[job] = self._to_try[job] = None

    def admit(self) -> list[JobState]:
        """Admit the jobs that the limits now allow, by arrival, and return them."""
        admitted = []
        for job in self._to_try:
            if job.live and self._may_run(job):
                del self._held_back[job]
                job.admitted = True
                self._count_job(job, 1)
                admitted.append(job)
        self._to_try = {}
        return admitted

    def _may_run(self, job: JobState) -> bool:
        user, limits = job.spec.user, self._queues.user_max_jobs
        limit = math.inf if user is None else limits.get(user, limits.get("*", math.inf))
        return self._jobs_by_user[user] < limit and all(
            totals.jobs < totals.queue.max_jobs for totals in self._paths[job]
        )

    def _count_job(self, job: JobState, step: int) -> None:
        self._jobs_by_user[job.spec.user] += step
        for totals in self._paths[job]:
            totals.jobs += step

    def update(self, job: JobState) -> None:
        """Bring the totals up to date with a job that has changed."""
        demand, demand_mb = (job.demand, job.demand_mb) if job.admitted and job.demand else (0, 0.0)
        old = self._shares[job]
        new = _Share(
            job.devices + job.assigned,
            job.assigned,
            job.memory_mb + job.assigned_mb,
            demand,
            demand_mb,
            job.admitted and bool(job.ready),
        )
        self._shares[job] = new
        devices, waiting = new.devices - old.devices, new.waiting - old.waiting
        memory_mb, user = new.memory_mb - old.memory_mb, job.spec.user
        for totals in self._paths[job]:
            totals.assigned += new.assigned - old.assigned
            totals.demand += demand - old.demand
            totals.demand_mb += demand_mb - old.demand_mb
            if devices:
                totals.devices += devices
                _add(totals.devices_by_user, user, devices)
            if memory_mb:
                totals.memory_mb += memory_mb
                held_mb = totals.memory_by_user.pop(user, 0.0) + memory_mb
                if user in totals.devices_by_user:  # else only rounding is left
                    totals.memory_by_user[user] = held_mb
            if waiting:
                totals.waiting_jobs += waiting
                _add(totals.waiting_by_user, user, waiting)

    def remove(self, job: JobState) -> None:
        """Forget a job that has ended. `update` must have seen it end."""
        if job.admitted:
            self._count_job(job, -1)
            self._to_try = dict(self._held_back)
        else:
            del self._held_back[job]
        del self._paths[job], self._shares[job]


def _add(counts: Counter[str | None], user: str | None, amount: int) -> None:
    counts[user] += amount
    if not counts[user]:
        del counts[user]
