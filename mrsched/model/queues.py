"""The pools that jobs are submitted to: a tree, with each one's share and limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PoolOrder = Literal["fair", "fifo", "drf"]


@dataclass(frozen=True, slots=True)
class Queue:
    """One pool's settings.

    `name` is the path from the root, as in `research.batch`. Shares are counts of devices.
    """

    name: str
    parent: str | None = None
    weight: float = 1.0
    order: PoolOrder | None = None  # of its jobs or its pools. None: as the policy sees fit
    min_share: float = 0.0
    min_memory_mb: float = 0.0
    max_share: float = math.inf
    max_memory_mb: float = math.inf
    max_jobs: float = math.inf
    user_max_share: float = math.inf
    user_min_part: float = 1.0  # of the pool, that a user keeps however many others wait
    min_share_timeout_s: float = math.inf
    fair_share_timeout_s: float = math.inf
    fair_share_threshold: float = 0.5
    preemptable: bool = True
    declared: bool = True  # False if it exists only because a job names it
    capacity: float = 0.0  # the devices that are its due when every declared pool is busy
    user_max_memory_mb: float = math.inf

    @property
    def is_limited(self) -> bool:
        """Whether it limits the devices or the memory that its jobs hold."""
        limits = self.max_share, self.max_memory_mb, self.user_max_share, self.user_max_memory_mb
        return min(limits) < math.inf


@dataclass(frozen=True, slots=True)
class Queues:
    """The tree of queues.

    `pools` has parents before children, and is empty if the scenario sets no queues. `leaf_of`
    gives the pool for each value of `job.queue`.
    """

    pools: tuple[Queue, ...] = ()
    leaf_of: Mapping[str | None, str] = field(default_factory=dict)
    root: Queue = field(default_factory=lambda: Queue("root"))
    user_max_jobs: Mapping[str, int] = field(default_factory=dict)  # under "*": any other user
    rack_after_offers: int = 40
    remote_after_offers: int = 40

    @property
    def early_room(self) -> Mapping[str, int]:
        """The most devices that slow-start tasks may hold in each limited pool.

        They get fewer while the pool has a job with wide tasks, or with a need for memory.
        """
        return {
            pool.name: int(min(pool.max_share, pool.user_max_share, 2.0**62) / 2)
            for pool in (*self.pools, self.root)
            if pool.is_limited
        }

    @property
    def limited_by(self) -> Mapping[str | None, tuple[str, ...]]:
        """The `early_limits` of each value of `job.queue`."""
        return {queue: self.early_limits(queue) for queue in self.leaf_of}

    def early_limits(self, queue: str | None) -> tuple[str, ...]:
        """Return the names of the limited pools that a job submitted to `queue` counts against."""
        pools = {pool.name: pool for pool in self.pools}
        path, name = [], self.leaf_of.get(queue)
        while name is not None:
            path.append(pools[name])
            name = pools[name].parent
        return tuple(pool.name for pool in (*path, self.root) if pool.is_limited)
