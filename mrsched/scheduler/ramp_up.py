"""The reduce ramp-up limit: how much slow-start tasks may hold while their parents still run."""

import math
from collections import Counter
from collections.abc import Iterator

from mrsched.model.cluster import Allocation, Cluster
from mrsched.model.queues import Queue
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.state import JobState, StageState


class _Needs:
    """The greatest width and memory that a task of some live jobs asks for."""

    width: int
    memory_mb: float
    wide_with_memory: bool
    _counts: dict[tuple[int, float], int]

    def __init__(self) -> None:
        self._counts = {}
        self.width, self.memory_mb, self.wide_with_memory = 1, 0.0, False

    def change(self, needs: set[tuple[int, float]], sign: int) -> None:
        known = len(self._counts)
        for need in needs:
            self._counts[need] = self._counts.get(need, 0) + sign
            if not self._counts[need]:
                del self._counts[need]
        if len(self._counts) != known:
            self.width, self.memory_mb, self.wide_with_memory = 1, 0.0, False
            width: int
            memory_mb: float
            for width, memory_mb in self._counts:
                self.width, self.memory_mb = max(self.width, width), max(self.memory_mb, memory_mb)
                self.wide_with_memory = self.wide_with_memory or (width > 1 and memory_mb > 0)


class RampUpLimit:
    """Keeps slow-start tasks to half of the devices of each kind, and of a queue's limit.

    They must also leave room for the biggest task of any live job, or a run could deadlock.
    """

    attempts: dict[Attempt, None]
    _cluster: Cluster
    _capacity: dict[str, int]
    _memory_is_limited: bool
    _is_overlapped: bool
    _needs: _Needs
    _needs_in: dict[Queue, _Needs]
    _held: dict[str, int]
    _gone: dict[str, int]
    _held_mb: list[float]
    _held_in: Counter[str]

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._capacity = cluster, dict(cluster.capacity)
        self._is_overlapped = cluster.network == "overlapped"
        self._memory_is_limited = any(node.memory_mb < math.inf for node in cluster.nodes)
        self._needs = _Needs()
        self._needs_in, self.attempts = {}, {}
        self._held = dict.fromkeys(cluster.capacity, 0)
        self._gone = dict.fromkeys(cluster.capacity, 0)
        self._held_mb = [0.0] * len(cluster.nodes)
        self._held_in = Counter()

    def count_job(self, job: JobState, sign: int) -> None:
        """Take account of a job that arrives or, if `sign` is -1, of one that leaves."""
        needs = (
            set() if job.is_simple else {(s.width, s.memory_mb) for s in job.stages if not s.simple}
        )
        if needs:
            self._needs.change(needs, sign)
        for queue in job.limited_by:
            self._needs_in.setdefault(queue, _Needs()).change(needs, sign)

    def count_attempt(self, attempt: Attempt, sign: int) -> None:
        """Take account of an attempt that begins to wait or, if `sign` is -1, that stops."""
        if sign > 0:
            self.attempts[attempt] = None
        else:
            del self.attempts[attempt]
        for node, kind, count in attempt.allocation:
            self._held[kind] += sign * count
            if attempt.stage.memory_mb:
                self._held_mb[node] += sign * count * attempt.stage.memory_mb
        for queue in attempt.stage.job.limited_by:
            self._held_in[queue.name] += sign * attempt.width

    def count_gone(self, node: int) -> None:
        """Take account of a node that is down for good."""
        for kind, count in self._cluster.nodes[node].devices.items():
            self._gone[kind] += count

    def admits(self, stage: StageState, allocation: Allocation) -> bool:
        """Return whether a slow-start task may take these devices."""
        return self._has_room(stage, allocation, 1)

    def is_reached(self, stage: StageState) -> bool:
        """Return whether the stage's tasks are sure to be refused on every node."""
        return max(map(self._room, self._held)) < 1 or not self._queues_have_room(stage, 1)

    def excess(self) -> Iterator[Attempt]:
        """Yield the attempts over the limit, newest first. Each must be ended before the next."""
        for attempt in list(reversed(self.attempts)):
            if attempt.live and not self._has_room(attempt.stage, attempt.allocation, 0):
                yield attempt

    def _has_room(self, stage: StageState, allocation: Allocation, copies: int) -> bool:
        width = copies * sum([part[2] for part in allocation])
        memory_mb = stage.memory_mb
        for node, kind, count in allocation:
            if width > self._room(kind):
                return False
            if memory_mb:
                spare_mb = self._cluster.nodes[node].memory_mb - self._needs.memory_mb
                if self._held_mb[node] + copies * count * memory_mb > spare_mb + 1e-6:
                    return False
        return self._queues_have_room(stage, width)

    def _room(self, kind: str) -> int:
        count: int = self._capacity[kind]
        gone: int = self._gone[kind]
        needs = self._needs
        limit: int = max(0, min(count // 2, count - gone - needs.width))
        # Which devices a wide task with a need for memory can use is too hard to keep free.
        if self._is_overlapped or (needs.wide_with_memory and self._memory_is_limited):
            limit = 0
        return limit - self._held[kind]

    def _queues_have_room(self, stage: StageState, width: int) -> bool:
        for queue in stage.job.limited_by:
            needs, limit = self._needs_in[queue], min(queue.max_share, queue.user_max_share)
            if needs.memory_mb:
                most_mb = min(queue.max_memory_mb, queue.user_max_memory_mb)
                limit = min(limit, most_mb / needs.memory_mb)
            if self._held_in[queue.name] + width > min(limit / 2, limit - needs.width):
                return False
        return True
