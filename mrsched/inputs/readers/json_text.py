"""JSON, as one document or as objects that follow one another, and the line of any value."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mrsched.errors import InputError, Source, Steps, line_error
from mrsched.inputs.compression import check_size
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES, MAX_LINE_CHARACTERS, MAX_NUMBER
from mrsched.inputs.readers.text import CutShortError, pieces, read_text
from mrsched.inputs.settings import brief

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")  # so that an array of objects reads the same
_STRINGS_AND_BRACES = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[{}]')
_FIRST_KEY = re.compile(r'\{\s*("[^"]*")')
_LEAST_READ = 1 << 22
_LARGE_OBJECT = 1 << 22
_TOO_MUCH = "the JSON is nested too deeply, or a number has thousands of digits"

Integer = Annotated[int, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
Real = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
# With a limit on length, pydantic also refuses half a character, such as "\ud800".
NAMES = ConfigDict(coerce_numbers_to_str=True, str_max_length=MAX_LINE_CHARACTERS)


class Record(BaseModel):
    """The fields that we need of an object that another program wrote. It may have many more."""

    model_config = NAMES | ConfigDict(allow_inf_nan=False)


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _members(text: str, at: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each member of the object or array at `at`, and where its value is."""
    in_object, index = text[at] == "{", 0
    at = _past(_PUNCTUATION, text, at + 1)
    while text[at] not in "]}":
        key = index
        if in_object:
            key, at = _DECODER.raw_decode(text, at)
            at = _past(_PUNCTUATION, text, at)
        yield key, at
        at, index = _past(_PUNCTUATION, text, _DECODER.raw_decode(text, at)[1]), index + 1


def _line_of(text: str, start: int, line: int, steps: Steps, _value: object = None) -> int:
    """Follows `steps` as far as they lead, from the value that begins at `start` on `line`."""
    at = _past(_PUNCTUATION, text, start)
    for step in steps:
        if text[at] in "[{":
            at = next((place for key, place in _members(text, at) if key == step), at)
    return line + text.count("\n", start, at)


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or (error.msg.startswith("Unterminated") and "\n" not in rest):
        return "the JSON is cut short"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "JSON allows no comma after the last item"
    if re.fullmatch(r"\d,\d", error.doc[max(0, error.pos - 2) : error.pos + 1]):
        return "JSON's numbers have a decimal point, and no commas"
    return f"faulty JSON at {brief(rest.partition(chr(10))[0])}: {error.msg}"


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
        raise InputError(f"{place}: {_cause(error)}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: {_TOO_MUCH}") from None


def json_source(path: Path) -> Source:
    """For the faults in what `read_json` gave."""
    return Source(path, lambda steps, _: _line_of(read_text(path), 0, 1, steps))


def _extended(text: str, more: Iterator[str]) -> str | None:
    """The beginning of an object, with enough after it for another try. None: it is too large."""
    parts, size = [text], len(text)
    # Parsing a large object again and again is slow, so wait until the next one seems to begin.
    first_key = _FIRST_KEY.match(text) if size > _LARGE_OBJECT else None
    sign = first_key[1] if first_key else ""
    for piece in more:
        parts.append(piece)
        if (size := size + len(piece)) > MAX_DOCUMENT_BYTES:
            return None
        if sign in piece:
            sign = ""
        if not sign and size >= max(_LEAST_READ, 3 * len(text)):
            break
    return "".join(parts)


def json_objects(path: Path) -> Iterator[tuple[Source, dict[str, Any]]]:
    """Stream objects, on one line each or spread over many."""
    cuts: list[CutShortError] = []
    more, name = _until_cut(path, cuts), str(path)
    text, at, line, ended = "", 0, 1, False
    brackets: Counter[str] = Counter()
    while True:
        gap = text[at : _past(_BETWEEN_OBJECTS, text, at)]
        line, at = line + gap.count("\n"), at + len(gap)
        if gap.strip():
            brackets.update({bracket: gap.count(bracket) for bracket in "[]"})
        if at == len(text) and ended:
            break
        if at < len(text) and text[at] != "{":
            found = brief(text[at : at + 80].partition("\n")[0])
            raise line_error(path, line, f"a JSON object should begin here, not {found}")
        try:
            given, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # Unless it lies in the last token, the fault is not for want of more text.
            rest = text[error.pos :].rstrip()
            if "\n" in rest or ("}" in rest and not error.msg.startswith("Unterminated")):
                line += text.count("\n", at, error.pos)
                raise line_error(path, line, _cause(error)) from None
            if ended:
                raise CutShortError(f"{path}, line {line}: this object is cut short") from None
            if (longer := _extended(text[at:], more)) is None:
                cause = f"this object is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes"
                raise line_error(path, line, cause) from None
            text, at, ended = longer, 0, len(longer) == len(text) - at
            continue
        except (RecursionError, ValueError):
            raise line_error(path, line, _TOO_MUCH) from None
        yield Source(name, partial(_line_of, text, at, line)), given
        line, at = line + text.count("\n", at, end), end
    if cuts or brackets["["] > brackets["]"]:
        raise CutShortError(f"{path}, line {line}: the file is cut short")


def _until_cut(path: Path, cuts: list[CutShortError]) -> Iterator[str]:
    """The objects before a cut are still good."""
    check_size(path)
    try:
        yield from filter(None, pieces(path))
    except CutShortError as cut:
        cuts.append(cut)
