"""The locality policies, on cases that can be worked by hand."""

from itertools import permutations
from random import Random

import pytest

from tests.helpers import checked, job, scenario_of, stage

MB = 10**6


def maps(*holders, work_s=10, size=1):
    replicas = [[f"n{node}" for node in nodes] for nodes in holders]
    return stage("map", work_s, tasks=len(holders), input_bytes=size, replicas=replicas)


def attempts(policy, *jobs, nodes=2, slots=1, tables=None, **cluster):
    cluster = {"nodes": nodes, "devices": {"cpu": slots}, **cluster}
    scenario = scenario_of(*jobs, policies=[policy], cluster=cluster, **(tables or {}))
    return checked(scenario).attempts.sort_values("start_s")


def start_times(rows):
    return [round(start_s, 3) for start_s in rows["start_s"]]


def test_spark_goes_one_level_out_for_each_wait():
    rows = attempts("spark", job("j", maps([0], [0], [0])), nodes=4, racks=2)
    assert start_times(rows) == [0, 3, 6]
    assert list(rows["locality"]) == ["node", "rack", "remote"]


def test_spark_without_a_wait_still_prefers_the_local_node():
    rows = attempts("spark:wait_s=0", job("j", maps([5], [5])), nodes=8)
    assert start_times(rows) == [0, 0]
    assert rows["node"].iloc[0] == "n5"


def test_the_old_timer_rule_leaves_a_node_idle_for_good():
    """Local launches 2 s apart keep resetting a 3 s timer: why Spark 3.1 changed the rule."""
    hot = job("j", maps(*[[0]] * 10, work_s=2))
    assert set(attempts("spark:legacy=true", hot)["node"]) == {"n0"}
    # Now only the launches at 4 and 8 s reset it: n1 is busy then, so no offer is refused.
    assert start_times(attempts("spark", hot).query("node == 'n1'")) == [3, 7, 11]


def test_sparks_fair_mode_is_fifo_inside_a_pool():
    jobs = [job(name, stage("map", 10, tasks=4), queue=name[0]) for name in ("a1", "a2", "b1")]
    first = attempts("spark", *jobs, slots=2).query("start_s == 0")
    assert list(first["job"]) == ["a1"] * 4
    first = attempts("spark", *jobs, slots=2, tables={"queues": {"preemption": False}})
    assert sorted(first.query("start_s == 0")["job"]) == ["a1", "a1", "b1", "b1"]


def test_capacity_waits_for_as_many_offers_as_there_are_nodes():
    """The two idle nodes miss once a second each, so the fourth offer comes at 1 s."""
    rows = attempts("capacity", job("j", maps([0], [0])), nodes=3, tables={"seeds": 5})
    assert set(start_times(rows.query("locality == 'rack'"))) <= {1, 2}
    rows = attempts("capacity", job("j", maps([0], [0])), nodes=2, heartbeat_s=3)
    assert 6 < rows["start_s"].diff().iloc[1] < 9


def test_capacity_waits_for_forty_offers_on_a_large_cluster():
    groups = [{"nodes": 1, "joins_s": 999}, {"nodes": 1}, {"nodes": 98, "joins_s": 999}]
    for policy, wait_s in (("capacity", 40), ("missed-offers:rack_after=7", 7)):
        rows = attempts(policy, job("j", maps([0])), nodes=None, groups=groups)
        assert start_times(rows) == [wait_s]


def test_capacity_starts_one_off_rack_task_in_a_heartbeat():
    groups = [{"rack": "a", "joins_s": 999}, {"rack": "b"}]
    rows = attempts("capacity", job("j", maps([0], [0], [0])), nodes=None, slots=3, groups=groups)
    assert start_times(rows) == [2, 3, 4]


@pytest.mark.parametrize("policy", ["capacity", "spark", "quincy", "maxweight"])
def test_no_reduce_takes_a_device_while_a_map_waits(policy):
    reduces = stage("reduce", 1, tasks=2, after={"map": 0}, slow_start=0)
    rows = attempts(policy, job("j", maps(*[[0]] * 6), reduces), nodes=4)
    by_stage = rows.groupby("stage")["start_s"]
    assert by_stage.min()["reduce"] >= by_stage.max()["map"]


def test_quincy_moves_as_few_bytes_as_any_assignment():
    for seed in range(12):
        random = Random(seed)
        holders = [random.sample(range(6), random.randint(1, 2)) for _ in range(6)]
        sizes = [random.randint(1, 100) * MB for _ in holders]

        def moved(nodes, holders=holders, sizes=sizes):
            return sum(
                0 if node in own else size * (1 if node // 3 in {n // 3 for n in own} else 2)
                for node, own, size in zip(nodes, holders, sizes, strict=True)
            )

        jobs = [
            job(f"j{at}", maps(*holders[at : at + 3], size=sizes[at : at + 3])) for at in (0, 3)
        ]
        rows = attempts("quincy", *jobs, nodes=6, racks=2).sort_values(["job", "task"])
        assert set(rows["start_s"]) == {0}
        chosen = [int(name[1:]) for name in rows["node"]]
        assert moved(chosen) == min(map(moved, permutations(range(6))))


def test_quincy_puts_fairness_before_locality():
    local, far = job("local", maps([0], [1], [0], [1])), job("far", maps([2], [2], size=999 * MB))
    groups = [{"nodes": 2}, {"nodes": 1, "joins_s": 999}]
    rows = attempts("quincy", local, far, nodes=None, slots=2, groups=groups)
    assert sorted(rows.query("start_s == 0")["job"]) == ["far", "far", "local", "local"]


def test_quincy_lets_locality_choose_between_equal_claims():
    groups = [{"nodes": 1}, {"nodes": 1, "joins_s": 999}]
    jobs = job("far", maps([1])), job("local", maps([0]))
    assert list(attempts("quincy", *jobs, nodes=None, groups=groups)["job"]) == ["local", "far"]


def test_quincy_does_not_plan_a_task_whose_data_is_still_on_its_way():
    """The cheaper block crosses a slow link. The dearer one is there at 1 s."""
    groups = [{"rack": "a"}, {"rack": "a", "joins_s": 999}, {"rack": "b", "joins_s": 999}]
    network = {"network": "overlapped", "cross_rack_mb_s": 1, "groups": groups}
    jobs = [job(name, maps([1], [2], size=[125 * MB, 5 * MB])) for name in "ab"]
    assert start_times(attempts("quincy", *jobs, nodes=None, slots=2, **network)) == [1, 1, 11, 11]


def test_quincy_finds_the_replicas_on_a_large_idle_cluster():
    rows = attempts("quincy", job("j", maps(*([n] for n in range(0, 600, 3)))), nodes=600)
    assert set(rows["locality"]) == {"node"}
    assert set(rows["start_s"]) == {0}


def test_maxweight_sends_every_other_task_of_a_hot_node_to_the_remote_queue():
    rows = attempts("maxweight", job("j", maps(*[[0]] * 6)), nodes=8, tables={"seeds": 3})
    assert start_times(rows.query("node == 'n0' and seed == 0")) == [0, 10, 20]
    assert set(rows.query("node != 'n0'")["start_s"]) == {0}


@pytest.mark.parametrize(("slowdown", "order"), [(1, "lrlrlr"), (1.5, "llrrlr"), (9, "lllrrr")])
def test_maxweight_serves_the_queue_of_greater_weight(slowdown, order):
    """Node 1 has not joined, so its three tasks are in the remote queue."""
    groups = [{"nodes": 1}, {"nodes": 1, "joins_s": 999}]
    jobs = job("r", maps([1], [1], [1])), job("l", maps([0], [0], [0]))
    rows = attempts(f"maxweight:slowdown={slowdown}", *jobs, nodes=None, groups=groups)
    assert "".join(rows["job"]) == order


def test_maxweight_keeps_early_reduces_from_filling_the_node_that_a_map_needs():
    first = stage("first", 10)
    second = maps([0], [1], [2], [3]) | {"after": {"first": 0}}
    reduces = stage("reduce", 1, tasks=4, after={"map": 0}, slow_start=0)
    rows = attempts("maxweight", job("j", first, second, reduces), nodes=4, slots=2)
    assert rows["finish_s"].max() == 21


def test_maxweight_moves_the_queue_of_a_lost_node():
    faults = {"faults": {"outages": [{"node": "n0", "at_s": 5}]}}
    rows = attempts("maxweight", job("j", maps(*[[0]] * 4)), tables=faults)
    assert list(rows.query("outcome == 'done'")["node"]) == ["n1"] * 4


def test_spark_offers_a_freed_core_before_it_submits_the_job_s_next_stage():
    first = job("first", stage("map", 1), stage("reduce", 1, after={"map": 0}))
    assert start_times(attempts("spark", first, nodes=1)) == [0, 1]
    rows = attempts("spark", first, job("second", stage("map", 5, tasks=2)), nodes=1)
    assert list(rows["job"]) == ["first", "second", "first", "second"]
    assert start_times(rows) == [0, 1, 6, 7]


def test_spark_breaks_a_tie_between_pools_by_name():
    jobs = [job(name, stage("s", 1), queue=name) for name in ("q2", "q10", "q1")]
    rows = attempts("spark", *jobs, nodes=1, tables={"queues": {"order": "fair"}})
    assert list(rows["job"]) == ["q1", "q10", "q2"]
