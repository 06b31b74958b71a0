"""The smallest, the shortest and the longest workloads."""

import pytest
from pytest import approx

from tests.helpers import checked_runs, job, scenario_of, stage

POLICIES = ["fifo", "fair", "shortest", "delay", "mdps", "mdps-adaptive"]


def finishes_s(*jobs, policies=POLICIES, **tables):
    runs = checked_runs(scenario_of(*jobs, policies=policies, **tables))
    return [[row.finish_s for row in run.records.jobs] for run in runs]


@pytest.mark.parametrize("network", ["fixed", "shared", "overlapped"])
def test_zero_length_tasks_take_no_time(network):
    maps = stage("map", 0, tasks=5, input_bytes=10**8)
    work = job("j", maps, stage("reduce", 0, tasks=2, after={"map": 1e9}), submit_s=7)
    cluster = {"nodes": 1, "network": network}
    assert finishes_s(work, cluster=cluster) == [[7]] * len(POLICIES)


def test_each_zero_length_task_waits_for_a_heartbeat_of_its_own():
    cluster = {"nodes": 1, "devices": {"cpu": 1}, "heartbeat_s": 3}
    for run in checked_runs(scenario_of(job("j", stage("map", 0, tasks=4)), cluster=cluster)):
        assert list(run.attempts["start_s"].diff()[1:]) == approx([3, 3, 3])


def test_a_finish_an_arrival_and_an_outage_at_one_time_are_one_instant():
    work = job("a", stage("map", 0.1 + 0.2)), job("b", stage("map", 1), submit_s=0.3)
    faults = {"outages": [{"node": "n0", "at_s": 0.3, "for_s": 2}]}
    (run,) = checked_runs(scenario_of(*work, faults=faults | {"outages": []}))
    assert run.records.decisions == 3
    assert finishes_s(*work, faults=faults) == [approx([0.3, 3.3])] * len(POLICIES)


def test_a_task_whose_output_was_lost_runs_again_once_its_block_has_arrived():
    read = stage("read", 2, input_bytes=10**8, replicas=[["n0", "n2"]])
    work = job("j", read, stage("sum", 5, after={"read": 1}))
    cluster = {"nodes": 3, "network": "overlapped", "bandwidth_mb_s": 1}
    outages = [{"node": "n2", "at_s": 0, "for_s": 500}, {"node": "n0", "at_s": 3, "for_s": 500}]
    ends_s = finishes_s(work, policies=["fifo"], cluster=cluster, faults={"outages": outages})
    assert ends_s == [approx([100 + 2 + 5])]


def test_like_jobs_that_arrive_together_end_in_waves():
    work = [job(f"j{place}", stage("map", 5)) for place in range(12)]
    waves_s = [5] * 4 + [10] * 4 + [15] * 4
    assert finishes_s(*work, cluster={"nodes": 2}) == [waves_s] * len(POLICIES)


@pytest.mark.parametrize("heartbeat_s", [0, 3])
def test_one_job_and_no_jobs(heartbeat_s):
    cluster = {"nodes": 3, "heartbeat_s": heartbeat_s, "speculation": True}
    assert finishes_s(cluster=cluster) == [[]] * len(POLICIES)
    for (finish_s,) in finishes_s(job("j", stage("map", 5)), cluster=cluster):
        assert 5 <= finish_s <= 5 + heartbeat_s


def test_speculation_outlasts_a_task_of_thirty_years():
    cluster = {"nodes": 1, "devices": {"cpu": 1}, "speculation": True}
    (run,) = checked_runs(scenario_of(job("j", stage("map", 1e9)), cluster=cluster))
    assert run.records.jobs[0].finish_s == 1e9
    assert run.records.decisions < 20_000
