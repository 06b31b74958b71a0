"""The order of queues and jobs that Fair, Capacity, Spark and Quincy share."""

import math
from collections.abc import Iterable

from mrsched import Action, Job, Order, View
from mrsched.policies.queues.preemption import Preemption
from mrsched.policies.queues.tree import SLACK, QueueNode, QueueTree, Rule
from mrsched.toolkit import key_only


def _share(job: Job) -> float:
    return job.devices / job.weight


def _priority(job: Job) -> int:
    return job.priority


@key_only
class QueueOrder(Order):
    """Serves the queue that uses least for its weight, within its limits, and preempts for it.

    Queues below their min share go first. A subclass can choose how a leaf orders its jobs.
    """

    reads_estimates = False
    obeys_queues = True
    leaf_order: Rule = "fair"
    """The order of the jobs in a queue that states none, and of all jobs without queues."""
    uses_min_shares = True
    """Whether min shares count."""
    by_priority = False
    """Whether jobs that go first in, first out do so by their priority, and then by arrival."""

    _tree: QueueTree | None = None

    def tree(self, view: View) -> QueueTree:
        """Return the queues as they now stand. The scenario must have queues."""
        if self._tree is None:
            self._tree = QueueTree(view, self.leaf_order, self.by_priority)
            self._preemption = Preemption(self._tree, self.jobs_of, self.uses_min_shares)
        self._tree.refresh(view)
        return self._tree

    def jobs(self, view: View) -> Iterable[Job]:
        if not view.queues.pools:
            if self.leaf_order == "fair":
                return view.ordered(_share)
            return view.ordered(_priority) if self.by_priority else view.ordered()
        leaves = self.tree(view).ranked_leaves(self.rank)
        return (job for leaf in leaves for job in self.jobs_of(leaf))

    def jobs_of(self, leaf: QueueNode) -> Iterable[Job]:
        """Return a leaf's jobs that may start a task, best first."""
        return leaf.queued_jobs()

    def prepare(self, view: View) -> Iterable[Action]:
        if not view.queues.pools:
            return ()
        self.tree(view)
        return self._preemption.preempt(view)

    def review(self, view: View) -> Iterable[Action]:
        return () if self._tree is None else self._preemption.set_timers(view)

    def rank(self, tree: QueueTree, queue: QueueNode) -> tuple[float, ...]:
        """Return a queue's sort key among its siblings. The lowest is served first."""
        spec, usage = queue.spec, queue.usage
        if self.uses_min_shares and (spec.min_share or spec.min_memory_mb):
            met = [usage.devices / spec.min_share] if spec.min_share else []
            if spec.min_memory_mb and usage.memory_mb + usage.demand_mb > SLACK:
                met.append(usage.memory_mb / spec.min_memory_mb)
            if max(met, default=1.0) < 1 - SLACK:
                return 0, max(met)
        share = tree.share(usage.devices, usage.memory_mb, queue.path[1].order)
        return (1, share / spec.weight) if spec.weight else (math.inf, share)
