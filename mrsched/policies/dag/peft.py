"""PEFT: Arabnejad and Barbosa, IEEE TPDS 25(3), 2014."""

import math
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
        table[stage] = row = dict.fromkeys(run_s, 0.0)
        for child, size in stage.children:
            if by_node := from_start_s.get(child):
                moved_s = min(by_node.values()) + plan.devices.edge_s(child, size)
                for device in row:
                    stays_s = by_node.get(node_of[device], math.inf)
                    row[device] = max(row[device], min(stays_s, moved_s))
        from_start_s[stage] = by_node = {}
        for device, after_s in row.items():
            node = node_of[device]
            by_node[node] = min(by_node.get(node, math.inf), run_s[device] + after_s)
    return table
