"""The page's views, one for each point of each part, between which its chooser switches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from mrsched.report.details import Details, rounded
from mrsched.report.selection import parts
from mrsched.report.tables import (
    FULL,
    Comparison,
    Row,
    caveats,
    unfinished_warning,
    worth_showing,
)
from mrsched.report.units import Metric, label, metric_of, number
from mrsched.results.comparison import PART_KEYS, point_keys, points
from mrsched.results.intervals import Interval

_MOST_ROWS = 1_500  # of all the comparison tables together


@dataclass(frozen=True)
class View:
    labels: dict[str, str]
    part: str | None
    metrics: list[Metric]
    rows: list[Row]
    bounds: list[str]  # for each metric; empty where there is none
    warning: str | None
    caveats: list[str]
    runs: pd.DataFrame


def _in_turn(groups: Sequence[Sequence[Any]]) -> Iterator[Any]:
    """The first of each group, then the second of each, so that a limit spares every group."""
    return (one for turn in zip_longest(*groups) for one in turn if one is not None)


def views_of(summary: pd.DataFrame, metrics: Sequence[str]) -> tuple[list[list[View]], int]:
    """Each part's views, and the number of points that there was no room for."""
    tables = parts(summary)
    found = [[(at, rows) for rows in points(t, point_keys(t))] for at, t in enumerate(tables)]
    widest = max((table["policy"].nunique() for table in tables), default=1)
    chosen = sorted(islice(_in_turn(found), max(1, _MOST_ROWS // widest)), key=lambda one: one[0])
    views = [
        list(_part_views(tables[at], [rows for _, rows in own], metrics))
        for at, own in groupby(chosen, lambda one: one[0])
    ]
    return views, sum(map(len, found)) - len(chosen)


def _bound(runs: pd.DataFrame, metric: str) -> str:
    """The mean over the seeds of what no policy can beat, if every run has such a bound."""
    mean = runs[f"bound_{metric}"].to_numpy(float).mean() if f"bound_{metric}" in runs else 0.0
    return number(mean) if mean > 0 else ""


def _part_views(table: pd.DataFrame, kept: list[Any], asked: Sequence[str]) -> Iterator[View]:
    metrics = list(asked) or worth_showing(table, FULL)
    comparison = Comparison(table.iloc[np.concatenate(kept)], metrics)
    rows: dict[tuple[str, ...], list[Row]] = {}
    for row in comparison.rows:
        rows.setdefault(row.point, []).append(row)
    for positions in kept:
        runs = table.iloc[positions]
        labels = {key: label(runs[key].iloc[0]) for key in comparison.keys}
        own = rows[tuple(labels.values())]
        shown = [metric_of(name) for name in metrics]
        bounds = [_bound(runs, name) for name in metrics]
        warning = unfinished_warning(runs)
        others = [caveat for caveat in caveats(runs) if caveat != warning]
        part = "/".join(labels[key] for key in PART_KEYS if key in labels)
        yield View(labels, part or None, shown, own, bounds, warning, others, runs)


def _numbers(found: Interval) -> list[float | None]:
    return [float(f"{end:.6g}") if math.isfinite(end) else None for end in found]


def _locality(runs: pd.DataFrame) -> list[Any]:
    """Each policy's percentages of node-local and rack-local tasks."""
    shares = np.column_stack([runs["node_local"], runs["rack_local"]])
    policies, known = runs["policy"].to_numpy(), ~np.isnan(shares[:, 0])
    return [
        (policy, *rounded(100 * shares[known & (policies == policy)].mean(axis=0)))
        for policy in dict.fromkeys(policies[known])
    ]


def chart_data(views: Sequence[Sequence[View]], details: Details) -> list[Mapping[str, Any]]:
    """What the scripts draw, for each view of each part in order."""
    data = {
        id(view): {
            "part": view.part,
            "labels": list(view.labels.items()),
            "metrics": [metric._asdict() for metric in view.metrics],
            "baseline": view.rows[0].baseline,
            "rows": [
                {
                    "policy": row.policy,
                    "means": [_numbers(entry.mean) for entry in row.entries],
                    "changes": [_numbers(entry.change) for entry in row.entries],
                }
                for row in view.rows
            ],
            "locality": _locality(view.runs),
            "cdfs": details.cdfs(view.runs),
            "timelines": details.timelines(view.runs),
        }
        for view in _in_turn(views)
    }
    return [data[id(view)] for part in views for view in part]
