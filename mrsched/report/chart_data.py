"""Data for the charts that need jobs or attempts, within limits on the page's time and size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mrsched.report.carbon import CarbonData
from mrsched.report.gantt_data import pack
from mrsched.report.selection import one_seed
from mrsched.report.timeline import AttemptWindow, Usage
from mrsched.results.distribution import job_cdf
from mrsched.results.tables import ResultTables

_BINS = 160
_MOST_BOXES = 200_000  # of one run
_FEWEST_BOXES = 5_000  # a Gantt chart that must be cut shorter than this is left out


@dataclass
class Budget:
    """How much more the page may read and hold."""

    job_tables: int = 800
    jobs: int = 3_000_000
    attempt_tables: int = 100
    attempts: int = 20_000_000
    boxes: int = 500_000


def rounded(values: NDArray[np.float64]) -> list[float]:
    return [float(f"{value:.6g}") for value in values.tolist()]


class ChartData:
    """Shares one budget among the points, first come first served."""

    def __init__(self, results: ResultTables, carbon: CarbonData, from_s: float) -> None:
        self._results, self._carbon, self._from_s = results, carbon, from_s
        self._left, self._full = Budget(), Budget()

    def cdfs(self, runs: pd.DataFrame) -> dict[str, Any] | None:
        """Return each policy's response CDF at one point, or None if the budget is spent.

        The first point is always served, with as many seeds as fit and at least one.
        """
        left = self._left
        first = left.job_tables == self._full.job_tables
        if not first and (len(runs) > left.job_tables or runs["jobs"].sum() > left.jobs):
            return None
        jobs = runs.groupby("seed", sort=False)["jobs"]
        fits = (jobs.size().cumsum() <= left.job_tables) & (jobs.sum().cumsum() <= left.jobs)
        fits.iloc[0] = True
        runs = runs[runs["seed"].isin(fits.index[fits])]
        left.job_tables -= len(runs)
        left.jobs -= int(runs["jobs"].sum())
        curves = []
        for policy, own in runs.groupby("policy", sort=False):
            measured = (self._results.runs[row] for row in own.index)
            response_s, share = job_cdf(measured, "response_s")
            curves.append({"policy": policy, "x": rounded(response_s), "y": rounded(share)})
        return {"seeds": int(fits.sum()), "of": len(fits), "curves": curves}

    def timelines(self, runs: pd.DataFrame) -> dict[str, Any] | None:
        """Return use, power and attempts in one seed of a point, or None if the budget is spent.

        The first point is always served, with as many policies as fit and at least one.
        """
        left = self._left
        first = left.attempt_tables == self._full.attempt_tables
        if not first and runs["policy"].nunique() > left.attempt_tables:
            return None
        runs = one_seed(runs)
        fits = (runs["attempts"].cumsum() <= left.attempts).to_numpy(copy=True)
        if not first and not fits.all():
            return None
        fits[0] = True
        omitted, runs = list(runs["policy"][~fits]), runs[fits]
        left.attempt_tables -= len(runs)
        left.attempts -= int(runs["attempts"].sum())
        submit_s = self._results.runs[runs.index[0]].jobs.whole(["submit_s"])["submit_s"].to_numpy()
        start_s = float(submit_s.min()) if len(submit_s) else 0.0
        lengths_s = runs["makespan_s"].fillna(0.0)
        span_s = float(lengths_s.max()) or 1.0
        edges_s = np.linspace(start_s, start_s + span_s, _BINS + 1)
        most = min(_MOST_BOXES, left.boxes // len(runs))
        return {
            "seed": int(runs["seed"].iloc[0]),
            "start": start_s,
            "end": start_s + span_s,
            "from": self._from_s,
            "omitted": omitted,
            "carbon": self._carbon.over(runs.index[int(lengths_s.argmax())], edges_s),
            "runs": [
                {"policy": policy} | self._timeline(row, slots, edges_s, most)
                for row, policy, slots in runs[["policy", "slots"]].itertuples(name=None)
            ],
        }

    def _timeline(
        self, row: int, slots: int, edges_s: NDArray[np.float64], most: int
    ) -> dict[str, Any]:
        rows = self._results.runs[row].attempts
        usage, window = Usage(rows, edges_s), AttemptWindow(self._from_s, most)
        for first_start_s, batch in zip(usage.first_starts_s, rows.batches(), strict=True):
            if first_start_s >= window.until_s:
                break
            window.add(batch)
        found: dict[str, Any] = {
            "use": rounded((usage.devices / slots * 100).round(6)),
            "power": rounded(usage.power_kw.round(9)),
            "peaks": rounded(usage.peak_kw.round(9)),
            "attempts": int(self._results.summary["attempts"].iloc[row]),
            "unfinished": int(self._results.summary["unfinished"].iloc[row]),
        }
        attempts = window.attempts()
        found["until"] = None if math.isinf(window.until_s) else window.until_s
        if len(attempts) and (found["until"] is None or most >= _FEWEST_BOXES):
            self._left.boxes -= int(attempts["width"].sum())
            found["gantt"] = pack(attempts)
        return found
