"""The pools that jobs are submitted to: a tree, with each one's share and limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

PoolOrder = Literal["fair", "fifo", "drf"]


@dataclass(frozen=True, slots=True)
class Queue:
    """`name` is the path from the root, as in `research.batch`. Shares are counts of devices."""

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


@dataclass(frozen=True, slots=True)
class Queues:
    """`pools` has parents before children, and is empty if the scenario sets no queues.

    `leaf_of` gives the pool for each value of `job.queue`. `early_room` is how many devices the
    early tasks of a limited pool may hold: were they to fill it, their parents could never run.
    """

    pools: tuple[Queue, ...] = ()
    leaf_of: Mapping[str | None, str] = field(default_factory=dict)
    root: Queue = field(default_factory=lambda: Queue("root"))
    user_max_jobs: Mapping[str, int] = field(default_factory=dict)  # under "*": any other user
    rack_after_offers: int = 40
    remote_after_offers: int = 40
    early_room: Mapping[str, int] = field(default_factory=dict)
    limited_by: Mapping[str | None, tuple[str, ...]] = field(default_factory=dict)

    def early_limits(self, queue: str | None) -> tuple[str, ...]:
        """The keys of `early_room` that a job submitted to `queue` counts against."""
        return self.limited_by.get(queue, ())
