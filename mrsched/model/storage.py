"""How a cluster stores its blocks."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Storage:
    """A share `hot_blocks` of the blocks lies wholly on a share `hot_nodes` of the nodes."""

    replicas: int = 3
    hot_blocks: float = 0.0
    hot_nodes: float = 0.2
