"""Parses YARN's amounts of vcores and memory. A resource is named as in a pool's settings."""

import math
import re
from typing import NamedTuple

from mrsched.inputs.limits import MAX_NUMBER
from mrsched.inputs.readers.numbers import amount

VCORES, MEMORY = "share", "memory_mb"

_PERCENTAGES = re.compile(r"(?P<size>[\d.]+)\s*%")
_SIZE_FIRST = re.compile(r"(?P<size>[\d.]+)\s*(?P<unit>%?)\s*(?P<name>mb|vcores|cpu|memory)")
_NAME_FIRST = re.compile(r"(?P<name>[\w./-]+)\s*=\s*(?P<size>[\d.]+)\s*(?P<unit>[%w]|[kmgt]i?|)")
_RESOURCES = {
    **dict.fromkeys(("vcores", "cpu"), VCORES),
    **dict.fromkeys(("mb", "memory", "memory-mb"), MEMORY),
}
_IN_MB = {  # YARN's MB is 2**20 bytes
    **{"ki": 2**-10, "mi": 1, "gi": 2**10, "ti": 2**20},
    **{"k": 1e3 / 2**20, "m": 1e6 / 2**20, "g": 1e9 / 2**20, "t": 1e12 / 2**20},
}


class Term(NamedTuple):
    """An amount of one resource. Its unit is `%`, `w` for a weight, or empty if it is absolute."""

    size: float
    unit: str = ""


def capped(text: str) -> float:
    """Parse an amount that may be Java's greatest long, which people write for no limit."""
    return min(amount(text, math.inf), float(MAX_NUMBER))


def terms(text: str, ignored: dict[str, None]) -> dict[str, Term]:
    """Return the amount of each resource, from any of YARN's forms."""
    found: dict[str, Term] = {}
    for part in map(str.strip, re.split(r",|(?<=mb)\s+(?=\d)", text.lower().strip("[] "))):
        if both := _PERCENTAGES.fullmatch(part):
            found |= dict.fromkeys((VCORES, MEMORY), Term(amount(both["size"], 100), "%"))
        elif not (one := _SIZE_FIRST.fullmatch(part) or _NAME_FIRST.fullmatch(part)):
            example = "'[memory=1024,vcores=2]'" if "[" in text else "'1024 mb, 2 vcores' or '25%'"
            raise ValueError(f"should be like {example}, not {text!r}")
        elif not (resource := _RESOURCES.get(one["name"])):
            ignored[f"the resource {one['name']}"] = None
        elif (unit := one["unit"]) not in _IN_MB:
            size = amount(one["size"], 100) if unit == "%" else capped(one["size"])
            found[resource] = Term(size, unit)
        elif resource == MEMORY:
            found[resource] = Term(capped(one["size"]) * _IN_MB[unit])
        else:
            raise ValueError(f"should give vcores without a unit, not {text!r}")
    return found


def without_weights(found: dict[str, Term]) -> dict[str, Term]:
    if any(term.unit == "w" for term in found.values()):
        raise ValueError("cannot be a weight; give a percentage or an absolute amount")
    return found


def absolute(setting: float | str, whole: float) -> float:
    """Return a pool's setting as an amount. A percentage is of `whole`, which may be infinite."""
    if not isinstance(setting, str):
        return setting
    return float(setting[:-1]) / 100 * whole if whole < math.inf else math.inf
