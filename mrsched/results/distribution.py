"""The distribution of response times, over the jobs of several runs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mrsched.results.metrics import MeasuredRun

_STEPS = 250


def _responses_s(run: MeasuredRun) -> NDArray[np.float64]:
    jobs = run.jobs.whole(["response_s", "warmup"])
    response_s: NDArray[np.float64] = jobs["response_s"].to_numpy()
    warmup: NDArray[np.bool_] = jobs["warmup"].to_numpy()
    return response_s[~warmup & ~np.isnan(response_s)]


def response_cdf(runs: Iterable[MeasuredRun]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return responses in order, and the share of finished jobs that took no longer than each.

    Warm-up jobs are left out. The curve is thinned to a few hundred points, densest in the tail.
    """
    pooled = np.concatenate([_responses_s(run) for run in runs])
    pooled.sort()
    kept, count = pooled, len(pooled)
    if count > _STEPS:
        body, tail = np.linspace(0, count - 1, _STEPS), count - np.geomspace(1, count, _STEPS // 5)
        kept = pooled[np.concatenate([body, tail]).round().astype(int)]
    response_s = np.unique(kept).astype(float)
    return response_s, np.searchsorted(pooled, response_s, "right") / max(count, 1)
