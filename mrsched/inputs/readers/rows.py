"""Splits delimited text into rows, whatever its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from mrsched.errors import InputError, line_error
from mrsched.inputs.compression import check_size
from mrsched.inputs.limits import MAX_LINE_CHARACTERS
from mrsched.inputs.readers.text import pieces

# The earlier one wins a tie, as a comma may be a decimal mark.
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 100
_HEADER_ROWS = 30  # how far down a header is looked for
_NOT_ROWS = ("sep=", "SEP=", "```")  # Excel's first line, and the fence of pasted text
_JSON_OR_XML = re.compile(r"\s*+((```|//|/\*).*+\s*+)?[{<]")  # perhaps below a fence or a comment


class Row(NamedTuple):
    line: int
    cells: list[str]


def separator_of(sample: str) -> str:
    """Return the separator under which most of the first lines have the same number of cells.

    csv.Sniffer and CleverCSV both choose wrongly for short tables with titles or decimal commas.
    """
    lines = [line for line in sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]

    def agreeing_lines(separator: str) -> float:
        read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(next(read([line]))) for line in lines)
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most / 2 if separator == " " else most  # dates and titles have spaces too

    return max(_SEPARATORS, key=agreeing_lines)


def _split(lines: Iterable[str], separator: str, path: object) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, width = 1, 2
    try:
        for cells in reader:
            if reader.line_num > line and any(
                later.count(separator) >= width - 1
                for cell in cells
                for later in cell.split("\n")[1:]
            ):
                raise csv.Error("a quote is left open, and takes in the rows below")
            cells = list(map(str.strip, cells))
            if any(cells) and not cells[0].startswith(_NOT_ROWS):
                yield Row(line, cells)
                width = len(cells) if len(cells) > 1 else width
            line = reader.line_num + 1
    except csv.Error as error:
        cause = str(error).replace("field larger", "a quote is left open, or a cell is larger")
        raise line_error(path, line, cause) from None


def first_rows(sample: str) -> list[Row]:
    """Return the first rows of a sample, for detecting its format. JSON and XML have no rows."""
    rows: list[Row] = []
    if not _JSON_OR_XML.match(sample):
        with suppress(InputError):  # reading will report it
            rows += islice(_split(io.StringIO(sample), separator_of(sample), ""), _HEADER_ROWS)
    return rows


def _whole_lines(path: Path) -> Iterator[io.StringIO]:
    rest = ""
    for piece in pieces(path):
        lines, end, rest = (rest + piece).rpartition("\n")
        yield io.StringIO(lines + end)
    yield io.StringIO(rest)


def all_lines(path: Path) -> Iterator[str]:
    return chain.from_iterable(_whole_lines(path))


def all_rows(path: Path, separator: str) -> Iterator[Row]:
    """Yield the rows that are not empty."""
    return _split(all_lines(path), separator, path)


def check_lines(path: Path, max_lines: int) -> int | None:
    """Refuse too many or too long lines. Return the last line's number if it has no line end."""
    check_size(path)
    line, length = 1, 0
    for whole in pieces(path):
        for at in range(0, len(whole), MAX_LINE_CHARACTERS):
            piece = whole[at : at + MAX_LINE_CHARACTERS]
            if length + (piece + "\n").index("\n") > MAX_LINE_CHARACTERS:
                cause = f"it is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
                raise line_error(path, line, cause)
            length = len(piece) - piece.rindex("\n") - 1 if "\n" in piece else length + len(piece)
            if (line := line + piece.count("\n")) - 1 > max_lines:
                raise InputError(f"{path}: it has more than the limit of {max_lines:,} lines")
    return line if length else None
