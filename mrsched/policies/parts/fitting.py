"""Tells whether a node is worth waiting for."""

from mrsched.scheduler.handles import Stage
from mrsched.scheduler.view import View


def could_run(view: View, stage: Stage, node: int) -> bool:
    """Return whether the node is up, and could run a task of the stage if nothing else ran."""
    spec, capacity = view.cluster.nodes[node], view.cluster.capacity
    return (
        view.is_up(node)
        and stage.memory_mb <= spec.memory_mb
        and any(
            capacity[kind] >= stage.width and (stage.kinds is None or kind in stage.kinds)
            for kind in spec.devices
        )
    )
