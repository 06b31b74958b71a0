"""The distribution of a column of the jobs table, over the jobs of several runs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mrsched.results.metrics import MeasuredRun

_STEPS = 250


def _values(run: MeasuredRun, column: str) -> NDArray[np.float64]:
    """Return the column, with infinity for a job that has no value because it never finished."""
    jobs = run.jobs.whole(list({column, "response_s", "warmup"}))
    values: NDArray[np.float64] = jobs[column].to_numpy().astype(float)
    values[np.isnan(values) & np.isnan(jobs["response_s"].to_numpy())] = np.inf
    warmup: NDArray[np.bool_] = jobs["warmup"].to_numpy()
    return values[~warmup & ~np.isnan(values)]


def job_cdf(
    runs: Iterable[MeasuredRun], column: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return a column's values in order, and the share of the jobs at or below each.

    Unfinished jobs keep the curve below 1, and warm-up jobs are left out. The curve is thinned to
    a few hundred points, densest in the tail.
    """
    pooled = np.concatenate([_values(run, column) for run in runs])
    pooled.sort()
    kept = pooled[np.isfinite(pooled)]
    count = len(kept)
    if count > _STEPS:
        body, tail = np.linspace(0, count - 1, _STEPS), count - np.geomspace(1, count, _STEPS // 5)
        kept = kept[np.concatenate([body, tail]).round().astype(int)]
    values = np.unique(kept).astype(float)
    return values, np.searchsorted(pooled, values, "right") / max(len(pooled), 1)
