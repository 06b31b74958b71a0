"""One panel of each standard figure: a CDF, bars with intervals, or lines over a sweep."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from mrsched.errors import InputError, suggest
from mrsched.report import figures
from mrsched.report.caveats import not_comparable
from mrsched.report.metrics import metric_of
from mrsched.report.units import label
from mrsched.report.wrapping import height_in, width_in, wrapped
from mrsched.results.comparison import metric_names, require_metric
from mrsched.results.distribution import job_cdf
from mrsched.results.intervals import interval
from mrsched.results.run import as_frame
from mrsched.results.tables import ResultTables

TITLE_IN = 2.6  # the width of text that fits any panel's plotting area

_NAME_IN, _TICK_IN = 4.0, 1.5  # a policy's name and a swept value are wrapped beyond these
_MOST_LEVEL_TICKS = 8
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_WIDE_RANGE = 50  # an axis whose values span a greater ratio is logarithmic
_JOB_TITLES = {"response_s": "Response (s)", "slowdown": "Slowdown"}
_STATISTIC = re.compile(r"(?:(?P<name>mean|max|p(?P<percent>\d+))_)?(?P<column>.*)", re.DOTALL)


def _scale_for(values: Iterable[float]) -> str:
    found = list(values)
    wide = found and min(found) > 0 and max(found) / min(found) > _WIDE_RANGE
    return "log" if wide else "linear"


def _title(metric: str) -> str:
    title = _JOB_TITLES.get(metric) or metric_of(metric).title
    if title != metric and not title[1].isdigit():
        title = title[0].upper() + title[1:]
    return wrapped(title, TITLE_IN)


class Panel(ABC):
    """Draws the runs of one point. Runs that are not comparable are left out."""

    size_in = (3.6, 2.8)
    about_seeds = "Means of {} seeds, with 95% intervals."

    def __init__(self, summary: pd.DataFrame, metric: str) -> None:
        self._metric = metric
        self._policies = list(summary["policy"].unique())
        self._names = {policy: wrapped(policy, _NAME_IN) for policy in self._policies}
        self._left_out = not_comparable(summary, metric)

    def _comparable(self, runs: pd.DataFrame) -> "pd.Series[float]":
        return runs[self._metric].mask(self._left_out[runs.index]).astype(float)

    def about_unfinished(self, runs: pd.DataFrame) -> str:
        """Return a sentence on what the figure does with unfinished jobs, or "" if nothing."""
        short = ", ".join(runs["policy"][self._left_out[runs.index]].unique())
        return short and f"Not comparable, and not drawn, where jobs were left unfinished: {short}."

    @abstractmethod
    def draw(self, axes: Axes, runs: pd.DataFrame) -> None: ...


class Cdf(Panel):
    """Over jobs if the metric is a column of theirs or a statistic of one, and else over runs."""

    def __init__(self, summary: pd.DataFrame, metric: str, results: ResultTables) -> None:
        require_metric(summary, "jobs")
        jobs = as_frame(next(results.runs[summary.index[0]].jobs.batches()))
        columns, named = list(jobs.select_dtypes("number")), _STATISTIC.fullmatch(metric)
        assert named
        self._results, self._statistic = results, named
        self._of_jobs = named["column"] in columns
        if not self._of_jobs and metric not in (known := metric_names(summary)):
            hint = suggest(metric, {*known, *map(str, columns)})
            raise InputError(f"metric: these runs have no {metric!r}; {hint}")
        super().__init__(summary, metric)
        self.about_seeds = "The jobs of {} seeds." if self._of_jobs else "The runs of {} seeds."

    def about_unfinished(self, runs: pd.DataFrame) -> str:
        if self._of_jobs and runs["unfinished"].any():
            return "A curve that ends below 1 lacks the jobs that were left unfinished."
        return super().about_unfinished(runs)

    def _curve(self, runs: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        if self._of_jobs:
            measured = (self._results.runs[row] for row in runs.index)
            return job_cdf(measured, self._statistic["column"])
        values = np.sort(self._comparable(runs).dropna() * metric_of(self._metric).scale)
        return values, np.linspace(0, 1, len(values) + 1)[1:]

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        ends: list[float] = []
        for policy, own in runs.groupby("policy", sort=False):
            place = self._policies.index(policy)
            values, share = self._curve(own)
            axes.step(
                np.append(values[:1], values),
                np.append(share[:1] * 0, share),
                where="post",
                label=self._names[policy],
                color=figures.colour(place),
                linestyle=_DASHES[place % len(_DASHES)],
                linewidth=1.4,
            )
            ends += [*values[:1], *values[-1:]]
        shown, unit = self._metric, "runs"
        if self._of_jobs:
            name, percent, shown = self._statistic.groups()
            unit = "jobs"
            if name not in (None, "mean"):
                level = int(percent or 100) / 100
                axes.axhline(level, color=figures.FAINT, linewidth=0.7, label=name)
        axes.set(xlabel=_title(shown), ylabel=f"Share of {unit}", ylim=(0, 1.02))
        axes.set_xscale(_scale_for(ends))
        if not ends:
            axes.set_xticks([])
        elif not self._of_jobs and axes.get_xscale() == "linear":
            axes.locator_params("x", nbins=4)  # close values have long labels
        if ends and np.ptp(ends) < 1e-9 * ends[0]:  # or the axis would show rounding errors
            axes.set_xlim(0, 2 * ends[0])


class Bars(Panel):
    def __init__(self, summary: pd.DataFrame, metric: str) -> None:
        require_metric(summary, metric)
        super().__init__(summary, metric)
        names = self._names.values()
        row_in = 0.09 + max(map(height_in, names))
        self.size_in = (3.0 + max(map(width_in, names)), 1.1 + row_in * len(names))

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        values = self._comparable(runs) * metric_of(self._metric).scale
        groups = values.groupby(runs["policy"], sort=False)
        policies = [policy for policy, _ in groups]
        mean, _, high = np.array([interval(own.dropna()) for _, own in groups]).T
        axes.barh(
            range(len(policies)),
            mean,
            0.7,
            xerr=high - mean if np.isfinite(high).any() else None,
            color=[figures.colour(self._policies.index(policy)) for policy in policies],
            error_kw={"ecolor": figures.FAINT, "linewidth": 0.8, "capsize": 2},
        )
        beside_name = axes.get_yaxis_transform()
        for row, (_, own) in enumerate(groups):
            if self._left_out[own.index].any():
                style = {"va": "center", "color": figures.FAINT, "fontsize": 8}
                axes.text(0.02, row, "not comparable", style, transform=beside_name)
        if np.isnan(mean).all():
            axes.set_xticks([])
        axes.set_yticks(range(len(policies)), [self._names[policy] for policy in policies])
        axes.set_ylim(len(policies) - 0.5, -0.5)
        axes.yaxis.grid(False)
        axes.xaxis.grid(color=figures.GRID, linewidth=0.6)
        axes.set_xlabel(_title(self._metric))


class Lines(Panel):
    def __init__(self, summary: pd.DataFrame, metric: str, key: str) -> None:
        require_metric(summary, metric)
        super().__init__(summary, metric)
        self._key = key
        self._ticks: dict[str, str] = {}  # for a key whose values are not numbers
        if pd.api.types.is_any_real_numeric_dtype(summary[key]):
            return
        values = summary[key].map(label).unique()
        self._ticks = {value: wrapped(value, _TICK_IN, 9) for value in values}
        along = max(width_in(tick, 9) for tick in self._ticks.values())
        across = max(map(height_in, self._ticks.values()))
        if len(values) > _MOST_LEVEL_TICKS:
            along, across = across, along
        self.size_in = (max(3.6, 0.8 + len(values) * (along + 0.15)), 2.6 + across)

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        key, metric = self._key, self._metric
        runs = runs.assign(**{metric: self._comparable(runs)})
        if self._ticks:
            places = {value: place for place, value in enumerate(self._ticks)}
            runs = runs.assign(**{key: runs[key].map(label).map(places)})
            turn = 90 if len(places) > _MOST_LEVEL_TICKS else 0
            axes.set_xticks(range(len(places)), self._ticks.values(), fontsize=9, rotation=turn)
            axes.set_xlim(-0.5, len(places) - 0.5)
        else:
            axes.set_xscale(_scale_for(runs[key]))
        runs = runs.sort_values(key, kind="stable")
        scale = metric_of(metric).scale
        figures.lines(
            axes, runs[["policy", "seed", key, metric]], key, metric, scale, self._policies
        )
        for line, name in zip(axes.containers, self._names.values(), strict=True):
            line.set_label(name)
        for at in runs[key][self._left_out[runs.index]].unique():
            axes.axvline(at, color=figures.FAINT, linestyle=":", label="gap: not comparable")
        axes.set(xlabel=wrapped(key, TITLE_IN), ylabel=_title(metric))
