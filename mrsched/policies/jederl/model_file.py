"""Stores trained weights as a safetensors file, with their format and origin in its metadata."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from mrsched import InputError
from mrsched.policies.jederl import network
from mrsched.policies.jederl.graphs import Floats
from mrsched.toolkit import read_arrays

FORMAT = "mrsched-model/1"  # a change to the features or the network needs a new one
SHIPPED = Path(__file__).parent / "weights"
_MAX_WEIGHT = 4e18


def write_arrays(path: Path, arrays: network.Weights, metadata: Mapping[str, str]) -> None:
    """Write the file whole, or leave it as it was."""
    partial = path.with_name(path.name + ".partial")
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    partial.write_bytes(save(contiguous, dict(metadata)))
    partial.replace(path)


def read_model(path: Path, policy: str) -> dict[str, Floats]:
    """Return the weights in a file, after checking that they suit `jederl` or `derl`."""
    weights, metadata = read_arrays(path, FORMAT)
    if metadata.get("policy") != policy:
        raise InputError(f"{path}: these weights are for {metadata.get('policy')}, not {policy}")
    for name, shape in network.shapes(policy == "jederl").items():
        if name not in weights or weights[name].shape != shape:
            raise InputError(f"{path}: it has no array {name!r} of shape {shape}")
        if weights[name].dtype.kind != "f":
            raise InputError(f"{path}: {name!r} holds {weights[name].dtype}, not floating point")
        if not (np.abs(weights[name], dtype=np.float64) <= _MAX_WEIGHT).all():
            raise InputError(f"{path}: {name!r} holds a value that is not finite, or is huge")
    return {name: weights[name] for name in network.shapes(policy == "jederl")}
