"""PEFT: Arabnejad and Barbosa, IEEE TPDS 25(3), 2014."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from mrsched import Stage, WorkloadTraits
from mrsched.toolkit import Plan, Planner


class Peft(Planner):
    """Plans as HEFT does, but looks ahead by a table of the least time left after each choice."""

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        table = optimistic_costs(plan, stages)
        ranks = {stage: fmean(row.values()) for stage, row in table.items()}
        for stage in plan.stages_by_priority(stages, ranks):
            plan.book_stage(stage, penalty_s=table[stage])

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_edges:
            yield "no job has a graph to rank, so it plans each task where it ends earliest"
        yield from super().notes_for(workload)


def optimistic_costs(plan: Plan, stages: Sequence[Stage]) -> dict[Stage, dict[int, float]]:
    """Return, by stage and device, the time from the stage's end to its job's if nothing waited."""
    node_of = plan.devices.node_of
    table: dict[Stage, dict[int, float]] = {}
    from_start_s: dict[Stage, dict[int, float]] = {}  # the same with its own time, by node
    for stage in reversed(stages):
        run_s = plan.run_s[plan.tasks[stage][0]]
        nodes = list(map(node_of.__getitem__, run_s))
        after_s = dict.fromkeys(nodes, 0.0)
        for child, size in stage.children:
            if by_node := from_start_s.get(child):
                moved_s = min(by_node.values()) + plan.devices.edge_s(child, size)
                for node, most_s in after_s.items():
                    stays_s = by_node.get(node, moved_s)
                    if most_s < stays_s and most_s < moved_s:
                        after_s[node] = stays_s if stays_s < moved_s else moved_s
        table[stage] = dict(zip(run_s, map(after_s.__getitem__, nodes), strict=True))
        # Sorted so that each node ends up with its fastest device.
        fastest_s = dict(sorted(set(zip(nodes, run_s.values(), strict=True)), reverse=True))
        from_start_s[stage] = {node: own_s + after_s[node] for node, own_s in fastest_s.items()}
    return table
