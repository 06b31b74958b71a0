"""The standard figures of any result, with a panel for each point and a legend."""

import math
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrsched.errors import InputError, suggest
from mrsched.report import canvas
from mrsched.report.caveats import provenance
from mrsched.report.display import Display
from mrsched.report.plot_kinds import Bars, Cdf, Lines, Panel, Room
from mrsched.report.selection import varying_and_fixed
from mrsched.report.wrapping import height_in, wrapped
from mrsched.results.comparison import PART_KEYS, point_keys, points
from mrsched.results.tables import ResultTables

Kind = Literal["cdf", "bars", "lines"]

_MOST_PANELS = 12
_NARROWEST_PANEL_IN = 1.6
_SUFFIXES = (".pdf", ".png", ".svg")


def swept_keys(summary: pd.DataFrame) -> list[str]:
    """Return the keys that can be a line's x axis: numeric ones first, then by most values."""
    keys = [
        key for key in point_keys(summary) if key not in PART_KEYS and summary[key].nunique() > 1
    ]
    is_number = pd.api.types.is_any_real_numeric_dtype
    return sorted(keys, key=lambda key: (not is_number(summary[key]), -summary[key].nunique()))


def _along(summary: pd.DataFrame, kind: Kind, x: str | None) -> str | None:
    """Return the key that the lines run along, or None for another kind of figure."""
    if kind not in get_args(Kind):
        raise InputError(f"there is no figure {kind!r}; {suggest(kind, get_args(Kind))}")
    if kind != "lines":
        if x is not None:
            raise InputError(f"x: only lines run along a swept key, and this is {kind!r}")
        return None
    if not (swept := swept_keys(summary)):
        raise InputError("lines: these runs sweep no setting; draw bars instead")
    if x not in (None, *swept):
        raise InputError(f"x: these runs do not sweep {x!r}; {suggest(str(x), swept)}")
    return x or swept[0]


class _Layout(NamedTuple):
    panel: Panel
    room: Room
    columns: int
    size: tuple[float, float] | float  # as `canvas.panels` takes it
    row_in: float


class Plot:
    """One standard figure of `summary`, which is some rows of the results' summary."""

    def __init__(
        self,
        results: ResultTables,
        summary: pd.DataFrame,
        kind: Kind,
        metric: str,
        display: Display,
        x: str | None = None,
    ) -> None:
        self._results, self._kind, self._metric = results, kind, metric
        self._along = _along(summary, kind, x)
        summary = summary.dropna(subset=self._along) if self._along else summary
        keys = [key for key in point_keys(summary) if key != self._along]
        self._keys, self._fixed = varying_and_fixed(summary, keys)
        self._points = [summary.iloc[rows] for rows in points(summary, self._keys)]
        self._display = display.coloured(results.summary["policy"], summary["policy"])
        self.caption = ""  # these two are known once it is drawn
        self.omissions: list[str] = []

    def _panel(self, shown: Sequence[pd.DataFrame], room: Room) -> Panel:
        common = pd.concat(shown), self._metric, self._display, room
        if self._along:
            return Lines(*common, self._along)
        return Bars(*common) if self._kind == "bars" else Cdf(*common, self._results)

    def _title(self, runs: pd.DataFrame, room: Room) -> str:
        pairs = self._display.point({key: runs[key].iloc[0] for key in self._keys})
        return "\n".join(wrapped(pair, room.title_in, min(9, room.title_pt)) for pair in pairs)

    def _draw(self, panel: Panel, all_axes: Sequence[Axes], room: Room) -> None:
        shown = self._points[: len(all_axes)]
        for axes, runs in zip(all_axes, shown, strict=True):
            panel.draw(axes, runs)
            if title := self._title(runs, room):
                axes.set_title(title, fontsize=min(9, room.title_pt))
        runs, count = pd.concat(shown), len(self._points)
        panel.set_scales(all_axes, runs)
        cut = f"The first {len(shown)} of {count:,} panels." * (count > len(shown))
        self.omissions = list(filter(None, (panel.about_unfinished(runs), cut)))
        seeds, fixed = runs["seed"].nunique(), ", ".join(self._display.point(self._fixed))
        about_seeds = "One seed." if seeds == 1 else panel.about_seeds.format(seeds)
        self.caption = " ".join([provenance(runs), about_seeds, *self.omissions, fixed]).strip()

    def _for_a_screen(self, shown: Sequence[pd.DataFrame]) -> _Layout:
        panel = self._panel(shown, Room())
        wide_in, row_in = panel.screen_size_in()
        size = wide_in * (1.25 if len(shown) == 1 else 1), row_in
        return _Layout(panel, Room(), 2 if len(shown) == 4 else min(3, len(shown)), size, row_in)

    def _for_print(
        self, shown: Sequence[pd.DataFrame], size: str | float, row_in: float | None
    ) -> _Layout:
        whole_in, has_names = canvas.printed_width_in(size), self._kind == "bars"
        most_columns = max(1, int(whole_in / _NARROWEST_PANEL_IN))
        columns = math.ceil(len(shown) / math.ceil(len(shown) / most_columns))  # rows of one length
        row_in = row_in or min(2.0, 0.55 + 0.55 * whole_in / columns)
        left_in = min(1.3, 0.35 * whole_in) if has_names else 0.45
        panel_in = (whole_in - left_in) / columns - 0.08
        name_in = left_in - 0.1 if has_names else whole_in - 0.4
        room = Room(canvas.SMALL_PT, canvas.TITLE_PT, panel_in, row_in - 0.3, name_in, panel_in)
        panel = self._panel(shown, room)
        return _Layout(panel, room, columns, whole_in, panel.printed_height_in(row_in))

    def figure(self, size: str | float | None = None, row_in: float | None = None) -> Figure:
        """Draw a new figure. Without a size it grows to suit its panels and its names."""
        if row_in is not None and not 0.5 <= row_in < math.inf:
            raise InputError(f"height_in: a panel needs half an inch or more, not {row_in!r}")
        shown = self._points[:_MOST_PANELS]
        layout = self._for_a_screen(shown) if size is None else self._for_print(shown, size, row_in)
        panel, room, columns = layout.panel, layout.room, layout.columns
        titles_in = max(height_in(self._title(runs, room), room.title_pt) for runs in shown)
        figure, all_axes = canvas.panels(
            math.ceil(len(shown) / columns), columns, layout.size,
            height_in=(row_in or layout.row_in) + titles_in, sharex=True, sharey=True,
        )  # fmt: skip
        self._draw(panel, all_axes[: len(shown)], room)
        _label_outer(all_axes, len(shown), columns)
        if panel.has_legend:
            canvas.legend(figure)
            legend_in = figure.legends[0].get_window_extent().height / figure.dpi
            figure.set_figheight(figure.get_figheight() + legend_in)
        assert isinstance(figure, canvas.Canvas)
        figure.caption = self.caption
        return figure

    def onto(self, given: Axes | Iterable[Axes]) -> Figure:
        """Draw on the caller's axes, one for each point, with their own sizes of text."""
        all_axes = list(np.array(given, object).flat)
        if not all(isinstance(axes, Axes) for axes in all_axes):
            raise InputError("axes: give Matplotlib's axes, or a list of them")
        if len(all_axes) != len(self._points):
            by = f", one for each {' and '.join(self._keys)}; `where` picks some" * bool(self._keys)
            raise InputError(f"axes: {len(all_axes)} given, but it needs {len(self._points)}{by}")
        first = all_axes[0]
        points_pt = first.xaxis.label.get_fontsize()
        room = Room(points_pt, points_pt)
        for axes in all_axes[1:]:
            for name in "xy":
                if not getattr(axes, f"get_shared_{name}_axes")().joined(axes, first):
                    getattr(axes, f"share{name}")(first)
        self._draw(panel := self._panel(self._points, room), all_axes, room)
        if panel.has_legend:
            first.legend(frameon=False)
        return first.figure.figure  # type: ignore[no-any-return]  # the root, from a subfigure too


def _label_outer(all_axes: Sequence[Axes], count: int, columns: int) -> None:
    """Keep the first `count` axes, and titles only for the axes at the left and at the bottom."""
    for place, axes in enumerate(all_axes):
        if place >= count:
            axes.remove()
            continue
        if place % columns:
            axes.set_ylabel("")
        if place + columns < count:
            axes.set_xlabel("")
        else:
            axes.tick_params(labelbottom=True)


def finish(
    plot: Plot,
    path: str | os.PathLike[str] | None,
    size: str | float | None,
    row_in: float | None,
    axes: Axes | Iterable[Axes] | None,
) -> Figure:
    """Draw a figure as `Results.plot` was asked to, and warn of what it leaves out."""
    if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a figure's name must end in {' or '.join(_SUFFIXES)}")
    if axes is not None and (size, row_in) != (None, None):
        raise InputError("axes: your own axes have a size already, so give no size or height")
    figure = plot.figure(size, row_in) if axes is None else plot.onto(axes)
    for omission in plot.omissions:
        warnings.warn(omission, stacklevel=3)
    if path is not None:
        canvas.save(figure, Path(path), plot.caption)
    return figure
