"""Reads each host's rack from Rumen's topology files, and the node files of SLS."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mrsched.errors import InputError, Source
from mrsched.inputs.limits import MAX_NODES, excess
from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.json_stream import json_objects
from mrsched.inputs.readers.json_text import Record
from mrsched.inputs.readers.text import head
from mrsched.inputs.settings import validate
from mrsched.model.garbage import rare_collections

DEFAULT_RACK = "default-rack"


def unescaped(name: str) -> str:
    """Return a name without the backslashes that Rumen puts before its dots."""
    return name.replace("\\", "")


def split_host(text: str) -> tuple[str | None, str]:
    """Return the rack, if any, and the host in `/rack/host`."""
    rack, _, host = unescaped(text).strip("/").rpartition("/")
    return rack or None, host


class _Level(Record):
    name: str
    children: "list[_Level] | None" = None


class _Node(Record):
    node: str | None = None


class _Rack(Record):
    rack: str
    nodes: list[_Node]


class TopologyReader(Reader):
    @abstractmethod
    def _hosts(self, given: dict[str, Any], source: Source) -> Iterator[tuple[str, str | None]]:
        """Yield the rack and the name of each host in one object of the file."""

    @rare_collections()
    def read(self, path: Path) -> tuple[dict[str, str], list[str]]:
        """Return the rack of each host, and notes."""
        rack_of: dict[str, str] = {}
        notes = []
        for source, given in json_objects(path):
            for rack, host in self._hosts(given, source):
                if host is None:
                    host = f"unnamed{len(rack_of) + 1}"
                    notes.append(f"{path.name}: a node of {rack} has no name; it is {host}")
                if rack_of.get(host, rack) != rack:
                    raise source.error(f"{host} is in both {rack_of[host]} and {rack}")
                if host in rack_of:
                    notes.append(f"{path.name}: {host} is listed again, and counts once")
                rack_of[host] = rack
                if cause := excess(len(rack_of), MAX_NODES, "nodes"):
                    raise source.error(cause)
        return rack_of, notes

    def facts(self, path: Path) -> dict[str, Any]:
        rack_of, notes = self.read(path)
        racks = len(set(rack_of.values()))
        return {"skipped": 0, "nodes": len(rack_of), "racks": racks, "notes": notes}


class RumenTopologyReader(TopologyReader):
    name = "rumen-topology"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        keys = set(re.findall(r'"(\w+)"\s*:', head))
        is_tree = keys == {"name", "children"} or ("children" in keys and '"<root>"' in head)
        return head.lstrip().startswith(("{", "[")) and is_tree

    def _hosts(self, given: dict[str, Any], source: Source) -> Iterator[tuple[str, str | None]]:
        levels = [("", level) for level in validate(_Level, given, source).children or ()]
        for rack, level in levels:
            if level.children:
                levels += [(f"{rack}/{level.name}".lstrip("/"), one) for one in level.children]
            elif rack:
                yield unescaped(rack), unescaped(level.name)


class SlsNodesReader(TopologyReader):
    name = "sls-nodes"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        keys = set(re.findall(r'"(\w+)"\s*:', head))
        return head.lstrip().startswith(("{", "[")) and {"rack", "nodes", "node"} <= keys

    def _hosts(self, given: dict[str, Any], source: Source) -> Iterator[tuple[str, str | None]]:
        rack = validate(_Rack, given, source)
        return ((rack.rack.strip("/"), node.node) for node in rack.nodes)


def racks_of(seen: Mapping[str, str | None], path: Path | None, notes: list[str]) -> dict[str, str]:
    """Return the racks of the hosts in a topology file, if any, and of those `seen` in a trace."""
    listed: dict[str, str] = {}
    if path is not None:
        kinds = (RumenTopologyReader, SlsNodesReader)
        kind = next((kind for kind in kinds if kind.recognises(path, head(path))), None)
        if kind is None:
            raise InputError(f"{path}: this is neither a Rumen topology nor an SLS node file")
        listed, own_notes = kind().read(path)
        notes += own_notes
        if missing := len(seen.keys() - listed.keys()):
            notes.append(f"{path.name} lacks {missing:,} of the trace's hosts, which were added")
    elif seen:
        notes.append(f"without a topology, the cluster is the {len(seen):,} hosts that are named")
    return {host: rack or DEFAULT_RACK for host, rack in sorted(seen.items())} | listed


def cluster_of(rack_of: Mapping[str, str], slots: int) -> dict[str, Any]:
    """Return the `[cluster]` settings for these hosts."""
    racks: dict[str, list[str]] = {}
    for host, rack in rack_of.items():
        racks.setdefault(rack, []).append(host)
    groups = [{"rack": rack, "names": hosts} for rack, hosts in racks.items()]
    return {"devices": {"cpu": slots}} | ({"groups": groups} if groups else {})
