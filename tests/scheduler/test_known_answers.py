"""The engine against arithmetic and queueing theory."""

import math

import numpy as np
import pytest
from pytest import approx

import mrsched
from mrsched.study import interval
from tests.helpers import checked, job, public_file, scenario_of, stage

REMOTE_READ = job(
    "grep", stage("map", 10, tasks=2, input_bytes=100_000_000, replicas=[["n0"], ["n0"]])
)


def test_remote_read():
    policies = ["fifo", "delay:wait_s=3", "delay:wait_s=60", "delay:wait_s=inf"]
    cluster = {"nodes": 2, "devices": {"cpu": 1}, "bandwidth_mb_s": 25}
    summary = checked(scenario_of(REMOTE_READ, policies=policies, cluster=cluster, seeds=4)).summary
    assert list(summary["makespan_s"]) == approx([14, 17, 20, 20] * 4)
    assert list(summary["node_local"]) == [0.5, 0.5, 1, 1] * 4
    assert list(summary["rack_local"]) == [0.5, 0.5, 0, 0] * 4
    assert summary["load_cv"][0] == approx(2 / 12)  # busy for 10 s and 14 s


def test_the_published_remote_read_scenario_runs_as_it_is():
    summary = mrsched.run(public_file("cases/remote-read.toml")).summary
    assert list(summary["makespan_s"]) == approx([14, 17, 20])


@pytest.mark.parametrize("maps", [1, 10, 20])
def test_locality_of_a_lone_job(maps):
    # With k maps left, a node holds none of their blocks with chance (1 - 3 / 100) ** k.
    expected = 1 - np.mean(0.97 ** np.arange(1, maps + 1))
    one = stage("map", 10, tasks=maps, input_bytes=1000)
    jobs = [job(f"j{n}", one, submit_s=100 * n) for n in range(4000 // maps)]
    cluster = {"nodes": 100, "heartbeat_s": 3, "starts_per_heartbeat": 1}
    summary = mrsched.run(scenario_of(*jobs, cluster=cluster)).summary
    assert summary["node_local"][0] == approx(expected, abs=0.02)


def response_of_queue(servers, load, distribution):
    workload = {
        "jobs": 4000,
        "jobs_per_s": load * servers,
        "work_s": 1,
        "distribution": distribution,
    }
    scenario = {
        "seeds": 6,
        "workload": {"generator": "poisson", **workload},
        "cluster": {"nodes": servers, "devices": {"cpu": 1}},
    }
    return interval(mrsched.run(scenario).summary["mean_response_s"]).mean


def test_m_m_c_matches_erlang_c():
    servers, load = 4, 0.6
    offered = servers * load
    queued = offered**servers / math.factorial(servers) / (1 - load)
    chance = queued / (queued + sum(offered**k / math.factorial(k) for k in range(servers)))
    expected = 1 + chance / (servers - offered)
    assert response_of_queue(servers, load, "exponential") == approx(expected, rel=0.03)


@pytest.mark.parametrize("distribution, second_moment", [("constant", 1), ("uniform", 13 / 12)])
def test_m_g_1_matches_pollaczek_khinchine(distribution, second_moment):
    expected = 1 + 0.5 * second_moment / (2 * (1 - 0.5))
    assert response_of_queue(1, 0.5, distribution) == approx(expected, rel=0.03)


def test_a_reduce_reads_only_what_other_nodes_hold():
    # Four maps on four nodes in two racks leave 100 MB each: 0 s, 1 s, and twice 4 s away.
    work = job("j", stage("map", 10, tasks=4), stage("reduce", 5, after={"map": 400e6}))
    cluster = {"nodes": 4, "racks": 2, "devices": {"cpu": 1}}
    cluster |= {"bandwidth_mb_s": 100, "cross_rack_mb_s": 25}
    reduce = checked(scenario_of(work, cluster=cluster)).attempts.iloc[-1]
    assert (reduce.start_s, reduce.overhead_s, reduce.finish_s) == approx((10, 9, 24))


def test_tasks_start_only_at_their_node_s_heartbeat():
    work = job("j", stage("map", 4, tasks=40))
    cluster = {"nodes": 5, "heartbeat_s": 3, "starts_per_heartbeat": 1}
    attempts = checked(scenario_of(work, cluster=cluster)).attempts
    for _, starts_s in attempts.groupby("node")["start_s"]:
        assert np.diff(np.sort(starts_s)) == approx(3)
    assert attempts.groupby("node")["start_s"].min().nunique() == 5


def test_a_task_that_ends_on_a_heartbeat_frees_its_slot_for_it():
    cluster = {"nodes": 1, "devices": {"cpu": 1}, "heartbeat_s": 0.1}
    jobs = checked(scenario_of(job("j", stage("map", 0.3, tasks=200)), cluster=cluster)).jobs
    assert jobs["finish_s"][0] - jobs["start_s"][0] == approx(60)


def test_speed_and_device_kind_set_the_time():
    work = job("j", stage("a", {"cpu": 80, "gpu": 9}), stage("b", {"cpu": 6}, after={"a": 0}))
    cluster = {"nodes": 1, "devices": {"cpu": 1, "gpu": 1}, "speed": {"cpu": 2, "gpu": 3}}
    attempts = checked(scenario_of(work, cluster=cluster)).attempts
    assert list(attempts["device"]) == ["gpu", "cpu"]
    assert list(attempts["finish_s"]) == approx([3, 6])


def test_a_wide_task_has_a_row_for_each_node_and_goes_at_the_slowest_pace():
    cluster = {"groups": [{"speed": 1}, {"speed": 2}]}
    attempts = checked(scenario_of(job("j", stage("fit", 10, width=4)), cluster=cluster)).attempts
    assert sorted(attempts["node"]) == ["n0", "n1"]
    assert list(attempts["width"]) == [2, 2]
    assert list(attempts["finish_s"]) == [10, 10]


def test_no_jobs_is_a_run_like_any_other(tmp_path):
    results = mrsched.run(scenario_of(), tmp_path)
    assert list(results.summary["jobs"]) == [0]
    assert mrsched.load(tmp_path).attempts.empty
