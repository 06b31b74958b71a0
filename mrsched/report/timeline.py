"""One run over time, read in bounded memory, however many attempts it made."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mrsched.results.batches import BatchedTable
from mrsched.results.energy import PeakMeter, mean_power_kw
from mrsched.results.run import as_frame


class Usage:
    """The mean devices held and kilowatts drawn between each two of `edges_s`."""

    def __init__(self, edges_s: NDArray[np.float64]) -> None:
        self._edges_s = edges_s
        self.devices, self.power_kw = np.zeros((2, len(edges_s) - 1))

    def add(self, batch: pa.Table) -> None:
        rows = batch.select(["start_s", "finish_s", "power_w", "width"]).to_pandas()
        self.power_kw += mean_power_kw(rows, self._edges_s)
        # At 1 kW a device, the draw is the count of devices.
        self.devices += mean_power_kw(rows.assign(power_w=rows["width"] * 1e3), self._edges_s)


def peak_power_kw(attempts: BatchedTable, edges_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the highest draw between each two of `edges_s`, which span the whole run."""
    meter = PeakMeter(edges_s[1:-1])
    for batch in attempts.batches(["start_s", "finish_s", "power_w"], last_first=True):
        meter.add(*map(np.asarray, batch.columns))
    return meter.peaks_w / 1000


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
