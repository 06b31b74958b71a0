"""The lower bounds, against arithmetic and against every schedule that the policies make."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched.inputs.scenario.scenario import Scenario
from mrsched.results.bounds import lower_bounds
from tests.helpers import checked, job, scenario_of, stage
from tests.scheduler.test_properties import scenarios

H = 3600
UNLIKE = {"groups": [{"devices": {"cpu": 2}}, {"devices": {"cpu": 1, "gpu": 1}, "speed": 2}]}


def bounds(*jobs, **tables):
    return lower_bounds(Scenario(scenario_of(*jobs, **tables)).trial({}, 0).setup)


@pytest.mark.parametrize(
    ("stages", "ideal_s"),
    [
        ([stage("a", 8)], 4),  # on the fast node
        ([stage("a", {"cpu": 8, "gpu": 2})], 1),
        ([stage("a", {"cpu": 8}, tasks=10)], 20),  # 80 s over speeds of 1, 1 and 2
        ([stage("a", 6, tasks=10)], 10),  # and the GPU's 2
        ([stage("a", {"cpu": 8}, tasks=2, width=3)], 12),
        ([stage("b", 2, after={"a": 1e12}), stage("a", 8), stage("c", 4)], 5),  # data is free
        ([stage(name, {"gpu": 4}) for name in "abc"], 6),  # one GPU, though no path is that long
        ([stage("a", 0)], 0),
    ],
)
def test_a_jobs_ideal_time(stages, ideal_s):
    assert bounds(job("j", *stages), cluster=UNLIKE).ideal_s == {"j": pytest.approx(ideal_s)}


@pytest.mark.parametrize(("slow_start", "ideal_s"), [(1, 17), (0, 16)])
def test_a_reduce_that_starts_early_hides_its_launch(slow_start, ideal_s):
    work = job("j", stage("map", 10), stage("reduce", 5, after={"map": 0}, slow_start=slow_start))
    cluster = {"nodes": 1, "launch_s": 1}
    assert bounds(work, cluster=cluster).ideal_s["j"] == ideal_s
    assert checked(scenario_of(work, cluster=cluster)).jobs["finish_s"][0] == ideal_s


def test_on_one_device_the_bounds_are_what_srtf_achieves():
    # It runs a for 1 s, then b, c and the rest of a: they end at 3, 6 and 15 s. d is alone.
    work = [("a", 0, 10), ("b", 1, 2), ("c", 2, 3), ("d", 20, 1)]
    jobs = [job(name, stage("s", work_s), submit_s=at_s) for name, at_s, work_s in work]
    found, row = bounds(*jobs), checked(scenario_of(*jobs, policies=["srtf"])).summary.iloc[0]
    assert (found.mean_response_s, found.makespan_s) == ((15 + 2 + 4 + 1) / 4, 21)
    assert (row["mean_response_s"], row["makespan_s"]) == (found.mean_response_s, 21)


def test_a_scarce_kind_queues_while_other_jobs_take_their_ideal_time():
    jobs = [job(f"g{n}", stage("s", {"gpu": 2})) for n in range(3)] + [job("c", stage("s", 4))]
    assert bounds(*jobs, cluster=UNLIKE).mean_response_s == (1 + 2 + 3 + 2) / 4


def test_time_takes_the_best_width_and_energy_the_best_width_and_cap(tmp_path):
    rows = ["model,gpus,power_limit,throughput,watts_per_gpu", "m,1,250,1,250", "m,2,250,1.6,250"]
    rows += ["m,4,250,2,250", "m,1,175,0.9,175"]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    (tmp_path / "grid.csv").write_text("hour,g_per_kwh\n0,400\n1,100\n2,900")
    found = bounds(
        job("j", stage("train", H, width=2)),
        cluster={"nodes": 1, "devices": {"gpu": 3}, "price_per_h": 5},
        profiles={"file": str(tmp_path / "m.csv")},
        carbon={"file": str(tmp_path / "grid.csv")},
    )
    assert found.ideal_s["j"] == pytest.approx(H * 1.6 / 1.8)  # three GPUs are all there are
    kwh = 1.6 / 0.9 * (0.175 + 0.05)  # one GPU, capped, with the host
    assert found.nominal_s["j"] == H
    assert (found.energy_kwh, found.carbon_kg, found.cost) == pytest.approx(
        (kwh, kwh * 0.1, 1.6 * 5)
    )


def test_children_may_be_listed_before_their_parents():
    stages = stage("c", 4, after={"b": 0}), stage("a", 1), stage("b", 2, after={"a": 0})
    scenario = scenario_of(job("j", *stages), cluster={"nodes": 4})
    assert lower_bounds(Scenario(scenario).trial({}, 0).setup).ideal_s == {"j": 7}


def test_no_jobs_have_no_mean():
    found = bounds()
    assert math.isnan(found.mean_response_s)
    assert (found.ideal_s, found.energy_kwh, found.cost) == ({}, 0, 0)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios(), elastic=st.booleans(), speed=st.sampled_from([1, 0.5, 3]))
def test_no_schedule_beats_them(scenario, elastic, speed):
    policies = ["shortest+eft", "mdps", "srtf", "optimus:round_s=2", "green-plus:round_s=2"]
    cluster = scenario["cluster"] | {"price_per_h": 2, "speed": {"cpu": speed}}
    tables = {"cluster": cluster, "profiles": {"builtin": elastic}, "carbon": {"synthetic": "GB"}}
    found = checked(scenario | tables | {"policies": policies})
    assert not (found.jobs["response_s"] < found.jobs["ideal_s"] - 1e-9).any()
    for name in ("mean_response_s", "makespan_s", "energy_kwh", "carbon_kg", "cost"):
        result, bound = found.summary[name], found.summary[f"bound_{name}"]
        assert (result >= bound * (1 - 1e-6)).all() or not scenario["workload"]["jobs"], name
