"""Shares, limits and preemption, against arithmetic and published cases."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched import InputError, run
from mrsched.policies.queues.shares import fair_shares
from tests.helpers import checked, job, scenario_of, stage

# Hadoop's own expected values: slots, demands, min shares, weights, shares.
HADOOP_CASES = [
    (40, [100, 50, 11, 3], [0, 0, 0, 0], [1, 1, 1, 1], [13, 13, 11, 3]),
    (40, [100, 10, 10, 3], [20, 20, 0, 2], [1, 1, 1, 1], [20, 10, 7, 3]),
    (45, [100, 50, 30, 20], [0, 0, 0, 0], [2, 1, 1, 0.5], [20, 10, 10, 5]),
    (45, [10, 11, 30, 20], [20, 0, 5, 15], [2, 1, 1, 0.5], [10, 10, 10, 15]),
]


def flat(name, tasks, queue=None, work_s=100, memory_mb=0, width=1, **settings):
    tasks = stage("map", work_s, tasks=tasks, memory_mb=memory_mb, width=width)
    return job(name, tasks, queue=queue or name, **settings)


def simulate(slots, queues, *jobs, policy="fair", **cluster):
    cluster = {"nodes": 1, "devices": {"cpu": slots}, **cluster}
    return checked(scenario_of(*jobs, policies=[policy], cluster=cluster, queues=queues))


def held(results, at_s):
    rows = results.attempts.query("start_s <= @at_s < finish_s")
    return rows.groupby("job")["width"].sum().to_dict()


def starts(results):
    return dict(zip(results.jobs["job"], results.jobs["start_s"], strict=True))


@pytest.mark.parametrize(("slots", "demands", "floors", "weights", "shares"), HADOOP_CASES)
def test_hadoops_fair_shares(slots, demands, floors, weights, shares):
    assert fair_shares(slots, demands, floors, weights) == pytest.approx(shares)
    names = "abcd"
    terms = zip(names, floors, weights, strict=True)
    pools = {name: {"min_share": floor, "weight": weight} for name, floor, weight in terms}
    for policy in ("fair", "quincy"):
        results = simulate(slots, {"pools": pools}, *map(flat, names, demands), policy=policy)
        assert held(results, 1) == dict(zip(names, shares, strict=True))


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    total=st.integers(0, 50),
    claims=st.lists(st.tuples(st.integers(0, 30), st.integers(0, 20), st.integers(1, 4))),
)
def test_shares_use_all_that_is_wanted_and_no_more(total, claims):
    demands, floors, weights = ([claim[at] for claim in claims] for at in range(3))
    shares = fair_shares(total, demands, floors, weights)
    assert sum(shares) == pytest.approx(min(total, sum(demands)))
    assert all(share <= demand + 1e-9 for share, demand in zip(shares, demands, strict=True))


def test_nested_pools_share_their_parents_part():
    pools = {"a": {}, "team": {"weight": 2, "pools": {"b": {"weight": 3}, "c": {}}}}
    jobs = flat("a", 50), flat("b", 50, "root.team.b"), flat("c", 50)
    assert held(simulate(12, {"pools": pools}, *jobs), 1) == {"a": 4, "b": 6, "c": 2}


@pytest.mark.parametrize("order", ["fair", "capacity", "spark-pools"])
@pytest.mark.parametrize("limit", [{"max_share": 2}, {"max_memory_mb": 2000}])
def test_a_task_that_waits_for_its_heartbeat_counts_towards_a_limit(order, limit):
    tasks = flat("a", 6, work_s=8, memory_mb=1000)
    queues = {"pools": {"a": limit}}
    results = simulate(1, queues, tasks, policy=f"{order}+eft", nodes=4, heartbeat_s=3)
    assert max(held(results, at_s)["a"] for at_s in results.attempts["start_s"]) == 2


def test_a_pool_can_take_its_jobs_by_arrival():
    jobs = flat("a1", 3, "a"), flat("a2", 9, "a"), flat("b1", 9, "b"), flat("b2", 9, "b")
    results = simulate(8, {"pools": {"a": {"order": "fifo"}, "b": {}}}, *jobs)
    assert held(results, 1) == {"a1": 3, "a2": 1, "b1": 2, "b2": 2}


@pytest.mark.parametrize("queues", [("a", "b"), ("one", "one")])
def test_the_example_of_the_drf_paper(queues):
    """9 CPUs and 18 GB; tasks of 1 CPU and 4 GB against tasks of 3 CPUs and 1 GB."""
    a = flat("a", 9, queues[0], memory_mb=4000)
    b = flat("b", 9, queues[1], memory_mb=1000 / 3, width=3)
    assert held(simulate(9, {"order": "drf"}, a, b, memory_mb=18_000), 1) == {"a": 3, "b": 6}


def test_drf_differs_from_sharing_devices():
    jobs = flat("a", 20, memory_mb=3000), flat("b", 20, memory_mb=500)
    shares = {
        order: held(simulate(12, {"order": order}, *jobs, memory_mb=18_000), 1)
        for order in ("fair", "drf")
    }
    assert shares == {"fair": {"a": 5, "b": 6}, "drf": {"a": 4, "b": 8}}


@pytest.mark.parametrize("limit", [{"max_share": 3}, {"max_share": "35%"}, {"max_memory_mb": 3500}])
def test_a_limit_holds_on_an_idle_cluster(limit):
    pools = {"team": {**limit, "pools": {"a": {}}}}
    results = simulate(10, {"pools": pools}, flat("a", 6, memory_mb=1000))
    assert results.summary["makespan_s"][0] == 200


def test_reduces_do_not_fill_a_limited_pool():
    reduces = stage("reduce", 1, tasks=8, after={"map": 0}, slow_start=0)
    early = job("a", stage("map", 10), reduces, queue="a")
    assert held(simulate(16, {"pools": {"a": {"max_share": 6}}}, early), 1) == {"a": 1 + 3}


@pytest.mark.parametrize("limit", [{"pools": {"p": {"max_jobs": 1}}}, {"user_max_jobs": {"*": 1}}])
def test_jobs_beyond_a_limit_wait_their_turn(limit):
    jobs = [flat(name, 1, "p", user="u") for name in "abc"]
    assert starts(simulate(4, limit, *jobs)) == {"a": 0, "b": 100, "c": 200}


@pytest.mark.parametrize(
    ("terms", "killed"),
    [
        ({"min_share": 1, "min_share_timeout_s": 5}, 1),
        ({"fair_share_timeout_s": 5}, 3),
        ({"min_memory_mb": 2000, "min_share_timeout_s": 5}, 2),
    ],
)
def test_a_starved_pool_preempts_after_its_timeout(terms, killed):
    jobs = flat("a", 6, memory_mb=1000), flat("b", 6, work_s=10, submit_s=20, memory_mb=1000)
    results = simulate(6, {"pools": {"a": {}, "b": terms}}, *jobs, memory_mb=6000)
    assert held(results, 24) == {"a": 6}
    assert held(results, 25) == {"a": 6 - killed, "b": killed}
    assert (results.attempts["outcome"] == "killed").sum() == killed
    done = results.attempts.query("job == 'a' and outcome == 'done'")
    assert set(done["finish_s"] - done["start_s"]) == {100}  # killed work is lost


def test_preemption_frees_memory_when_slots_are_to_spare():
    jobs = flat("a", 4, memory_mb=1000), flat("b", 4, submit_s=20, memory_mb=1000)
    results = simulate(16, {"fair_share_timeout_s": 5}, *jobs, memory_mb=4000)
    assert held(results, 25) == {"a": 2, "b": 2}


def test_a_victim_that_ranks_first_does_not_take_its_device_back():
    pools = {"a": {"min_memory_mb": 1000}, "b": {"min_share": 1, "min_share_timeout_s": 5}}
    results = simulate(1, {"pools": pools}, flat("a", 1, memory_mb=1000), flat("b", 1))
    assert list(results.jobs["finish_s"]) == [205, 105]


def test_the_newest_task_is_killed():
    jobs = flat("old", 1, "a"), flat("new", 1, "a", submit_s=5), flat("b", 1, submit_s=10)
    assert held(simulate(2, {"fair_share_timeout_s": 1}, *jobs), 11) == {"old": 1, "b": 1}


@pytest.mark.parametrize("more", [{"preemption": False}, {"pools": {"a": {"preemptable": False}}}])
def test_preemption_can_be_turned_off(more):
    jobs = flat("a", 2), flat("b", 2, submit_s=20)
    assert starts(simulate(2, {"fair_share_timeout_s": 5, **more}, *jobs))["b"] == 100


def test_the_clock_of_a_pool_that_was_served_does_not_run():
    jobs = flat("b1", 1, "b"), flat("a", 3), flat("b2", 1, "b", submit_s=50)
    queues = {"fair_share_timeout_s": 5, "fair_share_threshold": 1}
    assert starts(simulate(4, queues, *jobs))["b2"] == 55


def test_a_preempted_device_waits_for_a_job_that_delays():
    far = stage("map", 10, input_bytes=1, replicas=[["n0"]])
    jobs = flat("a1", 1, "a"), flat("a2", 1, "a", submit_s=1), job("b", far, queue="b", submit_s=5)
    groups = [{"nodes": 1}, {"nodes": 1, "joins_s": 1}]
    queues = {"fair_share_timeout_s": 1}
    results = simulate(1, queues, *jobs, policy="delay:wait_s=3", nodes=None, groups=groups)
    assert starts(results)["b"] == pytest.approx(9)
    assert (results.attempts["outcome"] == "killed").sum() == 1


def test_capacities_are_shared_out_and_jobs_go_by_arrival():
    pools = {"a": {"weight": 25}, "b": {"weight": 75}}
    jobs = flat("a1", 9, "a"), flat("a2", 9, "a"), flat("b", 9)
    assert held(simulate(8, {"pools": pools}, *jobs, policy="capacity"), 1) == {"a1": 2, "b": 6}


def test_a_user_gets_a_multiple_of_the_queues_capacity():
    pools = {"a": {"weight": 25, "user_limit_factor": 1.5}, "b": {"weight": 75}}
    jobs = [flat(f"j{at}", 9, "a", user=user) for at, user in enumerate("uuv")]
    assert held(simulate(8, {"pools": pools}, *jobs, policy="capacity"), 1) == {"j0": 3, "j2": 3}


@pytest.mark.parametrize(("users", "each"), [(2, [6, 6]), (3, [4, 4, 4]), (5, [3, 3, 3, 3])])
def test_the_minimum_user_limit_of_yarns_manual(users, each):
    """At 25%, two users get half each, three a third, and four or more a quarter."""
    jobs = [flat(f"j{at}", 20, "a", user=f"u{at}") for at in range(users)]
    results = simulate(12, {"pools": {"a": {"user_min_part": 0.25}}}, *jobs, policy="capacity")
    assert list(held(results, 1).values()) == each


def test_a_later_job_in_an_undeclared_queue_leaves_the_user_limits_as_they_are():
    queues = {"pools": {"a": {"user_min_part": 0.25}}}
    jobs = [flat(f"j{at}", 20, "a", user=f"u{at}") for at in range(2)]
    for later in ([], [flat("other", 1, submit_s=900)]):
        rows = simulate(
            12, queues, *jobs, *later, policy="capacity", heartbeat_s=1, starts_per_heartbeat=1
        ).attempts
        # Each user may have half of the 12 slots, so the first takes six before the second starts.
        assert list(rows.sort_values("start_s")["job"][:7]) == ["j0"] * 6 + ["j1"]


def test_an_undeclared_queue_is_created_or_sent_to_the_default():
    scenario = scenario_of(flat("typo", 1), queues={"pools": {"a": {}}})
    assert "'typo' is not declared, so it has the default" in run(scenario).notes[0]
    scenario["queues"]["default_pool"] = "a"
    assert "its jobs go to 'a'" in run(scenario).notes[0]


@pytest.mark.parametrize(
    ("queues", "message"),
    [
        ({"pools": {"a": {"max_share": "10%"}}}, "'a' may hold 0.1 devices, less than the 1"),
        ({"pools": {"a": {"max_jobs": 0}}}, "'a' may run no jobs"),
        ({"pools": {"a": {"max_share": "lots"}}}, "pools.a.max_share: it should be a number or a"),
        ({"pools": {"a": {"max_share": -1}}}, "pools.a.max_share: .*greater than or equal to 0"),
        ({"pools": {"a": {"wieght": 1}}}, "did you mean 'weight'"),
        ({"pools": {"a": {"pools": {"x": {}}}}}, "'a' holds pools, not jobs"),
        ({"pools": {p: {"pools": {"a": {}}} for p in "xy"}}, "'a' could be x.a or y.a"),
        ({"pools": {"main": {}}, "default_pool": "mian"}, "did you mean 'main'"),
    ],
)
def test_bad_queues_get_a_message(queues, message):
    with pytest.raises(InputError, match=message):
        run(scenario_of(flat("a", 1), queues=queues))
