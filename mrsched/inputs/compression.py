"""Reads a file's bytes, whether it is plain or compressed with gzip, bzip2 or a codec of Spark.

Spark frames its lz4 and snappy blocks as its Java libraries do, so those frames are parsed here.
"""

import bz2
import gzip
import math
import stat
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from mrsched.errors import InputError, uri_refusal
from mrsched.inputs.limits import MAX_COMPRESSION_RATIO, MAX_DECOMPRESSED_BYTES

_CHUNK = 1 << 18
_LARGEST_BLOCK = 1 << 25

_LZ4 = b"LZ4Block"
_LZ4_HEADER = struct.Struct("<8sBiiI")  # lz4-java's: magic, method, stored and full size, checksum
_LZ4_STORED = 0x10
_SNAPPY = b"\x82SNAPPY\0"  # snappy-java's, followed by two version numbers
_TAR = slice(257, 262)  # where a tar archive has its magic

_UNSUPPORTED = {
    b"ZV\0": "lzf is not read; have Spark log in zstd, lz4, snappy or plain text",
    b"ZV\1": "lzf is not read; have Spark log in zstd, lz4, snappy or plain text",
    b"PK\3\4": "this is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "this is an Excel workbook; save the sheet as CSV",
    b"\xfd7zXZ\0": "xz is not read; unpack the file first",
    b"\x04\x22\x4d\x18": "only Spark's kind of lz4 is read; unpack the file first",
}


class DamagedError(Exception):
    """Compressed data is corrupt. The caller knows the line, and raises the InputError."""


def _plain(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


def _streamed(stream: BufferedIOBase, *errors: type[Exception]) -> Iterator[bytes]:
    try:
        # Unlike read, read1 hands over what precedes a cut before it raises.
        yield from iter(partial(stream.read1, _CHUNK), b"")
    except errors:
        raise DamagedError from None


def _gzip(file: BinaryIO) -> Iterator[bytes]:
    return _streamed(gzip.GzipFile(fileobj=file), zlib.error, gzip.BadGzipFile)


def _bzip2(file: BinaryIO) -> Iterator[bytes]:
    return _streamed(bz2.BZ2File(file), OSError)


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    import pyzstd

    return _streamed(pyzstd.ZstdFile(file), pyzstd.ZstdError)


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= _LARGEST_BLOCK:
        raise DamagedError
    if len(data := file.read(size)) < size:
        raise EOFError
    return data


def _lz4(file: BinaryIO) -> Iterator[bytes]:
    from lz4 import block

    size = 0
    while first := file.read(1):
        header = first + _read_exactly(file, _LZ4_HEADER.size - 1)
        magic, method, stored, size, _ = _LZ4_HEADER.unpack(header)
        if magic != _LZ4 or not stored <= size <= _LARGEST_BLOCK:
            raise DamagedError
        data = _read_exactly(file, stored)
        try:
            yield data if method & 0xF0 == _LZ4_STORED else block.decompress(data, size)
        except block.LZ4BlockError:
            raise DamagedError from None
    if size:  # an empty block ends the stream
        raise EOFError


def _snappy(file: BinaryIO) -> Iterator[bytes]:
    import pyarrow

    while first := file.read(1):
        if (length := first + _read_exactly(file, 3)) == _SNAPPY[:4]:
            _read_exactly(file, 12)
            continue
        data, size = _read_exactly(file, int.from_bytes(length)), 0
        for place, byte in enumerate(data[:5]):  # a block begins with its full size, as a varint
            size |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                break
        if size > _LARGEST_BLOCK:
            raise DamagedError
        try:
            yield pyarrow.decompress(data, size, "snappy", asbytes=True)
        except (OSError, pyarrow.ArrowException):
            raise DamagedError from None


_CODECS: dict[bytes, Callable[[BinaryIO], Iterator[bytes]]] = {
    b"\x1f\x8b": _gzip,
    b"\x28\xb5\x2f\xfd": _zstd,
    **{b"BZh%d1AY&" % level: _bzip2 for level in range(1, 10)},
    b"BZh9\x17rE8": _bzip2,  # with nothing in it
    _LZ4: _lz4,
    _SNAPPY: _snappy,
}


def _codec(path: Path) -> Callable[[BinaryIO], Iterator[bytes]]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            kind = "a folder" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path}: this is {kind}, not a file")
        with path.open("rb") as file:
            magic = file.read(8)
    except OSError as error:
        raise InputError(f"{path}: {uri_refusal(path) or error.strerror}") from None
    for start, cause in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise InputError(f"{path}: {cause}")
    return next((codec for start, codec in _CODECS.items() if magic.startswith(start)), _plain)


def is_packed(path: Path) -> bool:
    """Return whether the file is compressed."""
    return _codec(path) is not _plain


def chunks(path: Path) -> Iterator[bytes]:
    """Yield the decompressed bytes. Raises EOFError at a cut, and DamagedError at corrupt data."""
    codec, size = _codec(path), 0
    with path.open("rb") as file:
        for chunk in codec(file):
            if not size and chunk[_TAR] == b"ustar" and b"\0" in chunk[: _TAR.start]:
                raise InputError(f"{path}: this is a tar archive; unpack it first")
            size += len(chunk)
            if size > MAX_DECOMPRESSED_BYTES and size > MAX_COMPRESSION_RATIO * file.tell():
                raise InputError(
                    f"{path}: it unpacks to more than the limit of {MAX_DECOMPRESSED_BYTES:,} "
                    f"bytes and {MAX_COMPRESSION_RATIO} times its size; "
                    "if that is meant, unpack it first"
                )
            yield chunk


def check_size(path: Path, max_bytes: float = math.inf) -> None:
    """Refuse a file that decompresses to too much, before the far slower parsing begins."""
    size = 0 if is_packed(path) else path.stat().st_size
    try:
        for chunk in () if size else chunks(path):
            if (size := size + len(chunk)) > max_bytes:
                break
    except (EOFError, DamagedError):
        return  # the reading that follows can name the line
    if size > max_bytes:
        raise InputError(f"{path}: it holds more than the limit of {max_bytes:,} bytes")
