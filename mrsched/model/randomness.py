"""Independent random streams, so that every policy meets the same workload and faults."""

import hashlib
import random

import numpy as np


def _entropy(seed: int, labels: tuple[object, ...]) -> int:
    # Not hash(): that changes with PYTHONHASHSEED.
    return int.from_bytes(hashlib.blake2b(repr((seed, labels)).encode(), digest_size=16).digest())


def stream(seed: int, *labels: object) -> np.random.Generator:
    """Return the generator for one purpose, which the labels name."""
    return np.random.default_rng(_entropy(seed, labels))


def scalar_stream(seed: int, *labels: object) -> random.Random:
    """Return such a generator for single draws, at which NumPy is slow."""
    return random.Random(_entropy(seed, labels))
