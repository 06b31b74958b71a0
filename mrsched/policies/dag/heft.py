"""HEFT: Topcuoglu, Hariri and Wu, IEEE TPDS 13(3), 2002."""

from collections.abc import Sequence

from mrsched.policies.parts.plan import Plan
from mrsched.policies.parts.planner import Planner
from mrsched.policies.parts.ranks import upward_ranks
from mrsched.scheduler.handles import Stage


class Heft(Planner):
    """Plans tasks by the longest path ahead of them, each in the gap where it ends earliest."""

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        for task in plan.by_priority(stages, upward_ranks(plan.pool, stages, plan.mean_s)):
            plan.book(task, plan.best_slot(task))
