"""What each queue holds and wants, kept up to date from the jobs that change."""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from mrsched import Job, Stage, View
from mrsched.toolkit import Queue

SLACK = 1e-6  # shares and sums of memory differ by this much from rounding alone

Rule = Literal["fair", "fifo", "drf"]
_Place = tuple[float, int, Job]


class QueueNode:
    """A queue's totals include those of the queues below it."""

    def __init__(self, spec: Queue, parent: "QueueNode | None", order: Rule) -> None:
        self.spec, self.order = spec, order
        self.path: list[QueueNode] = [self, *parent.path] if parent else [self]
        self.children: list[QueueNode] = []
        self.limited = any(
            min(queue.spec.max_share, queue.spec.max_memory_mb) < math.inf for queue in self.path
        )
        self.capacity = 0.0  # its share of the devices by weight alone
        self.devices = 0
        self.memory_mb = 0.0
        self.wanted = 0  # by tasks that could work now
        self.wanted_mb = 0.0
        self.admitted = 0
        self.waiting = 0  # jobs
        self.ranked: list[_Place] = []  # a leaf's waiting jobs, best first
        self.user_devices: Counter[str | None] = Counter()
        self.user_waiting: Counter[str | None] = Counter()
        self.frozen_at = math.inf  # devices, while another queue collects what was taken from it

    def has_room(self, stage: Stage) -> bool:
        return all(
            queue.devices + stage.width <= queue.spec.max_share + SLACK
            and queue.memory_mb + stage.width * stage.memory_mb <= queue.spec.max_memory_mb + SLACK
            for queue in self.path
        )

    def queued_jobs(self) -> Iterator[Job]:
        """A leaf's waiting jobs that its limits allow to start a task."""
        if self.limited:
            if any(queue.devices + 1 > queue.spec.max_share + SLACK for queue in self.path):
                return
            yield from (job for *_, job in self.ranked if all(map(self.has_room, job.ready_stages)))
        else:
            yield from (job for *_, job in self.ranked)

    def first_arrival(self) -> int:
        if self.ranked:
            return self.ranked[0][1]
        return min(child.first_arrival() for child in self.children if child.waiting)


class _Account(NamedTuple):
    """What the totals now include for one job."""

    devices: int = 0
    memory_mb: float = 0.0
    wanted: int = 0
    wanted_mb: float = 0.0
    place: _Place | None = None


class QueueTree:
    """Call `refresh` before reading. A job beyond a limit on running jobs waits outside."""

    def __init__(self, view: View, leaf_order: Rule) -> None:
        self._queues = queues = view.queues
        self.slots = sum(view.cluster.slots)
        self.memory_mb = sum(node.memory_mb for node in view.cluster.nodes)
        self.root = QueueNode(queues.root, None, queues.root.order or "fair")
        self._nodes: dict[str | None, QueueNode] = {None: self.root}
        parents = {spec.parent for spec in queues.pools}
        for spec in queues.pools:
            parent = self._nodes[spec.parent]
            order = spec.order or ("fair" if spec.name in parents else leaf_order)
            self._nodes[spec.name] = QueueNode(spec, parent, order)
            parent.children.append(self._nodes[spec.name])
        self.root.capacity = self.slots
        for queue in self._nodes.values():
            weights = sum(child.spec.weight for child in queue.children) or 1
            for child in queue.children:
                child.capacity = queue.capacity * (child.spec.weight / weights)
        self.leaves = [queue for queue in self._nodes.values() if not queue.children]
        self._accounts: dict[Job, _Account] = {}
        self._outside: dict[Job, None] = {}
        self._user_jobs: Counter[str | None] = Counter()

    def leaf(self, job: Job) -> QueueNode:
        return self._nodes[self._queues.leaf_of[job.queue]]

    def usage(self, holder: QueueNode | Job, order: Rule) -> float:
        """Devices held. Under DRF, the larger share of the cluster, in the same unit."""
        if order == "drf":
            return max(holder.devices, self.slots * holder.memory_mb / self.memory_mb)
        return holder.devices

    def ranked_leaves(
        self, rank: Callable[["QueueTree", QueueNode], tuple[float, ...]]
    ) -> Iterator[QueueNode]:
        """The leaves with waiting jobs. At each level the queue of lowest rank goes first."""
        stack = [self.root]
        while stack:
            queue = stack.pop()
            if queue.ranked and queue.devices < queue.frozen_at:
                yield queue
            children = [child for child in queue.children if child.waiting]
            if len(children) > 1:
                children.sort(
                    key=lambda child: (rank(self, child), child.first_arrival()), reverse=True
                )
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
            queue.admitted < queue.spec.max_jobs for queue in self.leaf(job).path
        )

    def _count_job(self, job: Job, step: int) -> None:
        self._user_jobs[job.user] += step
        for queue in self.leaf(job).path:
            queue.admitted += step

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
                del leaf.ranked[bisect_left(leaf.ranked, old.place[:2])]
            if place:
                insort(leaf.ranked, place)
        joined = bool(place) - bool(old.place)
        leaf.user_devices[job.user] += new.devices - old.devices
        if joined:
            leaf.user_waiting[job.user] += joined
            if not leaf.user_waiting[job.user]:
                del leaf.user_waiting[job.user]
        for queue in leaf.path:
            queue.devices += new.devices - old.devices
            queue.memory_mb += new.memory_mb - old.memory_mb
            queue.wanted += wanted - old.wanted
            queue.wanted_mb += wanted_mb - old.wanted_mb
            queue.waiting += joined
