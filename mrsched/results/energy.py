"""Energy, carbon, peak power and cost, integrated exactly over a run's attempts."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mrsched.model.carbon import HOUR_S, Intensity
from mrsched.model.setup import Setup
from mrsched.results.attempt_arrays import AttemptArrays

J_PER_KWH = 3.6e6

_Floats = NDArray[np.float64]


def mean_power_kw(attempts: pd.DataFrame, edges_s: ArrayLike) -> _Floats:
    """Return the mean draw of one run's busy devices between each two of `edges_s`."""
    start_s, finish_s, draws_w = (
        attempts[name].to_numpy(float) for name in ("start_s", "finish_s", "power_w")
    )
    return mean_in_steps(start_s, finish_s, draws_w[None], np.asarray(edges_s, float)).ravel() / 1e3


def mean_in_steps(
    start_s: _Floats, finish_s: _Floats, levels: _Floats, edges_s: _Floats
) -> _Floats:
    """Return the mean sum of the levels under way between each two of `edges_s`.

    `levels` and the result have a row for each quantity, such as watts or devices.
    """
    lengths_s, steps = np.diff(edges_s), len(edges_s) - 1
    start_s, finish_s = (times_s.clip(edges_s[0], edges_s[-1]) for times_s in (start_s, finish_s))
    first, last = (np.searchsorted(edges_s[1:-1], times_s) for times_s in (start_s, finish_s))
    in_first_s = np.minimum(finish_s, edges_s[first + 1]) - start_s
    goes_on = np.flatnonzero(last > first)
    second, last = first[goes_on] + 1, last[goes_on]
    in_last_s = finish_s[goes_on] - edges_s[last]
    means = np.empty((len(levels), steps))
    for row, level in enumerate(levels):
        kept = level[goes_on]
        throughout = np.cumsum(np.bincount(second, kept, steps) - np.bincount(last, kept, steps))
        partly = np.bincount(first, level * in_first_s, steps)
        means[row] = throughout + (partly + np.bincount(last, kept * in_last_s, steps)) / lengths_s
    return means


def kwh_and_kg(
    intensity: Intensity | None, watts: _Floats, from_s: _Floats, until_s: _Floats
) -> tuple[float, float]:
    """Return the energy and the carbon of these steady draws."""
    kwh = float(np.sum(watts * (until_s - from_s))) / J_PER_KWH
    if intensity is None:
        return kwh, np.nan
    areas = intensity.integral(until_s) - intensity.integral(from_s)
    return kwh, float(np.sum(watts * areas)) / J_PER_KWH / 1000


class PeakMeter:
    """Finds a run's highest draw in each step. Add its batches of attempts from last to first.

    `inner_edges_s` divide the steps. Without any, the whole run is one step.
    """

    def __init__(self, inner_edges_s: ArrayLike = ()) -> None:
        self._edges_s = np.asarray(inner_edges_s, float)
        self.peaks_w = np.zeros(len(self._edges_s) + 1)
        self._running = np.empty((3, 0))  # the attempts of later batches that had started by now

    def add(self, start_s: _Floats, finish_s: _Floats, power_w: _Floats) -> None:
        """Take the draw just before each finish and each edge, where any peak must end."""
        if not len(finish_s):
            return
        rows = np.hstack([np.array([start_s, finish_s, power_w]), self._running])
        ends_s = np.append(finish_s, self._edges_s)

        def before_each_end_w(times_s: _Floats) -> _Floats:
            order = np.argsort(times_s, kind="stable")
            sums_w = np.append(0.0, np.cumsum(rows[2][order]))
            return sums_w[np.searchsorted(times_s[order], ends_s)]

        # A draw is too low until the batch that ends around it comes, and never too high.
        draws_w = before_each_end_w(rows[0]) - before_each_end_w(rows[1])
        np.maximum.at(self.peaks_w, np.searchsorted(self._edges_s, ends_s), draws_w)
        self._running = rows[:, rows[0] < finish_s.min()]


class Idle(NamedTuple):
    """The parts of a run's idle draw, which is counted until the trial's longest run ends.

    `all_*` is the idle draw of every device until `end_s`, and `busy_*` that of the busy ones.
    """

    end_s: float
    all_kwh: float
    all_kg: float
    busy_kwh: float
    busy_kg: float

    def columns(self, longest: "Idle") -> dict[str, float]:
        """Return the idle draw until the end of `longest`, a run on the same cluster."""
        return {
            "idle_energy_kwh": float(np.maximum(longest.all_kwh - self.busy_kwh, 0.0)),
            "idle_carbon_kg": float(np.maximum(longest.all_kg - self.busy_kg, 0.0)),
        }


class EnergyMeter:
    """Sums a run's energy, carbon and cost. Add its batches of attempts from last to first."""

    def __init__(self, setup: Setup) -> None:
        self._cluster, self._kwh_and_kg = setup.cluster, partial(kwh_and_kg, setup.intensity)
        self._sums: dict[str, float] = defaultdict(float)
        self._peak = PeakMeter()
        self.end_s = 0.0

    def add(self, batch: AttemptArrays) -> None:
        start_s, finish_s, power_w, width = (
            batch.start_s,
            batch.finish_s,
            batch.power_w,
            batch.width,
        )
        lost = batch.outcome.is_in("failed", "killed")
        useful_from_s = np.where(lost, finish_s, start_s + batch.overhead_s)
        productive_h = width * (finish_s - useful_from_s) / HOUR_S
        wasted_h = width * (useful_from_s - start_s) / HOUR_S
        kinds = self._cluster.kinds
        kind = batch.device.places_in(list(kinds))
        price = np.array([one.price_per_h for one in kinds.values()])[kind]
        idle_w = np.array([one.idle_w for one in kinds.values()])[kind]
        found = {
            "productive_cost": np.sum(price * productive_h),
            "wasted_cost": np.sum(price * wasted_h),
            "productive_device_h": productive_h.sum(),
            "wasted_device_h": wasted_h.sum(),
        }
        found["energy_kwh"], found["carbon_kg"] = self._kwh_and_kg(power_w, start_s, finish_s)
        wasted = self._kwh_and_kg(power_w, start_s, useful_from_s)
        found["wasted_energy_kwh"], found["wasted_carbon_kg"] = wasted
        found["busy_kwh"], found["busy_kg"] = self._kwh_and_kg(width * idle_w, start_s, finish_s)
        for name, amount in found.items():
            self._sums[name] += float(amount)
        self.end_s = float(finish_s.max(initial=self.end_s))
        self._peak.add(start_s, finish_s, power_w)

    def columns(self) -> dict[str, float]:
        sums = {name: value for name, value in self._sums.items() if not name.startswith("busy")}
        return {
            "energy_kwh": sums["energy_kwh"],
            "carbon_kg": sums["carbon_kg"],
            "peak_power_kw": float(self._peak.peaks_w[0]) / 1000,
            "cost": sums["productive_cost"] + sums["wasted_cost"],
            **sums,
        }

    def idle(self) -> Idle:
        """Return the idle draw. A node draws power from time 0, or from when it joins."""
        nodes, kinds = self._cluster.nodes, self._cluster.kinds
        idle_w = [sum(n * kinds[kind].idle_w for kind, n in node.devices.items()) for node in nodes]
        joins_s = np.minimum([node.joins_s for node in nodes], self.end_s)
        every = self._kwh_and_kg(np.array(idle_w), joins_s, np.full(len(nodes), self.end_s))
        return Idle(self.end_s, *every, self._sums["busy_kwh"], self._sums["busy_kg"])
