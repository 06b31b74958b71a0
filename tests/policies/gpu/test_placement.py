"""What a wide task's nodes and racks cost it, and which the policies choose. All worked by hand."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import mrsched
from mrsched import Policy, Resize, Start, Wake
from mrsched.results.checker import violations
from tests.helpers import checked, checked_runs, job, scenario_of, stage

SLOW = {"cross_node_slowdown": 2, "cross_rack_slowdown": 3}
TWO_RACKS = {"nodes": 4, "racks": 2, "devices": {"gpu": 4}, **SLOW}  # n0 and n1 share a rack
TWO_NODES = {"nodes": 2, "devices": {"gpu": 2}, "cross_node_slowdown": 2}


def on_nodes(*counts):
    """A policy that starts the only task on so many GPUs of each node."""

    class Fixed(Policy):
        def decide(self, view):
            for task in view.arrived[0].ready_tasks() if view.arrived else ():
                devices = [(node, "gpu", count) for node, count in enumerate(counts) if count]
                told.append(view.slowdown(task, devices))
                yield Start(task, devices)

    told = Fixed.told = []
    return Fixed


@pytest.mark.parametrize(
    ("counts", "changes", "slowdown"),
    [
        ((4,), {}, 1),
        ((2, 2), {}, 2),
        ((2, 0, 2), {}, 3),
        ((4, 4), {}, 1),  # no fewer nodes could hold it
        ((3, 3), {}, 1),
        ((4, 0, 4), {}, 3),  # as few nodes as can be, but one rack would do
        ((4, 4, 4), {}, 1),
        ((4, 4, 2, 2), {}, 2),  # it needs both racks, but only three nodes
        ((2, 0, 2), {"cross_rack_slowdown": None}, 2),
        ((4, 0, 4), {"cross_rack_slowdown": None}, 1),
        ((2, 2), {"memory_mb": 2}, 1),  # a node has memory for only two
        ((1, 1, 1, 1), dict.fromkeys(SLOW), 1),
    ],
)
def test_a_task_is_slowed_by_nodes_and_racks_that_it_does_not_need(counts, changes, slowdown):
    work, policy = job("j", stage("s", 100, width=sum(counts), memory_mb=1)), on_nodes(*counts)
    found = checked(scenario_of(work, cluster=TWO_RACKS | changes), policy)
    assert (found.jobs["finish_s"][0], policy.told) == (100 * slowdown, [slowdown])


def test_the_checker_notices_a_scattered_task_that_ran_at_full_speed():
    work = job("j", stage("s", 100, width=2))
    free = scenario_of(work, cluster=TWO_NODES | {"cross_node_slowdown": 1})
    (run,) = checked_runs(free, on_nodes(1, 1))
    cluster = replace(run.setup.cluster, cross_node_slowdown=2.0)
    (message,) = violations(replace(run, setup=replace(run.setup, cluster=cluster)))
    assert "50% of its work" in message


def test_a_move_onto_one_node_restores_the_full_speed():
    class Moving(on_nodes(1, 1)):
        def decide(self, view):
            yield from super().decide(view)
            for run in view.running:
                assert view.room(run.task, "gpu") == {0: 2, 1: 2}
                yield Resize(run.task, [(0, "gpu", 2)]) if view.now else Wake(40)

    scenario = scenario_of(job("j", stage("s", 100, width=2)), cluster=TWO_NODES | {"restart_s": 5})
    assert checked(scenario, Moving).jobs["finish_s"][0] == 40 + 5 + 80


def fragmented(training, policy, **cluster):
    """At 20 s, a job that wants two GPUs finds one free on each node, until 1,000 s."""
    jobs = [(0, 1000, 1), (1, 10, 1), (2, 998, 1), (20, 100, 2)]
    return checked(training(policy, *jobs, cluster=TWO_NODES | {"restart_s": 7} | cluster))


@pytest.mark.parametrize(
    ("policy", "finish_s", "last_s"),
    [
        ("pack", 220, 1000),
        ("easy", 220, 1000),
        ("srtf", 220, 1000),
        ("tiresias:pack_limit=2", 220, 1000),
        ("tiresias+pack", 220, 1000),
        ("consolidate", 1100, 1100),  # it waits for a whole node
        ("tiresias", 120, 1007),  # another job moves over, and pays a restart
        ("srtf+consolidate", 120, 1007),
        ("themis:lease_s=40", 40 + 7 + 90, 1007),  # scattered until the lease ends
    ],
)
def test_a_policy_takes_scattered_gpus_or_waits_or_makes_room(training, policy, finish_s, last_s):
    finishes_s = fragmented(training, policy).jobs["finish_s"]
    assert (finishes_s[3], finishes_s.max()) == (finish_s, last_s)


@pytest.mark.parametrize("policy", ["consolidate", "tiresias", "themis:lease_s=40"])
def test_nothing_waits_or_moves_where_scattering_is_free(training, policy):
    found = fragmented(training, policy, cross_node_slowdown=1)
    assert list(found.jobs["finish_s"]) == [1000, 11, 1000, 120]


@pytest.mark.parametrize("policy", ["fifo", "fair", "pack", "easy", "srtf", "gavel", "optimus"])
def test_by_default_a_policy_takes_a_whole_rack_if_one_is_free(training, policy):
    scenario = training(policy, (0, 100, 1), (1, 100, 8), cluster=TWO_RACKS, seeds=6)
    assert set(checked(scenario).jobs["response_s"]) == {100}


@pytest.mark.parametrize("policy", ["spread", "srtf+spread"])
def test_spreading_takes_one_gpu_from_each_node(training, policy):
    found = checked(training(policy, (0, 100, 4), cluster=TWO_RACKS))
    assert (list(found.attempts["width"]), found.jobs["finish_s"][0]) == ([1] * 4, 300)
    assert found.summary["fragmentation"][0] == 3 / 4


def test_only_a_placement_without_a_rule_is_noted_to_have_no_say(training):
    notes = [str(mrsched.run(training(f"srtf+{p}", (0, 1, 1))).notes) for p in ("spread", "delay")]
    assert ["has no say" in note for note in notes] == [False, True]


def test_tiresias_packs_the_models_that_suffer_and_puts_the_rest_in_gaps(write):
    profiles = write("model,throughput,cross_node_slowdown", "tied,1,2", "loose,1,1.05")
    rows = ["0,1000,3,tied", "1,1000,3,tied", "2,100,2,loose", "3,100,4,tied"]
    scenario = {
        "policies": ["tiresias"],
        "workload": {"file": write("submit_s,duration_s,gpus,model", *rows)},
        "cluster": {"nodes": 3, "devices": {"gpu": 4}},
        "profiles": {"file": profiles},
    }
    assert list(checked(scenario).jobs["response_s"]) == approx([1000, 1000, 105, 100])


@pytest.mark.parametrize(
    ("own", "cluster", "slowdown"),
    [(",", SLOW, 3), ("1.5,", {}, 1.5), ("1.5,", SLOW, 3), ("4,", SLOW, 4), ("1,1.25", SLOW, 1.25)],
)
def test_a_models_own_slowdowns_come_before_the_clusters(training, write, own, cluster, slowdown):
    file = write("model,throughput,cross_node_slowdown,cross_rack_slowdown", f"m,1,{own}")
    on = {"nodes": 2, "racks": 2, "devices": {"gpu": 2}, **cluster}
    found = checked(training("spread", (0, 100, 2), cluster=on, profiles={"file": file}))
    assert found.jobs["finish_s"][0] == 100 * slowdown


def test_a_blocked_gpu_job_holds_back_only_the_jobs_that_want_gpus():
    def one(name, kind, width):
        return job(name, stage("s", {kind: 10}, width=width))

    jobs = one("a", "gpu", 1), one("b", "gpu", 2), one("c", "gpu", 1), one("d", "cpu", 1)
    cluster = {"nodes": 1, "devices": {"gpu": 2, "cpu": 1}}
    found = checked(scenario_of(*jobs, policies=["pack", "fair+pack"], cluster=cluster))
    assert list(found.jobs["start_s"]) == [0, 10, 20, 0, 0, 10, 0, 0]


def test_a_job_is_not_kept_waiting_for_a_node_that_is_gone(training):
    cluster = {"groups": [{"devices": {"gpu": 2}}, {"nodes": 2}], "devices": {"gpu": 1}, **SLOW}
    faults = {"outages": [{"node": "n0", "at_s": 0}]}
    found = checked(training("consolidate", (0, 100, 2), cluster=cluster, faults=faults))
    assert found.jobs["finish_s"][0] == 200


def test_fragmentation_is_the_free_time_on_nodes_in_use(training):
    # The nodes are used from 0 and 2 s. The first is full for 10 s, and both from 20 to 220 s.
    stranded_s = (1000 - 10 - 200) + (998 - 200)
    assert fragmented(training, "pack").summary["fragmentation"][0] == approx(stranded_s / 4000)
    whole = checked(training("pack", (0, 10, 2), (50, 10, 2), cluster=TWO_NODES))
    assert whole.summary["fragmentation"][0] == 0


def test_finish_time_fairness_compares_with_a_private_share(training):
    # The first shares the GPU for all of its 10 s, and the second for a third of its 30 s.
    found = checked(training("fifo", (0, 10, 1), (0, 20, 1)))
    assert list(found.jobs["finish_time_fairness"]) == approx([10 / (10 * 2), 30 / (20 * 4 / 3)])
    assert found.summary["max_finish_time_fairness"][0] == approx(1.125)
    roomy = checked(training("fifo", (0, 10, 1), (0, 20, 1), gpus=8))  # a larger share is no use
    assert list(roomy.jobs["finish_time_fairness"]) == [1, 1]


def typed(write, devices, *rows, **workload):
    file = write("name,num_gpu,gpu_spec,creation_time,deletion_time,scheduled_time", *rows)
    cluster = {"nodes": 1, "devices": devices}
    return {"workload": {"file": file, **workload}, "cluster": cluster}


@pytest.mark.parametrize("policy", ["fifo", "pack", "tiresias", "gavel", "themis", "easy"])
def test_a_job_runs_only_on_the_gpu_types_that_it_names(write, policy):
    rows = ["a,1,V100M16|V100M32,0,10,0", "b,1,T4,0,10,0", "c,1,T4,0,10,0", "d,1,,50,60,50"]
    scenario = typed(write, {"p100": 1, "t4": 1, "v100m32": 1}, *rows) | {"policies": [policy]}
    found = checked(scenario)
    assert list(found.attempts.sort_values("job")["device"][:3]) == ["v100m32", "t4", "t4"]
    assert list(found.jobs["finish_s"]) == [10, 10, 20, 60]


def test_types_that_the_cluster_lacks_are_refused_unless_it_has_plain_gpus(write):
    with pytest.raises(mrsched.InputError, match=r"job 'a'.*runs on T4, but the cluster has k80"):
        mrsched.run(typed(write, {"k80": 1}, "a,1,T4,0,10,0"))
    assert "1 jobs ask for GPU types" in str(
        mrsched.run(typed(write, {"gpu": 1}, "a,1,T4,0,9,0")).notes
    )
    unused = typed(write, {"k80": 1}, "a,1,T4,0,10,0", columns={"gpu_types": ""})
    assert mrsched.run(unused).jobs["finish_s"][0] == 10


ORDERS = ["fifo", "srtf", "tiresias", "optimus", "gavel", "themis", "green", "green-plus", "cics"]


@pytest.mark.parametrize("order", ORDERS)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    placement=st.sampled_from(["", "+pack", "+consolidate", "+consolidate", "+spread"]),
    sizes=st.lists(st.integers(1, 4), min_size=4, max_size=6),
    seed=st.integers(0, 99),
    heartbeat_s=st.sampled_from([0, 0, 60]),
    mtbf_s=st.sampled_from([None, 40_000]),
)
def test_every_job_ends_having_done_its_work(order, placement, sizes, seed, heartbeat_s, mtbf_s):
    jobs = {"jobs": 14, "over_s": 4000, "longest_s": 8000, "widths": [1, 2, 3, 4]}
    groups = [{"devices": {"gpu": size}} for size in sizes]
    (run,) = checked_runs({
        "policies": [order + placement],
        "seeds": [seed],
        "workload": {"generator": "green", **jobs},
        "cluster": {"groups": groups, "racks": 2, "heartbeat_s": heartbeat_s, **SLOW},
        "faults": {"node_mtbf_s": mtbf_s},
    })  # fmt: skip
    assert run.jobs["finish_s"].notna().all()
