"""Comparisons and claims in words and rounded numbers, for the terminal, the page and exports."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mrsched.report.units import Metric, label, metric_of, number
from mrsched.results.claims import Claim
from mrsched.results.comparison import compare, metric_names, point_keys, points
from mrsched.results.intervals import Interval

BRIEF = (
    "mean_response_s", "p95_response_s", "makespan_s", "node_local", "load_cv", "energy_kwh",
    "carbon_kg", "cost", "unfinished",
)  # fmt: skip
FULL = (
    "mean_response_s", "p95_response_s", "p99_response_s", "mean_slowdown", "jain_slowdown",
    "makespan_s", "node_local", "load_cv", "energy_kwh", "carbon_kg", "peak_power_kw", "cost",
    "unfinished",
)  # fmt: skip
_MAIN = ("mean_response_s", "p95_response_s", "carbon_kg")
_BACKENDS = {"sim": "Simulated.", "spark": "Run on Spark."}
_SHOWN_AT_ZERO = ("mean_response_s", "makespan_s", "node_local")


class Sheet(NamedTuple):
    """A table of plain text. The first `labels` columns are set left."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1


class Entry(NamedTuple):
    """One policy's metric. The intervals are in the units shown: a change is in percent."""

    mean: Interval
    change: Interval
    mean_text: str
    change_text: str
    verdict: str
    gain: int  # 1 if detectably better than the baseline, -1 if worse


class Row(NamedTuple):
    point: tuple[str, ...]
    policy: str
    baseline: str
    entries: list[Entry]


def _spread(found: Interval, like: float) -> str:
    half = found.high - found.mean
    if not half > 1e-9 * abs(found.mean):
        return ""
    text = number(half, like)
    return f" ± {text if text.strip('0.') else number(half, like=half * 100)}"  # never ± 0.0


def _change_text(found: Interval, unit: str) -> str:
    if not math.isfinite(found.mean):
        return "-"
    size = max(abs(found.mean), found.high - found.mean)
    like = (
        min(size * 100, 10.0) if unit else size
    )  # a percentage gets one decimal, if that shows it
    spread = _spread(found, like)
    return f"{'+' if found.mean > 0 else ''}{number(found.mean, like)}{spread}{unit}"


def _entry(row: Any, metric: Metric) -> Entry:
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
    mean_text = number(mean.mean) + _spread(mean, mean.mean)
    return Entry(mean, change, mean_text, text, row.verdict, gain)


def _in_words(entry: Entry) -> str:
    if entry.verdict in ("lower", "higher", "one seed"):
        return entry.change_text
    if entry.verdict == "unfinished jobs":
        return f"not comparable ({entry.change_text})"
    if entry.verdict == "no detectable difference":
        return f"{entry.verdict} ({entry.change_text})"
    return "-"


def worth_showing(summary: pd.DataFrame, metrics: Iterable[str]) -> list[str]:
    """Without the metrics that do not apply to these runs."""
    known = metric_names(summary)
    shown = [n for n in metrics if n in known and (n in _SHOWN_AT_ZERO or summary[n].any())]
    return shown or ["jobs"]


class Comparison:
    """A row for each point and policy, with an entry for each of `metrics`."""

    def __init__(self, summary: pd.DataFrame, metrics: Sequence[str]) -> None:
        self.keys, self.metrics = point_keys(summary), list(metrics)
        self.caveats = caveats(summary)
        table = compare(summary, metrics=metrics)
        self._paired = bool((table["pairs"] > 1).any())
        points_of = (tuple(map(label, values)) for values in table[self.keys].to_numpy(object))
        rows: dict[tuple[tuple[str, ...], str], Row] = {}
        found: Any
        for point, found in zip(points_of, table.drop(columns=self.keys).itertuples(), strict=True):
            row = rows.setdefault(
                (point, found.policy), Row(point, found.policy, found.baseline, [])
            )
            row.entries.append(_entry(found, metric_of(found.metric)))
        self.rows = list(rows.values())

    def _sheet(self, title: str, metrics: Iterable[str], rows: list[list[str]]) -> Sheet:
        return Sheet(title, [*self.keys, "policy", *metrics], rows, len(self.keys) + 1)

    def sheets(self, brief: bool = False) -> list[Sheet]:
        """The means, then the changes if there are any: with `brief`, of the main metrics only."""
        rows = [[*r.point, r.policy, *(one.mean_text for one in r.entries)] for r in self.rows]
        means = self._sheet("", (metric_of(name).title for name in self.metrics), rows)
        shown = [at for at, name in enumerate(self.metrics) if name in _MAIN or not brief]
        rows = [
            [*row.point, row.policy, *(_in_words(row.entries[at]) for at in shown)]
            for row in self.rows
            if shown and row.policy != row.baseline
        ]
        baselines = " or ".join(dict.fromkeys(row.baseline for row in self.rows))
        how = "paired by seed, with 95% intervals" if self._paired else "in one seed"
        titles = (metric_of(self.metrics[at]).title.split(" (")[0] for at in shown)
        changes = self._sheet(f"Change from {baselines}, {how}", titles, rows)
        return [sheet for sheet in (means, changes) if sheet.rows]


def provenance(summary: pd.DataFrame) -> str:
    return " ".join(_BACKENDS[name] for name in summary["backend"].unique())


def _about_seeds(summary: pd.DataFrame) -> Iterator[str]:
    groups = points(summary, [*point_keys(summary), "policy"])
    fewest, most = min(map(len, groups)), max(map(len, groups))
    if most > 1:
        seeds = most if fewest == most else f"{fewest} to {most}"
        yield f"Means of {seeds} seeds, with 95% intervals where they differ."
        times = np.column_stack([summary["mean_response_s"], summary["makespan_s"]])
        if all((np.ptp(times[rows], axis=0) < 1e-9).all() for rows in groups):
            yield "Every seed gave the same times, so they say nothing about other workloads."
    if fewest == 1 and summary["policy"].nunique() > 1:
        yield "With one seed there is no interval, and a difference may be chance."


def _policies_with(summary: pd.DataFrame, column: str) -> str:
    marked = summary[column].to_numpy(bool)
    return ", ".join(dict.fromkeys(summary["policy"].to_numpy()[marked])) if marked.any() else ""


def unfinished_warning(summary: pd.DataFrame) -> str | None:
    if not (short := _policies_with(summary, "unfinished")):
        return None
    return (
        f"Warning: jobs were left unfinished under {short}. Responses count only "
        "the jobs that finished, and less work was done, so the means are not comparable."
    )


def caveats(summary: pd.DataFrame) -> list[str]:
    """What a reader must know before trusting a table of these runs."""
    if summary.empty:
        return ["There are no finished runs."]
    found = list(_about_seeds(summary))
    if warning := unfinished_warning(summary):
        found.append(warning)
    if readers := _policies_with(summary, "reads_estimates"):
        found.append(f"Given estimates of task lengths: {readers}.")
    return found


def claims_sheet(claims: Iterable[Claim]) -> Sheet:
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
    return Sheet("", ["claim", "paper or target", "measured", "95% interval", "verdict"], rows)
