"""95% intervals over seeds, by Student's t."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

# The same work, summed in another order, differs by less than this share.
_ROUNDING = 1e-11


class Interval(NamedTuple):
    """A mean and its 95% interval. `low` and `high` are NaN when there is a single value."""

    mean: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        ends = (self.low * factor, self.high * factor)
        return Interval(self.mean * factor, *(ends if factor >= 0 else ends[::-1]))

    def within(self, least: float, most: float) -> "Interval":
        """Return the interval cut to a range that the true mean cannot leave.

        It covers that mean as often as before. An end is never moved past the sample's own mean.
        """
        low, high = np.clip([self.low, self.high], min(least, self.mean), max(most, self.mean))
        return Interval(self.mean, float(low), float(high))


class Paired(NamedTuple):
    pairs: int
    difference: Interval
    change: Interval


def interval(values: Iterable[float]) -> Interval:
    """Return the mean of independent values, and its 95% interval."""
    sample = np.fromiter(values, float)
    count = len(sample)
    if count < 2:
        return Interval(float(sample[0]) if count else np.nan, np.nan, np.nan)
    mean = float(sample.sum() / count)
    variance = np.square(sample - mean).sum() / (count - 1)
    half = float(stdtrit(count - 1, 0.975) * np.sqrt(variance / count))
    return Interval(mean, mean - half, mean + half)


def by_seed(summary: pd.DataFrame, metric: str, policy: str) -> "pd.Series[float]":
    """Return a policy's metric for each seed, averaged over whatever else the table varies."""
    return summary[summary["policy"] == policy].groupby("seed")[metric].mean()


def paired(values: ArrayLike, reference: ArrayLike) -> Paired:
    """Compare two arrays that have an entry for each seed. A seed that either lacks is NaN."""
    own, other = np.asarray(values, float), np.asarray(reference, float)
    both = np.isfinite(own) & np.isfinite(other)
    own, other = own[both], other[both]
    gaps = own - other
    gaps[np.abs(gaps) <= _ROUNDING * np.abs(other)] = 0.0
    found, scale = interval(gaps), abs(float(other.mean())) if len(other) else 0.0
    return Paired(len(gaps), found, found.scaled(1 / scale if scale else np.nan))


def _against(summary: pd.DataFrame, metric: str, policy: str, baseline: str) -> Paired:
    return paired(*by_seed(summary, metric, policy).align(by_seed(summary, metric, baseline)))


def difference(summary: pd.DataFrame, metric: str, policy: str, baseline: str) -> Interval:
    """Return the policy's metric minus the baseline's, paired by seed."""
    return _against(summary, metric, policy, baseline).difference


def change(summary: pd.DataFrame, metric: str, policy: str, baseline: str) -> Interval:
    """Return the paired difference as a share of the baseline's mean: -0.05 is 5% less."""
    return _against(summary, metric, policy, baseline).change
