"""Keeps count of the free devices and memory of each node."""

from array import array
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable

from mrsched.model.cluster import Allocation, Cluster

LOAD_LEVELS = 3
FULL = LOAD_LEVELS - 1
_CHANGES_KEPT = 512


class Loads:
    """Each node's load level, and how many nodes are at each, in the cluster and in each rack."""

    def __init__(self, cluster: Cluster, free_on: list[int]) -> None:
        self._slots, self._rack_of = cluster.slots, cluster.rack_of
        self.of_node = [FULL] * len(free_on)
        self.in_cluster = [0] * FULL + [len(free_on)]
        self.in_rack = [[0] * FULL + [len(members)] for members in cluster.racks]
        for node, free in enumerate(free_on):
            self.update(node, free)

    def update(self, node: int, free: int) -> None:
        slots = self._slots[node]
        old, new = self.of_node[node], FULL * (slots - free) // slots
        if old != new:
            self.of_node[node] = new
            in_rack = self.in_rack[self._rack_of[node]]
            self.in_cluster[old] -= 1
            self.in_cluster[new] += 1
            in_rack[old] -= 1
            in_rack[new] += 1


class Devices:
    """Counts the free devices and memory. A node that is down has nothing free.

    `heartbeat_order` is a seeded shuffle of the nodes, and a node's position is its place in it.
    """

    def __init__(self, cluster: Cluster, heartbeat_order: list[int]) -> None:
        self._cluster, self.rack_of, self.racks = cluster, cluster.rack_of, len(cluster.racks)
        count = len(cluster.nodes)
        self.heartbeat_order = heartbeat_order
        self.position_of = sorted(range(count), key=heartbeat_order.__getitem__)
        self.up = [False] * count
        self.free = [dict.fromkeys(node.devices, 0) for node in cluster.nodes]
        self.free_on = [0] * count
        self.free_of = dict.fromkeys(cluster.kinds, 0)
        self.memory_mb = [node.memory_mb for node in cluster.nodes]
        # The sorted positions of the nodes with a free device. An array is quick to copy.
        self.free_nodes = array("i")
        # How often a node has entered or left that list, and the latest such nodes, newest first.
        self.changes = 0
        self.changed: deque[int] = deque(maxlen=_CHANGES_KEPT)
        # One device of each kind on each node, fastest first.
        self.singles: list[list[Allocation]] = [
            [((node, kind, 1),) for kind in sorted(spec.devices, key=lambda k: -spec.speed[k])]
            for node, spec in enumerate(cluster.nodes)
        ]
        self._loads: Loads | None = None

    def loads(self) -> Loads:
        """Return the load levels. Few policies ask, so they are kept only from the first call."""
        if self._loads is None:
            self._loads = Loads(self._cluster, self.free_on)
        return self._loads

    def change(self, node: int, kind: str, count: int, memory_mb: float) -> None:
        """Free `count` devices with `memory_mb` each, or take them if it is negative."""
        self.free[node][kind] += count
        self.free_of[kind] += count
        before = self.free_on[node]
        self.free_on[node] = after = before + count
        if memory_mb:
            self.memory_mb[node] += count * memory_mb
        if not before or not after:
            if after:
                insort(self.free_nodes, self.position_of[node])
            else:
                del self.free_nodes[bisect_left(self.free_nodes, self.position_of[node])]
            self.changes += 1
            self.changed.appendleft(node)
        if self._loads is not None:
            self._loads.update(node, after)

    def set_up(self, node: int, up: bool) -> None:
        """Add an idle node's devices, or remove them."""
        self.up[node] = up
        for kind, count in self._cluster.nodes[node].devices.items():
            self.change(node, kind, count if up else -count, 0.0)

    def room(self, node: int, kind: str, memory_mb: float) -> int:
        """Return how many free devices of a kind can each have `memory_mb`."""
        free = self.free[node].get(kind, 0)
        if memory_mb and free:
            return int(min(free, self.memory_mb[node] / memory_mb + 1e-9))
        return free

    def pack(
        self, kind: str, width: int, memory_mb: float, first: int, held: Allocation = ()
    ) -> Allocation | None:
        """Find `width` devices on few nodes, beginning with `first`. `held` counts as free."""
        own = {node: count for node, held_kind, count in held if held_kind == kind}
        if self.free_of[kind] + sum(own.values()) < width:
            return None
        parts = []
        for node in self._packing_order(kind, first, own):
            count = min(width, self.room(node, kind, memory_mb) + own.get(node, 0))
            if count:
                parts.append((node, kind, count))
                width -= count
                if not width:
                    return tuple(parts)
        return None

    def _packing_order(self, kind: str, first: int, own: dict[int, int]) -> Iterable[int]:
        yield first
        yield from (node for node in own if node != first)
        free = self.free
        others = (self.heartbeat_order[position] for position in self.free_nodes)
        yield from sorted(
            (node for node in others if node != first and node not in own),
            key=lambda node: -free[node].get(kind, 0),
        )
