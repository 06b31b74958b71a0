"""The baselines, against published cases and schedules worked by hand."""

import random

import pytest

import mrsched
from mrsched.policies.carbon.cics import hourly_caps
from mrsched.policies.gpu.time_shares import Demand, max_min_fair, most_worth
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


def test_optimus_gives_the_first_gpus_by_arrival_unless_told_otherwise(training):
    jobs = [(0, 1000, 1), (1, 100, 1)]
    assert finishes(training("optimus", *jobs)) == [1000, 1100]
    assert finishes(training("optimus:first=shortest", *jobs)) == [1100, 700]


def test_gavel_gives_a_short_job_half_of_a_long_ones_gpu(training):
    jobs = [(0, 10 * H, 1), (1, 600, 1)]
    # From 360 s they take turns, the short one first.
    assert finishes(training("gavel", *jobs)) == [10 * H + 600, 3 * 360 + 240]
    assert finishes(training("gavel:objective=throughput", *jobs)) == [10 * H, 10 * H + 600]


def test_max_min_shares_by_hand():
    def fair(demands, room):
        return [share for row in max_min_fair(demands, room) for share in row]

    narrow, wide, heavy = Demand(1, (1.0,)), Demand(4, (1.0,)), Demand(1, (1.0,), 3.0)
    assert fair({narrow: 6, wide: 2}, [4]) == pytest.approx([3, 0.25], abs=1e-5)  # half a GPU each
    # The narrow jobs can use only one GPU each, and the water goes on rising for the others.
    both = fair({narrow: 2, wide: 1, Demand(8, (1.0,)): 1}, [8])
    assert both == pytest.approx([2, 3 / 4, 3 / 8], abs=1e-5)
    assert fair({narrow: 1, heavy: 1}, [1]) == pytest.approx([0.25, 0.75], abs=1e-5)
    # The example of the paper's section 4.1, on a V100 and a K80, which it gives to two places.
    jobs = {Demand(1, speeds): 1 for speeds in [(40.0, 10.0), (12.0, 4.0), (100.0, 50.0)]}
    assert fair(jobs, [1, 1]) == pytest.approx([0.45, 0, 0.45, 0.09, 0.09, 0.91], abs=0.006)


def test_themis_serves_the_job_whose_fairness_would_be_worst(training):
    # At 600 s, a lease's wait would give (600 + 600 + 9400) / 20,000 and (599 + 600 + 600) / 1200.
    assert finishes(training("themis", (0, 10_000, 1), (1, 600, 1))) == [10_600, 1200]
    assert finishes(training("themis:lease_s=100", (0, 10_000, 1), (1, 100, 1))) == [10_100, 200]
    # Unlike srtf, it does not let shorter jobs starve a long one.
    stream = [(0, 1500, 1), *((600 * n, 600, 1) for n in range(40))]
    assert finishes(training("themis", *stream))[0] < finishes(training("srtf", *stream))[0] / 2


def test_gavels_program_follows_comparative_advantage():
    demands = {Demand(1, (1.0, 0.2)): 1, Demand(1, (1.0, 0.9)): 1}
    assert most_worth(demands, [1, 1]) == [[1, 0], [0, 1]]
    assert most_worth({Demand(2, (1.0,)): 5}, [3]) == [[1.5]]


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


def test_gaia_knows_only_the_mean_length_of_a_jobs_queue(training, grid):
    def start_h(policy, *jobs):
        # Hour 1 suits a job of one hour, and hours 3 to 6 one of four.
        return spells(training(policy, *jobs, carbon=grid(500, 100, 900, *[300] * 4, 500)))[-1][0]

    one_queue = "gaia:short_h=8"  # whose first guess is 4 h
    assert [start_h(one_queue, (0, hours * H, 1)) for hours in (1, 4)] == [3, 3]
    assert [start_h(f"{one_queue},oracle=true", (0, hours * H, 1)) for hours in (1, 4)] == [1, 3]
    assert start_h(one_queue, (0, H, 1), (24 * H, 4 * H, 1)) == 25  # it has seen one of an hour


def test_ecovisors_percentile_sets_how_clean_an_hour_must_be(training, grid):
    carbon = grid(500, 500, *[300] * 3, *[100] * 3, 500)
    starts = [
        spells(training(f"ecovisor:percentile={n}", (0, H, 1), carbon=carbon)) for n in (20, 5)
    ]
    assert starts == [[(2, 3, 1)], [(5, 6, 1)]]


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


def test_on_one_kind_gavels_shares_are_those_of_its_program():
    draw = random.Random(0)
    for _ in range(40):
        shapes = [(draw.choice([1, 2, 4, 8, 32]), draw.choice([1, 1, 3])) for _ in range(4)]
        demands = {Demand(width, (1.0,), weight): draw.randint(1, 9) for width, weight in shapes}
        room = draw.choice([0, 4, 16, 64])
        # A second kind that has no devices, and that no job can use, changes nothing.
        beside = {one._replace(worth=(1.0, 0.0)): count for one, count in demands.items()}
        expected = [share for share, _ in max_min_fair(beside, [room, 0])]
        assert [share for (share,) in max_min_fair(demands, [room])] == pytest.approx(expected)
