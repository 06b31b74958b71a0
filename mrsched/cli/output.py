"""Prints results: tables on stdout, assumptions and warnings on stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mrsched.report.metrics import Shown, default_metrics
from mrsched.report.tables import Comparison, TextTable, claims_table
from mrsched.results.claims import Claim


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], labels: int = 1) -> None:
    """Print cells as plain text, never cut short, with the first `labels` columns aligned left."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, title in enumerate(header):
        table.add_column(
            Text(title), justify="left" if place < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 240).print(table)


def print_text_table(table: TextTable) -> None:
    if table.title:
        print(f"{table.title}:")
    print_table(table.header, table.rows, table.labels)


def print_summary(summary: pd.DataFrame, metrics: Sequence[str] = ()) -> None:
    """Print each policy's means over the seeds, and its change from the baseline."""
    comparison = Comparison(summary, metrics or default_metrics(summary, Shown.IN_TERMINAL))
    for table in comparison.tables(brief=not metrics):
        print_text_table(table)
        print()
    for caveat in comparison.caveats:
        print(caveat)


def print_claims(claims: Sequence[Claim]) -> None:
    print_text_table(claims_table(claims))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
