"""Measures and wraps the text of figures, so that no name is cut off or runs into another."""

import re

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

_LINE_IN = 0.017  # the height of a line of text, for each point of its size
_PIECE = re.compile(r"\d[\d.]{0,11}[\W_]?|[^\W_]{1,12}[\W_]?|.")  # a line may end after each


def plain(name: object) -> str:
    """Escape a name for use as a label. Matplotlib would read `$x$` as a formula, and hide `_x`."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def width_in(text: str, points: float | None = None) -> float:
    """Return the width of the text's longest line. The size is Matplotlib's unless given."""
    font = FontProperties(size=points)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in text.split("\n")) / 72


def wrapped(text: str, most_in: float, points: float | None = None) -> str:
    """Return the text as an escaped label, broken into lines even where it has no spaces."""
    if width_in(text, points) <= most_in:
        return plain(text)
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1] and width_in(lines[-1] + piece, points) > most_in:
            lines.append("")
        lines[-1] += piece
    return plain("\n".join(map(str.rstrip, lines)))


def height_in(text: str, points: float) -> float:
    return _LINE_IN * points * len(text.splitlines())
