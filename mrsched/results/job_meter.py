"""Sums what each job of a run used: devices, energy, carbon and money."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mrsched.model.carbon import HOUR_S
from mrsched.model.setup import Setup
from mrsched.results.attempt_arrays import AttemptArrays
from mrsched.results.energy import J_PER_KWH

# Not named as in the summary, since programs merge the two tables and tell them apart by name.
COLUMNS = ("job_device_h", "job_energy_kwh", "job_carbon_kg", "job_cost")


class JobMeter:
    """Add a run's batches of attempts in any order."""

    def __init__(self, setup: Setup, jobs: Sequence[str]) -> None:
        self._intensity, self._kinds = setup.intensity, setup.cluster.kinds
        self._place = {job: place for place, job in enumerate(jobs)}
        self._sums = {name: np.zeros(len(jobs)) for name in COLUMNS}

    def add(self, batch: AttemptArrays) -> None:
        length_s = batch.finish_s - batch.start_s
        device_h = batch.width * length_s / HOUR_S
        prices = np.array([kind.price_per_h for kind in self._kinds.values()])
        amounts = {
            "job_device_h": device_h,
            "job_energy_kwh": batch.power_w * length_s / J_PER_KWH,
            "job_cost": device_h * prices[batch.device.places_in(list(self._kinds))],
        }
        if grid := self._intensity:
            g_s = grid.integral(batch.finish_s) - grid.integral(batch.start_s)
            amounts["job_carbon_kg"] = batch.power_w * g_s / J_PER_KWH / 1000
        places = np.array([self._place[job] for job in batch.job.values.to_pylist()], np.intp)
        for name, amount in amounts.items():
            self._sums[name][places] += np.bincount(batch.job.codes, amount, len(places))

    def columns(self) -> dict[str, NDArray[np.float64]]:
        found = dict(self._sums)
        if self._intensity is None:
            found["job_carbon_kg"] = np.full(len(self._place), np.nan)
        return found
