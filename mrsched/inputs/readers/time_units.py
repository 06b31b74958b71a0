"""Units of time, as headers, settings and cells such as `1h 30m` spell them."""

import re
from itertools import takewhile
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from mrsched.inputs.readers.columns import bracketed, words

SPREADSHEET = "spreadsheet"  # days since 30 December 1899
UNIT_S = {
    "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "days": 86_400.0,
    "weeks": 604_800.0,
}  # fmt: skip

_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec msecs milli millis millisec millisecs millisecond milliseconds",
    "us": "us \u03bcs usec usecs \u03bcsec micro micros microsec microsecond microseconds",
    "ns": "ns nsec nsecs nano nanos nanosec nanosecond nanoseconds",
    "min": "m min mins minute minutes",
    "h": "h hr hrs hour hours",
    "days": "d day days",
    "weeks": "wk wks week weeks",
}
_UNITS = {word: unit for unit, spellings in _SPELLINGS.items() for word in spellings.split()}
_NO_FIXED_LENGTH = re.compile(r"(month|year|yr|tick|cycle|step|slot|round|iteration)s?|jiffies")
# Words that may follow a time's name without being its unit.
_REMARKS = re.compile(
    r"in|at|since|from|of|utc|gmt|z|local|unix|posix|epoch|1970|iso|8601|time|timestamp|ts|date"
    r"|datetime|wall|clock|yyyymmdd[hms]*"
)
_PART = re.compile(r"(\d+(?:\.\d+)?) *([a-z\u03bc]+)[ ,]*")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_LONGEST_DURATION = 80

Floats = NDArray[np.float64]
_Amount = TypeVar("_Amount", float, Floats)


class UnknownUnit(NamedTuple):
    text: str


def unit_named(text: str) -> str | None:
    return _UNITS.get("".join(words(text)))


def _known(unit: str) -> str:
    if (found := unit_named(unit)) is None:
        raise ValueError(f"{unit!r} is not a unit of time; the choices are {', '.join(UNIT_S)}")
    return found


DurationUnit = Annotated[str, AfterValidator(_known)]
TimeUnit = Annotated[
    str, AfterValidator(lambda unit: unit if unit == SPREADSHEET else _known(unit))
]


def is_unit_or_remark(suffix: list[str]) -> bool:
    """Return whether these words, after a time's name, leave it the same time: `in ms`, `utc`."""
    return suffix[:1] == ["in"] or all(
        word in _UNITS or _REMARKS.fullmatch(word) or _NO_FIXED_LENGTH.fullmatch(word)
        for word in suffix
    )


def split_unit(word: str) -> list[str]:
    """Return `runtimems` as `runtime` and `ms`, and any other word as it is."""
    for name in ("time", "duration", "length", "submit", "start", "end"):
        stem, found, unit = word.rpartition(name)
        if found and len(unit := unit.removeprefix("in")) > 1 and unit in _UNITS:
            return [stem + name, unit]
    return [word]


def header_unit(header: str) -> str | UnknownUnit | None:
    """Return the unit that a header states, or None if it states none."""
    name, inside = bracketed(header)
    outside = [part for word in words(name) for part in split_unit(word)]
    before_origin = takewhile(lambda word: word not in ("since", "from"), words(inside))
    if stated := [word for word in before_origin if not _REMARKS.fullmatch(word)]:
        units = {_UNITS.get(word) for word in stated}
        if len(units) == 1 and (unit := units.pop()):
            return unit
        if not re.match(r"(?i)utc|gmt", inside) and not (outside and outside[-1] in _UNITS):
            return UnknownUnit(inside)
    for place, word in reversed(list(enumerate(outside))):
        before, is_last = outside[place - 1] if place else "", place == len(outside) - 1
        if word in _UNITS and (is_last or len(word) > 3 or word == "ms"):
            return UnknownUnit(f"{before} {word}") if before.isdigit() else _UNITS[word]
        # A plural such as `duration_fortnights` can be nothing but a unit.
        plural = before in ("in", "time", "duration", "runtime") and word.endswith("s")
        if is_last and (_NO_FIXED_LENGTH.fullmatch(word) or plural) and word != "ts":
            return UnknownUnit(word)
    return None


def spelt_duration_s(cell: str) -> float | None:
    """Return the seconds in `1h 2m 3.5s`, `650ms`, `26:03:00` or `1 day, 2:03:00`, or else None."""
    if not 0 < len(cell) <= _LONGEST_DURATION:
        return None
    text, at, total_s = cell.casefold(), 0, 0.0
    while (part := _PART.match(text, at)) and part[2] in _UNITS:
        total_s += to_seconds(float(part[1]), _UNITS[part[2]])
        at = part.end()
    if clock := _CLOCK.fullmatch(text, at):
        return total_s + int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return total_s if at == len(text) else None


def to_seconds(value: _Amount, unit: str) -> _Amount:
    # Dividing keeps 1234 ms at exactly 1.234 s, which multiplying by 0.001 does not.
    return value * UNIT_S[unit] if UNIT_S[unit] >= 1 else value / round(1 / UNIT_S[unit])
