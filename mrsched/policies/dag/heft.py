"""HEFT: Topcuoglu, Hariri and Wu, IEEE TPDS 13(3), 2002."""

from collections.abc import Iterable, Sequence

from mrsched import Stage, WorkloadTraits
from mrsched.toolkit import Plan, Planner, upward_ranks


class Heft(Planner):
    """Plans tasks by the longest path ahead of them, each in the gap where it ends earliest."""

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        ranks = upward_ranks(plan.devices, stages, plan.mean_s)
        for stage in plan.stages_by_priority(stages, ranks):
            plan.book_stage(stage)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_edges:
            yield "no job has a graph to rank, so it plans each task where it ends earliest"
        yield from super().notes_for(workload)
