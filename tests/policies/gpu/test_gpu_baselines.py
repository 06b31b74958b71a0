"""The baselines, against published cases and schedules worked by hand."""

import pytest

import mrsched
from mrsched.policies.carbon.cics import hourly_caps
from mrsched.policies.gpu.gavel import Demand, time_shares
from tests.helpers import checked, job, public_file, scenario_of, stage

H = 3600


def finishes(scenario):
    return list(checked(scenario).jobs["finish_s"])


def spells(scenario):
    """(start in hours, finish in hours, width) of each row."""
    rows = checked(scenario).attempts
    return [(row.start_s / H, row.finish_s / H, row.width) for row in rows.itertuples()]


@pytest.mark.parametrize(
    ("case", "fifo", "srtf", "tiresias"),
    [
        ("tiresias-60", 1556.4833, 519.8667, 715.2667),
        ("itp-cluster01", 144176.1492, 22593.9649, 29717.24),
        ("itp-cluster02", 174038.2111, 24894.0360, 26719.76),
    ],
)
def test_the_tiresias_simulators_results(case, fifo, srtf, tiresias):
    found = mrsched.run(public_file(f"cases/{case}.toml")).summary["mean_response_s"]
    assert list(found[:2]) == pytest.approx([fifo, srtf], abs=1e-4)
    assert found[2] == pytest.approx(tiresias, rel=1e-4)


def test_fifo_blocks_where_srtf_skips(training):
    jobs = [(0, 10, 1), (1, 20, 2), (2, 30, 1)]
    assert finishes(training("fifo", *jobs, gpus=2)) == [10, 30, 60]
    # The third runs from 2 to 10, when the second, with less left, takes both GPUs.
    assert finishes(training("srtf", *jobs, gpus=2)) == [10, 30, 52]


def test_srtf_pays_for_a_restart(training):
    cluster = {"nodes": 1, "devices": {"gpu": 1}, "restart_s": 7}
    assert finishes(training("srtf", (0, 100, 1), (10, 5, 1), cluster=cluster)) == [112, 15]


def test_tiresias_demotes_at_the_exact_crossing(training):
    # Two GPUs reach 3,250 GPU-s at 1,625 s, and 7,200 after 1,975 s more.
    found = finishes(training("tiresias", (0, 5000, 2), (1, 100, 2), (1726, 2000, 2), gpus=2))
    assert found == [7100, 1725, 1726 + 1625 + 1974 + 375]


def test_optimus_gives_each_gpu_where_it_saves_most(training):
    # On 1, 2 and 3 GPUs: 600, 300 and 240 s; 100, 50 and 40 s. Gains: 300, 60, then 50.
    scenario = training("optimus", (0, 600, 1), (0, 100, 1), gpus=4, speedups=(1, 2, 2.5))
    assert finishes(scenario) == pytest.approx([240, 100])


def test_gavels_program_follows_comparative_advantage():
    demands = {Demand(1, (1.0, 0.2)): 1, Demand(1, (1.0, 0.9)): 1}
    assert time_shares(demands, [1, 1]) == [[1, 0], [0, 1]]
    assert time_shares({Demand(2, (1.0,)): 5}, [3]) == [[1.5]]


@pytest.mark.parametrize(("policy", "kind"), [("gavel", "v100"), ("gavel:objective=cost", "k80")])
def test_gavel_picks_the_fast_or_the_thrifty_type(policy, kind):
    cluster = {"nodes": 1, "devices": {"k80": 1, "v100": 1}, "price_per_h": {"k80": 1, "v100": 3}}
    work = job("j", stage("s", {"k80": 2000, "v100": 1000}))
    found = checked(scenario_of(work, policies=[policy], cluster=cluster))
    assert list(found.attempts["device"]) == [kind]
    assert found.summary["cost"][0] == pytest.approx({"k80": 2000, "v100": 3000}[kind] / H)


def test_cics_keeps_the_total_and_favours_clean_hours():
    assert hourly_caps([400, 100, 300, 200], demand=6, capacity=10, flexible=0.5) == [3, 10, 3, 8]
    assert hourly_caps([400, 100], demand=10, capacity=10, flexible=0.5) == [10, 10]


def test_cics_caps_the_second_day_by_the_first_days_demand(training, grid):
    # A mean of 0.5 GPUs: dirty hours get one, and the clean ones from 02:00 all four.
    jobs = [(0, 3 * H, 4), (24 * H, H, 4)]
    scenario = training("cics", *jobs, gpus=4, carbon=grid(500, 500, 100, 500))
    assert spells(scenario) == [(0, 3, 4), (26, 27, 4)]


def test_gaia_weighs_the_saving_against_the_wait(training, grid):
    # An hour's wait saves 200 in 2 h; four save 400 in 5 h.
    assert spells(training("gaia", (0, H, 1), carbon=grid(500, 300, 500, 500, 100))) == [(1, 2, 1)]
    assert spells(training("gaia", (0, H, 1), carbon=grid(500, 400, 500, 500, 100))) == [(4, 5, 1)]
    late = grid(*[500] * 7, 100)  # beyond a short job's 6 h
    assert spells(training("gaia", (0, H, 1), carbon=late)) == [(0, 1, 1)]


def test_wait_awhile_runs_in_the_cleanest_hours(training, grid):
    carbon = grid(500, 100, 500, 200, 500)
    assert spells(training("wait-awhile:long_wait_h=6", (0, 2 * H, 1), carbon=carbon)) == [
        (1, 2, 1),
        (3, 4, 1),
    ]


def test_ecovisor_waits_for_clean_hours_but_not_for_ever(training, grid):
    carbon = grid(*[500] * 10, 100)
    assert spells(training("ecovisor", (0, 3 * H, 1), carbon=carbon)) == [(10, 13, 1)]
    short = training("ecovisor", (0, H, 1), (900, H, 1), gpus=2, carbon=carbon)
    assert spells(short) == [(6, 7, 1), (6.25, 7.25, 1)]


def test_carbon_scaler_adds_pairs_by_work_per_carbon(training, grid):
    # Work per carbon: 1/100 and 0.5/100 in hour 1, then 1/250 in hour 0.
    carbon = grid(250, 100, 900)
    policy = "carbon-scaler:long_wait_h=6"
    scenario = training(policy, (0, 2.5 * H, 1), gpus=2, speedups=(1, 1.5), carbon=carbon)
    assert spells(scenario) == [(0, 1, 1), (1, 2, 2)]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("gavel:objective=cost", "price_per_h"),
        ("green:round_s=20", "use up a whole round"),
        ("tiresias:second_gpu_s=1", "more than first_gpu_s"),
    ],
)
def test_a_policy_says_what_it_lacks(training, policy, message):
    cluster = {"nodes": 1, "restart_s": 30}
    with pytest.raises(mrsched.InputError, match=message):
        mrsched.run(training(policy, (0, 1, 1), cluster=cluster))
