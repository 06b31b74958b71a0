"""The one CSV writer. A name such as `=1+1` must not run as a formula in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _escaped(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # a bare CR would not be quoted, and would begin a row
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_text(frame: pd.DataFrame) -> str:
    """Return the table as CSV, with an apostrophe before any text that begins like a formula."""
    safe = frame.rename(columns=_escaped)
    for place, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(place, pd.array([_escaped(cell) for cell in column], object))

    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(frame), encoding="utf-8", newline="")


def unescaped(cell: str) -> str:
    """Return a cell as it was before `csv_text` wrote it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
