"""Energy, carbon and cost by arithmetic, and what a policy may know of the grid."""

import math

import numpy as np
import pandas as pd
import pytest

import mrsched
from mrsched import Cap, Policy, Resize, Start, Stop, Wake
from mrsched.model.carbon import Grid, Intensity
from mrsched.study import mean_intensity, mean_power_kw
from tests.helpers import checked, job, public_file, scenario_of, stage

H = 3600


def test_gaias_case():
    summary = mrsched.run(public_file("cases/gaia-no-wait.toml")).summary
    assert summary["energy_kwh"][0] == pytest.approx(3192.5756, abs=1e-4)
    assert summary["carbon_kg"][0] == pytest.approx(949.8997, abs=1e-4)


class Meddler(Policy):
    def decide(self, view):
        for live in view.jobs:
            task, hour = live.stages[0].task(0), view.now / H
            steps = {
                0: Start(task, [(0, "gpu", 1)]),
                1: Resize(task, [(0, "gpu", 1), (1, "gpu", 1)]),
                2: Stop(task),
                3: Start(task, [(0, "gpu", 1)]),
                4: Cap(task, 100),
            }
            if hour in steps:
                yield from (steps[hour], Wake(view.now + H))


def test_every_column_through_a_resize_a_preemption_and_a_cap(training, grid):
    cluster = {
        "nodes": 2,
        "devices": {"gpu": 1},
        "restart_s": H / 2,
        "idle_w": 10,
        "price_per_h": 2,
    }
    carbon = grid(100, 200, 300, 400, 500, 600)
    scenario = training("fifo", (0, 3 * H, 1), speedups=(1, 1.5), cluster=cluster, carbon=carbon)
    found = checked(scenario, Meddler)
    # Work: 1 h, 0.75 h, none, 0.5 h; the last 0.75 h at half speed. Draw: 250, 500, 0, 250, 150 W.
    expected = {
        "makespan_s": 5.5 * H,
        "energy_kwh": 0.25 + 0.5 + 0.25 + 0.15 * 1.5,
        "carbon_kg": (25 + 100 + 100 + 75 + 45) / 1000,
        "peak_power_kw": 0.5,
        "productive_device_h": 4,
        "wasted_device_h": 1.5,
        "productive_cost": 8,
        "wasted_cost": 3,
        "cost": 11,
        "wasted_energy_kwh": 0.25 + 0.125,
        "wasted_carbon_kg": (50 + 50) / 1000,
        "idle_energy_kwh": 0.01 * (11 - 5.5),
        "idle_carbon_kg": 0.01 * (100 + 2 * 300 + 400 + 500 + 300) / 1000,
    }
    assert found.summary.iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    assert mean_power_kw(found.attempts, [0, 2 * H, 4 * H]) == pytest.approx([0.375, 0.125])
    assert mean_intensity(carbon, [H / 2, 2 * H]) == pytest.approx([250 / 1.5])


def test_mean_power_counts_each_attempts_overlap_with_each_step():
    draws = np.random.default_rng(0)
    start_s, finish_s = np.sort(draws.integers(0, 40, (2, 200)), axis=0)
    attempts = pd.DataFrame(
        {"start_s": start_s, "finish_s": finish_s, "power_w": draws.random(200)}
    )
    edges_s = np.array([3, 4, 10, 10.5, 20, 35])
    overlaps_s = np.minimum.outer(edges_s[1:], finish_s) - np.maximum.outer(edges_s[:-1], start_s)
    expected_kw = overlaps_s.clip(min=0) @ attempts["power_w"] / np.diff(edges_s) / 1000
    assert mean_power_kw(attempts, edges_s) == pytest.approx(expected_kw)


def test_work_lost_with_a_node_is_wasted():
    faults = {"outages": [{"node": "n0", "at_s": H, "for_s": H}]}
    row = checked(scenario_of(job("j", stage("s", 2 * H)), faults=faults)).summary.iloc[0]
    assert (row.productive_device_h, row.wasted_device_h, row.energy_kwh) == (2, 1, 0.75)
    assert math.isnan(row.carbon_kg)


def test_idle_draw_is_counted_until_the_slowest_policy_ends(training, grid):
    cluster = {"nodes": 1, "devices": {"gpu": 1}, "idle_w": 1000}
    scenario = training("fifo", (0, H, 1), cluster=cluster, carbon=grid(500, 500, 100))
    summary = checked(scenario | {"policies": ["fifo", "gaia"]}).summary
    assert list(summary["idle_energy_kwh"]) == [2, 2]
    assert list(summary["idle_carbon_kg"]) == pytest.approx([0.6, 1.0])


def test_a_run_that_outlasts_its_series_repeats_the_last_day_and_says_so(training, write):
    file = write("hour,g_per_kwh", "0,900", "12,100", "24,300")  # the last value holds until 36 h
    found = mrsched.run(training("fifo", (0, 78 * H, 1), carbon={"file": file}))
    grams = 12 * 900 + 12 * (100 + 300) * 2 + 12 * 100 + 6 * 300
    assert found.summary["carbon_kg"][0] == pytest.approx(0.25 * grams / 1000)
    assert any("outlasts the series, which ends 36.0 h" in note for note in found.notes)
    short = mrsched.run(training("fifo", (0, 36 * H, 1), carbon={"file": file}))
    assert not any("outlasts" in note for note in short.notes)


def grid_at(now_s, values, first_h):
    times_s = [(first_h + hour) * H for hour in range(len(values))]
    return Grid(Intensity(times_s, values, times_s[-1] + H), lambda: now_s)


def test_the_forecast_is_the_typical_day_with_a_fading_shift():
    grid = grid_at(0, [100] * 23 + [400] + [200] * 23 + [600] + [250], first_h=-48)
    assert grid.typical(25) == [150] * 23 + [500, 150]
    assert grid.forecast(13)[::12] == pytest.approx([250, 150 + 100 / math.e])
    assert grid_at(2 * H, [100, 300, 50], first_h=0).typical(24) == [200] * 22 + [100, 300]


def test_nothing_public_on_the_grid_depends_on_the_future():
    def everything(later):
        grid = grid_at(5.5 * H, [*range(100, 136), *later], first_h=-30)
        found = [getattr(grid, name) for name in dir(grid) if not name.startswith("_")]
        return [one(48) if callable(one) else one for one in found]

    assert everything([1]) == everything([9000] * 100)


def test_synthetic_curves_are_labelled_and_follow_the_clock(training):
    carbon = {"synthetic": "US-CAL-CISO", "start": "2023-06-01T12:00:00-07:00"}
    noon, _, night = mean_intensity(carbon, [0, H, 12 * H, 13 * H])
    assert noon < 200 < 300 < night
    assert mean_intensity(carbon, [0, 240 * H]) == pytest.approx([260.7])
    assert "synthetic" in mrsched.run(training("fifo", (0, 1, 1), carbon=carbon)).notes[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": "2030-01-01"}, "is outside"),
        ({"g_per_kwh": 5}, "give one of"),
        ({"timezone": "Mars"}, "not a time zone"),
        ({"colum": "x"}, "did you mean 'column'"),
    ],
)
def test_a_faulty_carbon_table(training, grid, changes, message):
    with pytest.raises(mrsched.InputError, match=message):
        mrsched.run(training("fifo", (0, 1, 1), carbon=grid(1) | changes))
