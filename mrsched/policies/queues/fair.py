"""Fair sharing (Zaharia et al., 2009) and dominant-resource fairness (Ghodsi et al., 2011)."""

import math
from collections.abc import Iterable

from mrsched.model.queues import PoolOrder
from mrsched.policies.queues.pools import SLACK, Pool, PoolTree
from mrsched.policies.queues.preemption import Preemption
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View


def _share(job: Job) -> float:
    return job.devices / job.weight


class Fair(Order):
    """Fewest devices for its weight first. With queues, pools below their min share lead."""

    reads_estimates = False
    obeys_queues = True
    leaf_order: PoolOrder = "fair"
    """The order of the jobs in a pool that states none, and of all jobs without queues."""
    guarantees = True
    """Whether min shares count."""

    _tree: PoolTree | None = None

    def tree(self, view: View) -> PoolTree:
        """The pools as they now stand. The scenario must have queues."""
        if self._tree is None:
            self._tree = PoolTree(view, self.leaf_order)
            self._preemption = Preemption(self._tree, self.jobs_of, self.guarantees)
        self._tree.refresh(view)
        return self._tree

    def jobs(self, view: View) -> Iterable[Job]:
        if not view.queues.pools:
            return view.ordered(_share) if self.leaf_order == "fair" else view.ordered()
        leaves = self.tree(view).ranked_leaves(self._rank)
        return (job for leaf in leaves for job in self.jobs_of(leaf))

    def jobs_of(self, leaf: Pool) -> Iterable[Job]:
        return leaf.queued_jobs()

    def prepare(self, view: View) -> Iterable[Action]:
        if not view.queues.pools:
            return ()
        self.tree(view)
        return self._preemption.preempt(view)

    def review(self, view: View) -> Iterable[Action]:
        return () if self._tree is None else self._preemption.set_timers(view)

    def _rank(self, pool: Pool) -> tuple[float, ...]:
        assert self._tree is not None
        spec = pool.spec
        if self.guarantees and (spec.min_share or spec.min_memory_mb):
            met = [pool.devices / spec.min_share] if spec.min_share else []
            if spec.min_memory_mb and pool.memory_mb + pool.wanted_mb > SLACK:
                met.append(pool.memory_mb / spec.min_memory_mb)
            if max(met, default=1.0) < 1 - SLACK:
                return 0, max(met)
        usage = self._tree.usage(pool, pool.path[1].order)
        return (1, usage / spec.weight) if spec.weight else (math.inf, usage)
