"""The standard figures of any result, with a panel for each point, a legend and a caption."""

import math
import os
from pathlib import Path
from typing import Literal, get_args

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrsched.errors import InputError, suggest
from mrsched.report import figures
from mrsched.report.caveats import provenance
from mrsched.report.plot_kinds import TITLE_IN, Bars, Cdf, Lines, Panel
from mrsched.report.units import described
from mrsched.report.wrapping import height_in, wrapped
from mrsched.results.comparison import PART_KEYS, point_keys, points
from mrsched.results.tables import ResultTables

Kind = Literal["cdf", "bars", "lines"]

_MOST_PANELS = 12
_SUFFIXES = (".pdf", ".png", ".svg")


def swept_keys(summary: pd.DataFrame) -> list[str]:
    """Return the keys that can be a line's x axis: numeric ones first, then by most values."""
    keys = [
        key for key in point_keys(summary) if key not in PART_KEYS and summary[key].nunique() > 1
    ]
    is_number = pd.api.types.is_any_real_numeric_dtype
    return sorted(keys, key=lambda key: (not is_number(summary[key]), -summary[key].nunique()))


def draw(results: ResultTables, summary: pd.DataFrame, kind: Kind, metric: str) -> Figure:
    """Draw a panel for each point. `summary` is some rows of the results' summary."""
    if kind not in get_args(Kind):
        raise InputError(f"there is no figure {kind!r}; {suggest(kind, get_args(Kind))}")
    keys = point_keys(summary)
    panel: Panel
    if kind == "lines":
        if not (swept := swept_keys(summary)):
            raise InputError("lines: these runs sweep no setting; draw bars instead")
        keys.remove(swept[0])
        summary = summary.dropna(subset=swept[0])
        panel = Lines(summary, metric, swept[0])
    else:
        panel = Bars(summary, metric) if kind == "bars" else Cdf(summary, metric, results)
    fixed = {key: summary[key].iloc[0] for key in keys if summary[key].nunique(dropna=False) == 1}
    keys = [key for key in keys if key not in fixed]
    groups = points(summary, keys)
    shown = [summary.iloc[rows] for rows in groups[:_MOST_PANELS]]
    titles = [_title(runs, keys) for runs in shown]
    size_in = panel.size_in[0], panel.size_in[1] + max(map(height_in, titles))
    figure, all_axes = _grid(len(shown), size_in)
    for axes, runs, title in zip(all_axes, shown, titles, strict=True):
        panel.draw(axes, runs)
        axes.set_title(title, fontsize=9)
    more_in = 0.0
    if kind != "bars":
        figures.legend(figure)
        more_in = figure.legends[0].get_window_extent().height / figure.dpi
    words = [*_caption(panel, pd.concat(shown), len(groups)), described(fixed)]
    caption = wrapped(" ".join(filter(None, words)), figure.get_figwidth() - 0.4, 7)
    figures.caption(figure, caption)
    figure.set_figheight(figure.get_figheight() + more_in + 0.7 * height_in(caption))
    return figure


def _title(runs: pd.DataFrame, keys: list[str]) -> str:
    pairs = filter(None, (described({key: runs[key].iloc[0]}) for key in keys))
    return "\n".join(wrapped(pair, TITLE_IN, 9) for pair in pairs)


def _grid(count: int, size_in: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(3, count)
    width_in = size_in[0] * (1.25 if count == 1 else 1)
    figure, axes = figures.panels(math.ceil(count / columns), columns, (width_in, size_in[1]))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _caption(panel: Panel, runs: pd.DataFrame, count: int) -> list[str]:
    seeds = runs["seed"].nunique()
    return [
        provenance(runs),
        "One seed." if seeds == 1 else panel.about_seeds.format(seeds),
        panel.about_unfinished(runs),
        f"The first {_MOST_PANELS} of {count:,} panels." if count > _MOST_PANELS else "",
    ]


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
