"""Flat arrays of numbers. The compiled core reads and writes them without Python objects."""

from array import array
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    Ints = array[int]
    Longs = array[int]
    Doubles = array[float]
else:
    Ints = Longs = Doubles = array

Word = int
"""A whole number from 0 to 2**64 - 1. Mask the result of arithmetic on it to that range."""

_INT, _LONG, _DOUBLE = array("i", [0]), array("q", [0]), array("d", [0.0])


def ints(count: int) -> Ints:
    """Return that many zeros, of 32 bits each."""
    return _INT * count


def longs(count: int) -> Longs:
    """Return that many zeros, of 64 bits each."""
    return _LONG * count


def doubles(count: int) -> Doubles:
    return _DOUBLE * count
