"""The shortcuts of the carbon model, against their plain definitions."""

from random import Random

import pytest

from mrsched.model.carbon import HOUR_S, Grid, Intensity


def series(draws, hours):
    times_s = [1800.0 * step for step in range(-6, 2 * hours)]
    return Intensity(times_s, [draws.choice([90, 250, 400.5]) for _ in times_s], hours * HOUR_S)


@pytest.mark.parametrize("hours", [5, 60])
def test_the_area_up_to_one_time_is_that_up_to_many(hours):
    draws = Random(hours)
    intensity = series(draws, hours)
    times_s = [900.0 * step for step in range(-20, 500)] + [
        draws.uniform(0, 1e6) for _ in range(99)
    ]
    areas = [intensity.integral_at(time_s) for time_s in times_s]
    assert areas == pytest.approx(intensity.integral(times_s).tolist(), rel=1e-14)


def test_a_forecast_does_not_depend_on_those_made_before():
    draws, now_s = Random(0), 0.0
    intensity = series(draws, 60)
    grid = Grid(intensity, lambda: now_s)
    for _ in range(200):
        now_s += draws.choice([0, 0, 700, HOUR_S])
        hours = draws.randint(1, 50)
        forecast = grid.forecast(hours)
        assert forecast == Grid(intensity, lambda: now_s).forecast(hours)  # noqa: B023
        forecast.clear()  # the list is the caller's own
