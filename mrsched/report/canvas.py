"""Empty figures at a screen's size or a paper's, their legends, and how they are saved."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.text import Text

from mrsched.errors import InputError, suggest
from mrsched.report.wrapping import plain, wrapped

GRID, FAINT = "#E5E5E5", "#555555"
# No wider than in ACM's, USENIX's and IEEE's templates, so a page never has to shrink them.
WIDTHS_IN = {"one-column": 3.33, "two-column": 7.0}
SMALL_PT, TITLE_PT = 7, 8  # of the text in a printed figure

_PRINTED_LEGEND: dict[str, Any] = {
    "fontsize": SMALL_PT, "frameon": False, "handlelength": 1.8, "handletextpad": 0.4,
    "columnspacing": 1.0, "labelspacing": 0.3, "borderpad": 0.1, "borderaxespad": 0.2,
}  # fmt: skip
_CAPTION_KEYS = {".pdf": "Subject", ".png": "Description", ".svg": "Description"}


class Canvas(Figure):
    """A figure whose caption is kept beside it, and is never drawn."""

    caption = ""
    is_printed = False  # whether its width is fixed, and its text sized for that width

    def _repr_png_(self) -> bytes:
        """Render for a notebook, which shows a plain Figure only once pyplot is in use."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=160 if self.is_printed else 110)
        return image.getvalue()


class _PrintedAxes(Axes):
    """Axes with small text. A title and a legend would otherwise take Matplotlib's global sizes."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.tick_params(which="both", labelsize=SMALL_PT, width=0.6, length=2, pad=1.5)
        self.spines[:].set_linewidth(0.6)
        for axis in (self.xaxis, self.yaxis):
            axis.label.set_fontsize(TITLE_PT)
            axis.labelpad = 2

    def set_title(self, label: str, *arguments: Any, **options: Any) -> Text:
        small: dict[str, Any] = {"fontsize": TITLE_PT, "pad": 3}
        return super().set_title(label, *arguments, **small | options)

    def legend(self, *arguments: Any, **options: Any) -> Legend:
        return super().legend(*arguments, **_PRINTED_LEGEND | options)


def printed_width_in(size: str | float) -> float:
    """Return the width that a size stands for. A number is itself a width, in inches."""
    if isinstance(size, str):
        if size not in WIDTHS_IN:
            raise InputError(f"size: there is no size {size!r}; {suggest(size, WIDTHS_IN)}")
        return WIDTHS_IN[size]
    if not isinstance(size, (int, float)) or not 1 <= size < math.inf:
        named = ", ".join(map(repr, WIDTHS_IN))
        raise InputError(f"size: give {named} or a width of 1 inch or more, not {size!r}")
    return size


def panels(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] | str | float = (5.2, 3.4),
    *,
    height_in: float | None = None,
    **shared: Any,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes, row by row.

    `size` is "one-column", "two-column" or the whole width in inches, for a figure that is printed
    at that width. A pair is one panel's width and height, for a screen. `height_in` is a row's.
    """
    if isinstance(size, (tuple, list)):
        whole_in = size[0] * columns, (height_in or size[1]) * rows
        figure = Canvas(figsize=whole_in, layout="constrained")
    else:
        width_in = printed_width_in(size)
        row_in = height_in or min(2.2, 0.4 + 0.6 * width_in / columns)
        figure = Canvas(figsize=(width_in, row_in * rows))
        figure.set_layout_engine("constrained", w_pad=0.03, h_pad=0.03)
        figure.is_printed = True
        shared["subplot_kw"] = {"axes_class": _PrintedAxes, **shared.get("subplot_kw", {})}
    axes: list[Axes] = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
        one.grid(axis="y", color=GRID, linewidth=0.6)
        one.set_axisbelow(True)
    return figure, axes


def _is_printed(figure: Figure) -> bool:
    return isinstance(figure, Canvas) and figure.is_printed


def legend(figure: Figure, most_columns: int = 6, names: Mapping[str, str] | None = None) -> None:
    """Add one legend above all panels, with each label once. `names` replace some labels."""
    shown = {plain(label): plain(name) for label, name in (names or {}).items()}
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[shown.get(label, label)] = handle
    _legend_that_fits(figure, entries, min(most_columns, len(entries)))


def colour_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    """Add a legend of plain swatches above all panels, as a Gantt chart needs."""
    swatches = {plain(label): Patch(color=fill) for label, fill in colours.items()}
    _legend_that_fits(figure, swatches, len(swatches))


def _legend_that_fits(figure: Figure, entries: Mapping[str, Any], columns: int) -> None:
    """Add a legend with as many of the columns as fit. If one is too wide, make room for it."""
    style = _PRINTED_LEGEND if _is_printed(figure) else {"frameon": False}
    made = figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=columns, **style
    )
    needed_in = made.get_window_extent().width / figure.dpi
    if needed_in <= figure.get_figwidth():
        return
    if columns > 1:
        made.remove()
        _legend_that_fits(figure, entries, columns - 1)
    elif _is_printed(figure):
        for text in made.texts:
            label = text.get_text().replace(r"\$", "$")
            text.set_text(wrapped(label, figure.get_figwidth() - 0.4, SMALL_PT))
    else:
        figure.set_figwidth(needed_in + 0.2)


def save(figure: Figure, path: Path, caption: str = "") -> None:
    """Save a figure at its own size, with the caption in the file's properties."""
    suffix = path.suffix.lower()
    metadata: dict[str, Any] = {"CreationDate": None} if suffix == ".pdf" else {}
    metadata |= {_CAPTION_KEYS[suffix]: caption} if caption else {}
    # Type 42 is TrueType. Publishers refuse Matplotlib's default, Type 3.
    with mpl.rc_context({"pdf.fonttype": 42, "savefig.bbox": None}):
        figure.savefig(path, dpi=200 if _is_printed(figure) else 150, metadata=metadata)
