"""Trained weights as a safetensors file, with their format and origin in its metadata."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mrsched.errors import InputError
from mrsched.inputs.compression import DamagedError, check_size, chunks, is_packed
from mrsched.inputs.limits import MAX_DOCUMENT_BYTES, MAX_NUMBER
from mrsched.policies.jederl import network
from mrsched.policies.jederl.graphs import Floats

FORMAT = "mrsched-model/1"  # a change to the features or the network needs a new one
SHIPPED = Path(__file__).parent / "weights"


def write_arrays(path: Path, arrays: network.Weights, metadata: Mapping[str, str]) -> None:
    """The file is whole, or as it was."""
    partial = path.with_name(path.name + ".partial")
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    partial.write_bytes(save(contiguous, dict(metadata)))
    partial.replace(path)


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """The library gives metadata only from a plain file."""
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


def read_arrays(path: Path, wanted_format: str) -> tuple[dict[str, Floats], dict[str, str]]:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        with _unpacked(path) as plain, safe_open(plain, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if (found := metadata.get("format")) != wanted_format:
                raise InputError(f"{path}: this mrsched reads {wanted_format!r}, not {found!r}")
            return {name: file.get_tensor(name) for name in names}, metadata
    except (SafetensorError, OSError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: this is not a readable safetensors file: {error}") from None


def read_model(path: Path, policy: str) -> dict[str, Floats]:
    weights, metadata = read_arrays(path, FORMAT)
    if metadata.get("policy") != policy:
        raise InputError(f"{path}: these weights are for {metadata.get('policy')}, not {policy}")
    for name, shape in network.shapes(policy == "jederl").items():
        if name not in weights or weights[name].shape != shape:
            raise InputError(f"{path}: it has no array {name!r} of shape {shape}")
        if weights[name].dtype.kind != "f":
            raise InputError(f"{path}: {name!r} holds {weights[name].dtype}, not floating point")
        if not (np.abs(weights[name], dtype=np.float64) <= MAX_NUMBER).all():
            raise InputError(f"{path}: {name!r} holds a value that is not finite, or is huge")
    return {name: weights[name] for name in network.shapes(policy == "jederl")}
