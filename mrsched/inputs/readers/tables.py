"""Reads tables as spreadsheets save them, with titles, gaps, totals and decimal commas."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from mrsched.errors import InputError
from mrsched.inputs.limits import MAX_NUMBER, MAX_TABLE_LINES
from mrsched.inputs.readers.numbers import Mark, number, readings
from mrsched.inputs.readers.rows import Row, all_rows, check_lines, first_rows, separator_of
from mrsched.inputs.readers.text import head
from mrsched.inputs.settings import Settings

_MARK_ROWS = 20_000  # how far down a number that shows the decimal mark is looked for
_DIGIT = re.compile(r"(?<![A-Za-z])\d")  # but not that of CO2
_TOTALS = ("total", "totals", "grand_total", "sum")


class TableSettings(Settings):
    """`decimal` is needed only where no number in the file shows what 1,234 or 1.234 means."""

    decimal: Mark | None = None


def column_key(name: str) -> str:
    """Return a header cell in a normal form: `Submit Time` becomes `submit_time`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def find_header(sample: str, is_header: Callable[[list[str]], bool]) -> Row | None:
    """Return the first row whose column keys pass the test, with its cells as written."""
    rows = first_rows(sample)
    return next((row for row in rows if is_header([column_key(c) for c in row.cells])), None)


def _look_alike(row: Row, other: Row) -> bool:
    """Return whether both rows have numbers, and in the same cells."""
    numeric = [cell[:1].isdigit() for cell in row.cells]
    return any(numeric) and numeric == [cell[:1].isdigit() for cell in other.cells]


class Table:
    def __init__(
        self, path: Path, decimal: Mark | None = None, max_lines: int = MAX_TABLE_LINES
    ) -> None:
        self.path, self._decimal = path, decimal
        self._unterminated_line = check_lines(path, max_lines)
        self.sample = head(path)
        self._separator = separator_of(self.sample)
        self._marks: dict[tuple[int, Mark], Mark] = {}  # by column and the mark written

    def rows(self, header: Row | None = None) -> Iterator[Row]:
        """Yield the rows that are not empty. Below a header, short ones are padded to it."""
        rows = all_rows(self.path, self._separator) if header is None else self._below(header)
        width = len(header.cells) if header else 0
        held, least_width = next(rows, None), width or None
        if header and held is None:
            raise self.error(header, "there is no row below the header")
        while held is not None:
            row, held = held, next(rows, None)
            cells = row.cells
            if held is None:
                self._check_last(row, least_width or 0)
            if least_width is None or len(cells) < least_width:
                least_width = len(cells)
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width > 0 and any(cells[width:]):
                raise self.error(row, f"it has {len(cells)} cells for {width} columns")
            yield row

    def _below(self, header: Row) -> Iterator[Row]:
        """Yield the rows below the header, without its repeats in files that were joined."""
        rows, titles = all_rows(self.path, self._separator), []
        for row in rows:
            if row.line < header.line:
                titles.append(row)
            elif row.line > header.line and row.cells != header.cells:
                if not any(map(_DIGIT.search, row.cells)):
                    cause = "this row holds no number; if it gives units, move them to the header"
                    raise self.error(row, cause)
                for title in titles:
                    if _look_alike(title, row):
                        raise self.error(title, f"it stands above the header, line {header.line}")
                yield row
                break
        yield from (row for row in rows if row.cells != header.cells)

    def _check_last(self, row: Row, usual_width: int) -> None:
        if column_key(row.cells[0]) in _TOTALS:
            raise self.error(row, "this is a row of totals; take it out")
        if row.line == self._unterminated_line and len(row.cells) < usual_width:
            cause = f"it has {len(row.cells)} cells of {usual_width}, and no line end"
            raise self.error(row, f"the file is cut short: {cause}")

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.where(row)}: {cause}")

    def where(self, row: Row) -> str:
        """Return the file and the line, for a message."""
        return f"{self.path}, line {row.line}"

    def number(self, row: Row, column: int, name: str, least: float = -MAX_NUMBER) -> float:
        """Return a finite number, or raise an InputError that calls the cell `name`."""
        cell = row.cells[column] if column < len(row.cells) else ""
        if cell[-4:-3] != "." or self._marks.get((column, ".")) == ".":
            try:
                if least <= (value := float(cell)) <= MAX_NUMBER:
                    return value
            except ValueError:
                pass
        ambiguous = len(set(readings(cell).values())) > 1
        try:
            return number(cell, least, mark=self._mark(row, column, name) if ambiguous else ".")
        except ValueError as error:
            raise self.error(row, f"{name} {error}") from None

    @cached_property
    def _marks_shown(self) -> dict[int, set[Mark]]:
        """Return, for each column, the decimal marks of its unambiguous numbers."""
        shown: dict[int, set[Mark]] = defaultdict(set)
        for row in islice(all_rows(self.path, self._separator), _MARK_ROWS):
            for column, cell in enumerate(row.cells):
                if ("," in cell or "." in cell) and len(found := readings(cell)) == 1:
                    shown[column].update(found)
        return shown

    def _mark(self, row: Row, column: int, name: str) -> Mark:
        """Return the decimal mark, by the setting, the column, all columns or the separator."""
        cell = row.cells[column]
        written: Mark = "," if "," in cell else "."
        if (column, written) in self._marks:
            return self._marks[column, written]
        usual = {self._decimal} if self._decimal else self._marks_shown.get(column)
        if not usual and (self._separator, written) != (",", "."):
            usual = set().union(*self._marks_shown.values())
        # Semicolons between cells go with decimal commas, and other separators with points.
        if not usual and (written == ",") == (self._separator == ";"):
            usual = {written}
        if not usual or len(usual) > 1:
            found = readings(cell)
            raise self.error(
                row,
                f"{name} {cell!r} could be {found['.']:g} or {found[',']:g}; "
                'set decimal to "." or "," to say which is the decimal mark',
            )
        return self._marks.setdefault((column, written), next(iter(usual)))
