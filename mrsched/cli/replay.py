"""`mrsched replay`."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrsched.cli.options import Out, Policies, Sets, out_folder, overrides

if TYPE_CHECKING:
    import pandas as pd

_MOST_JOBS_SHOWN = 25


def replay(
    log: Annotated[Path, typer.Argument(help="A Spark event log, a Rumen trace or an SLS trace.")],
    policy: Policies = None,
    sets: Sets = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Run seeds 0 to N-1.")] = 5,
    out: Out = None,
) -> None:
    """Simulate a real cluster's log, show the error, and try other policies and settings."""
    from mrsched.cli.output import print_notes
    from mrsched.execution import replay as replaying

    folder = out_folder(out, "replay")
    found = replaying.replay(log, policy or (), overrides(sets), seeds, folder)
    print_notes(found.notes)
    _print_errors(found.errors)
    print()
    _print_what_ifs(found.what_if)
    if seeds > 1:
        print(f"Simulated figures are means of {seeds} seeds.")
    print(f"Results: {folder}")


def _signed_percent(share: float) -> str:
    return f"{share * 100:+z.1f}" if math.isfinite(share) else "-"


def _print_errors(errors: "pd.DataFrame") -> None:
    from mrsched.cli.output import print_table
    from mrsched.execution.replay import TOLERANCE, TOLERANCE_S
    from mrsched.report.units import number

    if errors.empty:
        print("The log does not say how long its jobs took, so the error is unknown.")
        return
    errors = errors.assign(share=errors["error_s"] / errors["real_s"].where(errors["real_s"] > 0))
    shown = errors.loc[errors["error_s"].abs().nlargest(_MOST_JOBS_SHOWN).index.sort_values()]
    rows = [
        [
            row["job"],
            *(number(row[key], row["real_s"]) for key in ("real_s", "simulated_s", "error_s")),
            _signed_percent(row["share"]),
        ]
        for row in shown.to_dict("records")
    ]
    print_table(["job", "real (s)", "simulated (s)", "error (s)", "error (%)"], rows)
    if len(shown) < len(errors):
        print(f"These are the {len(shown)} largest errors; errors.csv has all.")
    print(
        f"Median error: {number(errors['error_s'].abs().median())} s, "
        f"{number(100 * errors['share'].abs().median())}%. "
        f"Within {TOLERANCE:.0%} or {TOLERANCE_S:g} s: "
        f"{errors['within_tolerance'].sum():,} of {len(errors):,} jobs."
    )


def _range(row: Mapping[Any, Any], key: str, show: Callable[[float], str]) -> str:
    ends = [row[key], row.get(f"{key}_scattered", row[key])]
    if key == "node_local" and math.isnan(ends[0]) and not math.isnan(ends[1]):
        ends[0] = 1.0  # blocks that are everywhere
    return " to ".join(dict.fromkeys(map(show, sorted(ends))))


def _print_what_ifs(table: "pd.DataFrame") -> None:
    from mrsched.cli.output import print_table
    from mrsched.report.units import number

    columns: dict[str, tuple[str, Callable[[float], str]]] = {
        "mean_s": ("mean time (s)", number),
        "change": ("change (%)", _signed_percent),
        "p95_s": ("p95 (s)", number),
        "node_local": ("node-local (%)", lambda share: number(100 * share)),
        "failed": ("failed jobs", "{:g}".format),
    }
    columns = {key: one for key, one in columns.items() if table.filter(like=key).any(axis=None)}
    labels = ["queue", "part", "policy"]
    rows = [
        [row[key] for key in (*labels, "jobs")]
        + [_range(row, key, show) for key, (_, show) in columns.items()]
        for row in table.to_dict("records")
    ]
    print_table([*labels, "jobs", *(title for title, _ in columns.values())], rows, len(labels))
    if "mean_s_scattered" in table:
        print(
            "The log does not say where blocks were. A range runs between every block being "
            "local everywhere and blocks scattered at random."
        )


COMMANDS = (replay,)
