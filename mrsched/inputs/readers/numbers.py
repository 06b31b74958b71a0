"""Parses numbers that have a decimal point or comma, and perhaps thousands separators."""

import re
from typing import Literal

from mrsched.inputs.limits import MAX_NUMBER
from mrsched.inputs.settings import brief

Mark = Literal[".", ","]

_LETTER = re.compile(r"[a-df-zA-DF-Z]|^$")
_PLAIN = re.compile(r"\d+(\.\d*)?")
_GAP = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_WITH_POINT = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(?<![+-])([eE][+-]?\d+)?")
_PLAIN_SIGNS = str.maketrans("\u2212\uff0d\uff0e\uff0c", "--.,")
_SWAP_MARKS = str.maketrans(".,", ",.")


def readings(text: str) -> dict[Mark, float]:
    """Return the value under each decimal mark that fits: two for 1,234, and one for 1,5."""
    if _LETTER.search(text):
        return {}
    text = _GAP.sub("", text.strip()).translate(_PLAIN_SIGNS)
    found: dict[Mark, float] = {}
    spellings: dict[Mark, str] = {".": text, ",": text.translate(_SWAP_MARKS)}
    for mark, spelt in spellings.items():
        if (match := _WITH_POINT.fullmatch(spelt)) and (match[1] or len(match[3] or "") > 1):
            found[mark] = float(spelt.replace(",", "")) + 0.0  # -0 is 0
    return found


def number(
    text: str, least: float = -MAX_NUMBER, most: float = MAX_NUMBER, mark: Mark | None = None
) -> float:
    """Return a number within bounds, or raise a ValueError that says what it should be.

    `mark` is the decimal mark of an ambiguous number. Without it, a lone point is a decimal point.
    """
    if _PLAIN.fullmatch(text) and mark != "," and least <= (value := float(text)) <= most:
        return value
    if not (found := readings(text)):
        raise ValueError(f"should be a number, not {brief(text)}")
    if mark is None and "," in text and len(found) > 1:
        raise ValueError(f"could be {found['.']:g} or {found[',']:g}; write it without the comma")
    value = found.get(mark or ".", next(iter(found.values())))
    if not least <= value <= most:
        bound = f"at least {least:g}" if value < least else f"at most {most:g}"
        raise ValueError(f"should be {bound}, not {brief(text)}")
    return value


def amount(text: str, most: float = MAX_NUMBER) -> float:
    return number(text, 0, most)


def whole_number(text: str) -> int:
    if not (value := amount(text)).is_integer():
        raise ValueError(f"should be a whole number, not {brief(text)}")
    return int(value)
