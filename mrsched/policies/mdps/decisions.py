"""Shows what the solved model of MDPS decides, without a run."""

from collections.abc import Sequence
from typing import Any

from mrsched.policies.mdps.placement import Mdps
from mrsched.policies.mdps.state import Layout

_OTHER_NODES = 7


def mdps_launches(
    holders: Sequence[int],
    offered: int | None,
    slots: int,
    read: float,
    want: float = 0.0,
    backlog: float = 1.0,
    **settings: Any,
) -> list[bool]:
    """Return whether `mdps` takes an offer, for each number of steps that the job has waited.

    One to three nodes hold the block, at the load levels `holders`, in a rack whose other nodes
    are idle. `offered` is the place in `holders` of the node on offer, or None for one of the
    others. docs/papers/mdps.md explains the levels and the remaining arguments.
    """
    layout = Layout(len(holders), _OTHER_NODES, 0, None)
    model = Mdps(**settings).solved(layout, slots, read, want, backlog)
    near, others = model.classes
    full = len(near.levels) - 1
    if len(holders) != near.nodes or not holders or not all(0 <= one <= full for one in holders):
        raise ValueError(f"holders must be one to three load levels from 0 to {full}")
    if offered is None:
        contention = min(near.levels[one].contention for one in holders)
        reward = model.given.placing(0.0, others.read, others.levels[0].busy + contention)
    elif not 0 <= offered < len(holders):
        raise ValueError(f"offered must be None, or a place in holders: 0 to {len(holders) - 1}")
    elif holders[offered] == full:
        raise ValueError("a node without a free slot is not on offer")
    else:
        level = near.levels[holders[offered]]
        reward = model.given.placing(1.0, 0.0, level.busy + level.contention)
    loads = [tuple(map(list(holders).count, range(full + 1))), (others.nodes, 0, 0)]
    waits = range(model.given.wait_levels)
    return [reward >= model.waiting_value(loads, waited) for waited in waits]
