"""What each pool holds and wants, kept up to date from the jobs that change."""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mrsched.model.queues import PoolOrder, Queue
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.view import View

SLACK = 1e-6  # shares and sums of memory differ by this much from rounding alone

_Place = tuple[float, int, Job]


class Pool:
    """A pool's totals include those of the pools below it."""

    def __init__(self, spec: Queue, parent: "Pool | None", order: PoolOrder) -> None:
        self.spec, self.order = spec, order
        self.path: list[Pool] = [self, *parent.path] if parent else [self]
        self.children: list[Pool] = []
        self.limited = any(
            min(pool.spec.max_share, pool.spec.max_memory_mb) < math.inf for pool in self.path
        )
        self.devices = 0
        self.memory_mb = 0.0
        self.wanted = 0  # by tasks that could work now
        self.wanted_mb = 0.0
        self.admitted = 0
        self.waiting = 0  # jobs
        self.queue: list[_Place] = []  # a leaf's waiting jobs, best first
        self.user_devices: Counter[str | None] = Counter()
        self.user_waiting: Counter[str | None] = Counter()
        self.held_at = math.inf  # devices, while another pool collects what was taken from it

    def has_room(self, stage: Stage) -> bool:
        return all(
            pool.devices + stage.width <= pool.spec.max_share + SLACK
            and pool.memory_mb + stage.width * stage.memory_mb <= pool.spec.max_memory_mb + SLACK
            for pool in self.path
        )

    def queued_jobs(self) -> Iterator[Job]:
        """A leaf's waiting jobs that its limits allow to start a task."""
        if self.limited:
            if any(pool.devices + 1 > pool.spec.max_share + SLACK for pool in self.path):
                return
            yield from (job for *_, job in self.queue if all(map(self.has_room, job.ready_stages)))
        else:
            yield from (job for *_, job in self.queue)

    def first_arrival(self) -> int:
        if self.queue:
            return self.queue[0][1]
        return min(child.first_arrival() for child in self.children if child.waiting)


class _Account(NamedTuple):
    """What the totals now include for one job."""

    devices: int = 0
    memory_mb: float = 0.0
    wanted: int = 0
    wanted_mb: float = 0.0
    place: _Place | None = None


class PoolTree:
    """Call `refresh` before reading. A job beyond a limit on running jobs waits outside."""

    def __init__(self, view: View, leaf_order: PoolOrder) -> None:
        self._queues = queues = view.queues
        self.slots = sum(view.cluster.slots)
        self.memory_mb = sum(node.memory_mb for node in view.cluster.nodes)
        self.root = Pool(queues.root, None, queues.root.order or "fair")
        self._pools: dict[str | None, Pool] = {None: self.root}
        parents = {spec.parent for spec in queues.pools}
        for spec in queues.pools:
            parent = self._pools[spec.parent]
            order = spec.order or ("fair" if spec.name in parents else leaf_order)
            self._pools[spec.name] = Pool(spec, parent, order)
            parent.children.append(self._pools[spec.name])
        self.leaves = [pool for pool in self._pools.values() if not pool.children]
        self._accounts: dict[Job, _Account] = {}
        self._outside: dict[Job, None] = {}
        self._user_jobs: Counter[str | None] = Counter()

    def leaf(self, job: Job) -> Pool:
        return self._pools[self._queues.leaf_of[job.queue]]

    def usage(self, holder: Pool | Job, order: PoolOrder) -> float:
        """Devices held. Under DRF, the larger share of the cluster, in the same unit."""
        if order == "drf":
            return max(holder.devices, self.slots * holder.memory_mb / self.memory_mb)
        return holder.devices

    def ranked_leaves(self, rank: Callable[[Pool], tuple[float, ...]]) -> Iterator[Pool]:
        """The leaves with waiting jobs. At each level the pool of lowest rank goes first."""
        stack = [self.root]
        while stack:
            pool = stack.pop()
            if pool.queue and pool.devices < pool.held_at:
                yield pool
            children = [child for child in pool.children if child.waiting]
            if len(children) > 1:
                children.sort(key=lambda child: (rank(child), child.first_arrival()), reverse=True)
            stack += children

    def refresh(self, view: View) -> None:
        newcomers = []
        for job in view.changed(self):
            if job in self._accounts:
                self._book(job)
                if not job.live:
                    del self._accounts[job]
                    self._count_job(job, -1)
                    newcomers = list(self._outside)
            else:
                self._outside[job] = None
                newcomers.append(job)
        for job in newcomers:
            if self._may_run(job):
                del self._outside[job]
                self._accounts[job] = _Account()
                self._count_job(job, 1)
                self._book(job)

    def _may_run(self, job: Job) -> bool:
        limits = self._queues.user_max_jobs
        limit = math.inf if job.user is None else limits.get(job.user, limits.get("*", math.inf))
        return self._user_jobs[job.user] < limit and all(
            pool.admitted < pool.spec.max_jobs for pool in self.leaf(job).path
        )

    def _count_job(self, job: Job, step: int) -> None:
        self._user_jobs[job.user] += step
        for pool in self.leaf(job).path:
            pool.admitted += step

    def _book(self, job: Job) -> None:
        leaf, old, stages = self.leaf(job), self._accounts[job], job.ready_stages
        wanted, wanted_mb, place = 0, 0.0, None
        for stage in stages:
            if stage.parents_done:
                wanted += stage.waiting * stage.width
                wanted_mb += stage.waiting * stage.width * stage.memory_mb
        if stages:
            share = 0.0 if leaf.order == "fifo" else self.usage(job, leaf.order) / job.weight
            place = (share, job.arrival, job)
        self._accounts[job] = new = _Account(job.devices, job.memory_mb, wanted, wanted_mb, place)
        if place != old.place:
            if old.place:
                del leaf.queue[bisect_left(leaf.queue, old.place[:2])]
            if place:
                insort(leaf.queue, place)
        joined = bool(place) - bool(old.place)
        leaf.user_devices[job.user] += new.devices - old.devices
        if joined:
            leaf.user_waiting[job.user] += joined
            if not leaf.user_waiting[job.user]:
                del leaf.user_waiting[job.user]
        for pool in leaf.path:
            pool.devices += new.devices - old.devices
            pool.memory_mb += new.memory_mb - old.memory_mb
            pool.wanted += wanted - old.wanted
            pool.wanted_mb += wanted_mb - old.wanted_mb
            pool.waiting += joined
