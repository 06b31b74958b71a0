"""Printing results: tables on stdout, assumptions and warnings on stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mrsched.report.tables import BRIEF, Comparison, Sheet, claims_sheet, worth_showing
from mrsched.results.claims import Claim


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], labels: int = 1) -> None:
    """The first `labels` columns are set left. Cells are plain text, and are never cut short."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, title in enumerate(header):
        table.add_column(
            Text(title), justify="left" if place < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 240).print(table)


def print_sheet(sheet: Sheet) -> None:
    if sheet.title:
        print(f"{sheet.title}:")
    print_table(sheet.header, sheet.rows, sheet.labels)


def print_summary(summary: pd.DataFrame, metrics: Sequence[str] = ()) -> None:
    """Each policy's means over the seeds, and its change from the baseline."""
    comparison = Comparison(summary, metrics or worth_showing(summary, BRIEF))
    for sheet in comparison.sheets(brief=not metrics):
        print_sheet(sheet)
        print()
    for caveat in comparison.caveats:
        print(caveat)


def print_claims(claims: Sequence[Claim]) -> None:
    print_sheet(claims_sheet(claims))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
