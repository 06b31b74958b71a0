"""Converts a column of times to seconds, from plain numbers or from dates."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, TableSettings, column_key
from mrsched.inputs.settings import brief

_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+,? )?(\d{1,2})([./-]) ?(\d{1,2})[./-] ?\d{2,4}(?!\d)")
_DIGITS_ONLY = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6}|)")
_BEFORE_OFFSET = re.compile(r"(UTC|GMT)\s*(?=[+-]\d)")  # dateutil takes GMT+2 to lie to the west
_LONGEST_DATE = 80
_UNIT_S = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
_UNIT_S |= dict.fromkeys(("h", "hour", "hours"), 3600.0)
_DATE_WORDS = {"timestamp", "date", "datetime", "utc"}
_SHEET_EPOCH_DAYS = 25_569  # 1970 in a spreadsheet's count of days


def unit_s(column: str) -> float | None:
    """Return the seconds in the unit that ends a column's name, as in `duration_h`."""
    return _UNIT_S.get(column_key(column).rpartition("_")[2])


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

    def seconds(self, table: Table, rows: Sequence[Row], column: int, name: str) -> list[float]:
        """Return a column in seconds: since 1970 for dates, and by `name`'s unit for numbers."""
        cells = [row.cells[column] for row in rows]
        if any(map(readings, cells[:2])) and not _are_dates(cells, name):
            return _numbers(table, rows, column, name)
        day_first, zone, moments = self._day_first(cells), _zone(self.timezone), []
        for row, cell in zip(rows, cells, strict=True):
            try:
                moments.append(parse_date(cell, day_first))
            except ValueError as error:
                raise table.error(row, f"{name} {error}") from None
        naive = [moment for moment in moments if moment.tzinfo is None]
        backwards = bool(naive) and naive[0] > naive[-1]
        times_s: list[float] = []
        for row, moment in list(zip(rows, moments, strict=True))[:: -1 if backwards else 1]:
            if moment.tzinfo is not None:
                times_s.append(moment.timestamp())
                continue
            first_s = moment.replace(tzinfo=zone).timestamp()
            second_s = first_s if zone is UTC else moment.replace(tzinfo=zone, fold=1).timestamp()
            if second_s < first_s:
                raise table.error(row, f"the clocks skipped {moment} in {self.timezone}")
            # When the clocks go back, an hour comes twice. The order of the rows tells which.
            times_s.append(second_s if times_s and first_s <= times_s[-1] else first_s)
        return times_s[::-1] if backwards else times_s

    def _day_first(self, cells: Sequence[str]) -> bool | None:
        """Return the setting, or else the order that the first unambiguous date shows."""
        if self.day_first is not None:
            return self.day_first
        shown = (_order_shown(at) for at in map(_DAY_AND_MONTH.match, cells) if at)
        return next((day_first for day_first in shown if day_first is not None), None)


def _order_shown(date: re.Match[str]) -> bool | None:
    return False if int(date[3]) > 12 else True if int(date[1]) > 12 or date[2] == "." else None


def _is_date_column(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(column_key(name).split("_"))


def _are_dates(numbers: Sequence[str], name: str) -> bool:
    """Return whether all are like 202306011200, or like 20230601 in a column of dates."""
    dated = _is_date_column(name)
    return all(at and (dated or at[2]) for at in map(_DIGITS_ONLY.fullmatch, numbers))


def _zone(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)


def _numbers(table: Table, rows: Sequence[Row], column: int, name: str) -> list[float]:
    values = [table.number(row, column, name) for row in rows]
    if unit := unit_s(name):
        return [value * unit for value in values]
    least, most = min(values), max(values)
    for per_s in (1e9, 1e6, 1e3):  # nanoseconds, microseconds or milliseconds since 1970
        if least > 1e8 * per_s:
            return [value / per_s for value in values]
    if _is_date_column(name) and 36_526 < least <= most < 73_051:
        # Days as a spreadsheet counts them, in this century.
        return [float(round((value - _SHEET_EPOCH_DAYS) * 86_400)) for value in values]
    return values


def parse_date(text: str, day_first: bool | None) -> datetime:
    """Return a date in any common spelling, or raise a ValueError that says what it should be."""
    if not text.isdigit():
        with suppress(ValueError):  # most traces use ISO 8601, at which dateutil is far slower
            return datetime.fromisoformat(text)
    if (date := _DAY_AND_MONTH.match(text)) and day_first is None:
        day_first = _order_shown(date)
        if day_first is None and int(date[1]) != int(date[3]):
            raise ValueError(
                f"is {date[0]!r}, which could begin with the day or the month; "
                "set day_first to true or false"
            )
    moment = _parsed(text, bool(date and day_first)) if len(text) <= _LONGEST_DATE else None
    if moment is None:
        raise ValueError(f"should be a time such as 2023-06-01T12:00Z, not {brief(text)}")
    if date and moment.day != int(date[1 if day_first else 3]):  # dateutil swaps what does not fit
        first = "day" if day_first else "month"
        raise ValueError(f"is {date[0]!r}, but by day_first or another row the {first} comes first")
    return moment


def _parsed(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="error"):  # it only warns of a zone that it ignores
            text = _BEFORE_OFFSET.sub("", text)
            moment = parser.parse(text, default=datetime.min, dayfirst=day_first)
        moment.utcoffset()  # raises if it is a day or more
    except (ValueError, ArithmeticError, Warning):
        return None
    return moment if moment.year > datetime.min.year else None
