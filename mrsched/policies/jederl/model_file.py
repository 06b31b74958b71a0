"""Stores trained weights as a safetensors file, with their format and origin in its metadata."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save

from mrsched import InputError
from mrsched.policies.jederl import network
from mrsched.policies.jederl.network import Interface
from mrsched.toolkit import read_arrays

# A change to the features or the network needs a new version.
FORMATS = {"mrsched-model/2": 2, "mrsched-model/1": 1}
SHIPPED = Path(__file__).parent / "weights"
_MAX_WEIGHT = 4e18
_BUSY_DEVICE = ("queue", "reserve")


class Model(NamedTuple):
    weights: network.Weights
    interface: Interface


def write_arrays(path: Path, arrays: network.Weights, metadata: Mapping[str, str]) -> None:
    """Write the file whole, or leave it as it was."""
    partial = path.with_name(path.name + ".partial")
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    partial.write_bytes(save(contiguous, dict(metadata)))
    partial.replace(path)


def write_model(path: Path, model: Model, about: Mapping[str, str]) -> None:
    """Write a model. `about` must name its policy, and may say where it came from."""
    version, reserves = model.interface
    stated = {"format": f"mrsched-model/{version}", "busy_device": _BUSY_DEVICE[reserves]}
    write_arrays(path, model.weights, {**about, **stated})


def read_model(path: Path, policy: str) -> Model:
    """Return the model in a file, after checking that it suits `jederl` or `derl`."""
    weights, metadata = read_arrays(path, *FORMATS)
    if metadata.get("policy") != policy:
        raise InputError(f"{path}: these weights are for {metadata.get('policy')}, not {policy}")
    if (on_busy := metadata.get("busy_device", "queue")) not in _BUSY_DEVICE:
        raise InputError(f"{path}: busy_device should be 'queue' or 'reserve', not {on_busy!r}")
    interface = Interface(FORMATS[metadata["format"]], on_busy == "reserve")
    shapes = network.shapes(policy == "jederl", interface)
    for name, shape in shapes.items():
        if name not in weights or weights[name].shape != shape:
            raise InputError(f"{path}: it has no array {name!r} of shape {shape}")
        if weights[name].dtype.kind != "f":
            raise InputError(f"{path}: {name!r} holds {weights[name].dtype}, not floating point")
        if not (np.abs(weights[name], dtype=np.float64) <= _MAX_WEIGHT).all():
            raise InputError(f"{path}: {name!r} holds a value that is not finite, or is huge")
    return Model({name: weights[name] for name in shapes}, interface)
