"""Synthetic daily carbon curves for GREEN's four grids.

Each is a mean and two harmonics, fitted to the hourly life-cycle intensity that Electricity Maps
published for 2023 (ODbL). Every day is the same: there is no weather and no season.
"""

import math
from typing import Literal

Region = Literal["GB", "US-CAL-CISO", "SE", "PL"]

# The mean, then the amplitude and the peak's hour (UTC) of the 24 h and the 12 h wave.
_WAVES = {
    "GB": (187.5, (18.4, 21.4), (22.2, 6.7)),
    "US-CAL-CISO": (260.7, (67.1, 7.6), (19.1, 1.4)),
    "SE": (23.7, (2.3, 9.9), (1.3, 11.4)),
    "PL": (748.1, (75.5, 21.8), (42.1, 4.7)),
}


def synthetic_g_per_kwh(region: Region, hour: int) -> float:
    """Return the intensity in an hour, counted from any midnight in UTC."""
    mean, *waves = _WAVES[region]
    return mean + sum(
        amplitude * math.cos(math.tau * turns * (hour % 24 - peak_h) / 24)
        for turns, (amplitude, peak_h) in enumerate(waves, 1)
    )
