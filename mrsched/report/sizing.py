"""How an application's duration and cost change with its number of executors."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from mrsched.report import figures
from mrsched.report.canvas import FAINT
from mrsched.report.units import described

NEAR_FASTEST = 0.1
_MOST_CURVES = 6


class Curve(NamedTuple):
    """One application under one policy and swept point. `rows` go from the fewest executors up."""

    name: str
    rows: pd.DataFrame

    def enough(self) -> dict[Any, Any]:
        """Return the row of the fewest executors that come within 10% of the fastest."""
        limit_s = (1 + NEAR_FASTEST) * self.rows["duration_s"].min() * (1 + 1e-9)
        return dict(self.rows[self.rows["duration_s"] <= limit_s].iloc[0])


class Sizing(NamedTuple):
    """Rows of a replay's table of applications. `swept` are its other swept keys."""

    rows: pd.DataFrame
    swept: Sequence[str]
    is_priced: bool

    @property
    def cost(self) -> tuple[str, str]:
        """The column that stands for cost, and its title."""
        return ("cost", "cost") if self.is_priced else ("core_h", "cost (core-hours)")

    def curves(self) -> Iterator[Curve]:
        """Yield the curves, beginning with the application that really held the most."""
        keys = ["application", "policy", *self.swept]
        named = [key for key in keys[:2] if self.rows[key].nunique() > 1]
        rows = self.rows.sort_values("real_executor_h", ascending=False, kind="stable")
        for _, own in rows.groupby(keys, sort=False):
            first = own.iloc[0]
            words = [*first[named], described(dict(first[list(self.swept)]))]
            yield Curve(", ".join(filter(None, words)), own.sort_values("executors"))


def sizing_chart(sizing: Sizing) -> Figure:
    """Draw duration, executor-hours, use and cost against executors, for the first few curves."""
    curves, sizes = list(sizing.curves()), sorted(set(sizing.rows["executors"]))
    cost, cost_title = sizing.cost
    titles = {"duration_s": "duration (s)", "executor_h": "executor-hours", "use": "use (%)"}
    titles[cost] = cost_title
    figure, axes = figures.panels(2, 2, "two-column", height_in=1.8, sharex=True)
    for place, curve in enumerate(curves[:_MOST_CURVES]):
        rows, colour = curve.rows, figures.colour(place)
        style: dict[str, Any] = {"color": colour, "marker": figures.MARKERS[place], "markersize": 4}
        for one, key in zip(axes, titles, strict=True):
            values = rows[key] * (100 if key == "use" else 1)
            one.plot(rows["executors"], values, label=figures.plain(curve.name), **style)
        axes[0].axhline(rows["floor_s"].min(), color=colour, linestyle="--", linewidth=0.8)
        enough = curve.enough()
        axes[0].scatter(enough["executors"], enough["duration_s"], 80, "none", edgecolors=colour)
    axes[0].plot([], [], "--", color=FAINT, linewidth=0.8, label="floor")
    near = f"fewest within {NEAR_FASTEST:.0%} of the fastest"
    axes[0].scatter([], [], 80, "none", edgecolors=FAINT, label=near)
    for one, title in zip(axes, titles.values(), strict=True):
        one.set(
            xscale="log", ylabel=title, ylim=(0, 100 if "%" in title else 1.1 * one.dataLim.y1 or 1)
        )
        one.set_xticks(sizes[:: 1 + len(sizes) // 13], map(str, sizes[:: 1 + len(sizes) // 13]))
        one.xaxis.set_minor_locator(NullLocator())
    for one in axes[2:]:
        one.set_xlabel("executors")
    figures.legend(figure, 3)
    return figure
