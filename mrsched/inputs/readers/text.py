"""A file's text, as people save it: packed or not, in any usual encoding, with any line ends."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path

from mrsched.errors import InputError, line_error
from mrsched.inputs.compression import DamagedError, check_size, chunks
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES

_HEAD_CHARACTERS = 65_536
_TAR = slice(257, 262)


class CutShortError(InputError):
    """A file ends in the middle of something."""


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1:2] == start[3:4] == b"\0" != start[:1]:
        return "utf-16-le"
    if start[0:1] == start[2:3] == b"\0" != start[1:2]:
        return "utf-16-be"
    return "utf-8-sig"


def _decoded(path: Path) -> Iterator[str]:
    """A fault is raised after the text that precedes it."""
    decoder, encoding, all_ascii = None, "", True
    for chunk in filter(None, chunks(path)):
        if decoder is None:
            if chunk[_TAR] == b"ustar" and b"\0" in chunk[: _TAR.start]:
                raise InputError(f"{path}: this is a tar archive; unpack it first")
            encoding = _encoding(chunk)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(chunk)
        except UnicodeDecodeError as error:
            good = error.object[: error.start]
            if not (all_ascii and encoding == "utf-8-sig" and good.isascii()):
                yield good.decode(error.encoding, "ignore")
                raise
            # This is what Windows programs write when not told otherwise.
            encoding, decoder = "cp1252", codecs.getincrementaldecoder("cp1252")("replace")
            text = decoder.decode(error.object)
        all_ascii = all_ascii and text.isascii()
        yield text
    if decoder and decoder.getstate()[0]:
        raise EOFError


def pieces(path: Path) -> Iterator[str]:
    """Stream the text, with one kind of line end."""
    line, newlines = 1, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in _decoded(path):
            if "\r" in text or newlines.getstate()[1]:
                text = newlines.decode(text)
            line += text.count("\n")
            yield text
    except EOFError:
        raise CutShortError(f"{path}, line {line}: the file is cut short") from None
    except DamagedError:
        raise line_error(path, line, "the compressed data is damaged") from None
    except UnicodeError:
        raise line_error(path, line, "this is not text in one encoding; save it as UTF-8") from None
    yield newlines.decode("", final=True)


def read_text(path: Path, most_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    check_size(path, most_bytes)
    return "".join(pieces(path))


def head(path: Path) -> str:
    """The beginning of a file, for telling its format. Empty for a folder."""
    text = ""
    try:
        for piece in () if path.is_dir() else pieces(path):
            if len(text := text + piece) >= _HEAD_CHARACTERS:
                break
    except CutShortError:
        if not text:
            raise
    return text[:_HEAD_CHARACTERS]
