"""Reads a column of points in time: dates, or numbers whose unit must be settled."""

import math
import re
from collections.abc import Container, Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from pydantic import field_validator

from mrsched.inputs.readers.columns import is_blank, words
from mrsched.inputs.readers.dates import day_first_shown, parse_date
from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, TableSettings
from mrsched.inputs.readers.time_units import (
    SPREADSHEET,
    Floats,
    TimeUnit,
    UnknownUnit,
    header_unit,
    to_seconds,
)

DATES = "dates"  # in place of a unit, for a column that was parsed to seconds since 1970

_SPREADSHEET_1970 = 25_569
_DIGIT_DATE = re.compile(
    r"((?:19[7-9]|20\d)\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))"
    r"((?:[01]\d|2[0-3])(?:[0-5]\d){0,2})?(?:[.,]0+)?"
)
_NO_DATE = re.compile(r"0+([.,]0+)?|-1([.,]0+)?|0000-00-00.*|0001-01-01.*|(?i:never|unknown)")
_HEADER_OFFSET = re.compile(r"(?i)(?:utc|gmt) ?([+-]\d\d?)(?::?([0-5]\d))?")
_LOCAL = re.compile(r"[acemp][sdp]t|[cew]es?t|[bij]st|ae[sd]t|local")
_ZONE_NAME = re.compile(r"(Africa|America|Asia|Australia|Europe|Pacific|US)/")


class TimeColumn(NamedTuple):
    """A column's values in its unit, with NaN where it has none. The unit is None until settled."""

    name: str
    values: Floats
    unit: str | None
    notes: Sequence[str] = ()

    def seconds(self, unit: str = "s") -> Floats:
        """Return the values in seconds. `unit` applies if the column has none of its own."""
        if (unit := self.unit or unit) == SPREADSHEET:
            # Days with ten decimals are a few microseconds off.
            return np.round((self.values - _SPREADSHEET_1970) * 86_400, 2)
        return self.values if unit == DATES else to_seconds(self.values, unit)


def is_utc(header: str) -> bool:
    return not {"utc", "gmt"}.isdisjoint(words(header)) and not _HEADER_OFFSET.search(header)


def is_local(header: str) -> bool:
    return any(map(_LOCAL.fullmatch, words(header))) or bool(_ZONE_NAME.search(header))


class TimeSettings(TableSettings):
    """Settings for ambiguous dates: their time zone, and whether 01/02 is in February."""

    timezone: str = "UTC"
    day_first: bool | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            _zone(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/London'") from None
        return name

    def read_times(
        self,
        table: Table,
        header: Row,
        rows: Sequence[Row],
        place: int,
        unit: TimeUnit | None = None,
        unneeded: Container[int] = (),
    ) -> TimeColumn:
        """Return a column of dates or numbers. `unit` is the setting for a header without one.

        On the lines in `unneeded`, a time that the clocks skipped is no error.
        """
        name, cells = header.cells[place], [row.cells[place] for row in rows]
        stated = header_unit(name)
        if not any(map(readings, islice(filter(_is_time, cells), 2))) and any(map(_is_time, cells)):
            return self.dates(table, name, rows, cells, unneeded)
        if not isinstance(stated, str) and not unit and _are_digit_dates(cells):
            spelt = [_spelt_out(cell) for cell in cells]
            column = self.dates(table, name, rows, spelt, unneeded)
            note = f"{name!r} is read as dates, such as {next(filter(_is_time, spelt))}"
            return column._replace(notes=[*column.notes, note])
        if isinstance(stated, UnknownUnit) and not unit:
            raise table.error(header, unknown_unit(name, stated, "time_unit"))
        numbers = [
            math.nan if is_blank(cell) else table.number(row, place, name)
            for row, cell in zip(rows, cells, strict=True)
        ]
        if stated == "days" and unit == SPREADSHEET:
            stated = None
        return TimeColumn(name, np.array(numbers), stated if isinstance(stated, str) else unit)

    def dates(
        self,
        table: Table,
        name: str,
        rows: Sequence[Row],
        cells: Sequence[str],
        unneeded: Container[int],
    ) -> TimeColumn:
        """Return the rows' `cells`, which are dates, in seconds since 1970."""
        day_first = day_first_shown(cells) if self.day_first is None else self.day_first
        zone, moments = _header_zone(name) or _zone(self.timezone), {}
        for at, cell in enumerate(cells):
            try:
                if _is_time(cell):
                    moments[at] = parse_date(cell, day_first)
            except ValueError as error:
                raise table.error(rows[at], f"{name} {error}") from None
        naive = [moment for moment in moments.values() if moment.tzinfo is None]
        backwards = bool(naive) and naive[0] > naive[-1]
        times_s, last_s = np.full(len(cells), np.nan), -math.inf
        for at, moment in reversed(moments.items()) if backwards else moments.items():
            first_s = second_s = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
            if moment.tzinfo is None and zone is not UTC:
                second_s = moment.replace(tzinfo=zone, fold=1).timestamp()
            if second_s >= first_s:
                # When the clocks go back, an hour comes twice. The order of the rows tells which.
                times_s[at] = last_s = second_s if first_s <= last_s else first_s
            elif rows[at].line not in unneeded:
                raise table.error(rows[at], f"the clocks skipped {moment} in {self.timezone}")
        notes = [f"{name!r} is taken as UTC; set timezone for its local times"]
        return TimeColumn(
            name, times_s, DATES, notes * bool(naive and zone is UTC and is_local(name))
        )


def unknown_unit(name: str, stated: UnknownUnit, setting: str) -> str:
    return f'the unit {stated.text!r} of {name!r} is unknown; set {setting}, for example to "ms"'


def _is_time(cell: str) -> bool:
    return not is_blank(cell) and not _NO_DATE.fullmatch(cell)


def _are_digit_dates(cells: Sequence[str]) -> bool:
    """Return whether all are like 20230601, or like 202306011200."""
    return any(map(_is_time, cells)) and all(map(_DIGIT_DATE.fullmatch, filter(_is_time, cells)))


def _spelt_out(cell: str) -> str:
    if not (digits := _DIGIT_DATE.fullmatch(cell)):
        return cell
    day, clock = digits[1], (digits[2] or "").ljust(6, "0")
    return f"{day[:4]}-{day[4:6]}-{day[6:]} {clock[:2]}:{clock[2:4]}:{clock[4:]}"


def _zone(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)


def _header_zone(name: str) -> tzinfo | None:
    """Return the zone of a header such as `time (UTC)` or `time (UTC+8)`."""
    if (offset := _HEADER_OFFSET.search(name)) and abs(hours := int(offset[1])) <= 14:
        minutes = math.copysign(int(offset[2] or 0), hours)
        return timezone(timedelta(hours=hours, minutes=minutes))
    return UTC if is_utc(name) else None
