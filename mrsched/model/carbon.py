"""The grid's carbon intensity over simulated time."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
HISTORY_DAYS = 7
_FADE_H = 12.0  # the time constant with which a forecast returns to the typical day


@dataclass(frozen=True)
class Intensity:
    """A step function: `g_per_kwh[i]` holds from `times_s[i]` on. The first time is at most 0.

    After `end_s` the last 24 hours repeat, or the whole series if it is shorter. `source` names a
    measured series, for the warning that this calls for.
    """

    times_s: Sequence[float]
    g_per_kwh: Sequence[float]
    end_s: float = DAY_S
    source: str | None = None

    @cached_property
    def _period_s(self) -> float:
        return min(DAY_S, self.end_s - self.times_s[0])

    @cached_property
    def _knots(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        times_s = np.append(self.times_s, self.end_s)
        return times_s, np.append(0.0, np.cumsum(np.diff(times_s) * np.asarray(self.g_per_kwh)))

    @cached_property
    def _listed_knots(self) -> tuple[list[float], list[float]]:
        times_s, areas = self._knots
        return times_s.tolist(), areas.tolist()

    def at(self, time_s: float) -> float:
        if time_s >= self.end_s:
            time_s = self.end_s - self._period_s + (time_s - self.end_s) % self._period_s
        return self.g_per_kwh[bisect_right(self.times_s, time_s) - 1]

    def integral_at(self, until_s: float) -> float:
        """Return `integral` for one time, several times as fast."""
        if until_s <= self.end_s:
            return self._area_at(until_s)
        turns = math.ceil((until_s - self.end_s) / self._period_s)
        turn_area = self._area_at(self.end_s) - self._area_at(self.end_s - self._period_s)
        return self._area_at(until_s - turns * self._period_s) + turns * turn_area

    def _area_at(self, time_s: float) -> float:
        times_s, areas = self._listed_knots
        after = bisect_right(times_s, time_s)
        if not 0 < after < len(times_s):
            return areas[-1 if after else 0]
        from_s, area = times_s[after - 1], areas[after - 1]
        return (areas[after] - area) / (times_s[after] - from_s) * (time_s - from_s) + area

    def integral(self, until_s: ArrayLike) -> NDArray[np.float64]:
        """Return the exact area under the curve from its first time, in seconds times g/kWh."""
        times_s, areas = self._knots
        wanted_s = np.asarray(until_s, float)
        turns = np.ceil(np.maximum(wanted_s - self.end_s, 0.0) / self._period_s)
        turn_area = areas[-1] - np.interp(self.end_s - self._period_s, times_s, areas)
        within = np.interp(wanted_s - turns * self._period_s, times_s, areas)
        return np.asarray(within + turns * turn_area)


class Grid:
    """What a policy may know of the intensity, in g/kWh. Nothing here depends on its future.

    Forecasts are by the hour of simulated time, beginning with the hour under way.
    """

    __slots__ = (
        "_clock",
        "_day",
        "_day_hour",
        "_exposure",
        "_exposure_s",
        "_forecast",
        "_forecast_from",
        "_intensity",
        "_origin",
    )

    def __init__(self, intensity: Intensity, clock: Callable[[], float]) -> None:
        self._intensity, self._clock = intensity, clock
        self._origin = intensity.integral_at(0.0)
        self._exposure_s, self._exposure = 0.0, 0.0
        self._day_hour = -1
        self._day: list[float] = []
        self._forecast_from = (-1.0, 0.0)  # the hour and the intensity
        self._forecast: list[float] = []

    @property
    def now_g_per_kwh(self) -> float:
        return self._intensity.at(self._clock())

    @property
    def emitted_g_per_kw(self) -> float:
        """The grams that a steady kilowatt would have emitted since time 0."""
        if (now := self._clock()) != self._exposure_s:
            self._exposure_s = now
            self._exposure = (self._intensity.integral_at(now) - self._origin) / HOUR_S
        return self._exposure

    def history(self, hours: int) -> list[float]:
        """Return the means of the last whole hours, oldest first, as far as the series has them."""
        hour = int(self._clock() // HOUR_S)
        first = max(hour - hours, math.ceil(self._intensity.times_s[0] / HOUR_S))
        areas = self._intensity.integral(np.arange(first, hour + 1) * HOUR_S)
        # Rounded, so that equal hours compare as equal.
        means: list[float] = (np.diff(areas) / HOUR_S).round(6).tolist()
        return means

    def typical(self, hours: int = 24) -> list[float]:
        """Return each coming hour's mean intensity over the last week.

        An hour of the day that has not been seen yet gets the mean of all hours.
        """
        hour = int(self._clock() // HOUR_S)
        if hour != self._day_hour:
            if not (past := self.history(24 * HISTORY_DAYS)):
                return [round(self.now_g_per_kwh, 6)] * hours
            alike = [past[(len(past) + ahead) % 24 :: 24] or past for ahead in range(24)]
            self._day_hour, self._day = hour, [round(sum(s) / len(s), 6) for s in alike]
        return (self._day * (hours // 24 + 1))[:hours]

    def forecast(self, hours: int = 24) -> list[float]:
        """Return the typical curve, shifted to begin at the present value. The shift fades."""
        present = (self._clock() // HOUR_S, self.now_g_per_kwh)
        if present != self._forecast_from:
            self._forecast_from, self._forecast = present, []
        if (known := len(self._forecast)) < hours:
            shift = self.now_g_per_kwh - self.typical(1)[0]
            self._forecast += [
                max(0.0, round(value + shift * math.exp(-ahead / _FADE_H), 6))
                for ahead, value in enumerate(self.typical(hours)[known:], known)
            ]
        return self._forecast[: max(0, hours)]
