"""Settles the unit of times that are bare numbers, or refuses them if it is in doubt.

Bare numbers are seconds. Their size may cast doubt on that, but another unit is only taken if the
header, the digits or another column bears it out, or if they cannot be seconds and that unit makes
every one a date of this century.
"""

from collections.abc import Sequence

import numpy as np

from mrsched.inputs.limits import MAX_SECONDS
from mrsched.inputs.readers.columns import words
from mrsched.inputs.readers.time_units import SPREADSHEET, Floats
from mrsched.inputs.readers.times import TimeColumn

# What the numbers lie between if they are dates: from 1990 for days, else from 2000, until 2100.
_AS_DATES = {
    SPREADSHEET: (32_874, 73_051),
    "ms": (9.4e11, 4.1e12),
    "us": (9.4e14, 4.1e15),
    "ns": (9.4e17, 4.1e18),
}
_DATE_WORDS = frozenset(("date", "datetime", "utc", "gmt"))


def rival_unit(values: Floats) -> str | None:
    """Return the unit other than seconds in which the numbers would all be dates of our time."""
    times = values[values > 0]  # 0 and -1 may stand for "never"
    for unit, (least, most) in _AS_DATES.items():
        if times.size and least <= times.min() and times.max() <= most:
            # Whole numbers that begin at 0 are a trace's own clock.
            is_count = unit == SPREADSHEET and (values == 0).any() and not (times % 1).any()
            return None if is_count else unit
    return None


def _are_seconds_of_days(values: Floats) -> bool:
    """Return whether long fractions, such as .4173611111, are all whole seconds of a day."""
    seconds = values * 86_400
    are_long = (values.round(6) != values.round(9)).any()
    return bool(are_long and (abs(seconds - seconds.round()) < 0.005).all())


def bare_unit(columns: Sequence[TimeColumn]) -> str:
    """Return the unit that the columns share, or raise a ValueError that asks for `time_unit`."""
    values = np.concatenate([column.values for column in columns])
    values = values[~np.isnan(values)]
    said = {word for column in columns for word in words(column.name)}
    name, largest = columns[0].name, values.max(initial=0)
    if (rival := rival_unit(values)) == SPREADSHEET:
        if said & _DATE_WORDS or _are_seconds_of_days(values):
            return SPREADSHEET
        raise ValueError(
            f"{name} holds numbers such as {largest:.12g}, which could be seconds or a "
            f'spreadsheet\'s days; set time_unit to "s" or "{SPREADSHEET}"'
        )
    if rival:
        return rival
    if largest > MAX_SECONDS:
        raise ValueError(
            f"{name} holds numbers such as {largest:.0f}, which are too large for seconds; "
            'set time_unit to "ms", "us" or "ns"'
        )
    return "s"


def taken_as(names: Sequence[str], unit: str) -> str:
    """Return the note for columns whose unit the file does not state."""
    spelt = {"s": "seconds", SPREADSHEET: "a spreadsheet's days"}.get(unit, unit)
    return f"no unit is stated for {', '.join(map(repr, names))}; taken as {spelt}"
