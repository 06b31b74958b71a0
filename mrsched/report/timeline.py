"""One run over time, read in bounded memory, however many attempts it made."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mrsched.results.batches import BatchedTable
from mrsched.results.energy import PeakMeter, mean_in_steps
from mrsched.results.run import as_frame


class Usage:
    """A run's mean devices held, mean kilowatts and peak kilowatts between each two of `edges_s`.

    The edges span the whole run. `first_starts_s` has, for each batch, the earliest start in it
    or in any later one.
    """

    def __init__(self, attempts: BatchedTable, edges_s: NDArray[np.float64]) -> None:
        means, peak = np.zeros((2, len(edges_s) - 1)), PeakMeter(edges_s[1:-1])
        self.first_starts_s: list[float] = []
        first_s = math.inf
        for batch in attempts.batches(["start_s", "finish_s", "power_w", "width"], last_first=True):
            start_s, finish_s, power_w, width = map(np.asarray, batch.columns)
            means += mean_in_steps(start_s, finish_s, np.array([width, power_w]), edges_s)
            peak.add(start_s, finish_s, power_w)
            first_s = start_s.min(initial=first_s)
            self.first_starts_s.append(first_s)
        self.first_starts_s.reverse()
        self.devices, self.power_kw, self.peak_kw = means[0], means[1] / 1000, peak.peaks_w / 1000


class AttemptWindow:
    """The earliest attempts that run at or after `from_s`, up to `most` devices held in all.

    It has every attempt that begins before `until_s`.
    """

    def __init__(self, from_s: float, most: int) -> None:
        self._from_s, self._most = from_s, most
        self.until_s = math.inf
        self._kept: list[pa.Table] = []
        self._count = 0

    def add(self, batch: pa.Table) -> None:
        start_s, finish_s = batch["start_s"].to_numpy(), batch["finish_s"].to_numpy()
        inside = batch.filter((finish_s >= self._from_s) & (start_s < self.until_s))
        if len(inside):
            self._kept.append(inside)
            self._count += int(inside["width"].to_numpy().sum())
        if self._count > 2 * self._most:
            self._trim()

    def _trim(self) -> None:
        rows = pa.concat_tables(self._kept).sort_by("start_s")
        count = int(np.searchsorted(np.cumsum(rows["width"].to_numpy()), self._most, "right"))
        if count < len(rows):
            self.until_s = rows["start_s"][count].as_py()
        self._kept, self._count = [rows.slice(0, count)], self._most

    def attempts(self) -> pd.DataFrame:
        """Return the attempts in order of starting. If there are none, it has no columns either."""
        if not self._kept:
            return pd.DataFrame()
        self._trim()
        return as_frame(self._kept[0])
