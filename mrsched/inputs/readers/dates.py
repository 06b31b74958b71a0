"""Parses dates in their common spellings."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from mrsched.inputs.settings import brief

_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+,? )?(\d{1,2})([./-]) ?(\d{1,2})[./-] ?\d{2,4}(?!\d)")
_BEFORE_OFFSET = re.compile(r"(UTC|GMT)\s*(?=[+-]\d)")  # dateutil takes GMT+2 to lie to the west
_LONGEST_DATE = 80


def day_first_shown(cells: Iterable[str]) -> bool | None:
    """Return whether the day precedes the month in the first date that tells."""
    shown = (_order_shown(at) for at in map(_DAY_AND_MONTH.match, cells) if at)
    return next((day_first for day_first in shown if day_first is not None), None)


def _order_shown(date: re.Match[str]) -> bool | None:
    return False if int(date[3]) > 12 else True if int(date[1]) > 12 or date[2] == "." else None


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
