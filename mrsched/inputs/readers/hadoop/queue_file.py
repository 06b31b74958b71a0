"""The base of the readers of YARN's and Spark's queue files."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import Element

from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.xml_text import XmlFile

Kind = Literal["leaf", "parent"]


class Template(NamedTuple):
    """The settings of a queue that is created when a job names it."""

    settings: Mapping[str, Any]
    part: float = 1.0  # of its parent's capacity


@dataclass
class QueueFile:
    """`table` has the shape of `[queues]`. A path here leaves out the root, whose own is empty.

    `templates` are by the parent's path, in which `*` stands for a created queue. A queue that has
    a template is a parent, even without children. `allotted` is the part of a parent's capacity
    that its children have in all, and is 1 where it is missing.
    """

    table: dict[str, Any]
    yarn: Literal["fair", "capacity"] | None = None  # the scheduler, if the file is YARN's
    ignored: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    templates: dict[tuple[str, Kind], Template] = field(default_factory=dict)
    allotted: dict[str, float] = field(default_factory=dict)
    counts_only_memory: bool = False
    rack_after_offers: int = 40
    remote_after_offers: int = 40

    def on_cluster(self, whole: Mapping[str, float]) -> "QueueFile":
        """Return what the file comes to on a cluster with this much of each resource."""
        return self

    def shown(self) -> "QueueFile":
        """Return what can be said of the file without a cluster."""
        return self

    def give_root_the_defaults(self) -> None:
        """Apply `defaults` to the root too, which YARN treats as a queue like any other."""
        for key, value in self.table.get("defaults", {}).items():
            if key not in self.table:
                self.table[key] = value
                if key.startswith("max_"):
                    self.notes.append(
                        f"as in YARN, the default {key} also limits the root, and so all queues "
                        f"together; queues.{key} sets the root's own"
                    )

    def note_zero_weight(self, line: int) -> None:
        """Note a weight of 0. YARN allows it, so it is not an error."""
        self.notes.append(f"line {line}: a queue of weight 0 gets only what the others leave")


class QueueReader(Reader):
    @abstractmethod
    def read(self, path: Path) -> QueueFile: ...

    def facts(self, path: Path) -> dict[str, Any]:
        found = self.read(path).shown()
        pools = {name: _own_settings(pool) for name, pool in pools_by_path(found.table)}
        return {
            "skipped": len(found.ignored),
            "queues": len(pools),
            "pools": pools,
            "settings": _own_settings(found.table),
            "templates": {
                f"{path or 'root'}: {kind}": dict(template.settings)
                for (path, kind), template in found.templates.items()
            },
            "ignored": list(found.ignored),
            "notes": found.notes,
        }


def pools_by_path(
    pool: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the path and the table of each pool below this one, parents first."""
    for name, child in pool.get("pools", {}).items():
        yield prefix + name, child
        yield from pools_by_path(child, f"{prefix}{name}.")


def _own_settings(pool: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in pool.items() if key != "pools"}


def new_pool(xml: XmlFile, element: Element, parent: dict[str, Any]) -> dict[str, Any]:
    """Add an empty table to `parent` for the pool that `element` names, and return it."""
    pools: dict[str, dict[str, Any]] = parent.setdefault("pools", {})
    if (name := xml.required(element, "name")) in pools:
        raise xml.error(element, f"two pools side by side are named {name!r}")
    return pools.setdefault(name, {})


def choice(text: str, *choices: str) -> str:
    if text.lower() not in choices:
        raise ValueError(f"should be {' or '.join(choices)}, not {text!r}")
    return text.lower()
