"""Fits MDPS's model to a block on a cluster, and reads the model's state off the view."""

from collections.abc import Sequence
from typing import NamedTuple

from mrsched import View
from mrsched.policies.mdps.levels import SLOT_LEVELS, Node, disk_level, disk_levels, slot_levels
from mrsched.policies.mdps.model import Histogram, NodeClass, histograms

_REPLICAS = 3
# How many other nodes the model keeps: on one rack, and in each class on several. A disk has more
# load levels, so with disks it keeps fewer.
_OTHERS, _OTHERS_WITH_DISKS = (7, 2), (3, 1)
MOST_LOAD_STATES = len(histograms(_REPLICAS, SLOT_LEVELS)) * len(histograms(7, SLOT_LEVELS))


class Layout(NamedTuple):
    """How many nodes hold a block, share a rack with it, or are in other racks."""

    holders: int
    near: int
    far: int
    cross_rack: float | None  # how much longer a read takes between racks; None on one rack

    @classmethod
    def of(cls, view: View, replicas: Sequence[int]) -> "Layout":
        cluster = view.cluster
        racks, rack_of = cluster.racks, cluster.rack_of
        in_racks = sum(len(racks[rack]) for rack in {rack_of[node] for node in replicas})
        cross_rack = cluster.bandwidth_mb_s / cluster.cross_rack_mb_s if len(racks) > 1 else None
        return cls(len(replicas), in_racks - len(replicas), len(rack_of) - in_racks, cross_rack)


def node_classes(
    layout: Layout, node: Node, read: float, want: float, backlog: float
) -> tuple[NodeClass, ...]:
    """Return the model's classes. `read` is the block's time on a link over the task's own time."""

    def others(nodes: int, closeness: float, read: float) -> NodeClass:
        # A block that streams is read during the work, and so costs only what it takes beyond it.
        lost = max(0.0, read - 1) if want else read
        return NodeClass(nodes, closeness, lost, slot_levels(node))

    levels = disk_levels(node, want, backlog) if want else slot_levels(node, backlog)
    holders = NodeClass(min(layout.holders, _REPLICAS), 1.0, 0.0, levels)
    on_one_rack, in_class = _OTHERS_WITH_DISKS if want else _OTHERS
    if layout.cross_rack is None:
        return holders, others(min(layout.near, on_one_rack), 0.0, read)
    near = others(min(layout.near, in_class), 0.5, read)
    return holders, near, others(min(layout.far, in_class), 0.0, read * layout.cross_rack)


def _least_loaded(counts: list[int], most: int) -> Histogram:
    """Cut a histogram down to its `most` least loaded nodes."""
    kept = []
    for count in counts:
        kept.append(min(most, count))
        most -= kept[-1]
    return tuple(kept)


def read_loads(
    view: View, classes: Sequence[NodeClass], replicas: Sequence[int], want: float, backlog: float
) -> list[Histogram]:
    """Return each class's histogram. Holders count as full if their backlog would fill them."""
    cluster = view.cluster
    nearer, holders = [0] * SLOT_LEVELS, [0] * len(classes[0].levels)
    filled = sum(map(view.free, replicas)) < backlog
    for replica in replicas:
        level = view.load_level(replica)
        nearer[level] += 1
        if filled or not view.free(replica):
            level = -1
        elif want:
            level = disk_level(view.disk_load(replica), want)
        holders[level] += 1
    counts = [view.load_levels()]
    if len(cluster.racks) > 1:
        racks = [view.load_levels(rack) for rack in {cluster.rack_of[n] for n in replicas}]
        counts.insert(0, [sum(each) for each in zip(*racks, strict=True)])
    loads = [_least_loaded(holders, classes[0].nodes)]
    for node_class, within in zip(classes[1:], counts, strict=True):
        own = [count - inner for count, inner in zip(within, nearer, strict=True)]
        loads.append(_least_loaded(own, node_class.nodes))
        nearer = within
    return loads
