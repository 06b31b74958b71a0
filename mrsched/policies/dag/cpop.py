"""CPOP: Topcuoglu, Hariri and Wu, IEEE TPDS 13(3), 2002."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mrsched import Stage, Task, WorkloadTraits
from mrsched.toolkit import Plan, Planner, downward_ranks, upward_ranks


class Cpop(Planner):
    """Plans the critical path on the one device that is best for it, and the rest as HEFT does.

    Where its tasks need different kinds of device, the path has one device for each need. A stage
    of several tasks is not pinned, since that would run them one by one, nor is a wide task.
    """

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        upward = upward_ranks(plan.devices, stages, plan.mean_s)
        downward = downward_ranks(plan.devices, stages, plan.mean_s)
        priority = {stage: upward[stage] + downward[stage] for stage in stages}
        by_need: dict[tuple[int, ...], list[Task]] = {}
        for stage in _critical_path(plan, stages, upward):
            if stage.size == 1 and stage.width == 1:
                by_need.setdefault(tuple(plan.run_s[stage.task(0)]), []).append(stage.task(0))
        pinned: dict[Task, tuple[int]] = {}
        for candidates, tasks in by_need.items():
            totals_s = {
                device: sum(plan.run_s[task][device] for task in tasks) for device in candidates
            }
            pinned |= dict.fromkeys(tasks, (min(totals_s, key=totals_s.__getitem__),))
        for stage in plan.stages_by_priority(stages, priority):
            if (task := stage.task(0)) in pinned:
                plan.book(task, plan.best_slot(task, pinned[task]))
            else:
                plan.book_stage(stage)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_edges:
            yield "no job has a graph to rank, so it plans each task where it ends earliest"
        yield from super().notes_for(workload)


def _critical_path(
    plan: Plan, stages: Sequence[Stage], upward: Mapping[Stage, float]
) -> Iterator[Stage]:
    ahead_s = {stage: upward[stage] for stage in stages}
    while ahead_s:
        stage = max(ahead_s, key=ahead_s.__getitem__)
        yield stage
        ahead_s = {
            child: plan.devices.edge_s(child, size) + upward[child]
            for child, size in stage.children
            if child in upward
        }
