"""The limits on early tasks, which hold devices while their parents still need some."""

import math

from mrsched.model.cluster import Allocation
from mrsched.model.setup import Setup
from mrsched.scheduler.state import Attempt, StageState


class EarlyRoom:
    """They hold at most half of the slots, and of a pool's limit.

    Nor do they take the devices or the memory that the biggest task needs, or a run could deadlock.
    """

    def __init__(self, setup: Setup) -> None:
        cluster, self._queues = setup.cluster, setup.queues
        stages = [stage for job in setup.workload.jobs for stage in job.stages]
        widest = max((stage.width for stage in stages), default=1)
        # Which devices a task both wide and short of memory can use is too hard to keep free.
        none = cluster.network == "overlapped" or (
            any(stage.width > 1 and stage.memory_mb for stage in stages)
            and any(node.memory_mb < math.inf for node in cluster.nodes)
        )
        self._by_kind = {
            kind: 0 if none else min(count // 2, count - widest)
            for kind, count in cluster.capacity.items()
        }
        needs_mb = max((stage.memory_mb for stage in stages), default=0.0)
        self._spare_mb = [node.memory_mb - needs_mb for node in cluster.nodes]
        self._by_pool = dict(setup.queues.early_room)

    def is_spent(self, stage: StageState) -> bool:
        """Whether the stage's tasks are sure to be refused, on whichever node."""
        return max(self._by_kind.values()) < 1 or self._pools_refuse(stage, 1)

    def _pools_refuse(self, stage: StageState, width: int) -> bool:
        pools = self._queues.early_limits(stage.job.spec.queue)
        return bool(pools) and any(width > self._by_pool[pool] for pool in pools)

    def admits(self, stage: StageState, allocation: Allocation) -> bool:
        width = allocation[0][2] if len(allocation) == 1 else sum(part[2] for part in allocation)
        memory_mb = stage.spec.memory_mb
        for node, kind, count in allocation:
            if width > self._by_kind[kind]:
                return False
            if memory_mb and count * memory_mb > self._spare_mb[node]:
                return False
        return not self._pools_refuse(stage, width)

    def change(self, attempt: Attempt, sign: int) -> None:
        """Give an attempt's room back, or take it if `sign` is -1."""
        for node, kind, count in attempt.allocation:
            self._spare_mb[node] += sign * count * attempt.stage.spec.memory_mb
            self._by_kind[kind] += sign * count
        for pool in self._queues.early_limits(attempt.stage.job.spec.queue):
            self._by_pool[pool] += sign * attempt.width
