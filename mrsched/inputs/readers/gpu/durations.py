"""Reads a job table's column of durations."""

from collections.abc import Sequence

import numpy as np

from mrsched.inputs.readers.gpu.layouts import Header
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table
from mrsched.inputs.readers.time_units import UnknownUnit, header_unit, spelt_duration_s, to_seconds
from mrsched.inputs.readers.times import TimeColumn, unknown_unit


def read_durations(
    table: Table, header: Header, rows: Sequence[Row], given: str | None
) -> TimeColumn:
    """Return the durations, with the unit of their cells, their header or the setting `given`."""
    name, place = header.name("duration"), header.at["duration"]
    spelt_s = [spelt_duration_s(row.cells[place]) for row in rows]
    numbers = np.array(
        [
            table.number(row, place, name, least=0) if length_s is None else 0.0
            for row, length_s in zip(rows, spelt_s, strict=True)
        ]
    )
    stated = header_unit(name)
    if isinstance(stated, UnknownUnit) and not given and numbers.any():
        raise table.error(header.row, unknown_unit(name, stated, "duration_unit"))
    if isinstance(stated, str) and given not in (None, stated):
        raise table.error(header.row, f"duration_unit is {given!r}, but {name!r} is in {stated}")
    unit = stated if isinstance(stated, str) else given or header.layout.unit
    if spelt_s.count(None) == len(spelt_s):
        return TimeColumn(name, numbers, unit)
    if unit is None and numbers.any():
        cause = f"{name} has no unit here, though it has one in other rows; set duration_unit"
        raise table.error(rows[int((numbers > 0).argmax())], cause)
    lengths_s = np.array([length_s or 0.0 for length_s in spelt_s])
    return TimeColumn(name, lengths_s + to_seconds(numbers, unit or "s"), "s")
