"""The standard figures of any result: response CDFs, bars with intervals, and sweep lines."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrsched.errors import InputError, suggest
from mrsched.report import figures
from mrsched.report.caveats import provenance
from mrsched.report.metrics import metric_of
from mrsched.report.units import described, label
from mrsched.results.comparison import PART_KEYS, point_keys, points, require_metric
from mrsched.results.distribution import job_cdf
from mrsched.results.intervals import interval
from mrsched.results.tables import ResultTables

Kind = Literal["cdf", "bars", "lines"]

_MOST_PANELS = 12
_SUFFIXES = (".pdf", ".png", ".svg")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_LETTER_IN = 0.08
_WIDE_RANGE = 50  # an axis whose values span a greater ratio is logarithmic


def swept_keys(summary: pd.DataFrame) -> list[str]:
    """Return the keys that can be a line's x axis: numeric ones first, then by most values."""
    keys = [
        key for key in point_keys(summary) if key not in PART_KEYS and summary[key].nunique() > 1
    ]
    is_number = pd.api.types.is_any_real_numeric_dtype
    return sorted(keys, key=lambda key: (not is_number(summary[key]), -summary[key].nunique()))


def _needs_log_axis(values: Iterable[float]) -> bool:
    found = list(values)
    return bool(found) and min(found) > 0 and max(found) / min(found) > _WIDE_RANGE


def _cdf(results: ResultTables, policies: Sequence[str], axes: Axes, runs: pd.DataFrame) -> None:
    ends: list[float] = []
    for policy, own in runs.groupby("policy", sort=False):
        place = policies.index(str(policy))
        response_s, share = job_cdf((results.runs[row] for row in own.index), "response_s")
        axes.step(
            np.append(response_s[:1], response_s),
            np.append(share[:1] * 0, share),
            where="post",
            label=figures.plain(policy),
            color=figures.colour(place),
            linestyle=_DASHES[place % len(_DASHES)],
            linewidth=1.4,
        )
        ends += [*response_s[:1], *response_s[-1:]]
    axes.set(xlabel="Response (s)", ylabel="Share of jobs", ylim=(0, 1.02))
    axes.set_xscale("log" if _needs_log_axis(ends) else "linear")


def _title(metric: str) -> str:
    title = metric_of(metric).title
    return title if title == metric or title[1].isdigit() else title[0].upper() + title[1:]


def _bars(metric: str, policies: Sequence[str], axes: Axes, runs: pd.DataFrame) -> None:
    values = (runs[metric] * metric_of(metric).scale).groupby(runs["policy"], sort=False)
    names = [str(policy) for policy, _ in values]
    mean, _, high = np.array([interval(own.dropna()) for _, own in values]).T
    axes.barh(
        range(len(names)),
        mean,
        0.7,
        xerr=high - mean if np.isfinite(high).any() else None,
        color=[figures.colour(policies.index(name)) for name in names],
        error_kw={"ecolor": "#555555", "linewidth": 0.8, "capsize": 2},
    )
    axes.set_yticks(range(len(names)), [figures.plain(name) for name in names])
    axes.invert_yaxis()
    axes.yaxis.grid(False)
    axes.xaxis.grid(color=figures.GRID, linewidth=0.6)
    axes.set_xlabel(_title(metric))


def _lines(metric: str, key: str, policies: Sequence[str], axes: Axes, runs: pd.DataFrame) -> None:
    runs = runs.dropna(subset=key)
    if pd.api.types.is_any_real_numeric_dtype(runs[key]):
        runs = runs.sort_values(key, kind="stable")
        axes.set_xscale("log" if _needs_log_axis(runs[key]) else "linear")
    else:
        runs = runs.assign(**{key: runs[key].map(label)})
    figures.lines(axes, runs, key, metric, metric_of(metric).scale, policies)
    axes.set(xlabel=figures.plain(key), ylabel=_title(metric))


def draw(results: ResultTables, summary: pd.DataFrame, kind: Kind, metric: str) -> Figure:
    """Draw a panel for each point. `summary` is some rows of the results' summary."""
    if kind not in get_args(Kind):
        raise InputError(f"there is no figure {kind!r}; {suggest(kind, get_args(Kind))}")
    require_metric(summary, "jobs" if kind == "cdf" else metric)
    keys, policies = point_keys(summary), list(summary["policy"].unique())
    panel: Callable[[Axes, pd.DataFrame], None] = partial(_cdf, results, policies)
    size = (3.6, 2.8)
    if kind == "bars":
        panel = partial(_bars, metric, policies)
        size = (2.8 + _LETTER_IN * max(map(len, policies)), 1.1 + 0.26 * len(policies))
    elif kind == "lines":
        if not (swept := swept_keys(summary)):
            raise InputError("lines: these runs sweep no setting; draw bars instead")
        keys.remove(swept[0])
        summary = summary.dropna(subset=swept[0])
        panel = partial(_lines, metric, swept[0], policies)
    fixed = {key: summary[key].iloc[0] for key in keys if summary[key].nunique(dropna=False) == 1}
    keys = [key for key in keys if key not in fixed]
    groups = points(summary, keys)
    shown = groups[:_MOST_PANELS]
    figure, all_axes = _grid(len(shown), size)
    for axes, rows in zip(all_axes, shown, strict=True):
        runs = summary.iloc[rows]
        panel(axes, runs)
        titles = filter(None, (described({key: runs[key].iloc[0]}) for key in keys))
        axes.set_title(figures.plain("\n".join(titles)), fontsize=9)
    if kind != "bars":
        _make_room_for_legend(figure, policies)
    caption = f"{_caption(summary, kind, len(groups))} {described(fixed)}"
    figures.caption(figure, figures.plain(caption.strip()))
    return figure


def _grid(count: int, size_in: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(3, count)
    width_in = size_in[0] * (1.25 if count == 1 else 1)
    figure, axes = figures.panels(math.ceil(count / columns), columns, (width_in, size_in[1]))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _make_room_for_legend(figure: Figure, policies: Sequence[str]) -> None:
    entry_in = 0.7 + _LETTER_IN * max(map(len, policies))
    width_in = max(figure.get_figwidth(), entry_in * math.ceil(len(policies) / 6))
    columns = max(1, int(width_in / entry_in + 1e-9))
    height_in = figure.get_figheight() + 0.22 * math.ceil(len(policies) / columns)
    figure.set_size_inches(width_in, height_in)
    figures.legend(figure, columns)


def _caption(summary: pd.DataFrame, kind: Kind, count: int) -> str:
    words = [provenance(summary)]
    seeds = summary["seed"].nunique()
    if seeds == 1:
        words.append("One seed.")
    elif kind == "cdf":
        words.append(f"The jobs of {seeds} seeds.")
    else:
        words.append(f"Means of {seeds} seeds, with 95% intervals.")
    if summary["unfinished"].any():
        words.append("Unfinished jobs are left out.")
    if count > _MOST_PANELS:
        words.append(f"The first {_MOST_PANELS} of {count:,} panels.")
    return " ".join(words)


def plot(
    results: ResultTables, kind: Kind, path: str | os.PathLike[str] | None, metric: str
) -> Figure:
    """Draw all the runs, and save the figure if there is a path."""
    if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a figure's name must end in {' or '.join(_SUFFIXES)}")
    figure = draw(results, results.summary, kind, metric)
    if path is not None:
        figures.save(figure, Path(path))
    return figure
