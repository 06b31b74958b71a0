"""The page's comparison, as a section for each point of each part. The chooser shows one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from mrsched.report.caveats import caveats, not_comparable, unfinished_warning
from mrsched.report.chart_data import ChartData, rounded
from mrsched.report.metrics import Metric, default_metrics, metric_of
from mrsched.report.selection import parts
from mrsched.report.tables import Comparison, PolicyRow
from mrsched.report.units import label, number
from mrsched.results.comparison import PART_KEYS, point_keys, points
from mrsched.results.intervals import Interval

_MOST_ROWS = 1_500  # of all the comparison tables together
_NOT_COMPARABLE = None  # what the scripts get in place of numbers that they must not draw


@dataclass(frozen=True)
class Section:
    labels: dict[str, str]
    part: str | None
    metrics: list[Metric]
    rows: list[PolicyRow]
    bounds: list[str]  # for each metric; empty where there is none
    left_out: list[set[str]]  # for each metric, the policies whose mean is not comparable
    warning: str | None
    caveats: list[str]
    runs: pd.DataFrame


def _round_robin(groups: Sequence[Sequence[Any]]) -> Iterator[Any]:
    """Yield the first of each group, then the second of each, so that a limit is shared fairly."""
    return (one for turn in zip_longest(*groups) for one in turn if one is not None)


def sections_of(summary: pd.DataFrame, metrics: Sequence[str]) -> tuple[list[list[Section]], int]:
    """Return each part's sections, and the number of points that there was no room for."""
    tables = parts(summary)
    found = [[(at, rows) for rows in points(t, point_keys(t))] for at, t in enumerate(tables)]
    widest = max((table["policy"].nunique() for table in tables), default=1)
    chosen = sorted(
        islice(_round_robin(found), max(1, _MOST_ROWS // widest)), key=lambda one: one[0]
    )
    sections = [
        list(_part_sections(tables[at], [rows for _, rows in own], metrics))
        for at, own in groupby(chosen, lambda one: one[0])
    ]
    return sections, sum(map(len, found)) - len(chosen)


def _bound(runs: pd.DataFrame, metric: str) -> str:
    """Return the metric's lower bound, averaged over the seeds, or "" unless every run has one."""
    mean = runs[f"bound_{metric}"].to_numpy(float).mean() if f"bound_{metric}" in runs else 0.0
    return number(mean) if mean > 0 else ""


def _part_sections(table: pd.DataFrame, kept: list[Any], asked: Sequence[str]) -> Iterator[Section]:
    metrics = list(asked) or default_metrics(table)
    comparison = Comparison(table.iloc[np.concatenate(kept)], metrics)
    rows: dict[tuple[str, ...], list[PolicyRow]] = {}
    for row in comparison.rows:
        rows.setdefault(row.point, []).append(row)
    for positions in kept:
        runs = table.iloc[positions]
        labels = {key: label(runs[key].iloc[0]) for key in comparison.keys}
        own = rows[tuple(labels.values())]
        shown = [metric_of(name) for name in metrics]
        bounds = [_bound(runs, name) for name in metrics]
        warning = unfinished_warning(runs)
        left_out = [_left_out(runs, name) if warning else set() for name in metrics]
        others = [caveat for caveat in caveats(runs) if caveat != warning]
        part = "/".join(labels[key] for key in PART_KEYS if key in labels)
        yield Section(labels, part or None, shown, own, bounds, left_out, warning, others, runs)


def _numbers(found: Interval) -> list[float | None]:
    return [float(f"{end:.6g}") if math.isfinite(end) else None for end in found]


def _left_out(runs: pd.DataFrame, metric: str) -> set[str]:
    return set(runs["policy"].to_numpy()[not_comparable(runs, metric).to_numpy()])


def _locality(runs: pd.DataFrame) -> list[Any]:
    """Return each policy's percentages of node-local and rack-local tasks, if comparable."""
    shares = np.column_stack([runs["node_local"], runs["rack_local"]])
    policies, known = runs["policy"].to_numpy(), ~np.isnan(shares[:, 0])
    left_out = _left_out(runs, "node_local")
    return [
        (policy, _NOT_COMPARABLE)
        if policy in left_out
        else (policy, rounded(100 * shares[known & (policies == policy)].mean(axis=0)))
        for policy in dict.fromkeys(policies[known])
    ]


def _rows(section: Section) -> Iterator[dict[str, Any]]:
    """Yield each policy's intervals, by metric, and its mean peak power."""
    policies, peaks_kw = (section.runs[name].to_numpy() for name in ("policy", "peak_power_kw"))
    for row in section.rows:
        yield {
            "policy": row.policy,
            "means": [
                _NOT_COMPARABLE if row.policy in left_out else _numbers(result.mean)
                for result, left_out in zip(row.results, section.left_out, strict=True)
            ],
            "changes": [
                _NOT_COMPARABLE if result.verdict == "unfinished jobs" else _numbers(result.change)
                for result in row.results
            ],
            "peak": float(f"{peaks_kw[policies == row.policy].mean():.6g}"),
        }


def script_data(
    sections: Sequence[Sequence[Section]], charts: ChartData
) -> list[Mapping[str, Any]]:
    """Return what the scripts draw, for each section of each part in order."""
    data = {
        id(section): {
            "part": section.part,
            "labels": list(section.labels.items()),
            "metrics": [{"title": m.title, "is_share": m.is_share} for m in section.metrics],
            "baseline": section.rows[0].baseline,
            "rows": list(_rows(section)),
            "locality": _locality(section.runs),
            "cdfs": charts.cdfs(section.runs),
            "timelines": charts.timelines(section.runs),
        }
        for section in _round_robin(sections)
    }
    return [data[id(section)] for part in sections for section in part]
