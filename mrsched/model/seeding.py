"""Draws from many short random streams. NumPy takes longer to seed one than a small job to run."""

from typing import Any

import numpy as np

from mrsched.model.arrays import Doubles, Longs, Word, longs
from mrsched.model.randomness import entropy

# The constants of NumPy's SeedSequence and PCG64, whose streams it promises never to change
_MIX_IN_START: Word = 0x43B0D7E5
_MIX_IN_FACTOR: Word = 0x931E8875
_READ_OUT_START: Word = 0x8B51F9DD
_READ_OUT_FACTOR: Word = 0x58F38DED
_OWN_FACTOR: Word = 0xCA01F9DD
_OTHER_FACTOR: Word = 0x4973F715
_PCG_FACTOR = 0x2360ED051FC65DA44385DF649FCCF645
_LOW_32: Word = 2**32 - 1
_LOW_128 = 2**128 - 1
_Big = int  # of more bits than C has


class ShortStreams:
    """Gives the numbers that `randomness.stream` would, from one generator that it seeds anew."""

    _seed: _Big
    _bits: Any
    _draw: Any
    _pool: Longs  # four words of 32 bits
    _salt: Word

    def __init__(self, seed: _Big) -> None:
        self._seed, self._bits, self._pool = seed, np.random.PCG64(0), longs(4)
        self._draw = np.random.Generator(self._bits).random

    def uniform(self, labels: tuple[object, ...], count: int) -> Doubles:
        """Return the first numbers of a stream, each from 0 up to 1."""
        self._mix_in(entropy(self._seed, labels))
        self._salt = _READ_OUT_START
        start: _Big = self._read_out()
        step: _Big = (self._read_out() << 1 | 1) & _LOW_128
        state = {"state": ((start + step) * _PCG_FACTOR + step) & _LOW_128, "inc": step}
        self._bits.state = {
            "bit_generator": "PCG64",
            "state": state,
            "has_uint32": 0,
            "uinteger": 0,
        }
        draws: Doubles = self._draw(count).data
        return draws

    def _hash(self, word: Word, factor: Word) -> Word:
        word ^= self._salt
        self._salt = self._salt * factor & _LOW_32
        word = word * self._salt & _LOW_32
        return word ^ word >> 16

    def _mix_in(self, digest: bytes) -> None:
        self._salt = _MIX_IN_START
        word: Word
        byte: Word
        for place in range(4):
            word = 0
            for byte in digest[12 - 4 * place : 16 - 4 * place]:
                word = word << 8 | byte
            self._pool[place] = self._hash(word, _MIX_IN_FACTOR)
        for source in range(4):
            for place in range(4):
                if place != source:
                    word = self._pool[place]
                    word *= _OWN_FACTOR
                    word -= _OTHER_FACTOR * self._hash(self._pool[source], _MIX_IN_FACTOR)
                    word &= _LOW_32
                    self._pool[place] = word ^ word >> 16

    def _read_out(self) -> _Big:
        high: _Big = self._two_words(0)
        return high << 64 | self._two_words(2)

    def _two_words(self, first: int) -> Word:
        low = self._hash(self._pool[first], _READ_OUT_FACTOR)
        return low | self._hash(self._pool[first + 1], _READ_OUT_FACTOR) << 32
