"""HEFT's two ranks of the stages of a graph, from their mean times."""

from collections.abc import Mapping, Sequence

from mrsched.policies.parts.device_list import DeviceList
from mrsched.scheduler.handles import Stage


def upward_ranks(
    devices: DeviceList, stages: Sequence[Stage], mean_s: Mapping[Stage, float]
) -> dict[Stage, float]:
    """Return the longest path from each stage's start to its job's end.

    `stages` must have parents before children.
    """
    ranks: dict[Stage, float] = {}
    for stage in reversed(stages):
        below = (
            devices.edge_s(child, size) + ranks.get(child, 0.0) for child, size in stage.children
        )
        ranks[stage] = mean_s[stage] + max(below, default=0.0)
    return ranks


def downward_ranks(
    devices: DeviceList, stages: Sequence[Stage], mean_s: Mapping[Stage, float]
) -> dict[Stage, float]:
    """Return the longest path from the start of its job to each stage's start.

    `stages` must have parents before children.
    """
    ranks: dict[Stage, float] = {}
    for stage in stages:
        above = (
            ranks[parent] + mean_s[parent] + devices.edge_s(stage, size)
            for parent, size in stage.parents
            if parent in ranks
        )
        ranks[stage] = max(above, default=0.0)
    return ranks
