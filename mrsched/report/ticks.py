"""Ticks that a reader expects: whole numbers for counts, and no exponents on a logarithmic axis."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

AxisName = Literal["x", "y"]

_LETTER_SHARE = 0.05  # the share of the narrowest panel that a digit takes
_WIDE_RANGE = 50  # an axis whose values span a greater ratio is logarithmic


def _known(values: ArrayLike) -> np.ndarray:
    found = np.asarray(values, float)
    return np.asarray(found[np.isfinite(found)])


def spans_decades(values: ArrayLike) -> bool:
    found = _known(values)
    return bool(len(found) and found.min() > 0 and found.max() / found.min() > _WIDE_RANGE)


def whole_ticks(axes: Axes, name: AxisName, values: ArrayLike) -> None:
    """Give a linear axis whole-number ticks, if these values are all whole numbers."""
    found, axis = _known(values), getattr(axes, f"{name}axis")
    if not len(found) or (found % 1).any() or axis.get_scale() != "linear":
        return
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    # Means of counts can all lie between two whole numbers, where the axis would have no tick.
    ends = np.floor(axis.get_data_interval()[0]), np.ceil(axis.get_data_interval()[1])
    if np.isfinite(ends).all():
        ends = (ends[0], max(ends[1], ends[0] + 1))
        axes.update_datalim([(end, end) for end in ends], name == "x", name == "y")
        axes.autoscale_view()


def sweep_ticks(axes: Axes, values: ArrayLike) -> None:
    """Put the x ticks at the swept values if those are short and far apart, and else evenly."""
    found = np.unique(_known(values))
    labels = [f"{value:g}" for value in found]
    room = np.diff(found).min() / np.ptp(found) if len(found) > 1 else 0
    if room >= _LETTER_SHARE * (1 + max(map(len, labels), default=0)):
        axes.set_xticks(found, labels)
    else:
        whole_ticks(axes, "x", values)


def _plain_number(value: float, _: int | None) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def log_axis(axes: Axes, name: AxisName) -> None:
    """Make an axis logarithmic, with plain labels such as 0.1 and 10k. Call it after drawing.

    Matplotlib's own labels have exponents, which are printed below the smallest size allowed.
    """
    getattr(axes, f"set_{name}scale")("log")
    axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    by_ratio = ((300, (1,)), (15, (1, 3)), (5, (1, 2, 5)), (0, (1, 1.5, 2, 3, 5, 7)))
    steps = next(steps for ratio, steps in by_ratio if high > ratio * low)
    axis.set_major_locator(LogLocator(subs=steps, numticks=7))
    axis.set_major_formatter(FuncFormatter(_plain_number))
    axis.set_minor_formatter(NullFormatter())
