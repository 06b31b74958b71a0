"""The panels of each standard figure: a CDF, bars with intervals, or lines over a sweep."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from mrsched.errors import InputError, suggest
from mrsched.report import figures
from mrsched.report.canvas import FAINT, GRID
from mrsched.report.caveats import not_comparable
from mrsched.report.display import Display
from mrsched.report.metrics import metric_of
from mrsched.report.ticks import log_axis, spans_decades, sweep_ticks, whole_ticks
from mrsched.report.units import label
from mrsched.report.wrapping import height_in, width_in, wrapped
from mrsched.results.comparison import metric_names, require_metric
from mrsched.results.distribution import job_cdf
from mrsched.results.intervals import Interval, interval
from mrsched.results.run import as_frame
from mrsched.results.tables import ResultTables

_MOST_LEVEL_TICKS = 8
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_STATISTIC = re.compile(r"(?:(?P<name>mean|max|p(?P<percent>\d+))_)?(?P<column>.*)", re.DOTALL)


class Room(NamedTuple):
    """The size of a figure's text, and the widths beyond which it is wrapped."""

    small_pt: float = 10
    title_pt: float = 10
    title_in: float = 2.6  # fits any panel's plotting area
    upright_in: float = 2.6  # for the title of a vertical axis
    name_in: float = 4.0  # of a policy
    ticks_in: float = np.inf  # for all the ticks of an axis together


class Panel(ABC):
    """Draws the runs of one point. Runs that are not comparable are left out."""

    about_seeds = "Means of {} seeds, with 95% intervals."
    has_legend = True

    def __init__(self, summary: pd.DataFrame, metric: str, display: Display, room: Room) -> None:
        self._metric, self._display, self._room = metric, display, room
        self._policies = list(summary["policy"].unique())
        self._names = {
            policy: wrapped(name, room.name_in, room.small_pt)
            for policy, name in display.policies(self._policies).items()
        }
        self._left_out = not_comparable(summary, metric)

    def screen_size_in(self) -> tuple[float, float]:
        return 3.6, 2.8

    def printed_height_in(self, usual_in: float) -> float:
        return usual_in

    def _comparable(self, runs: pd.DataFrame) -> "pd.Series[float]":
        """Return the metric in the units shown."""
        values = runs[self._metric].mask(self._left_out[runs.index]).astype(float)
        return values * metric_of(self._metric).scale

    def _interval(self, values: "pd.Series[float]") -> Interval:
        scale = metric_of(self._metric).scale
        least, most = self._display.limits_of(self._metric)
        return interval(values.dropna()).within(least * scale, most * scale)

    def _title(self, text: str, upright: bool = False) -> str:
        room = self._room
        return wrapped(text, room.upright_in if upright else room.title_in, room.title_pt)

    def about_unfinished(self, runs: pd.DataFrame) -> str:
        """Return a sentence on what the figure does with unfinished jobs, or "" if nothing."""
        policies = runs["policy"][self._left_out[runs.index]].unique()
        short = ", ".join(map(self._display.name, policies))
        return short and f"Not comparable, and not drawn, where jobs were left unfinished: {short}."

    @abstractmethod
    def draw(self, axes: Axes, runs: pd.DataFrame) -> None: ...

    @abstractmethod
    def set_scales(self, all_axes: Sequence[Axes], runs: pd.DataFrame) -> None:
        """Choose the scales and ticks that the panels share, once all are drawn."""


class Cdf(Panel):
    """Over jobs if the metric is a column of theirs or a statistic of one, and else over runs."""

    def __init__(
        self,
        summary: pd.DataFrame,
        metric: str,
        display: Display,
        room: Room,
        results: ResultTables,
    ) -> None:
        require_metric(summary, "jobs")
        jobs = as_frame(next(results.runs[summary.index[0]].jobs.batches()))
        columns, named = list(jobs.select_dtypes("number")), _STATISTIC.fullmatch(metric)
        assert named
        self._results, self._statistic = results, named
        self._of_jobs = named["column"] in columns
        if not self._of_jobs and metric not in (known := metric_names(summary)):
            hint = suggest(metric, {*known, *map(str, columns)})
            raise InputError(f"metric: these runs have no {metric!r}; {hint}")
        super().__init__(summary, metric, display, room)
        self.about_seeds = "The jobs of {} seeds." if self._of_jobs else "The runs of {} seeds."

    def about_unfinished(self, runs: pd.DataFrame) -> str:
        if self._of_jobs and runs["unfinished"].any():
            return "A curve that ends below 1 lacks the jobs that were left unfinished."
        return super().about_unfinished(runs)

    def _curve(self, runs: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        if self._of_jobs:
            measured = (self._results.runs[row] for row in runs.index)
            return job_cdf(measured, self._statistic["column"])
        values = np.sort(self._comparable(runs).dropna())
        return values, np.linspace(0, 1, len(values) + 1)[1:]

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        for policy, own in runs.groupby("policy", sort=False):
            place = self._display.place(str(policy))
            values, share = self._curve(own)
            axes.step(
                np.append(values[:1], values),
                np.append(share[:1] * 0, share),
                where="post",
                label=self._names[str(policy)],
                color=figures.colour(place),
                linestyle=_DASHES[place % len(_DASHES)],
                linewidth=1.2,
            )
        shown, unit = self._metric, "runs"
        if self._of_jobs:
            name, percent, shown = self._statistic.groups()
            unit = "jobs"
            if name not in (None, "mean"):
                axes.axhline(int(percent or 100) / 100, color=FAINT, linewidth=0.7, label=name)
        title = self._title(self._display.title(shown))
        axes.set(xlabel=title, ylabel=f"Share of {unit}", ylim=(0, 1.02))

    def set_scales(self, all_axes: Sequence[Axes], runs: pd.DataFrame) -> None:
        steps = (
            line for axes in all_axes for line in axes.lines if line.get_drawstyle() != "default"
        )
        values = np.concatenate([line.get_xdata() for line in steps])
        for axes in all_axes:
            if not len(values):
                axes.set_xticks([])
            elif spans_decades(values):
                log_axis(axes, "x")
            elif np.ptp(values) < 1e-9 * values[0]:  # or the axis would show rounding errors
                axes.set_xlim(0, 2 * values[0])
            else:
                whole_ticks(axes, "x", values)
                if not self._of_jobs:
                    axes.locator_params("x", nbins=4)  # close values have long labels


class Bars(Panel):
    has_legend = False

    def __init__(self, summary: pd.DataFrame, metric: str, display: Display, room: Room) -> None:
        require_metric(summary, metric)
        super().__init__(summary, metric, display, room)
        tallest_in = max(height_in(name, room.small_pt) for name in self._names.values())
        self._rows_in = len(self._names) * (tallest_in + 0.007 * room.small_pt)

    def screen_size_in(self) -> tuple[float, float]:
        return 3.0 + max(map(width_in, self._names.values())), 1.1 + self._rows_in

    def printed_height_in(self, usual_in: float) -> float:
        return 0.45 + self._rows_in

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        values, policies = self._comparable(runs), self._policies
        found = [self._interval(values[runs["policy"] == policy]) for policy in policies]
        axes.barh(
            range(len(policies)),
            [one.mean for one in found],
            0.7,
            xerr=figures.error_bars(found),
            color=[figures.colour(self._display.place(policy)) for policy in policies],
            error_kw={"ecolor": "#333333", "linewidth": 0.8, "capsize": 2},
        )
        style = {"va": "center", "color": FAINT, "fontsize": min(8, self._room.small_pt)}
        for policy in runs["policy"][self._left_out[runs.index]].unique():
            beside_name = axes.get_yaxis_transform()
            axes.text(0.02, policies.index(policy), "not comparable", style, transform=beside_name)
        axes.set_yticks(range(len(policies)), self._names.values())
        axes.set_ylim(len(policies) - 0.5, -0.5)
        axes.yaxis.grid(False)
        axes.xaxis.grid(color=GRID, linewidth=0.6)
        axes.set_xlabel(self._title(self._display.title(self._metric)))

    def set_scales(self, all_axes: Sequence[Axes], runs: pd.DataFrame) -> None:
        for axes in all_axes:
            whole_ticks(axes, "x", self._comparable(runs))
            if self._comparable(runs).isna().all():
                axes.set_xticks([])


class Lines(Panel):
    def __init__(
        self, summary: pd.DataFrame, metric: str, display: Display, room: Room, key: str
    ) -> None:
        require_metric(summary, metric)
        super().__init__(summary, metric, display, room)
        self._key = key
        self._ticks: dict[str, str] = {}  # for a key whose values are not numbers
        self._along_in = self._across_in = 0.0
        if pd.api.types.is_any_real_numeric_dtype(summary[key]):
            return
        values, points = summary[key].map(label).unique(), min(9, room.small_pt)
        self._is_turned = len(values) > _MOST_LEVEL_TICKS
        most_in = 1.5 if self._is_turned else min(1.5, room.ticks_in / len(values) - 0.08)
        self._ticks = {value: wrapped(display.name(value), most_in, points) for value in values}
        self._along_in = max(width_in(tick, points) for tick in self._ticks.values())
        self._across_in = max(height_in(tick, points) for tick in self._ticks.values())
        if self._is_turned:
            self._along_in, self._across_in = self._across_in, self._along_in

    def screen_size_in(self) -> tuple[float, float]:
        wide_in = 0.8 + len(self._ticks) * (self._along_in + 0.15)
        return max(3.6, wide_in), 2.6 + max(0.2, self._across_in)

    def printed_height_in(self, usual_in: float) -> float:
        return usual_in + max(0, self._across_in - 0.12)

    def draw(self, axes: Axes, runs: pd.DataFrame) -> None:
        xs, values = runs[self._key], self._comparable(runs)
        if self._ticks:
            xs = xs.map(label).map({value: place for place, value in enumerate(self._ticks)})
            axes.set_xticks(range(len(self._ticks)), self._ticks.values())
            points = min(9, self._room.small_pt)
            axes.tick_params("x", labelsize=points, labelrotation=90 * self._is_turned)
            axes.set_xlim(-0.5, len(self._ticks) - 0.5)
        for policy, name in self._names.items():
            own = values[runs["policy"] == policy].groupby(xs)
            found = {at: self._interval(sample) for at, sample in own}
            figures.line(axes, found, name, self._display.place(policy))
        for at in xs[self._left_out[runs.index]].unique():
            axes.axvline(at, color=FAINT, linestyle=":", label="gap: not comparable")
        axes.set_xlabel(self._title(self._display.name(self._key)))
        axes.set_ylabel(self._title(self._display.title(self._metric), upright=True))

    def set_scales(self, all_axes: Sequence[Axes], runs: pd.DataFrame) -> None:
        for axes in all_axes:
            whole_ticks(axes, "y", self._comparable(runs))
            if not self._ticks and spans_decades(runs[self._key]):
                log_axis(axes, "x")
            elif not self._ticks:
                sweep_ticks(axes, runs[self._key])
