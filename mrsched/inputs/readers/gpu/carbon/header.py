"""Finds the header of a carbon table, and tells its times from its intensities."""

import re
from itertools import pairwise

from mrsched.inputs.readers.columns import words
from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import column_key

DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d")
INTENSITY = re.compile(r"intensity|co2|carbon(?!_free)|moer|wh$")

_TIME_WORDS = frozenset(("time", "timestamp", "datetime", "date", "from", "hour", "utc", "gmt"))
_NOT_TIME_WORDS = frozenset(("zone", "offset", "per", "kilowatt", "megawatt", "watt"))


def is_time(name: str) -> bool:
    said = words(name)
    return not _TIME_WORDS.isdisjoint(said) and _NOT_TIME_WORDS.isdisjoint(said)


def _is_header(row: Row) -> bool:
    short = all(len(cell) < 80 for cell in row.cells)
    return short and sum(map(bool, row.cells)) > 1 and any(map(is_time, row.cells))


def _has_values(row: Row) -> bool:
    return any(DATE.match(cell) or readings(cell) for cell in row.cells)


def carbon_header(sample: str, time_column: str | None = None) -> Row | None:
    """Return the last row that names a time column and has values below it.

    A title above it may mention dates too. Two bare columns, of dates and numbers, need no header.
    """
    rows = first_rows(sample)
    for row in rows if time_column else ():
        if column_key(time_column or "") in map(column_key, row.cells) and len(row.cells) > 1:
            return row
    named = [
        row
        for row, below in pairwise(rows)
        if not _has_values(row) and _has_values(below) and _is_header(row)
    ]
    if named:
        return next(row for row in rows if row.cells == named[-1].cells)
    for above, row in pairwise([Row(0, []), *rows]):
        is_pair = len(row.cells) >= 2 and not any(row.cells[2:])
        if is_pair and DATE.match(row.cells[0]) and readings(row.cells[1]):
            if sum(map(bool, above.cells)) < 2:
                return Row(above.line, ["time", "value"])
            break
    return next(filter(_is_header, rows), None)


def titles(sample: str, header: Row) -> list[str]:
    """Return the rows above the header, each as one text."""
    rows = (row for row in first_rows(sample) if row.line <= header.line)
    return [" ".join(row.cells).strip() for row in rows if row.cells != header.cells]
