"""Carbon intensity: Electricity Maps, UK National Grid ESO, and plain tables of time and value."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median_low
from typing import Any, Literal

from mrsched.errors import InputError, suggest
from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.columns import find_columns, is_blank
from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import Table, column_key, find_header
from mrsched.inputs.readers.times import TimeSettings
from mrsched.model.carbon import HOUR_S

Unit = Literal["g/kWh", "kg/MWh", "kg/kWh", "t/MWh", "lb/MWh"]

_GRAMS = {"g": 1.0, "kg": 1e3, "t": 1e6, "lb": 453.59237}
_UNIT = re.compile(r"(?:^|_)(g|kg|t|lb)s?(?:_?co2_?(?:eq?)?)?(?:_per)?_(k|m)wh")
_TIME = re.compile(r"(^|_)(time|timestamp|datetime|date|from|hour)(_|$)")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d")
_INTENSITY = re.compile(r"intensity|co2|carbon(?!_free)|moer|wh$")
_ZONE = {"zone": ("zone_id", "zone", "zone_name", "region", "ba")}
_PREFERRED = (("lca", "life_cycle"), ("actual",))
_LATEST_S = 253_402_214_400.0  # the last day that a date can name


@dataclass(frozen=True)
class Series:
    """Values in g/kWh, by seconds since 1970. Each holds until the next, the last until `end_s`."""

    times_s: list[float]
    g_per_kwh: list[float]
    end_s: float
    skipped: Counter[str]
    notes: list[str]

    def facts(self) -> dict[str, Any]:
        values = self.g_per_kwh
        steps_s = [after - before for before, after in pairwise([*self.times_s, self.end_s])]
        return {
            "skipped": self.skipped.total(),
            "skipped_by_cause": dict(self.skipped),
            "rows": len(values),
            "mean": fmean(values),
            "min": min(values),
            "max": max(values),
            "mean_over_time": fmean(values, steps_s),
            "from": iso_time(self.times_s[0]),
            "until": iso_time(self.end_s),
            "notes": self.notes,
        }


def iso_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _is_header(keys: list[str]) -> bool:
    short = all(len(key) < 80 for key in keys)
    return short and sum(map(bool, keys)) > 1 and any(map(_TIME.search, keys))


def _has_values(row: Row) -> bool:
    return any(_DATE.match(cell) or readings(cell) for cell in row.cells)


def _header(sample: str) -> Row | None:
    """Return the last row that names a time column and has values below it.

    A title above it may mention dates too. Two bare columns, of dates and numbers, need no header.
    """
    rows = first_rows(sample)
    named = [
        row
        for row, below in pairwise(rows)
        if not _has_values(row) and _has_values(below)
        if _is_header([column_key(cell) for cell in row.cells])
    ]
    if named:
        return next(row for row in rows if row.cells == named[-1].cells)
    for above, row in pairwise([Row(0, []), *rows]):
        if len(row.cells) == 2 and _DATE.match(row.cells[0]) and readings(row.cells[1]):
            if sum(map(bool, above.cells)) < 2:
                return Row(above.line, ["time", "value"])
            break
    return find_header(sample, _is_header)


class CarbonReader(Reader, TimeSettings):
    """`column` picks one of several series by its header; `zone` picks the rows of one grid."""

    name = "carbon"

    column: str | None = None
    zone: str | None = None
    unit: Unit | None = None

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        header = _header(head)
        if header is None:
            return False
        keys = [key for cell in header.cells if (key := column_key(cell))]
        # Other tables have time columns too, so one among many proves nothing unless it leads.
        return len(keys) == 2 or bool(_TIME.search(keys[0])) or any(map(_INTENSITY.search, keys))

    def facts(self, path: Path) -> dict[str, Any]:
        every = {name: series.facts() for name, series in self.read_all(path).items()}
        if len(every) == 1:
            ((name, facts),) = every.items()
            return {"column": name, **facts}
        return {
            "skipped": sum(facts["skipped"] for facts in every.values()),
            "rows": max(facts["rows"] for facts in every.values()),
            "columns": {
                name: {key: round(facts[key], 3) for key in ("rows", "mean", "min", "max")}
                for name, facts in every.items()
            },
            "notes": [f"there are {len(every)} series; choose one with column"],
        }

    def read(self, path: Path) -> Series:
        every = self.read_all(path)
        if len(every) > 1:
            raise InputError(f"{path}: choose a series with column: {', '.join(every)}")
        return next(iter(every.values()))

    def read_all(self, path: Path) -> dict[str, Series]:
        """Return every series that the settings select, by its header."""
        table = Table(path, self.decimal)
        header = _header(table.sample)
        if header is None:
            raise InputError(f"{path}: no header names a time column and a value column")
        keys = [column_key(cell) for cell in header.cells]
        every = list(table.rows(header))
        rows = self._zone_rows(table, header, keys, every)
        time = next(place for place, key in enumerate(keys) if _TIME.search(key))
        if keys[time] == "time" and "date" in keys and not _DATE.match(rows[0].cells[time]):
            time = keys.index("date")
        if (clock := keys.index("time") if "time" in keys else time) != time:
            for row in rows:  # the date and the time of day are in two columns
                row.cells[time] += f" {row.cells[clock]}"
        places, notes = self._value_columns(table, header, keys, rows)
        if len(rows) < len(every):
            notes.append(f"{len(every) - len(rows):,} rows are of other zones")
        times_s = self.seconds(table, rows, time, header.cells[time])
        for row, time_s in zip(rows, times_s, strict=True):
            if not 0 <= time_s < _LATEST_S:
                raise table.error(row, f"the time {row.cells[time]!r} is out of range")
        return {
            header.cells[place]: self._series(table, header, place, rows, times_s, list(notes))
            for place in places
        }

    def _zone_rows(self, table: Table, header: Row, keys: list[str], rows: list[Row]) -> list[Row]:
        if not rows:
            raise table.error(header, "there is no row below the header")
        place = find_columns(keys, _ZONE).get("zone")
        names = [row.cells[place] for row in rows] if place is not None else []
        key_of = {name: column_key(name) for name in dict.fromkeys(names)}
        zones = set(key_of.values())
        if self.zone is None and len(zones) <= 1:
            return rows
        if "" in key_of:
            raise table.error(rows[names.index("")], "the row names no zone")
        if self.zone is None:
            raise InputError(f"{table.path}: choose a zone: {', '.join(key_of)}")
        if (wanted := column_key(self.zone)) not in zones:
            raise InputError(f"{table.path}: no zone {self.zone!r}; {suggest(self.zone, key_of)}")
        return [row for row, name in zip(rows, names, strict=True) if key_of[name] == wanted]

    def _value_columns(
        self, table: Table, header: Row, keys: list[str], rows: list[Row]
    ) -> tuple[list[int], list[str]]:
        places = [
            place
            for place, key in enumerate(keys)
            if key and not _TIME.search(key) and any(map(readings, {r.cells[place] for r in rows}))
        ]
        if self.column is not None:
            wanted = column_key(self.column)
            found = [place for place in places if keys[place] == wanted]
            found = found or [place for place in places if f"_{wanted}_" in f"_{keys[place]}_"]
            if len(found) != 1:
                hint = suggest(self.column, [header.cells[place] for place in found or places])
                raise table.error(header, f"{self.column!r} is not one column of numbers; {hint}")
            return found, []
        named = [p for p in places if _INTENSITY.search(keys[p]) and "percent" not in keys[p]]
        places = named or places
        if not places:
            raise table.error(header, "no column holds numbers")
        if len({keys[place] for place in places}) < len(places):
            raise table.error(header, "two columns have the same name")
        for words in _PREFERRED if len(places) > 1 else ():
            found = [p for p in places if any(f"_{word}_" in f"_{keys[p]}_" for word in words)]
            if len(found) == 1:
                others = ", ".join(repr(header.cells[p]) for p in places if p != found[0])
                return found, [f"using {header.cells[found[0]]!r}, not {others}"]
        return places, []

    def _series(
        self,
        table: Table,
        header: Row,
        place: int,
        rows: list[Row],
        times_s: list[float],
        notes: list[str],
    ) -> Series:
        name = header.cells[place]
        unit = _UNIT.search(column_key(self.unit or name))
        factor = _GRAMS[unit[1]] / (1000 if unit[2] == "m" else 1) if unit else 1.0
        if unit is None:
            notes.append(f"{name!r} names no unit, and is taken as g/kWh")
        skipped: Counter[str] = Counter()
        found: dict[float, tuple[float, int]] = {}
        for row, time_s in zip(rows, times_s, strict=True):
            if is_blank(row.cells[place]):
                skipped["rows without a value"] += 1
                continue
            value = table.number(row, place, name) * factor
            if value < 0:
                raise table.error(row, f"{name} is negative; leave a missing value blank")
            first, line = found.setdefault(time_s, (value, row.line))
            if first != value:
                raise table.error(
                    row,
                    f"line {line} has another value for {iso_time(time_s)}; "
                    "if these are local times, set timezone",
                )
            if line != row.line:
                skipped["repeated rows"] += 1
        known_s = sorted(found)
        usual_s = median_low([b - a for a, b in pairwise(sorted(set(times_s)))] or [HOUR_S])
        longest_step_s = max(1.5 * usual_s, HOUR_S if not skipped else 0.0)
        if gaps := [(b - a, a) for a, b in pairwise(known_s) if b - a > longest_step_s]:
            length_s, from_s = max(gaps)
            notes.append(
                f"the value before a gap holds through it; gaps: {len(gaps):,}, the longest "
                f"{length_s / HOUR_S:g} h from {iso_time(from_s)}"
            )
        values = [found[time_s][0] for time_s in known_s]
        return Series(known_s, values, min(known_s[-1] + usual_s, _LATEST_S), skipped, notes)
