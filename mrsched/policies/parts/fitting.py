"""Whether a node is worth waiting for."""

from mrsched.scheduler.handles import Stage
from mrsched.scheduler.view import View


def could_run(view: View, stage: Stage, node: int) -> bool:
    """Whether the node is up, and would have room for a task were the cluster idle."""
    spec, capacity = view.cluster.nodes[node], view.cluster.capacity
    return (
        view.is_up(node)
        and stage.memory_mb <= spec.memory_mb
        and any(
            capacity[kind] >= stage.width and (stage.kinds is None or kind in stage.kinds)
            for kind in spec.devices
        )
    )
