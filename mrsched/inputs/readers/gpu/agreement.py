"""Measures how well two columns of times agree, allowing for rounding and for a few odd rows."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mrsched.inputs.readers.time_units import UNIT_S, Floats
from mrsched.inputs.readers.times import DATES, TimeColumn

Mask = NDArray[np.bool_]

_ODD_SHARE = 0.05  # clocks drift, and jobs are suspended
_WITH_SECONDS = re.compile(r":\d\d:\d\d")


def are_many(odd: Mask, compared: Floats) -> bool:
    """Return whether too many rows are odd, of those where `compared` is not NaN."""
    return bool(odd.sum() > _ODD_SHARE * (~np.isnan(compared)).sum())


def are_alike(lengths_s: Floats, spans_s: Floats) -> bool:
    """Return whether most are within a tenth of each other, which only one unit can achieve."""
    both = (lengths_s > 0) & (spans_s > 0)
    return bool(2 * (abs(lengths_s - spans_s) <= 0.1 * spans_s)[both].sum() > both.sum())


def resolution_s(column: TimeColumn, unit: str, cells: Iterable[str] = ()) -> float:
    """Return what a column's last digit is worth, and at least 1 s."""
    values, unit = column.values[column.values > 0], column.unit or unit
    if unit == DATES:
        return 1.0 if (values % 60).any() or any(map(_WITH_SECONDS.search, cells)) else 60.0
    decimals = next((n for n in range(6) if (values.round(n) == values).all()), math.inf)
    # A spreadsheet drops the zeros that end a time, so its last digit says nothing.
    return max(1.0, UNIT_S.get(unit, 0.0) * 0.1**decimals)
