"""Finds a table's columns by any of their usual names."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, column_key

Names = Mapping[str, Sequence[str]]

_BLANKS = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"))
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_MOST_NAMED = 30


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def words(header: str) -> list[str]:
    """Return a header's words in lower case: `runTime (ms)` has `run`, `time` and `ms`."""
    return column_key(_CAPITAL.sub(" ", header)).replace("_", " ").split()


def bracketed(header: str) -> tuple[str, str]:
    """Return the text outside a header's brackets, and the text inside them."""
    header = unicodedata.normalize("NFKC", header)
    return _BRACKETS.sub(" ", header), " ".join(_BRACKETS.findall(header))


def unused_notes(header: Row, used: Collection[int]) -> list[str]:
    """Return a note that names the columns at all other places, if there are any."""
    names = [name for place, name in enumerate(header.cells) if name and place not in used]
    more = [f"and {len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return [f"columns not used: {', '.join(names[:_MOST_NAMED] + more)}"] if names else []


def find_columns(keys: Sequence[str], names: Names) -> dict[str, int]:
    """Return the column index of each role that is present. A role's earlier names win."""
    found = {}
    for role, known in names.items():
        if (name := next((name for name in known if name in keys), None)) is not None:
            found[role] = keys.index(name)
    return found


def header_columns(table: Table, header: Row, names: Names) -> dict[str, int]:
    """Return `find_columns` for a header, and refuse a name that it has twice."""
    found = find_columns([column_key(cell) for cell in header.cells], names)
    refuse_twins(table, header, found.values())
    return found


def refuse_twins(table: Table, header: Row, used: Collection[int]) -> None:
    """Refuse a header that has the name of a used column twice."""
    keys = [column_key(cell) for cell in header.cells]
    for place in used:
        if keys.count(keys[place]) > 1:
            raise table.error(header, f"two columns are named {header.cells[place]!r}")
