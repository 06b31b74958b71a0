"""Keeps count of the free devices and memory of each node."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from itertools import pairwise

from mrsched.model.arrays import Ints, ints
from mrsched.model.cluster import Allocation, Cluster

_FULL: int = 2  # the highest load level
_LEVELS: int = 3
_CHANGES_KEPT: int = 512  # a power of 2


class NodeSet:
    """Some nodes, as the sorted list of their positions in the order of heartbeats."""

    positions: list[int]
    _last_place: int

    def __init__(self) -> None:
        self.positions, self._last_place = [], 0

    def next_place_of(self, position: int) -> int:
        """Do as `place_of` does, but sooner if the answer is the last one or the one after it."""
        last = self._last_place
        for place in range(max(1, last), min(last + 2, len(self.positions))):
            before: int = self.positions[place - 1]
            found: int = self.positions[place]
            if before < position <= found:
                self._last_place = place
                return place
        self._last_place = self.place_of(position)
        return self._last_place

    def place_of(self, position: int) -> int:
        """Return the place of the first position that is not below this one."""
        low: int = 0
        high = min(position, len(self.positions))  # as positions differ, none is below its place
        while low < high:
            middle = (low + high) >> 1
            found: int = self.positions[middle]
            if found < position:
                low = middle + 1
            else:
                high = middle
        return low

    def set_member(self, position: int, is_member: bool) -> None:
        place = self.place_of(position)
        found: int = self.positions[place] if place < len(self.positions) else -1
        if is_member and found != position:
            self.positions.insert(place, position)
        elif not is_member and found == position:
            del self.positions[place]


class Loads:
    """Each node's load level, and how many nodes are at each, in the cluster and in each rack."""

    of_node: Ints
    _counts: Ints  # of each level in each rack, and after the racks in the cluster
    _racks: int
    _slots: Ints
    _rack_of: Ints

    def __init__(self, cluster: Cluster, free_on: list[int]) -> None:
        self._slots, self._rack_of = array("i", cluster.slots), array("i", cluster.rack_of)
        self.of_node, self._racks = array("i", [_FULL]) * len(free_on), len(cluster.racks)
        sizes = [*map(len, cluster.racks), len(free_on)]
        self._counts = array("i", [count for size in sizes for count in [0] * _FULL + [size]])
        for node, free in enumerate(free_on):
            self.update(node, free)

    def update(self, node: int, free: int) -> None:
        old: int = self.of_node[node]
        new: int = _FULL if not free else 2 * free <= self._slots[node]
        if old != new:
            self.of_node[node] = new
            in_rack, in_all = _LEVELS * self._rack_of[node], _LEVELS * self._racks
            self._counts[in_rack + old] -= 1
            self._counts[in_rack + new] += 1
            self._counts[in_all + old] -= 1
            self._counts[in_all + new] += 1

    def counts(self, rack: int | None) -> list[int]:
        """Return the number of nodes at each level, in a rack or in the cluster."""
        first: int = _LEVELS * (self._racks if rack is None else range(self._racks)[rack])
        return [self._counts[first + level] for level in range(_LEVELS)]


class KindTotal:
    """The free devices of one kind, in the whole cluster."""

    free: int

    def __init__(self) -> None:
        self.free = 0


class DeviceGroup:
    """The devices of one kind on one node."""

    node: int
    kind: str
    free: int
    speed: float
    busy_w: float
    single: Allocation  # one of them
    total: KindTotal
    slower: DeviceGroup | None  # the node's next group, by speed

    def __init__(self, cluster: Cluster, node: int, kind: str, total: KindTotal) -> None:
        self.node, self.kind, self.free, self.total = node, kind, 0, total
        self.slower = None
        self.speed, self.busy_w = cluster.nodes[node].speed[kind], cluster.kinds[kind].busy_w
        self.single = ((node, kind, 1),)


class Devices:
    """Counts the free devices and memory. A node that is down has nothing free.

    `heartbeat_order` is a seeded shuffle of the nodes, and a node's position is its place in it.
    """

    heartbeat_order: Ints
    position_of: Ints
    rack_of: Ints
    racks: int
    slots: Ints
    up: list[bool]
    groups: list[list[DeviceGroup]]  # by node
    fastest: list[DeviceGroup]
    totals: dict[str, KindTotal]
    free_on: Ints
    free_in_all: int
    memory_mb: list[float]
    changes: int  # how often a node has become full, or stopped being full
    _changed: Ints  # a ring of the latest such nodes
    _free_nodes: NodeSet  # those with a free device, after the first `_changes_applied` changes
    _changes_applied: int
    _all_positions: list[int]
    _cluster: Cluster
    _loads: Loads | None

    def __init__(self, cluster: Cluster, heartbeat_order: list[int]) -> None:
        count = len(cluster.nodes)
        self._cluster, self.heartbeat_order = cluster, array("i", heartbeat_order)
        self.position_of = array("i", sorted(range(count), key=heartbeat_order.__getitem__))
        self.rack_of, self.racks = array("i", cluster.rack_of), len(cluster.racks)
        self.slots, self.up = array("i", cluster.slots), [False] * count
        self.totals = {kind: KindTotal() for kind in cluster.kinds}
        self.groups = [
            [DeviceGroup(cluster, node, kind, self.totals[kind]) for kind in spec.devices]
            for node, spec in enumerate(cluster.nodes)
        ]
        self.fastest = []
        for own in self.groups:
            by_speed = sorted(own, key=lambda group: -group.speed)
            for faster, slower in pairwise(by_speed):
                faster.slower = slower
            self.fastest.append(by_speed[0])
        self.free_on, self.free_in_all = ints(count), 0
        self.memory_mb = [node.memory_mb for node in cluster.nodes]
        self.changes, self._changed = 0, ints(_CHANGES_KEPT)
        self._free_nodes, self._changes_applied = NodeSet(), 0
        self._all_positions = list(range(count))
        self._loads = None

    def loads(self) -> Loads:
        """Return the load levels. Few policies ask, so they are kept only from the first call."""
        if self._loads is None:
            self._loads = Loads(self._cluster, list(self.free_on))
        return self._loads

    def _find(self, node: int, kind: str) -> DeviceGroup | None:
        group: DeviceGroup | None = self.fastest[node]
        while group is not None and group.kind is not kind and group.kind != kind:
            group = group.slower
        return group

    def group(self, node: int, kind: str) -> DeviceGroup:
        group = self._find(node, kind)
        if group is None:
            raise KeyError(kind)
        return group

    def free(self, node: int, kind: str) -> int:
        group = self._find(node, kind)
        return 0 if group is None else group.free

    def free_of(self, kind: str) -> int:
        total: KindTotal | None = self.totals.get(kind)
        return 0 if total is None else total.free

    def free_nodes(self) -> NodeSet:
        """Return the nodes with a free device. Whole waves of tasks pass between two calls."""
        if self.changes != self._changes_applied:
            self._apply_changes()
        return self._free_nodes

    def _apply_changes(self) -> None:
        missed, count = self.changes - self._changes_applied, len(self.free_on)
        if missed > min(count >> 3, _CHANGES_KEPT):
            positions: list[int] = []
            for position in range(count):
                if self.free_on[self.heartbeat_order[position]]:
                    positions.append(self._all_positions[position])
            self._free_nodes.positions = positions
        else:
            for change in range(self._changes_applied, self.changes):
                node = self.changed_node(change)
                self._free_nodes.set_member(self.position_of[node], self.free_on[node] > 0)
        self._changes_applied = self.changes

    def free_positions(self) -> list[int]:
        """Return the positions of those nodes. Callers must not change them."""
        return self.free_nodes().positions

    def changed_node(self, change: int) -> int:
        """Return the node of that one of the `changes`, or -1 if it is too long ago."""
        if self.changes - change > _CHANGES_KEPT:
            return -1
        return self._changed[change & (_CHANGES_KEPT - 1)]

    def change(self, group: DeviceGroup, count: int, memory_mb: float) -> None:
        """Free `count` devices with `memory_mb` each, or take them if it is negative."""
        node = group.node
        group.free += count
        group.total.free += count
        self.free_in_all += count
        before: int = self.free_on[node]
        after = before + count
        self.free_on[node] = after
        if memory_mb:
            self.memory_mb[node] += count * memory_mb
        if not before or not after:
            self._changed[self.changes & (_CHANGES_KEPT - 1)] = node
            self.changes += 1
        if self._loads is not None:
            self._loads.update(node, after)

    def change_all(self, allocation: Allocation, sign: int, memory_mb: float) -> None:
        """Free an allocation's devices or, if `sign` is -1, take them."""
        for node, kind, count in allocation:
            self.change(self.group(node, kind), sign * count, memory_mb)

    def set_up(self, node: int, up: bool) -> None:
        """Add an idle node's devices, or remove them."""
        self.up[node] = up
        for kind, count in self._cluster.nodes[node].devices.items():
            self.change(self.group(node, kind), count if up else -count, 0.0)

    def room(self, node: int, kind: str, memory_mb: float) -> int:
        """Return how many free devices of a kind can each have `memory_mb`."""
        free = self.free(node, kind)
        if memory_mb and free:
            fitting: float = self.memory_mb[node] / memory_mb + 1e-9
            return int(fitting) if fitting < free else free
        return free

    def pack(
        self, kind: str, width: int, memory_mb: float, first: int, held: Allocation = ()
    ) -> Allocation | None:
        """Find `width` devices on few nodes, beginning with `first`. `held` counts as free."""
        own = {node: count for node, held_kind, count in held if held_kind == kind}
        if self.totals[kind].free + sum(own.values()) < width:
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

    def _packing_order(self, kind: str, first: int, own: dict[int, int]) -> Iterator[int]:
        yield first
        yield from [node for node in own if node != first]
        others = [self.heartbeat_order[position] for position in self.free_positions()]
        yield from sorted(
            [node for node in others if node != first and node not in own],
            key=lambda node: -self.free(node, kind),
        )
