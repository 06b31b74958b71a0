"""The number of free devices of one kind, as a step function of time."""

import math
from collections.abc import Mapping
from itertools import accumulate

_NEVER_S: float = math.inf


class Profile:
    """`counts[n]` devices are free from `times_s[n]` until the next time."""

    times_s: list[float]
    counts: list[int]

    def __init__(self, changes: Mapping[float, int]) -> None:
        self.times_s = sorted(changes)
        self.counts = list(accumulate(map(changes.__getitem__, self.times_s)))

    def earliest_s(self, width: int, length_s: float) -> float:
        """Return the first time from which that many devices stay free for that long."""
        start_s: float = _NEVER_S
        end_s: float = _NEVER_S
        for step in range(len(self.counts)):
            at_s: float = self.times_s[step]
            count: int = self.counts[step]
            if end_s <= at_s:
                break
            if count < width:
                start_s = end_s = _NEVER_S
            elif start_s == _NEVER_S:
                start_s, end_s = at_s, at_s + length_s
        return start_s

    def shortage_s(self, width: int, after_s: float) -> float:
        """Return when the first later step with fewer devices begins."""
        for step in range(self._steps_until(after_s), len(self.counts)):
            if self.counts[step] < width:
                return self.times_s[step]
        return _NEVER_S

    def add(self, from_s: float, until_s: float, count: int) -> None:
        if from_s < _NEVER_S:
            first = self._step_at(from_s)
            for step in range(first, self._step_at(until_s)):
                before: int = self.counts[step]
                self.counts[step] = before + count

    def move(self, from_s: float, until_s: float, width: int, length_s: float) -> float:
        """Replace a reservation by the earliest of that length, and return when that begins."""
        self.add(from_s, until_s, width)
        start_s = self.earliest_s(width, length_s)
        self.add(start_s, start_s + length_s, -width)
        return start_s

    def _steps_until(self, at_s: float) -> int:
        """Do as `bisect_right` does, without comparing Python's objects."""
        low: int = 0
        high = len(self.times_s)
        while low < high:
            middle = (low + high) >> 1
            found_s: float = self.times_s[middle]
            if at_s < found_s:
                high = middle
            else:
                low = middle + 1
        return low

    def _step_at(self, at_s: float) -> int:
        """Return the step that begins at this time, splitting one if need be. The past is now."""
        after = self._steps_until(at_s)
        if after and self.times_s[after - 1] < at_s:
            self.times_s.insert(after, at_s)
            self.counts.insert(after, self.counts[after - 1])
            return after
        return max(0, after - 1)
