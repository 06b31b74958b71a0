"""Reads a file as text, whatever its compression, encoding and line ends. Parquet becomes CSV."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from mrsched.errors import InputError, line_error
from mrsched.inputs.compression import DamagedError, check_size, chunks
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES
from mrsched.inputs.readers.parquet import MAGIC, csv_pieces

_HEAD_CHARACTERS = 65_536
_NON_ASCII_TO_LINE_END = re.compile(rb"[\x80-\xff].*\n?")


class CutShortError(InputError):
    """A file ends in the middle of a character, a record or a compressed block."""


def _encoding(data: bytes) -> str:
    """Return the encoding of the first line that is not ASCII. Later lines must agree with it."""
    # chardet swaps the byte order of UTF-16 that is mostly digits, so it does not get to see it.
    if (unicode_form := json.detect_encoding(data)) != "utf-8":
        return unicode_form
    if not (line := _NON_ASCII_TO_LINE_END.search(data)):
        return "ascii"
    import chardet

    # Given a free choice, it could take one accented name for any code page.
    found = chardet.detect(line[0], include_encodings=("utf-8", "cp1252"), compat_names=False)
    return found["encoding"] or "utf-8"


def _decoded(path: Path) -> Iterator[str]:
    data, encoding = b"", None
    for chunk in chain(filter(None, chunks(path)), [b""]):
        if encoding is None and chunk.startswith(MAGIC):
            yield from csv_pieces(path)
            return
        data += chunk
        if encoding is None or (encoding == "ascii" and not data.isascii()):
            if data == chunk and not chunk[-1:].isascii():
                continue  # the next chunk may hold the rest of the character
            encoding = _encoding(data)
            errors = "replace" if encoding == "cp1252" else "strict"  # it leaves 5 bytes undefined
            decoder = codecs.getincrementaldecoder(encoding)(errors)
        yield decoder.decode(data)
        data = b""
    if decoder.getstate()[0]:
        raise EOFError


def pieces(path: Path) -> Iterator[str]:
    """Yield the text piece by piece, with every line end turned into a line feed."""
    line, newlines = 1, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in map(newlines.decode, _decoded(path)):
            line += text.count("\n")
            yield text
    except EOFError:
        raise CutShortError(f"{path}, line {line}: the file is cut short") from None
    except DamagedError:
        raise line_error(path, line, "the compressed data is damaged") from None
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise line_error(path, line, "this is not text in one encoding; save it as UTF-8") from None
    yield newlines.decode("", final=True)


def read_text(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    check_size(path, max_bytes)
    return "".join(pieces(path))


def head(path: Path) -> str:
    """Return the beginning of a file, for detecting its format. A folder gives an empty text."""
    text = ""
    try:
        for piece in () if path.is_dir() else pieces(path):
            if len(text := text + piece) >= _HEAD_CHARACTERS:
                break
    except CutShortError:
        if not text:
            raise
    return text[:_HEAD_CHARACTERS]
