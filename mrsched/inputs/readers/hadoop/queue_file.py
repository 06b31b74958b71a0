"""The base of the readers of YARN's and Spark's queue files."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.numbers import amount

_PERCENTAGES = re.compile(r"(?P<size>[\d.]+)\s*%")
_SIZE_FIRST = re.compile(r"(?P<size>[\d.]+)\s*(?P<unit>%?)\s*(?P<name>mb|vcores|cpu|memory)")
_NAME_FIRST = re.compile(r"(?P<name>[\w./-]+)\s*=\s*(?P<size>[\d.]+)\s*(?P<unit>%|[kmgt]i|)")
_RESOURCES = {
    **dict.fromkeys(("vcores", "cpu"), "share"),
    **dict.fromkeys(("mb", "memory", "memory-mb"), "memory_mb"),
}
_IN_MB = {"": 1, "ki": 2**-10, "mi": 1, "gi": 2**10, "ti": 2**20}


@dataclass
class QueueFile:
    """`table` has the shape of `[queues]`. If `closed`, no job may name any other queue."""

    table: dict[str, Any]
    ignored: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    closed: bool = False
    rack_after_offers: int = 40
    remote_after_offers: int = 40

    def note_zero_weight(self, line: int) -> None:
        """Note a weight of 0. YARN allows it, so it is not an error."""
        self.notes.append(f"line {line}: a queue of weight 0 gets only what the others leave")


class QueueReader(Reader):
    @abstractmethod
    def read(self, path: Path) -> QueueFile: ...

    def facts(self, path: Path) -> dict[str, Any]:
        found = self.read(path)
        pools = dict(_pools_by_path(found.table, ""))
        return {
            "skipped": len(found.ignored),
            "queues": len(pools),
            "pools": pools,
            "settings": {key: value for key, value in found.table.items() if key != "pools"},
            "ignored": list(found.ignored),
            "notes": found.notes,
        }


def _pools_by_path(pool: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, child in pool.get("pools", {}).items():
        yield prefix + name, {key: value for key, value in child.items() if key != "pools"}
        yield from _pools_by_path(child, f"{prefix}{name}.")


def choice(text: str, *choices: str) -> str:
    if text.lower() not in choices:
        raise ValueError(f"should be {' or '.join(choices)}, not {text!r}")
    return text.lower()


def resources(text: str, bound: str, ignored: dict[str, None]) -> dict[str, float | str]:
    """Return a pool's `min` or `max` settings from any of YARN's forms of vcores and memory."""
    found: dict[str, float | str] = {}
    for part in map(str.strip, re.split(r",|(?<=mb)\s+(?=\d)", text.lower().strip("[] "))):
        if both := _PERCENTAGES.fullmatch(part):
            share = f"{amount(both['size'], 100):g}%"
            found |= {f"{bound}_share": share, f"{bound}_memory_mb": share}
        elif not (one := _SIZE_FIRST.fullmatch(part) or _NAME_FIRST.fullmatch(part)):
            raise ValueError(f"should be like '1024 mb, 2 vcores' or '25%', not {text!r}")
        elif one["name"] not in _RESOURCES:
            ignored[f"the resource {one['name']}"] = None
        else:
            key = f"{bound}_{_RESOURCES[one['name']]}"
            if one["unit"] == "%":
                found[key] = f"{amount(one['size'], 100):g}%"
            else:
                found[key] = amount(one["size"]) * _IN_MB[one["unit"]]
    return found
