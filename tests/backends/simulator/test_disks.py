"""Shared disks, worked by hand and against the formulas for processor sharing."""

import numpy as np
import pytest
from pytest import approx

from mrsched import Policy, ReadCost, Start, Stop, Wake
from tests.helpers import checked, job, scenario_of, stage

MB = 10**6
ONE_NODE = {"nodes": 1, "devices": {"cpu": 4}, "disk_mb_s": 100}


def reader(name, work_s, size_mb=1000, on=("n0",), tasks=1, **settings):
    maps = stage("map", work_s, tasks=tasks, input_bytes=size_mb * MB, replicas=[list(on)] * tasks)
    return job(name, maps, **settings)


def finishes(*jobs, cluster=ONE_NODE, policy=None, **tables):
    return list(checked(scenario_of(*jobs, cluster=cluster, **tables), policy).jobs["finish_s"])


def apart(holders, workers, **cluster):
    """A cluster whose first nodes only hold blocks."""
    groups = [{"nodes": holders, "devices": {"disk": 1}}, {"nodes": workers, "devices": {"cpu": 2}}]
    return {"groups": groups, "disk_mb_s": 100, **cluster}


@pytest.mark.parametrize("policy", ["fifo", "delay", "heft", "tiresias"])
@pytest.mark.parametrize(
    "tasks, work_s, makespan_s", [(1, 10, 10), (2, 10, 20), (2, 20, 20), (4, 20, 40), (1, 0, 10)]
)
def test_tasks_share_their_node_s_disk(policy, tasks, work_s, makespan_s):
    assert finishes(reader("j", work_s, tasks=tasks), policies=[policy]) == approx([makespan_s])


def test_a_disk_without_a_limit_slows_nobody():
    assert finishes(reader("j", 10, tasks=4), cluster={"nodes": 1, "devices": {"cpu": 4}}) == [10]


def test_what_a_modest_reader_does_not_want_goes_to_the_others():
    # `a` gets the 20 MB/s that it wants. The others get 40 each, and 50 once it has ended.
    work = reader("a", 10, 200), reader("b", 10), reader("c", 10)
    assert finishes(*work) == approx([10, 22, 22])


def test_a_task_without_a_block_does_not_use_the_disk():
    assert finishes(reader("a", 10), job("b", stage("s", 10))) == approx([10, 10])


def test_a_faster_device_wants_more_of_the_disk():
    assert finishes(reader("j", 20, tasks=2), cluster=ONE_NODE | {"speed": 2}) == approx([20])
    assert finishes(reader("j", 20), cluster=ONE_NODE | {"speed": 2}) == approx([10])


def test_a_remote_reader_shares_the_disk_with_a_local_one():
    cluster = {"nodes": 2, "devices": {"cpu": 1}, "disk_mb_s": 100, "bandwidth_mb_s": 1000}
    attempts = checked(scenario_of(reader("j", 10, tasks=2), cluster=cluster)).attempts
    assert sorted(attempts["locality"]) == ["node", "rack"]
    assert list(attempts["finish_s"]) == approx([20, 20])


@pytest.mark.parametrize("network", ["fixed", "shared", "overlapped"])
@pytest.mark.parametrize("bandwidth_mb_s, finish_s", [(125, 10), (25, 40)])
def test_a_remote_block_streams_no_faster_than_its_link(network, bandwidth_mb_s, finish_s):
    cluster = apart(1, 1, network=network, bandwidth_mb_s=bandwidth_mb_s)
    assert finishes(reader("j", {"cpu": 10}), cluster=cluster) == approx([finish_s])


@pytest.mark.parametrize("network, finish_s", [("fixed", 10), ("shared", 20)])
def test_streams_from_two_disks_share_the_link_of_their_node(network, finish_s):
    work = reader("a", {"cpu": 10}), reader("b", {"cpu": 10}, on=["n1"])
    cluster = apart(2, 1, network=network, bandwidth_mb_s=100)
    assert finishes(*work, cluster=cluster) == approx([finish_s] * 2)


def test_remote_readers_spread_over_the_replicas():
    work = reader("j", {"cpu": 10}, on=["n0", "n1"], tasks=2)
    assert finishes(work, cluster=apart(2, 1, bandwidth_mb_s=1000)) == approx([10])


def test_a_straggler_reads_as_slowly_as_it_works():
    faults = {"straggler_rate": 1, "straggler_slowdown": 2}
    assert finishes(reader("j", 10, tasks=2), faults=faults) == approx([20])


@pytest.mark.parametrize("work_s", [10, 0])
def test_a_preempted_task_frees_the_disk_and_keeps_what_it_really_did(work_s):
    class Pauses(Policy):
        def decide(self, view):
            tasks = {job.id: job.stages[0].task(0) for job in view.jobs}
            if view.now == 0:
                yield from (Start(tasks["a"], 0), Start(tasks["b"], 0), Wake(10))
            elif view.now == 10:
                yield Stop(tasks["b"])
            elif list(tasks) == ["b"]:
                yield Start(tasks["b"], 0)

    # Each has done half by 10 s. Then `a` ends alone, and `b` after it.
    assert finishes(reader("a", work_s), reader("b", work_s), policy=Pauses) == approx([15, 20])


@pytest.mark.parametrize("sizes", ["constant", "exponential"])
def test_one_disk_is_a_processor_sharing_queue(sizes):
    # In M/G/1-PS a job of length x takes x / (1 - load), whatever the lengths' distribution.
    # Served in turn, constant lengths would give a mean of 1.5.
    random, count, load = np.random.default_rng(0), 8000, 0.5
    lengths_s = np.ones(count) if sizes == "constant" else random.exponential(size=count)
    arrivals_s = random.exponential(1 / load, count).cumsum()
    work = [
        job(f"j{n}", stage("s", 0, input_bytes=round(100 * MB * length_s)), submit_s=at_s)
        for n, (length_s, at_s) in enumerate(
            zip(lengths_s.tolist(), arrivals_s.tolist(), strict=True)
        )
    ]
    scenario = scenario_of(*work, cluster=ONE_NODE | {"devices": {"cpu": 64}})
    responses_s = checked(scenario).jobs["response_s"].to_numpy()
    for chosen in (lengths_s <= 1, lengths_s >= 1):
        expected_s = lengths_s[chosen].mean() / (1 - load)
        assert responses_s[chosen].mean() == approx(expected_s, rel=0.05)


def seen_before_each_start(*jobs, cluster):
    """Start every task on the last node. Return its cost and n0's disk as they were just before."""
    seen = []

    class Looks(Policy):
        def decide(self, view):
            node = len(view.cluster.nodes) - 1
            for task in list(view.jobs[0].ready_tasks()) if view.jobs else ():
                seen.append((view.read_cost(task, node), view.disk_readers(0), view.disk_load(0)))
                yield Start(task, node)

    checked(scenario_of(*jobs, cluster=cluster), Looks)
    return seen


def test_the_view_shows_what_a_read_costs_under_the_present_load():
    costs, readers, loads = zip(
        *seen_before_each_start(reader("j", 20, tasks=4), cluster=ONE_NODE), strict=True
    )
    assert (readers, loads) == ((0, 1, 2, 3), (0, 0.5, 1, 1.5))
    # The third takes 30 s, in which two others lose a third of their speed. The fourth takes 40 s,
    # in which three others lose a quarter.
    assert np.array(costs) == approx(np.array([[0] * 4, [0] * 4, [10, 0, 20, 0], [20, 0, 30, 0]]))


def test_the_view_tells_a_slow_link_from_contention():
    work, cluster = reader("j", {"cpu": 10}), apart(1, 1, bandwidth_mb_s=25)
    assert seen_before_each_start(work, cluster=cluster) == [(ReadCost(30, 30, 0, 0), 0, 0)]
    del cluster["disk_mb_s"]  # the block is then fetched before the work
    assert seen_before_each_start(work, cluster=cluster) == [(ReadCost(40, 40, 0, None), 0, 0)]
