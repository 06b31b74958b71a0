"""Finds the rows and columns of sacct's output, delimited or in columns of fixed width."""

import re
from collections.abc import Iterator

from mrsched.inputs.readers.columns import Names, find_columns
from mrsched.inputs.readers.rows import Row, all_lines, first_rows
from mrsched.inputs.readers.tables import Table, column_key

# Each field's names, the best first.
FIELDS: Names = {
    "id": ("jobid", "jobidraw"),
    "submit": ("submit",),
    "start": ("start",),
    "end": ("end",),
    "elapsed_s": ("elapsedraw",),
    "elapsed": ("elapsed",),
    "suspended": ("suspended",),
    "limit_min": ("timelimitraw",),
    "limit": ("timelimit",),
    "state": ("state",),
    "cpus": ("alloccpus", "ncpus", "reqcpus"),
    "tres": ("alloctres", "reqtres"),
    "gres": ("allocgres", "reqgres"),
    "queue": ("partition",),
    "user": ("user",),
    "cluster": ("cluster",),
}

_RULER = re.compile(r"(?m)^(.+)\n(-+(?: -+)+) *$")


def _is_header(row: Row) -> bool:
    found = find_columns([column_key(cell) for cell in row.cells], FIELDS).keys()
    return "id" in found and bool(found & {"cpus", "tres"})


def _ruled(sample: str) -> tuple[Row, list[slice]] | None:
    """Return the header above a line of dashes, and the columns that the dashes mark."""
    if not (found := _RULER.search(sample)):
        return None
    columns = [slice(*dashes.span()) for dashes in re.finditer("-+", found[2])]
    line = sample.count("\n", 0, found.start()) + 1
    return Row(line, [found[1][column].strip() for column in columns]), columns


def header_in(sample: str) -> Row | None:
    ruled = _ruled(sample)
    return next(filter(_is_header, [ruled[0]] if ruled else first_rows(sample)), None)


def rows_below(table: Table, header: Row) -> Iterator[Row]:
    """Yield the rows. In fixed columns, each must line up with the header."""
    if not (ruled := _ruled(table.sample)):
        yield from table.rows(header)
        return
    for line, text in enumerate(all_lines(table.path), 1):
        row = Row(line, [text[column].strip() for column in ruled[1]])
        if line <= header.line or row.cells == header.cells or not text.strip("- \n"):
            continue
        if any(text[column.stop : column.stop + 1].strip() for column in ruled[1]):
            raise table.error(row, "it does not line up with the header's columns")
        yield row


def has_fixed_columns(table: Table) -> bool:
    """Return whether sacct may have cut values short, marking each with a `+`."""
    return _ruled(table.sample) is not None
