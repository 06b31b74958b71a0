"""The `[cluster]`, `[storage]` and `[faults]` tables."""

import math
from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mrsched.errors import Source, suggest
from mrsched.inputs.limits import MAX_DEVICES, MAX_NODES, MAX_NUMBER, excess
from mrsched.inputs.settings import Count, NonNegative, Positive, Seconds, Settings, Share
from mrsched.model.cluster import Cluster, DeviceKind, Node
from mrsched.model.setup import Faults, Outage
from mrsched.model.storage import Storage

_BUSY_W = 250.0

_NodeCount = Annotated[int, Field(ge=1, le=MAX_NODES)]
_Factor = Annotated[float, Field(ge=1, le=MAX_NUMBER)]
_Devices = Annotated[dict[str, Count], Field(min_length=1)]


def _for_kind(setting: float | Mapping[str, float], kind: str, default: float) -> float:
    return setting.get(kind, default) if isinstance(setting, Mapping) else setting


class Group(Settings):
    """A group of identical nodes. Settings that it leaves out come from `[cluster]`."""

    nodes: _NodeCount | None = None
    names: Annotated[list[str], Field(min_length=1)] | None = None
    devices: _Devices | None = None
    speed: Positive | dict[str, Positive] | None = None
    memory_mb: Positive | None = None
    rack: str | int | None = None
    joins_s: Seconds = 0.0

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        if self.names and self.nodes not in (None, len(self.names)):
            raise ValueError(f"there are {len(self.names)} names for {self.nodes} nodes")
        return self

    @property
    def size(self) -> int:
        return len(self.names) if self.names else self.nodes or 1


class ClusterSettings(Settings):
    nodes: _NodeCount | None = None
    groups: Annotated[list[Group], Field(min_length=1)] | None = None
    racks: Count = 1
    devices: _Devices = Field(default_factory=lambda: {"cpu": 2})
    speed: Positive | dict[str, Positive] = 1.0
    memory_mb: Positive | None = None
    heartbeat_s: Seconds = 0.0
    starts_per_heartbeat: Count | None = None
    network: Literal["fixed", "shared", "overlapped"] = "fixed"
    bandwidth_mb_s: Positive = 125.0
    cross_rack_mb_s: Positive | None = None
    oversubscription: _Factor = 1.0
    disk_mb_s: Positive | None = None
    cross_node_slowdown: _Factor | None = None
    cross_rack_slowdown: _Factor | None = None
    launch_s: Seconds = 0.0
    restart_s: Seconds = 0.0
    max_attempts: Count = 4
    speculation: bool = False
    speculation_after_s: Seconds = 60.0
    busy_w: NonNegative | dict[str, NonNegative] = _BUSY_W
    idle_w: NonNegative | dict[str, NonNegative] = 0.0
    price_per_h: NonNegative | dict[str, NonNegative] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.nodes and self.groups:
            raise ValueError("give either nodes or groups, not both")
        groups = self._groups()
        count = sum(group.size for group in groups)
        usual = sum(self.devices.values())
        devices = sum(g.size * (sum(g.devices.values()) if g.devices else usual) for g in groups)
        if cause := excess(count, MAX_NODES, "nodes") or excess(devices, MAX_DEVICES, "devices"):
            raise ValueError(cause)
        if self.racks > count:
            raise ValueError(f"{self.racks} racks need at least as many nodes, not {count}")
        if len({group.rack is None for group in groups}) > 1:
            raise ValueError("give a rack to every group or to none")
        if self.starts_per_heartbeat and not self.heartbeat_s:
            raise ValueError("starts_per_heartbeat needs a heartbeat_s above 0")
        if 0 < self.heartbeat_s < 1e-3:
            raise ValueError("heartbeat_s should be 0, or at least 0.001")
        name, uses = Counter(self._names()).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"two nodes are named {name!r}")
        kinds = {kind for group in groups for kind in group.devices or self.devices}
        tables = [(key, getattr(self, key)) for key in ("speed", "busy_w", "idle_w", "price_per_h")]
        for key, table in tables + [("speed", group.speed) for group in groups]:
            for kind in table if isinstance(table, dict) else ():
                if kind not in kinds:
                    raise ValueError(f"{key}: no node has a {kind!r}; {suggest(kind, kinds)}")
        return self

    def _groups(self) -> list[Group]:
        return self.groups or [Group(nodes=self.nodes or 10)]

    def _names(self) -> list[str]:
        given = [name for group in self._groups() for name in group.names or [""] * group.size]
        return [name or f"n{index}" for index, name in enumerate(given)]

    def build(self) -> Cluster:
        names = self._names()
        nodes: list[Node] = []
        named_racks: dict[str, int] = {}
        for group in self._groups():
            devices = MappingProxyType(dict(group.devices or self.devices))
            speed = {kind: _for_kind(group.speed or self.speed, kind, 1.0) for kind in devices}
            memory_mb = group.memory_mb or self.memory_mb or math.inf
            for index in range(len(nodes), len(nodes) + group.size):
                rack = index * self.racks // len(names)
                if group.rack is not None:
                    rack = named_racks.setdefault(str(group.rack), len(named_racks))
                speeds = MappingProxyType(speed)
                nodes.append(Node(names[index], rack, devices, speeds, memory_mb, group.joins_s))
        kinds = {
            kind: DeviceKind(
                _for_kind(self.busy_w, kind, _BUSY_W),
                _for_kind(self.idle_w, kind, 0.0),
                _for_kind(self.price_per_h, kind, 0.0),
            )
            for kind in dict.fromkeys(kind for node in nodes for kind in node.devices)
        }
        return Cluster(
            nodes=tuple(nodes),
            kinds=MappingProxyType(kinds),
            heartbeat_s=self.heartbeat_s,
            starts_per_heartbeat=self.starts_per_heartbeat,
            network=self.network,
            bandwidth_mb_s=self.bandwidth_mb_s,
            cross_rack_mb_s=self.cross_rack_mb_s or self.bandwidth_mb_s,
            oversubscription=self.oversubscription,
            launch_s=self.launch_s,
            restart_s=self.restart_s,
            max_attempts=self.max_attempts,
            disk_mb_s=self.disk_mb_s or math.inf,
            cross_node_slowdown=self.cross_node_slowdown or 1.0,
            cross_rack_slowdown=self.cross_rack_slowdown,
        )


class StorageSettings(Settings):
    replicas: Annotated[int, Field(ge=1, le=64)] = 3
    hot_blocks: Share = 0.0
    hot_nodes: Share = 0.2

    def build(self) -> Storage:
        return Storage(**vars(self))


class OutageSettings(Settings):
    node: str
    at_s: Seconds
    for_s: Positive | None = None  # None: the node never returns


class FaultSettings(Settings):
    task_failure_rate: Share = 0.0
    straggler_rate: Share = 0.0
    straggler_slowdown: _Factor = 5.0
    node_mtbf_s: Positive | None = None
    node_repair_s: Positive = 600.0
    outages: list[OutageSettings] = Field(default_factory=list)

    def build(self, cluster: Cluster, source: str) -> Faults:
        outages = []
        for place, outage in enumerate(self.outages):
            if outage.node not in cluster.index_of:
                cause = f"unknown node {outage.node!r}; {suggest(outage.node, cluster.index_of)}"
                raise Source.of(source).error(cause, "faults", "outages", place)
            until_s = outage.at_s + (outage.for_s or math.inf)
            outages.append(Outage(cluster.index_of[outage.node], outage.at_s, until_s))
        return Faults(**self.model_dump(exclude={"outages"}), outages=tuple(outages))
