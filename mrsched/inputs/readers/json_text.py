"""Reads a JSON document, and finds the line of any value in it for a message."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mrsched.errors import InputError, Source, Steps, line_error
from mrsched.inputs.limits import MAX_LINE_CHARACTERS, MAX_NUMBER
from mrsched.inputs.readers.text import read_text
from mrsched.inputs.settings import brief

DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")
_STRINGS_AND_BRACES = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[{}]')
TOO_COMPLEX = "the JSON is nested too deeply, or a number has thousands of digits"

Integer = Annotated[int, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
Real = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
# With a limit on length, pydantic also refuses half a character, such as "\ud800".
NAMES = ConfigDict(coerce_numbers_to_str=True, str_max_length=MAX_LINE_CHARACTERS)


class Record(BaseModel):
    """The fields that we need of an object that another program wrote. It may have many more."""

    model_config = NAMES | ConfigDict(allow_inf_nan=False)


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Return the offset after what `pattern` matches at `at`."""
    match = pattern.match(text, at)
    return match.end() if match else at


def _members(text: str, at: int) -> Iterator[tuple[str | int, int]]:
    """Yield the key or index of each member of the container at `at`, and its value's offset."""
    in_object, index = text[at] == "{", 0
    at = skip(_PUNCTUATION, text, at + 1)
    while text[at] not in "]}":
        key = index
        if in_object:
            key, at = DECODER.raw_decode(text, at)
            at = skip(_PUNCTUATION, text, at)
        yield key, at
        at, index = skip(_PUNCTUATION, text, DECODER.raw_decode(text, at)[1]), index + 1


def line_of(text: str, start: int, line: int, steps: Steps, _value: object = None) -> int:
    """Return the line that `steps` lead to, from the value that begins at `start` on `line`."""
    at = skip(_PUNCTUATION, text, start)
    for step in steps:
        if text[at] in "[{":
            at = next((place for key, place in _members(text, at) if key == step), at)
    return line + text.count("\n", start, at)


def syntax_cause(error: json.JSONDecodeError) -> str:
    """Return the cause for a message, with a hint for the usual mistakes."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or (error.msg.startswith("Unterminated") and "\n" not in rest):
        return "the JSON is cut short"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "JSON allows no comma after the last item"
    if re.fullmatch(r"\d,\d", error.doc[max(0, error.pos - 2) : error.pos + 1]):
        return "JSON's numbers have a decimal point, and no commas"
    return f"invalid JSON at {brief(rest.partition(chr(10))[0])}: {error.msg}"


def _repeated_key(path: Path, text: str) -> InputError:
    open_objects: list[set[str]] = [set()]
    for token in _STRINGS_AND_BRACES.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in open_objects[-1]:
                break
            open_objects[-1].add(key)
    line = 1 + text.count("\n", 0, token.start())
    return line_error(path, line, f"the key {brief(key)} stands twice in one object")


def read_json(path: Path) -> Any:
    text = read_text(path)

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            raise _repeated_key(path, text)
        return table

    try:
        return json.loads(text, object_pairs_hook=refuse_repeats)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: {syntax_cause(error)}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: {TOO_COMPLEX}") from None


def json_source(path: Path) -> Source:
    """Return the source that places errors in a document from `read_json`."""
    return Source(path, lambda steps, _: line_of(read_text(path), 0, 1, steps))
