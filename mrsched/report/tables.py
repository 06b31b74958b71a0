"""Formats comparisons and claims as tables of text, for the terminal, the page and exports."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from mrsched.report.caveats import caveats
from mrsched.report.metrics import Metric, Shown, metric_of
from mrsched.report.units import label, number
from mrsched.results.claims import Claim
from mrsched.results.comparison import compare, point_keys
from mrsched.results.intervals import Interval


class TextTable(NamedTuple):
    """A table of plain text. The first `labels` columns are aligned left."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1


class MetricResult(NamedTuple):
    """One policy's metric. The intervals are in the units shown: a change is in percent."""

    mean: Interval
    change: Interval
    mean_text: str
    change_text: str
    verdict: str
    gain: int  # 1 if detectably better than the baseline, -1 if worse


class PolicyRow(NamedTuple):
    point: tuple[str, ...]
    policy: str
    baseline: str
    results: list[MetricResult]


def _spread(found: Interval, like: float) -> str:
    half = found.high - found.mean
    if not half > 1e-9 * abs(found.mean):
        return ""
    text = number(half, like)
    return f" ± {text if text.strip('0.') else number(half, like=half * 100)}"  # never ± 0.0


def mean_text(found: Interval, like: float) -> str:
    """Format a mean and its interval, which is given by its ends if it was cut to a range."""
    text, width = number(found.mean, like), found.high - found.low
    is_cut = abs(found.high + found.low - 2 * found.mean) > 1e-6 * width + 1e-9 * abs(found.mean)
    if is_cut:
        return f"{text} ({number(found.low, like)} to {number(found.high, like)})"
    return text + _spread(found, like)


def _change_text(found: Interval, unit: str) -> str:
    if not math.isfinite(found.mean):
        return "-"
    size = max(abs(found.mean), found.high - found.mean)
    # A percentage gets one decimal, if that is enough to show it.
    like = min(size * 100, 10.0) if unit else size
    spread = _spread(found, like)
    return f"{'+' if found.mean > 0 else ''}{number(found.mean, like)}{spread}{unit}"


def _metric_result(row: Any, metric: Metric) -> MetricResult:
    mean = Interval(row.mean, row.low, row.high).scaled(metric.scale)
    gap = Interval(row.difference, row.difference_low, row.difference_high).scaled(metric.scale)
    change = Interval(row.change, row.change_low, row.change_high).scaled(100)
    if metric.is_share:
        change, text = gap, _change_text(gap, " points")
    elif math.isfinite(change.mean):
        text = _change_text(change, "%")
    else:
        text = _change_text(gap, "")
    gain = {"lower": -1, "higher": 1}.get(row.verdict, 0) * metric.better
    return MetricResult(mean, change, mean_text(mean, mean.mean), text, row.verdict, gain)


def _in_words(result: MetricResult) -> str:
    if result.verdict in ("lower", "higher", "one seed"):
        return result.change_text
    if result.verdict == "unfinished jobs":
        return f"not comparable ({result.change_text})"
    if result.verdict == "no detectable difference":
        return f"{result.verdict} ({result.change_text})"
    return "-"


class Comparison:
    """A row for each point and policy, with a result for each of `metrics`."""

    def __init__(self, summary: pd.DataFrame, metrics: Sequence[str]) -> None:
        self.keys, self.metrics = point_keys(summary), list(metrics)
        self.caveats = caveats(summary)
        table = compare(summary, metrics=metrics)
        self._paired = bool((table["pairs"] > 1).any())
        points_of = (tuple(map(label, values)) for values in table[self.keys].to_numpy(object))
        rows: dict[tuple[tuple[str, ...], str], PolicyRow] = {}
        found: Any
        for point, found in zip(points_of, table.drop(columns=self.keys).itertuples(), strict=True):
            row = rows.setdefault(
                (point, found.policy), PolicyRow(point, found.policy, found.baseline, [])
            )
            row.results.append(_metric_result(found, metric_of(found.metric)))
        self.rows = list(rows.values())

    def _table(self, title: str, metrics: Iterable[str], rows: list[list[str]]) -> TextTable:
        return TextTable(title, [*self.keys, "policy", *metrics], rows, len(self.keys) + 1)

    def tables(self, brief: bool = False) -> list[TextTable]:
        """Return a table of means, and one of changes if any. `brief` keeps the main changes."""
        rows = [[*r.point, r.policy, *(one.mean_text for one in r.results)] for r in self.rows]
        means = self._table("", (metric_of(name).title for name in self.metrics), rows)
        level = Shown.WITH_CHANGE if brief else Shown.ON_REQUEST
        shown = [at for at, name in enumerate(self.metrics) if metric_of(name).shown >= level]
        rows = [
            [*row.point, row.policy, *(_in_words(row.results[at]) for at in shown)]
            for row in self.rows
            if shown and row.policy != row.baseline
        ]
        baselines = " or ".join(dict.fromkeys(row.baseline for row in self.rows))
        how = "paired by seed, with 95% intervals" if self._paired else "in one seed"
        titles = (metric_of(self.metrics[at]).title.split(" (")[0] for at in shown)
        changes = self._table(f"Change from {baselines}, {how}", titles, rows)
        return [table for table in (means, changes) if table.rows]


def claims_table(claims: Iterable[Claim]) -> TextTable:
    rows = [
        [
            one.claim,
            one.paper if isinstance(one.paper, str) else f"{one.paper:g}",
            number(one.measured),
            f"{number(one.low)} to {number(one.high)}" if math.isfinite(one.low) else "-",
            one.verdict,
        ]
        for one in claims
    ]
    return TextTable("", ["claim", "paper or target", "measured", "95% interval", "verdict"], rows)
