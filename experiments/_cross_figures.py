"""Draws the figures of the cross experiment from its table of comparisons."""

import numpy as np
import pandas as pd
from _names import NAMES
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrsched.study import figures

HIGHER_IS_BETTER = ("node_local", "jain_slowdown")
LABELS = {
    "mean_response_s": "Mean response (s)",
    "node_local": "Node-local (share of tasks)",
    "jain_slowdown": "Fairness (Jain's index)",
    "carbon_kg": "Carbon (kg)",
    "cost": "Cost",
    "decision_ms": "Decision time (ms a task)",
}
_DARKEST = 3.0  # the darkest shade is for a value this many times worse than the best
_TIME_POWER = 3  # decision times differ far more, so their shades follow the ratio's cube root
_PAPERS = 3  # the papers' policies are listed first, and get larger markers
_BOUND = "lower bound"


def _text(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def heat_map(table: pd.DataFrame, rules_after: list[int]) -> Figure:
    """Draw a panel for each metric, with a line below each row number in `rules_after`."""
    figure, panels = figures.panels(2, 3, "two-column", height_in=3.3)
    policies, workloads = (list(table[key].unique()) for key in ("policy", "workload"))
    shades = colormaps["YlOrBr"].with_extremes(bad="#F2F2F2")
    for place, (axes, (metric, label)) in enumerate(zip(panels, LABELS.items(), strict=True)):
        own = table[table["metric"] == metric]
        means = own.pivot(index="policy", columns="workload", values="mean")
        means = means.reindex(index=policies, columns=workloads)
        worse = means.max() / means if metric in HIGHER_IS_BETTER else means / means.min()
        worse **= 1 / _TIME_POWER if metric == "decision_ms" else 1
        bounds = own.groupby("workload")["lower_bound"].first().reindex(workloads).astype(float)
        values = np.vstack([means, bounds])
        depth = np.vstack([np.log(worse) / np.log(_DARKEST), np.full(len(workloads), np.nan)])
        image = axes.imshow(depth, shades, vmin=0, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            axes.text(
                column,
                row,
                "-" if np.isnan(value) else _text(value),
                ha="center",
                va="center",
                fontsize=7,
                color="white" if depth[row, column] > 0.65 else "black",
                weight="bold" if depth[row, column] < 1e-9 else "normal",
            )
        for rows in (*rules_after, len(policies)):
            axes.axhline(rows - 0.5, color="black", linewidth=0.7)
        axes.set_xticks(range(len(workloads)), workloads, rotation=25)
        axes.set_yticks(range(len(values)) if place % 3 == 0 else [])
        if place % 3 == 0:
            axes.set_yticklabels([*map(NAMES.__getitem__, policies), _BOUND])
        axes.set_title(label)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.grid(False)
    bar = figure.colorbar(
        image, ax=panels, location="bottom", shrink=0.7, aspect=50, pad=0.015, extend="max"
    )
    ticks = np.array([1, 1.25, 1.5, 2, _DARKEST])
    labels = [f"{tick:g} ({tick**_TIME_POWER:.2g})" for tick in ticks]
    bar.set_ticks(list(np.log(ticks) / np.log(_DARKEST)), labels=labels, fontsize=7)
    bar.set_label("Times worse than the column's best, in bold (for decision time)", fontsize=8)
    return figure


def front(response: "pd.Series[float]", other: "pd.Series[float]") -> list[str]:
    """Return the Pareto front, fastest policy first. Lower is better in both series."""
    found: list[str] = []
    for policy in sorted(response.index, key=lambda policy: (response[policy], other[policy])):
        if not found or other[policy] < other[found[-1]] - 1e-9 * abs(other[found[-1]]):
            found.append(policy)
    return found


def _bars(rows: pd.DataFrame) -> "tuple[pd.Series[float], pd.Series[float]]":
    best = rows["mean"][rows["best_baseline"].iloc[0]]
    margin = best * (rows["change_high"] - rows["change_percent"]) / 100
    most = 1 if rows["metric"].iloc[0] in HIGHER_IS_BETTER else np.inf  # both are shares
    low, high = rows["mean"] - margin, rows["mean"] + margin
    return low.clip(lower=rows["mean"] / 10), high.clip(upper=most)


def _scatter(axes: Axes, xs: pd.DataFrame, ys: pd.DataFrame, metric: str) -> None:
    colours = [figures.colour(place) for place in range(len(xs))]
    for place, policy in enumerate(xs.index):
        axes.plot(
            xs["mean"][policy],
            ys["mean"][policy],
            label=policy,
            color=colours[place],
            marker=figures.MARKERS[place % len(figures.MARKERS)],
            markersize=6.5 if place < _PAPERS else 4,
            markeredgecolor="black",
            markeredgewidth=0.4,
            linestyle="",
        )
    best = front(xs["mean"], -ys["mean"] if metric in HIGHER_IS_BETTER else ys["mean"])
    x, y = xs["mean"][best], ys["mean"][best]
    axes.step(x, y, where="post", color="#777777", linewidth=1, zorder=1, label="Pareto front")
    for line, rows in ((axes.axvline, xs), (axes.axhline, ys)):
        if pd.notna(bound := rows["lower_bound"].iloc[0]):
            line(bound, color="black", linestyle=":", linewidth=1, label=_BOUND)
    axes.margins(0.08, 0.12)
    figures.log_axis(axes, "x")
    if metric == "decision_ms":
        figures.log_axis(axes, "y")
    # Fix the limits before adding intervals, which with few seeds would crowd the points together.
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    axes.hlines(ys["mean"], *_bars(xs), colors=colours, linewidth=0.6, zorder=1)
    axes.vlines(xs["mean"], *_bars(ys), colors=colours, linewidth=0.6, zorder=1)


def pareto(table: pd.DataFrame) -> Figure:
    """Plot mean response against other metrics: a row for each, and a column per workload."""
    (response, *others), workloads = LABELS, table["workload"].unique()
    figure, panels = figures.panels(
        len(others), len(workloads), "two-column", height_in=1.55, sharex="col"
    )
    rows = {key: own.set_index("policy") for key, own in table.groupby(["workload", "metric"])}
    cells = [(workload, metric) for metric in others for workload in workloads]
    for axes, (workload, metric) in zip(panels, cells, strict=True):
        if (workload, metric) in rows:
            _scatter(axes, rows[workload, response], rows[workload, metric], metric)
        else:
            axes.text(0.5, 0.5, "no input blocks", ha="center", size=7, transform=axes.transAxes)
            axes.set_yticks([])
        if workload == workloads[0]:
            axes.set_ylabel(LABELS[metric].replace(" (", "\n("))
        if metric == others[0]:
            axes.set_title(workload)
        if metric == others[-1]:
            axes.set_xlabel(LABELS[response])
    figures.legend(figure, names=NAMES)
    return figure
