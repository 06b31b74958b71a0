"""The cluster: its nodes, devices and network. A node is known by its index in `Cluster.nodes`."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType
from typing import Literal, NamedTuple

MB = 1e6
SAME_INSTANT_S = 1e-9  # times this close differ by rounding alone
NEVER_S = math.inf  # by this name, the compiled core has it as a C constant

Allocation = tuple[tuple[int, str, int], ...]
"""Devices held at once: (node, device kind, count) for each part."""


class Locality(IntEnum):
    """How far a task is from its nearest replica. It is NONE for a task without replicas."""

    NONE = -1
    NODE = 0
    RACK = 1
    REMOTE = 2


NONE, NODE, RACK, REMOTE = Locality  # for hot loops: an enum's members are slow to look up
LOCALITIES = tuple(Locality)  # by their number plus one


class Device(NamedTuple):
    """One particular device. `slot` tells a node's devices of one kind apart."""

    node: int
    kind: str
    slot: int = 0


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    rack: int
    devices: Mapping[str, int]
    speed: Mapping[str, float]
    memory_mb: float
    joins_s: float

    def most(self, kinds: Iterable[str], memory_mb: float = 0.0) -> int:
        """Return how many devices of these kinds one task could hold, with that memory for each."""
        count = sum(self.devices.get(kind, 0) for kind in kinds)
        return int(min(count, self.memory_mb / memory_mb)) if memory_mb else count


@dataclass(frozen=True, slots=True)
class DeviceKind:
    busy_w: float
    idle_w: float
    price_per_h: float


def _largest_first(counts: list[int]) -> list[int]:
    """Return the running totals of the counts, from the largest down."""
    return list(accumulate(sorted(counts, reverse=True)))


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]
    kinds: Mapping[str, DeviceKind]
    heartbeat_s: float
    starts_per_heartbeat: int | None
    network: Literal["fixed", "shared", "overlapped"]
    bandwidth_mb_s: float
    cross_rack_mb_s: float
    oversubscription: float
    launch_s: float
    restart_s: float
    max_attempts: int
    disk_mb_s: float = math.inf
    cross_node_slowdown: float = 1.0
    cross_rack_slowdown: float | None = None  # None: only the number of nodes counts

    @cached_property
    def has_disks(self) -> bool:
        """Whether tasks stream their blocks from disks that they share."""
        return self.disk_mb_s < math.inf

    @cached_property
    def rack_of(self) -> tuple[int, ...]:
        return tuple(node.rack for node in self.nodes)

    @cached_property
    def racks(self) -> tuple[tuple[int, ...], ...]:
        """The nodes of each rack."""
        members: list[list[int]] = [[] for _ in range(max(self.rack_of) + 1)]
        for node, rack in enumerate(self.rack_of):
            members[rack].append(node)
        return tuple(map(tuple, members))

    @cached_property
    def slots(self) -> tuple[int, ...]:
        """The number of devices on each node."""
        return tuple(sum(node.devices.values()) for node in self.nodes)

    @cached_property
    def devices(self) -> tuple[Device, ...]:
        """Every device, node by node."""
        return tuple(
            Device(node, kind, slot)
            for node, spec in enumerate(self.nodes)
            for kind, count in spec.devices.items()
            for slot in range(count)
        )

    @cached_property
    def capacity(self) -> Mapping[str, int]:
        """The number of devices of each kind."""
        counts: Counter[str] = Counter()
        for node in self.nodes:
            counts.update(node.devices)
        return MappingProxyType(counts)

    @cached_property
    def index_of(self) -> Mapping[str, int]:
        return MappingProxyType({node.name: index for index, node in enumerate(self.nodes)})

    @cached_property
    def _totals(self) -> dict[tuple[frozenset[str], float], tuple[list[int], list[int]]]:
        return {}

    def least_span(
        self, kinds: Iterable[str], width: int, memory_mb: float = 0.0
    ) -> tuple[int, int]:
        """Return the fewest nodes, and the fewest racks, that could hold a task of this width."""
        need = frozenset(kinds), memory_mb
        if need not in self._totals:
            on_node = [node.most(*need) for node in self.nodes]
            in_rack = [sum(on_node[node] for node in rack) for rack in self.racks]
            self._totals[need] = _largest_first(on_node), _largest_first(in_rack)
        by_nodes, by_racks = self._totals[need]
        return bisect_left(by_nodes, width) + 1, bisect_left(by_racks, width) + 1

    def link_mb_s(self, source: int, target: int) -> float:
        """Return the rate of one read between two different nodes, over idle links."""
        same_rack = self.rack_of[source] == self.rack_of[target]
        return self.bandwidth_mb_s if same_rack else self.cross_rack_mb_s

    def transfer_s(self, size_bytes: float, source: int, target: int) -> float:
        """Return the time to move data over an otherwise idle link."""
        return 0.0 if source == target else size_bytes / (MB * self.link_mb_s(source, target))
