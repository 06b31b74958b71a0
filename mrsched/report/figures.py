"""What a figure of one's own is made of: bars, lines and Gantt charts that print well in grey."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from mrsched.report.canvas import colour_legend, legend, panels
from mrsched.report.gantt_layout import lay_out
from mrsched.report.ticks import log_axis, whole_ticks
from mrsched.report.wrapping import plain
from mrsched.results.columns import OF_ALL_JOBS, range_of
from mrsched.results.intervals import Interval, by_seed, interval

# What `mrsched.study` offers of this module.
__all__ = [
    "COLOURS", "LOCALITY_COLOURS", "MARKERS", "bars", "colour", "colour_legend", "gantt", "legend",
    "lines", "log_axis", "panels", "plain", "whole_ticks",
]  # fmt: skip

# Okabe and Ito's palette. Markers and hatches tell series apart when printed in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "h")
_HATCHES = ("", "///", "...", "xxx", "\\\\\\")
LOCALITY_COLOURS = {"node": COLOURS[0], "rack": COLOURS[1], "remote": COLOURS[3], "none": "#999999"}


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def error_bars(found: Sequence[Interval]) -> NDArray[np.float64] | None:
    """Return the lengths below and above the means, or None if none has an interval."""
    mean, low, high = np.array(found, float).reshape(-1, 3).T
    return np.nan_to_num([mean - low, high - mean]) if np.isfinite(high).any() else None


def _series(
    summary: pd.DataFrame, x: str, metric: str, policy: str, xs: Sequence[Any], scale: float
) -> list[Interval]:
    own = summary[summary["policy"] == policy].dropna(subset=metric)
    if metric not in OF_ALL_JOBS and "unfinished" in own and own["unfinished"].any():
        cause = f"{policy} left jobs unfinished, so its {metric} is not comparable"
        warnings.warn(cause, stacklevel=3)
    found = (interval(by_seed(own[own[x] == at], metric, policy)) for at in xs)
    return [one.within(*range_of(metric)).scaled(scale) for one in found]


@mpl.rc_context({"hatch.linewidth": 0.5})  # the usual lines would swamp a narrow bar
def bars(axes: Axes, summary: pd.DataFrame, x: str, metric: str, scale: float = 1.0) -> None:
    """Draw a bar for each policy at each value of column `x`, with its interval over seeds."""
    xs, policies = list(summary[x].unique()), list(summary["policy"].unique())
    width = 0.8 / len(policies)
    for place, policy in enumerate(policies):
        found = _series(summary, x, metric, policy, xs, scale)
        axes.bar(
            np.arange(len(xs)) + (place - (len(policies) - 1) / 2) * width,
            [one.mean for one in found],
            width,
            yerr=error_bars(found),
            label=plain(policy),
            color=colour(place),
            hatch=_HATCHES[place % len(_HATCHES)],
            edgecolor="white",
            linewidth=0.4,
            error_kw={"linewidth": 0.6, "capsize": 1.2, "capthick": 0.6},
        )
    axes.set_xticks(range(len(xs)), [plain(at) for at in xs])
    whole_ticks(axes, "y", summary[metric].astype(float) * scale)


def line(axes: Axes, found: Mapping[Any, Interval], label: str, place: int) -> None:
    """Draw means and intervals by x, in the colour and the marker of this place in the legend."""
    axes.errorbar(
        [plain(at) if isinstance(at, str) else at for at in found],
        [one.mean for one in found.values()],
        error_bars(list(found.values())),
        label=label,
        color=colour(place),
        marker=MARKERS[place % len(MARKERS)],
        markersize=3.5,
        linewidth=1.1,
        elinewidth=0.7,
        capsize=1.5,
        capthick=0.7,
    )


def lines(
    axes: Axes,
    summary: pd.DataFrame,
    x: str,
    metric: str,
    scale: float = 1.0,
    policies: Sequence[str] = (),
) -> None:
    """Draw a line for each policy over column `x`, with its interval over seeds.

    `policies` fixes their colours, for panels that do not all have the same ones.
    """
    for place, policy in enumerate(policies or summary["policy"].unique()):
        xs = list(summary[summary["policy"] == policy][x].unique())
        found = _series(summary, x, metric, policy, xs, scale)
        line(axes, dict(zip(xs, found, strict=True)), plain(policy), place)
    whole_ticks(axes, "y", summary[metric].astype(float) * scale)
    if pd.api.types.is_any_real_numeric_dtype(summary[x]):
        whole_ticks(axes, "x", summary[x])


def gantt(axes: Axes, attempts: pd.DataFrame, colour_by: str, colours: Mapping[Any, str]) -> None:
    """Draw one run's attempts, with a band for each node and a lane in it for each device used."""
    layout = lay_out(attempts)
    nodes = list(dict.fromkeys(lane.node for lane in layout.lanes))
    counts = Counter(lane.node for lane in layout.lanes)
    edges = np.concatenate(
        [np.linspace(-0.43, 0.43, counts[node], False) + band for band, node in enumerate(nodes)]
    )
    heights = np.array([0.86 / counts[lane.node] for lane in layout.lanes])
    rows = attempts.iloc[layout.row]
    left, right = rows["start_s"].to_numpy(), rows["finish_s"].to_numpy()
    top = edges[layout.lane]
    bottom = top + heights[layout.lane]
    boxes = list(
        np.array([(left, top), (right, top), (right, bottom), (left, bottom)]).transpose(2, 0, 1)
    )
    fills = [colours[key] for key in rows[colour_by]]
    axes.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors="white", linewidths=0.2))
    axes.autoscale_view()
    axes.set_yticks(range(len(nodes)), [plain(node) for node in nodes])
    axes.set_ylim(len(nodes) - 0.5, -0.5)
    axes.set_xlabel("Time (s)")
    axes.grid(False)
