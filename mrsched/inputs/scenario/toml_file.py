"""Reads a scenario's TOML file, and finds the line of any value in it for a message."""

import re
import tomllib
from bisect import bisect_left
from functools import partial
from pathlib import Path
from typing import Any

from mrsched.errors import InputError, Source, Steps, line_error
from mrsched.inputs.limits import MAX_NESTING, MAX_SCENARIO_BYTES, TOO_DEEP
from mrsched.inputs.readers.text import read_text

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{MAX_NESTING}}}", re.MULTILINE)
_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_HINTS = {
    r"^\s*```": "take out the code fence",
    r"^\s*[{<]|^[^=]*\w[,;\t]\w[^=]*$": "name a trace in a scenario, as [workload] file",
    r"[\u2018\u2019\u201c\u201d]": "use straight quotes",
    r"[\u00a0\u2009\u202f\u200b]": "the line has a no-break or invisible space",
    r"=\s*[+-]?[\d.]+,\d": "numbers have a decimal point, and no commas",
    r'"[^"]*\\': "write a path with / in place of \\",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"=\s*([^\W\d]|\d+[/.-]\d+[/.-])": "text needs quotes",
}
_CLOSERS = ("", "]", "]}]", "]}", "]]")  # for a prefix that ends inside a list
_MAX_SEARCHED = 50_000  # characters; looking for a line parses the text many times
_ABSENT = object()


def read_scenario(path: Path) -> tuple[dict[str, Any], Source]:
    """Return the file's tables, and the source that places errors in them."""
    text = read_text(path, MAX_SCENARIO_BYTES)
    if deep := _DEEP_KEY.search(text):  # the parser's time grows with the square of a key's parts
        raise line_error(path, 1 + text.count("\n", 0, deep.start()), TOO_DEEP)
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, error) from None
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}") from None
    except ValueError:
        raise InputError(f"{path}: a number has thousands of digits") from None
    level: list[Any] = [tables]
    for _ in range(MAX_NESTING + 1):
        level = [one.values() if isinstance(one, dict) else one for one in level]
        level = [one for values in level for one in values if isinstance(one, (dict, list))]
    if level:
        raise InputError(f"{path}: {TOO_DEEP}")
    return tables, Source(path, partial(_line_of, text))


def _syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> InputError:
    lines, place = text.split("\n"), _PLACE.fullmatch(str(error))
    if place is None or place[2] is None:
        cause = "this is not TOML: it is cut short, or a quote or bracket is left open"
        return line_error(path, text.rstrip().count("\n") + 1, cause)
    written = lines[int(place[2]) - 1][:1000]
    hint = next((f"; {hint}" for sign, hint in _HINTS.items() if re.search(sign, written)), "")
    return InputError(
        f"{path}, line {place[2]}, column {place[3]}: this is not TOML: {place[1]}{hint}"
    )


def _value_at(inside: Any, steps: Steps) -> object:
    try:
        for step in steps:
            inside = inside[step]
    except (LookupError, TypeError):
        return _ABSENT
    return inside


def _line_of(text: str, steps: Steps, value: object) -> int | None:
    """Return the line of the value at `steps`, or None if it is not in the file.

    The parser keeps no positions, so this bisects for the shortest prefix that has the key.
    """
    if not steps or len(text) > _MAX_SEARCHED:
        return None
    written = _value_at(tomllib.loads(text), steps)
    if written is _ABSENT or (value is not None and repr(written) != repr(value)):
        return None
    lines = text.split("\n")

    def has_key(count: int) -> bool:
        for closer in _CLOSERS:
            try:
                tables = tomllib.loads("\n".join([*lines[:count], closer]))
            except tomllib.TOMLDecodeError:
                continue
            return _value_at(tables, steps) is not _ABSENT
        raise LookupError

    try:
        return bisect_left(range(len(lines)), True, key=has_key)
    except LookupError:  # the search fell inside a multi-line string
        return None
