"""Finds a table's columns by any of their usual names."""

from collections.abc import Mapping, Sequence

from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, column_key

Names = Mapping[str, Sequence[str]]

_BLANKS = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def find_columns(keys: Sequence[str], names: Names) -> dict[str, int]:
    """Return the column index of each role that is present. A role's earlier names win."""
    found = {}
    for role, known in names.items():
        if (name := next((name for name in known if name in keys), None)) is not None:
            found[role] = keys.index(name)
    return found


def header_columns(table: Table, header: Row, names: Names) -> dict[str, int]:
    """Return `find_columns` for a header, and refuse a name that it has twice."""
    keys = [column_key(cell) for cell in header.cells]
    found = find_columns(keys, names)
    for place in found.values():
        if keys.count(keys[place]) > 1:
            raise table.error(header, f"two columns are named {header.cells[place]!r}")
    return found
