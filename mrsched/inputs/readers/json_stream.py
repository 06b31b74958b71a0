"""Streams the JSON objects of a trace or a log, without holding the whole file in memory.

The standard decoder does the parsing. ijson refuses values that real logs hold (NaN, the least
64-bit integer), and tells no line.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mrsched.errors import Source, line_error
from mrsched.inputs.compression import check_size
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES
from mrsched.inputs.readers.json_text import DECODER, TOO_COMPLEX, line_of, skip, syntax_cause
from mrsched.inputs.readers.text import CutShortError, pieces
from mrsched.inputs.settings import brief

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")  # so that an array of objects reads the same
_FIRST_KEY = re.compile(r'\{\s*("[^"]*")')
_BUFFER_CHARACTERS = 1 << 22


class _Buffer:
    """A window on a file's text. `text[at:]` is still to be parsed, and begins on `line`."""

    def __init__(self, path: Path) -> None:
        self._path, self._pieces = path, pieces(path)
        self.text, self.at, self.line = "", 0, 1
        self.ended = self.cut_short = False

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def refill(self) -> None:
        """Drop the parsed text, and read on far enough to try the unfinished object again."""
        rest = self.text[self.at :]
        parts, size = [rest], len(rest)
        # Parsing a large object again and again is slow, so read until its first key recurs.
        large = _FIRST_KEY.match(rest) if size > _BUFFER_CHARACTERS else None
        awaited = large[1] if large else ""
        try:
            for piece in self._pieces:
                parts.append(piece)
                if (size := size + len(piece)) > MAX_DOCUMENT_BYTES:
                    cause = f"this object is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes"
                    raise line_error(self._path, self.line, cause)
                awaited = "" if awaited in piece else awaited
                if not awaited and size >= max(_BUFFER_CHARACTERS, 3 * len(rest)):
                    break
            else:
                self.ended = True
        except CutShortError:  # the objects before the cut are still good
            self.ended = self.cut_short = True
        self.text, self.at = "".join(parts), 0


def _is_unfinished(error: json.JSONDecodeError) -> bool:
    """Return whether the error lies in the last token, so that more text could mend it."""
    rest = error.doc[error.pos :].rstrip()
    return "\n" not in rest and ("}" not in rest or error.msg.startswith("Unterminated"))


def json_objects(path: Path) -> Iterator[tuple[Source, dict[str, Any]]]:
    """Yield each object with its source. Objects may span lines, or stand in an array."""
    check_size(path)
    buffer, open_arrays = _Buffer(path), 0
    while not buffer.ended or buffer.at < len(buffer.text):
        text, start = buffer.text, skip(_BETWEEN_OBJECTS, buffer.text, buffer.at)
        open_arrays += text.count("[", buffer.at, start) - text.count("]", buffer.at, start)
        buffer.advance(start)
        if start == len(text):
            buffer.refill()
            continue
        if text[start] != "{":
            found = brief(text[start : start + 80].partition("\n")[0])
            raise line_error(path, buffer.line, f"a JSON object should begin here, not {found}")
        try:
            given, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if not _is_unfinished(error):
                buffer.advance(error.pos)
                raise line_error(path, buffer.line, syntax_cause(error)) from None
            if buffer.ended:
                place = f"{path}, line {buffer.line}"
                raise CutShortError(f"{place}: this object is cut short") from None
            buffer.refill()
        except (RecursionError, ValueError):
            raise line_error(path, buffer.line, TOO_COMPLEX) from None
        else:
            yield Source(path, partial(line_of, text, start, buffer.line)), given
            buffer.advance(end)
    if buffer.cut_short or open_arrays > 0:
        raise CutShortError(f"{path}, line {buffer.line}: the file is cut short")
