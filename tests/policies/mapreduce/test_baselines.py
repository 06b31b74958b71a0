"""FIFO, Fair and Delay, worked by hand."""

import pytest
from pytest import approx

from tests.helpers import checked, job, scenario_of, stage


def finishes(*jobs, policy, cluster=None):
    return list(checked(scenario_of(*jobs, policies=[policy], cluster=cluster)).jobs["finish_s"])


def test_orders():
    work = job("a", stage("map", 10, tasks=4)), job("b", stage("map", 10, tasks=2))
    assert finishes(*work, policy="fifo", cluster={"nodes": 1}) == [20, 30]
    assert finishes(*work, policy="fair", cluster={"nodes": 1}) == [30, 20]
    assert finishes(*work, policy="shortest", cluster={"nodes": 1}) == [30, 10]
    assert finishes(*work, policy="shortest+mdps", cluster={"nodes": 1}) == [30, 10]


def test_fair_shares_follow_weights():
    work = job("a", stage("map", 10, tasks=50), weight=3), job("b", stage("map", 10, tasks=50))
    attempts = checked(scenario_of(*work, policies=["fair"], cluster={"nodes": 4})).attempts
    assert attempts.query("start_s == 0")["job"].value_counts().to_dict() == {"a": 6, "b": 2}


@pytest.mark.parametrize(
    "policy, expected", [("fifo", [10, 20, 21]), ("fifo+mdps", [10, 20, 21]), ("fair", [10, 20, 1])]
)
def test_only_fifo_holds_jobs_back_behind_a_wide_one(policy, expected):
    work = job("a", stage("s", 10)), job("wide", stage("s", 10, width=2)), job("c", stage("s", 1))
    assert finishes(*work, policy=policy, cluster={"nodes": 1}) == expected


def test_fifo_passes_over_a_job_that_cannot_use_the_device():
    work = job("a", stage("s", {"gpu": 10}, tasks=2)), job("b", stage("s", {"cpu": 1}))
    cluster = {"nodes": 1, "devices": {"cpu": 1, "gpu": 1}}
    assert finishes(*work, policy="fifo", cluster=cluster) == [20, 1]


def located(tasks, work_s=100):
    return stage("map", work_s, tasks=tasks, input_bytes=1, replicas=[["n0"]] * tasks)


def test_delay_goes_out_one_level_at_a_time_and_remembers_its_level():
    cluster = {"nodes": 4, "racks": 2, "devices": {"cpu": 1}}
    scenario = scenario_of(job("j", located(4)), policies=["delay:wait_s=3"], cluster=cluster)
    attempts = checked(scenario).attempts.sort_values("start_s")
    assert list(attempts["start_s"]) == approx([0, 3, 6, 6])
    assert list(attempts["locality"]) == ["node", "rack", "remote", "remote"]


def test_delay_counts_only_the_time_for_which_a_declined_device_is_free():
    # n1 is free from 0 to 2, is taken until 12, and the last second of the wait runs then.
    work = job("j", located(2)), job("other", stage("s", 10), submit_s=2)
    cluster = {"nodes": 2, "devices": {"cpu": 1}}
    attempts = checked(scenario_of(*work, policies=["delay:wait_s=3"], cluster=cluster)).attempts
    assert attempts.query("locality == 'rack'")["start_s"].item() == approx(13)


def test_delay_waits_through_heartbeats():
    cluster = {"nodes": 2, "devices": {"cpu": 1}, "heartbeat_s": 1}
    scenario = scenario_of(
        job("j", located(2)), policies=["delay:wait_s=3"], cluster=cluster, seeds=8
    )
    for _, starts_s in checked(scenario).attempts.groupby("seed")["start_s"]:
        assert 3 <= starts_s.max() - starts_s.min() < 4


def test_delay_finds_the_holders_on_a_large_idle_cluster():
    work = job("j", stage("map", 10, tasks=5, input_bytes=1))
    summary = checked(scenario_of(work, policies=["delay"], cluster={"nodes": 500})).summary
    assert (summary["node_local"][0], summary["makespan_s"][0]) == (1, 10)


@pytest.mark.parametrize("policy", ["delay", "mdps", "mdps-adaptive"])
def test_a_job_that_waits_for_locality_starts_no_early_reduce_meanwhile(policy):
    maps = located(3, work_s=10) | {"input_bytes": 10**9}
    work = job("j", maps, stage("reduce", 1, after={"map": 0}, slow_start=0))
    cluster = {"nodes": 4, "devices": {"cpu": 1}}
    attempts = checked(scenario_of(work, policies=[policy], cluster=cluster)).attempts
    starts_s = attempts.groupby("stage")["start_s"].max()
    assert starts_s["reduce"] == starts_s["map"]


def test_least_loaded_joins_the_emptiest_replica_and_goes_remote_only_if_all_are_full():
    maps = stage("map", 10, tasks=7, input_bytes=1, replicas=[["n0", "n1"]] * 7)
    groups = [{"devices": {"cpu": 2}}, {"devices": {"cpu": 4}}, {"devices": {"cpu": 8}}]
    scenario = scenario_of(job("j", maps), policies=["least-loaded"], cluster={"groups": groups})
    attempts = checked(scenario | {"seeds": 3}).attempts
    assert set(attempts["start_s"]) == {0}
    assert attempts["node"].value_counts().to_dict() == {"n0": 6, "n1": 12, "n2": 3}
    scenario["workload"] = {"jobs": [job("j", maps | {"tasks": 3, "replicas": [["n0", "n1"]] * 3})]}
    assert sorted(checked(scenario).attempts["node"]) == ["n0", "n1", "n1"]
