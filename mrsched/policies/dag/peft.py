"""PEFT: Arabnejad and Barbosa, IEEE TPDS 25(3), 2014."""

import math
from collections.abc import Sequence
from statistics import fmean

from mrsched.policies.parts.plan import Plan
from mrsched.policies.parts.planner import Planner
from mrsched.scheduler.handles import Stage


class Peft(Planner):
    """Plans as HEFT does, but looks ahead by a table of the least time left after each choice."""

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        table = optimistic_costs(plan, stages)
        ranks = {stage: fmean(row.values()) for stage, row in table.items()}
        for task in plan.by_priority(stages, ranks):
            plan.book(task, plan.best_slot(task, penalty_s=table[task.stage]))


def optimistic_costs(plan: Plan, stages: Sequence[Stage]) -> dict[Stage, dict[int, float]]:
    """For each stage and host: the time from its end to its job's, if no device were ever busy."""
    devices = plan.pool.devices
    table: dict[Stage, dict[int, float]] = {}
    from_start_s: dict[Stage, dict[int, float]] = {}  # the same with its own time, by node
    for stage in reversed(stages):
        run_s = plan.run_s[plan.tasks[stage][0]]
        table[stage] = row = dict.fromkeys(run_s, 0.0)
        for child, size in stage.children:
            if by_node := from_start_s.get(child):
                moved_s = min(by_node.values()) + plan.pool.edge_s(child, size)
                for host in row:
                    stays_s = by_node.get(devices[host].node, math.inf)
                    row[host] = max(row[host], min(stays_s, moved_s))
        from_start_s[stage] = by_node = {}
        for host, after_s in row.items():
            node = devices[host].node
            by_node[node] = min(by_node.get(node, math.inf), run_s[host] + after_s)
    return table
