"""Finds when each row of a carbon table begins, from one column or from a date and an hour."""

import math
import re
from collections.abc import Container, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mrsched.errors import suggest
from mrsched.inputs.readers.bare_times import bare_unit, rival_unit, taken_as
from mrsched.inputs.readers.columns import words
from mrsched.inputs.readers.gpu.carbon.header import is_time
from mrsched.inputs.readers.gpu.carbon.series import LATEST_S
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, column_key
from mrsched.inputs.readers.time_units import SPREADSHEET, TimeUnit
from mrsched.inputs.readers.times import TimeColumn, TimeSettings, is_local, is_utc

_PUBLISHED = frozenset(("updated", "created", "generated"))
_END = frozenset(("end", "ending", "to", "until"))
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_WHOLE = re.compile(r"\d{10}|\d{5}[.,]|.{6,24}[ T]\d\d?:\d\d")  # a date with a time of day
_CLOCK = re.compile(r"\d\d?:\d\d.*|\d{4}|\d\d? ?[AaPp][Mm]")
_HOUR = re.compile(r"\d\d?([.,]0+)?")
_DAY = re.compile(r"\d{5}|\d{8}|(\w{1,9}[-/., ]{1,2}){2,3}\d{1,4}([ T]00:00(:00)?)?")
_DATE_PARTS = ("year", "month", "day")


class RowTimes(NamedTuple):
    times_s: list[float]
    notes: list[str]


class TimePlaces(NamedTuple):
    """The columns that give a row's time."""

    date: Sequence[int]  # one column, or those of the year, the month and the day
    clock: Sequence[int] = ()  # the time of day, or the hour and perhaps the minute


class RowTimeSettings(TimeSettings):
    time_column: str | None = None
    time_unit: TimeUnit | None = None

    def time_places(self, table: Table, header: Row, rows: Sequence[Row]) -> TimePlaces:
        """Return the named column, or the best: one in UTC, and at the start of a period."""
        names, keys = header.cells, list(map(column_key, header.cells))
        every = [row.cells for row in rows]

        def having(pattern: re.Pattern[str], places: Sequence[int]) -> list[int]:
            filled = {p: filter(None, map(itemgetter(p), every)) for p in places if every[0][p]}
            return [p for p, cells in filled.items() if all(map(pattern.fullmatch, cells))]

        ranked = [place for place, name in enumerate(names) if is_time(name)]
        ranked.sort(key=lambda place: _drawbacks(names[place], every[0][place]))
        if self.time_column is not None:
            if (key := column_key(self.time_column)) not in keys:
                cause = f"time_column: there is no column {self.time_column!r}"
                raise table.error(header, f"{cause}; {suggest(self.time_column, names)}")
            ranked.insert(0, keys.index(key))
        if not ranked:
            raise table.error(header, "no column is known to give the time; set time_column")
        hours = having(_HOUR, [p for p in ranked if {"hour", "time"} & set(words(names[p]))])
        clocks = sorted(having(_CLOCK, ranked) + hours, key=ranked.index)
        dates = [[place] for place in having(_DAY, ranked)]
        if set(_DATE_PARTS) <= set(keys):
            dates.append([keys.index(key) for key in _DATE_PARTS])
        if dates and not clocks and not self.time_column and not _WHOLE.match(every[0][ranked[0]]):
            return TimePlaces(dates[0][:1])
        if not dates or not clocks or ranked[0] not in (*dates[0], clocks[0]):
            return TimePlaces(ranked[:1])
        minutes = [keys.index("minute")] if "minute" in keys and clocks[0] in hours else []
        return TimePlaces(dates[0], [clocks[0], *minutes])

    def row_times(
        self, table: Table, header: Row, rows: Sequence[Row], at: TimePlaces, blank: Container[int]
    ) -> RowTimes:
        """Return seconds since 1970. The lines in `blank` have no value, and so need no time."""
        names, notes = [header.cells[place] for place in (*at.date, *at.clock)], list[str]()
        if at.clock:
            cells = self._joined(table, header, rows, at, notes)
            column = self.dates(table, " and ".join(names), rows, cells, blank)
        else:
            cells = [row.cells[at.date[0]] for row in rows]
            column = self.read_times(table, header, rows, at.date[0], self.time_unit, blank)
            if _END.intersection(words(names[0])):
                notes.append(f"each value is taken to begin at its {names[0]!r}, not to end there")
        unit = column.unit or _settled(table, header, column)
        notes += column.notes if column.unit else [taken_as(names, unit)]
        times_s = column.seconds(unit).tolist()
        is_dated = any(time_s > 1e9 for time_s in times_s)  # and so a zero means "unknown"
        for row, cell, time_s in zip(rows, cells, times_s, strict=True):
            if math.isnan(time_s) and row.line not in blank:
                raise table.error(row, f"{names[0]} should be a time, not {cell!r}")
            if time_s < 0 or time_s >= LATEST_S or (is_dated and time_s == 0):
                raise table.error(row, f"the time {cell!r} is out of range")
        return RowTimes(times_s, notes)

    def _joined(
        self, table: Table, header: Row, rows: Sequence[Row], at: TimePlaces, notes: list[str]
    ) -> list[str]:
        """Return each row's date and time of day as one text."""
        for row, place in product(rows, (*at.date, *at.clock)):
            if not row.cells[place]:
                raise table.error(row, f"{header.cells[place]} is blank")
        days = ["-".join(row.cells[place].zfill(2) for place in at.date) for row in rows]
        days = [re.sub(r"[ T]00:00(:00)?$", "", day) for day in days]
        if all(day.isdigit() and len(day) == 5 for day in days):  # as a spreadsheet counts them
            dates_s = TimeColumn("", np.array(days, float), SPREADSHEET).seconds()
            days = list(map(str, dates_s.astype("datetime64[s]").astype("datetime64[D]")))
        name, clocks = header.cells[at.clock[0]], [row.cells[at.clock[0]] for row in rows]
        if _HOUR.fullmatch(clocks[0]):
            hours = [int(table.number(row, at.clock[0], name)) for row in rows]
            if min(hours) > 0 and (max(hours) == 24 or "ending" in words(name)):
                hours = [hour - 1 for hour in hours]
                notes.append(f"{name!r} counts from 1, so hour 1 begins at midnight")
            minutes = [row.cells[at.clock[1]] if at.clock[1:] else "" for row in rows]
            clocks = [f"{h:02}:{minute:0>2}" for h, minute in zip(hours, minutes, strict=True)]
        return [f"{day} {clock}" for day, clock in zip(days, clocks, strict=True)]


def _drawbacks(name: str, cell: str) -> tuple[bool, ...]:
    """Return what speaks against a time column, the gravest first."""
    said, has_zone = set(words(name)), is_utc(name) or bool(_OFFSET.search(cell))
    is_whole = bool(_WHOLE.match(cell))
    return bool(said & _PUBLISHED), not has_zone, bool(said & _END), is_local(name), not is_whole


def _settled(table: Table, header: Row, column: TimeColumn) -> str:
    """Return the unit of bare times. A grid's intensity is not measured several times a second."""
    steps = np.diff(np.unique(column.values[~np.isnan(column.values)]))
    if steps.size and np.median(steps) < 1 and rival_unit(column.values) == SPREADSHEET:
        return SPREADSHEET
    try:
        return bare_unit([column])
    except ValueError as error:
        raise table.error(header, str(error)) from None
