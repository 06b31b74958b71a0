"""Draws the figures of the GREEN experiment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from _green_runs import WINDOW_H
from _names import NAMES, name_of
from matplotlib.figure import Figure

from mrsched.study import figures, mean_intensity, mean_power_kw

_MARKERS = (*figures.MARKERS, "d", "p")


def tradeoff(comparisons: pd.DataFrame) -> Figure:
    regions = comparisons.groupby("region", sort=False)
    columns = min(2, len(regions))
    rows = -(-len(regions) // columns)
    figure, panels = figures.panels(rows, columns, "two-column", sharex=True, sharey=True)
    for axes, (region, own) in zip(panels, regions, strict=False):
        for place, row in enumerate(own.to_dict("records")):
            axes.errorbar(
                row["mean_response_change"], row["carbon_change"],
                row["carbon_margin"], row["mean_response_margin"],
                label=row["policy"].partition(":")[0], linestyle="none", elinewidth=0.7,
                color=figures.COLOURS[place % 6], marker=_MARKERS[place], markersize=4.5,
            )  # fmt: skip
        axes.set(title=region, xlabel="Mean completion time against Tiresias (%)")
        axes.set_ylabel("Carbon against Tiresias (%)")
        axes.label_outer()
    figures.legend(figure, 7, NAMES)
    return figure


def timeline(attempts: pd.DataFrame, carbon: Mapping[str, Any], title: str) -> Figure:
    edges_h = np.arange(0, 96.5, 0.5)
    figure, (top, bottom) = figures.panels(2, 1, "two-column", height_in=1.4, sharex=True)
    intensity = mean_intensity(carbon, list(edges_h * 3600))
    top.stairs(intensity, edges_h, color="#555555", baseline=None)
    top.set(ylabel="Intensity (g/kWh)", ylim=(0, 1.1 * max(intensity)), title=title)
    runs = attempts.groupby("policy", sort=False)
    for (policy, own), colour, style in zip(runs, figures.COLOURS, (":", "--", "-"), strict=False):
        power_kw = mean_power_kw(own, edges_h * 3600)
        bottom.stairs(power_kw, edges_h, label=policy, color=colour, linestyle=style, linewidth=1.1)
    bottom.set(xlabel="Time (h)", ylabel="Busy power (kW)", xticks=range(0, 97, 12))
    bottom.axvline(WINDOW_H, color="#555555", linewidth=0.8)
    figures.legend(figure, names=NAMES)
    return figure


def sweeps(
    comparisons: pd.DataFrame, swept: Mapping[str, tuple[str, float, Sequence[float]]]
) -> Figure:
    """Plot carbon and completion time against each swept setting.

    `swept` maps a setting to its policy, its default and its other values.
    """
    figure, panels = figures.panels(2, 3, "two-column", height_in=1.6, sharex="col", sharey="row")
    rows = comparisons.set_index("policy")
    for column, (name, (policy, default, others)) in enumerate(swept.items()):
        values = sorted([default, *others])
        own = rows.loc[[policy if v == default else f"{policy}:{name}={v}" for v in values]]
        for axes, metric in zip(panels[column::3], ("carbon", "mean_response"), strict=True):
            means, margins = own[f"{metric}_change"], own[f"{metric}_margin"]
            axes.errorbar(
                values,
                means,
                margins,
                color=figures.COLOURS[0],
                marker="o",
                ms=3.5,
                lw=1,
                capsize=2,
            )
        panels[column + 3].set_xlabel(f"{name} of {NAMES[policy]} (default {default})")
    panels[0].set_ylabel("Carbon against\nTiresias (%)")
    panels[3].set_ylabel("Mean completion time\nagainst Tiresias (%)")
    return figure


def savings(steps: pd.DataFrame) -> Figure:
    figure, panels = figures.panels(1, 3, "two-column", height_in=2.3, sharey=True)
    colours = {step: figures.colour(n) for n, step in enumerate(steps["step"].unique())}
    groups = steps.groupby(["against", "span"], sort=False)
    for axes, ((against, span), own) in zip(panels, groups, strict=True):
        width = 0.8 / own["step"].nunique()
        for place, (step, bars) in enumerate(own.groupby("step", sort=False)):
            xs = np.arange(len(bars)) - 0.4 + (place + 0.5) * width
            margins = bars["high"] - bars["mean"]
            style: dict[str, Any] = {"color": colours[step], "error_kw": {"linewidth": 0.7}}
            axes.bar(xs, bars["mean"], width, yerr=margins, label=step, **style)
            axes.set_xticks(range(len(bars)), list(bars["region"]), rotation=20)
        policy = "green" if against == "tiresias" else "green-plus"
        axes.axhline(0, color="#555555", linewidth=0.8)
        axes.set_title(f"{NAMES[policy]} against {name_of(str(against))},\n{span}")
    panels[0].set_ylabel("Carbon saved,\nwith idle draw (%)")
    figures.legend(figure)
    return figure
