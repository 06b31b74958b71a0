"""Independent random streams, so that every policy meets the same workload and faults."""

import hashlib
import random

import numpy as np


def entropy(seed: int, labels: tuple[object, ...]) -> bytes:
    """Return the 16 bytes that seed a stream."""
    # Not hash(): that changes with PYTHONHASHSEED.
    return hashlib.blake2b(repr((seed, labels)).encode(), digest_size=16).digest()


def stream(seed: int, *labels: object) -> np.random.Generator:
    """Return the generator for one purpose, which the labels name."""
    words = np.frombuffer(entropy(seed, labels)[::-1], "<u4")  # NumPy is slow to split an integer
    return np.random.Generator(np.random.PCG64(words))


def scalar_stream(seed: int, *labels: object) -> random.Random:
    """Return such a generator for single draws, at which NumPy is slow."""
    return random.Random(int.from_bytes(entropy(seed, labels)))
