"""Reads a carbon file's series: chooses the rows of one grid, the columns and their units."""

from pathlib import Path
from typing import Any

from mrsched.errors import InputError, suggest
from mrsched.inputs.readers.base import Reader
from mrsched.inputs.readers.columns import find_columns, is_blank, unused_notes
from mrsched.inputs.readers.gpu.carbon.header import INTENSITY, carbon_header, is_time, titles
from mrsched.inputs.readers.gpu.carbon.row_times import RowTimeSettings
from mrsched.inputs.readers.gpu.carbon.series import Series, series_of
from mrsched.inputs.readers.gpu.carbon.service_json import ServiceTable, is_json, is_service_json
from mrsched.inputs.readers.gpu.carbon.units import EXAMPLES, Unit, g_per_kwh, has_unknown_unit
from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, column_key
from mrsched.inputs.readers.text import head

_NAMES = {
    "zone": ("zone_id", "zone", "zone_name", "region", "ba"),
    "unit": (
        "unit", "units", "uom", "unit_of_measure", "value_unit", "value_units", "intensity_unit",
        "intensity_units", "carbon_intensity_unit", "carbon_intensity_units",
    ),
}  # fmt: skip
_PREFERRED = (("lca", "life_cycle", "lifecycle"), ("actual",))
_NOT_VALUES = ("percent", "version")


class CarbonReader(Reader, RowTimeSettings):
    """`column` picks one of several series by its header; `zone` picks the rows of one grid."""

    name = "carbon"

    column: str | None = None
    zone: str | None = None
    unit: Unit | None = None

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        if (header := carbon_header(head)) is None:
            return is_service_json(head)
        names = [cell for cell in header.cells if column_key(cell)]
        # Other tables have time columns too, so one in the middle of many proves nothing.
        is_named = any(INTENSITY.search(column_key(name)) or g_per_kwh(name) for name in names)
        keys = list(map(column_key, names))
        is_index = is_time(names[0]) or is_time(names[-1]) or keys[0] == "year"
        return len(names) == 2 or is_index or is_named or "unit" in find_columns(keys, _NAMES)

    def facts(self, path: Path) -> dict[str, Any]:
        every = {name: series.facts() for name, series in self.read_all(path).items()}
        if len(every) == 1:
            ((name, facts),) = every.items()
            return {"column": name, **facts}
        return {
            "skipped": sum(facts["skipped"] for facts in every.values()),
            "rows": max(facts["rows"] for facts in every.values()),
            "start": min(facts["start"] for facts in every.values()),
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
        table, header = self._open(path)
        at = find_columns(list(map(column_key, header.cells)), _NAMES)
        every = list(table.rows(header))
        rows = self._zone_rows(table, every, at.get("zone"))
        if stated := [place for place, cell in enumerate(rows[0].cells) if g_per_kwh(cell)]:
            at["unit"] = stated[0]
        time = self.time_places(table, header, rows)
        used = {*at.values(), *time.date, *time.clock}
        places, notes = self._value_columns(table, header, rows, used)
        if len(rows) < len(every):
            notes.append(f"{len(every) - len(rows):,} rows are of other zones")
        blank = {row.line for row in rows if all(is_blank(row.cells[p]) for p in places)}
        times_s, time_notes = self.row_times(table, header, rows, time, blank)
        notes += time_notes + unused_notes(header, {*used, *places})
        found = {}
        for place in places:
            own_notes = list(notes)
            values = self._values(table, header, rows, place, at.get("unit"), own_notes)
            found[header.cells[place]] = series_of(table, rows, times_s, values, own_notes)
        return found

    def _open(self, path: Path) -> tuple[Table, Row]:
        if is_json(head(path)):
            service = ServiceTable(path)
            return service, service.header
        table = Table(path, self.decimal)
        if (header := carbon_header(table.sample, self.time_column)) is None:
            raise InputError(
                f"{path}: no header names a time column and a value column; "
                "name the time's with time_column"
            )
        return table, header

    def _zone_rows(self, table: Table, rows: list[Row], place: int | None) -> list[Row]:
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
        self, table: Table, header: Row, rows: list[Row], used: set[int]
    ) -> tuple[list[int], list[str]]:
        names, keys = header.cells, list(map(column_key, header.cells))
        places = [
            place
            for place, key in enumerate(keys)
            if key and place not in used and (g_per_kwh(names[place]) or not is_time(names[place]))
            if any(map(readings, {row.cells[place] for row in rows}))
        ]
        if self.column is not None:
            wanted = column_key(self.column)
            found = [place for place in places if keys[place] == wanted]
            found = found or [place for place in places if f"_{wanted}_" in f"_{keys[place]}_"]
            if len(found) != 1:
                hint = suggest(self.column, [names[place] for place in found or places])
                raise table.error(header, f"{self.column!r} is not one column of numbers; {hint}")
            return found, []
        named = [p for p in places if INTENSITY.search(keys[p]) or g_per_kwh(names[p])]
        named = [p for p in named if not any(word in keys[p] for word in _NOT_VALUES)]
        places = named or [p for p in places if keys[p] == "value"] or places
        if not places:
            raise table.error(header, "no column holds numbers")
        if any(g_per_kwh(names[place]) for place in places):
            places = [place for place in places if not has_unknown_unit(names[place])]
        if len({keys[place] for place in places}) < len(places):
            raise table.error(header, "two columns have the same name")
        for words in _PREFERRED if len(places) > 1 else ():
            found = [p for p in places if any(f"_{word}_" in f"_{keys[p]}_" for word in words)]
            if len(found) == 1:
                others = ", ".join(repr(names[p]) for p in places if p != found[0])
                return found, [f"using {names[found[0]]!r}, not {others}"]
        return places, []

    def _values(
        self,
        table: Table,
        header: Row,
        rows: list[Row],
        place: int,
        units: int | None,
        notes: list[str],
    ) -> list[float | None]:
        """Return a column in g/kWh, and add to `notes`. `units` is the column of units."""
        name, values = header.cells[place], list[float | None]()
        if units is not None and (self.unit or all(is_blank(row.cells[units]) for row in rows)):
            units = None
        factor = self._factor(table, header, name, notes) if units is None else g_per_kwh(name)
        for row in rows:
            if is_blank(row.cells[place]):
                values.append(None)
                continue
            if (own := factor if units is None else g_per_kwh(row.cells[units])) is None:
                raise table.error(row, _unknown(repr(row.cells[units or 0])))
            if factor not in (None, own):
                raise table.error(row, f"the row's unit is not that of {name!r}; set unit")
            if (value := table.number(row, place, name)) < 0:
                raise table.error(row, f"{name} is negative; leave a missing value blank")
            values.append(value * own)
        return values

    def _factor(self, table: Table, header: Row, name: str, notes: list[str]) -> float | None:
        """Return the g/kWh in a column's unit, from the setting, its header or a title."""
        if self.unit is not None:
            if g_per_kwh(name) not in (None, g_per_kwh(self.unit)):
                notes.append(f"{name!r} is read in {self.unit}, as unit says")
            return g_per_kwh(self.unit)
        if has_unknown_unit(name):
            raise table.error(header, _unknown(f"of {name!r}"))
        stated = {g_per_kwh(name)} - {None} or set(map(g_per_kwh, titles(table.sample, header)))
        if len(stated := stated - {None}) > 1:
            raise table.error(header, "the titles above it name several units; set unit")
        if stated:
            return stated.pop()
        unit = "lb/MWh" if "moer" in column_key(name) else "g/kWh"  # MOER is WattTime's signal
        notes.append(f"{name!r} names no unit, and is taken as {unit}")
        return g_per_kwh(unit)


def _unknown(which: str) -> str:
    return f"the unit {which} is unknown; set unit, for example to {EXAMPLES}"
