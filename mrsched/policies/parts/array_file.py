"""Reads named arrays, such as trained weights, from a safetensors file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from mrsched.errors import InputError
from mrsched.inputs.compression import DamagedError, check_size, chunks, is_packed
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """Yield the file without its compression. The library gives metadata only from a plain file."""
    if not is_packed(path):
        yield path
        return
    check_size(path, MAX_DOCUMENT_BYTES)
    with TemporaryDirectory() as folder:
        try:
            (plain := Path(folder, "model")).write_bytes(b"".join(chunks(path)))
        except (EOFError, DamagedError):
            raise InputError(f"{path}: the compressed data is damaged or cut short") from None
        yield plain


def read_arrays(
    path: Path, wanted_format: str, *older_formats: str
) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """Return the arrays and the metadata of a safetensors file, which may be compressed.

    Raise InputError if it cannot be read, or if its metadata's `format` is none of these.
    """
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        with _unpacked(path) as plain, safe_open(plain, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if (found := metadata.get("format")) not in (wanted_format, *older_formats):
                known = " and ".join(map(repr, (wanted_format, *older_formats)))
                raise InputError(f"{path}: this mrsched reads {known}, not {found!r}")
            return {name: file.get_tensor(name) for name in names}, metadata
    except (SafetensorError, OSError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: this is not a readable safetensors file: {error}") from None
