"""What docs/papers/cross.md says each policy does away from home, on cases worked by hand."""

import pytest

import mrsched
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.parts.plan import HORIZON
from tests.helpers import checked, job, scenario_of, stage

H = 3600
DAG_POLICIES = [name for name, entry in BUILT_IN.items() if entry.target.startswith("dag.")]
DEFERRING = ["gaia", "wait-awhile", "ecovisor", "carbon-scaler"]


def slots(count, nodes=1, **more):
    return {"nodes": nodes, "devices": {"cpu": count}, "bandwidth_mb_s": 1, **more}


def maps(name, tasks, work_s=10, **more):
    return job(name, stage("map", work_s, tasks=tasks), **more)


def run(policy, cluster, *jobs, **tables):
    return checked(scenario_of(*jobs, policies=[policy], cluster=cluster, **tables))


def finishes(*arguments, **tables):
    jobs = run(*arguments, **tables).jobs
    return dict(zip(jobs["job"], jobs["finish_s"], strict=True))


def starts(found, job=None):
    """How many tasks start at each time."""
    rows = found.attempts
    return (rows[rows["job"] == job] if job else rows).groupby("start_s").size().to_dict()


def fork(size):
    """Two children want the one slot of the node that ran their parent."""
    return job("j", stage("a", 8), *(stage(name, 8, after={"a": size}) for name in "bc"))


@pytest.mark.parametrize("policy", ["mdps", "mdps-adaptive"])
def test_mdps_keeps_a_chain_on_the_node_that_holds_the_output(policy):
    chain = job("j", *(stage(f"s{n}", 4, after={f"s{n - 1}": 9e6} if n else {}) for n in range(6)))
    assert set(run(policy, slots(1, nodes=5), chain, seeds=4).jobs["finish_s"]) == {24}
    assert run("delay", slots(1, nodes=5), chain, seeds=4).jobs["finish_s"].min() > 24


@pytest.mark.parametrize("policy", ["mdps", "mdps-adaptive"])
def test_mdps_waits_for_a_parents_output_just_as_it_would_for_a_block(policy):
    waits_s = []
    for size in (10**4, 4 * 10**6, 10**8):
        fed = run(policy, slots(1, nodes=2), fork(size)).attempts["start_s"].max() - 8
        blocks = stage("map", 8, tasks=2, input_bytes=size, replicas=[["n0"]] * 2)
        assert fed == run(policy, slots(1, nodes=2), job("j", blocks)).attempts["start_s"].max()
        waits_s.append(fed)
    assert waits_s[0] < waits_s[-1] == 8


def test_mdps_does_not_wait_for_a_node_that_cannot_run_the_child():
    cluster = {"groups": [{"devices": {"cpu": 1}}, {"devices": {"gpu": 1}}], "bandwidth_mb_s": 1}
    work = job("j", stage("a", {"cpu": 2}), stage("b", {"gpu": 3}, after={"a": 50e6}))
    assert finishes("mdps", cluster, work) == {"j": 2 + 50 + 3}


@pytest.mark.parametrize(("input_bytes", "waits"), [(0, True), (1, False)])
def test_mdps_takes_two_stages_for_mapreduce_only_if_the_first_has_blocks(input_bytes, waits):
    first = stage("a", 8, input_bytes=input_bytes)
    work = job("j", stage("b", 8, tasks=2, after={"a": 2e8}), first)
    assert starts(run("mdps", slots(1, nodes=2), work)) == (
        {0: 1, 8: 1, 16: 1} if waits else {0: 1, 8: 2}
    )


@pytest.mark.parametrize("policy", ["delay", "spark", "maxweight", "capacity"])
def test_the_other_locality_rules_do_not_wait_for_a_parents_output(policy):
    assert starts(run(policy, slots(1, nodes=2), fork(1e8))) == {0: 1, 8: 2}


@pytest.mark.parametrize("policy", ["jederl", "heft", "peft", "minmin", "eft"])
def test_on_mapreduce_stages_are_the_graph_and_a_block_is_a_cost(policy):
    blocks = stage("map", 10, tasks=4, input_bytes=10**8, replicas=[[f"n{n}"] for n in range(4)])
    found = run(policy, slots(1, nodes=4), job("j", blocks, stage("reduce", 5, after={"map": 0})))
    assert (found.summary["node_local"][0], found.jobs["finish_s"][0]) == (1, 15)


@pytest.mark.parametrize("policy", DAG_POLICIES)
def test_a_wide_task_starts_when_enough_devices_are_idle(policy):
    wide = job("wide", stage("fit", 5, width=3), submit_s=1)
    found = run(policy, slots(2, nodes=2), maps("maps", 2), wide)
    rows = found.attempts.query("job == 'wide'")
    assert (set(rows["start_s"]), set(rows["finish_s"]), rows["width"].sum()) == ({10}, {15}, 3)


@pytest.mark.parametrize("policy", ["heft", "peft", "minmin"])
def test_a_planner_fills_the_gap_before_a_wide_task_only_with_what_fits(policy):
    jobs = [maps("first", 1), job("wide", stage("fit", 5, width=2))]
    jobs += [maps("long", 1, 11), maps("short", 1, 9)]
    found = finishes(f"{policy}:jobs=fifo", slots(2), *jobs)
    assert found == {"first": 10, "wide": 15, "long": 26, "short": 9}


@pytest.mark.parametrize(("policy", "small_s"), [("fifo+eft", 16), ("shortest+eft", 3)])
def test_eft_holds_devices_for_a_wide_task_only_under_fifo(policy, small_s):
    wide = job("wide", stage("fit", 5, width=2), submit_s=1)
    found = finishes(policy, slots(2), maps("first", 1), wide, maps("small", 1, 1, submit_s=2))
    assert found["small"] == small_s


def test_a_planner_keeps_every_device_busy_beyond_its_horizon():
    waves = 5 * HORIZON
    assert finishes("heft", slots(3), maps("j", 3 * waves)) == {"j": 10 * waves}


@pytest.mark.parametrize("policy", DAG_POLICIES)
def test_a_dag_policy_waits_for_heartbeats_as_fifo_does(policy):
    cluster = slots(2, heartbeat_s=3, starts_per_heartbeat=1)
    expected = starts(run("fifo", cluster, maps("j", 4)))
    first_s = min(expected)
    assert list(expected) == pytest.approx([first_s + s for s in (0, 3, 12, 15)])
    assert list(starts(run(policy, cluster, maps("j", 4)))) == pytest.approx(list(expected))


def test_green_adds_a_slot_after_each_wave_up_to_its_cap():
    found = run("green:borrow=false,max_gpus=3", slots(10), maps("j", 9))
    assert starts(found) == {0: 1, 10: 2, 20: 3, 30: 3}
    assert starts(run("green", slots(10), maps("j", 9))) == {0: 9}


def test_green_stops_growing_a_job_whose_reads_go_remote():
    # Only the first wave is local. The second takes 20 s for 10 s of work, so D is 0.5.
    cluster = {"groups": [{"devices": {"cpu": 8}}, {"devices": {"gpu": 1}}], "bandwidth_mb_s": 1}
    blocks = stage("map", {"cpu": 10}, tasks=7, input_bytes=10**7, replicas=[["n0"]] + [["n1"]] * 6)
    assert starts(run("green:borrow=false", cluster, job("j", blocks))) == {
        0: 1,
        10: 2,
        30: 2,
        50: 2,
    }


@pytest.mark.parametrize("policy", ["green:max_gpus=1", "green-plus"])
def test_green_serves_the_job_with_the_least_footprint(policy):
    # The old job has run for 30 s. The new one keeps the slot until it has passed that, at 32 s.
    found = run(policy, slots(1), maps("old", 9), maps("new", 5, 8, submit_s=25))
    assert list(starts(found, "new")) == [30, 38, 46, 54, 72]


@pytest.mark.parametrize("order", ["green", "tiresias", "sjf"])
def test_a_joined_placement_decides_where_the_maps_go(order):
    blocks = job("j", stage("map", 2, tasks=2, input_bytes=10**8, replicas=[["n0"]] * 2))
    assert finishes(f"{order}+delay", slots(1, nodes=2), blocks) == {"j": 4}
    assert finishes(f"{order}+greedy", slots(1, nodes=2), blocks) == {"j": 102}


@pytest.mark.parametrize(
    ("policy", "new_s"),
    [
        ("tiresias:first_gpu_s=15,second_gpu_s=99", 30),  # the old job moved down at 15 s
        ("tiresias", 60),
        ("gavel", 60),
        ("cics", 60),
        ("srtf", 20),
        ("optimus", 60),
        ("optimus:first=shortest", 20),
        ("themis", 20),
        ("sjf+greedy", 20),
    ],
)
def test_who_goes_first_among_jobs_of_many_tasks(policy, new_s):
    found = run(policy, slots(1), maps("old", 5), maps("new", 2, 5, submit_s=1))
    assert list(found.jobs["finish_s"])[1] == new_s
    assert set(found.attempts["outcome"]) == {"done"}


def test_optimus_shares_slots_by_marginal_gain():
    # One slot each. Then 900/2 and 900/6 beat 200/2, which beats 900/12.
    found = run("optimus", slots(5), maps("big", 90), maps("small", 20))
    assert (starts(found, "big")[0], starts(found, "small")[0]) == (3, 2)


@pytest.mark.parametrize(
    ("policy", "simpler"),
    [("srtf", "shortest"), ("gavel", "fifo"), ("gaia", "fifo"), ("carbon-scaler", "wait-awhile")],
)
def test_on_mapreduce_it_is_the_simpler_policy(policy, simpler):
    workload = {"generator": "poisson", "jobs": 15, "tasks": [2, 9], "distribution": "uniform"}
    scenario = {"workload": workload | {"jobs_per_s": 0.2}, "cluster": slots(4)}
    if policy == "carbon-scaler":
        scenario["carbon"] = {"synthetic": "US-CAL-CISO"}
    found = checked(scenario | {"policies": [policy, simpler, "fair"]}).jobs
    own, expected, other = (
        list(rows["finish_s"]) for _, rows in found.groupby("policy", sort=False)
    )
    assert own == expected != other


@pytest.fixture
def dirty_first_hour(tmp_path):
    rows = [f"{hour},{100 if hour % 24 else 900}" for hour in range(24 * 9)]
    (tmp_path / "grid.csv").write_text("\n".join(["hour,g_per_kwh", *rows]))
    return {"file": str(tmp_path / "grid.csv"), "start": "1970-01-08T00:00:00Z"}


@pytest.mark.parametrize("policy", DEFERRING)
def test_a_job_is_put_off_once_as_a_whole_and_not_at_all_without_a_grid(policy, dirty_first_hour):
    work = job("j", stage("map", 10, tasks=4), stage("reduce", 5, after={"map": 0}))
    assert finishes(policy, slots(2), work, carbon=dirty_first_hour) == {"j": H + 25}
    assert finishes(policy, slots(2), work) == {"j": 25}


def test_cics_caps_the_slots_that_maps_may_use(dirty_first_hour):
    # The first day asks for 2 slots on average. Half of that is flexible, so the dirty hour gets 1.
    jobs = maps("day", 2, 24 * H - 1), maps("next", 3, submit_s=24 * H)
    assert finishes("cics", slots(4), *jobs, carbon=dirty_first_hour)["next"] == 24 * H + 30
    assert finishes("cics", slots(4), *jobs)["next"] == 24 * H + 10


@pytest.mark.parametrize("policy", ["srtf", "tiresias"])
def test_in_a_mixture_maps_that_rank_higher_preempt_a_training_job(policy):
    training = job("training", stage("train", 9000, width=2))
    found = finishes(policy, slots(2), training, maps("maps", 4, submit_s=5000))
    assert found == {"training": 9020, "maps": 5020}


def test_in_a_mixture_a_freed_device_goes_to_whichever_ranks_higher():
    jobs = maps("first", 2), maps("maps", 2, submit_s=1), job("training", stage("t", 7), submit_s=2)
    assert finishes("gaia", slots(1), *jobs) == {"first": 20, "maps": 40, "training": 47}


@pytest.mark.parametrize("policy", ["heft+mdps", "fair+jederl", "quincy+delay"])
def test_a_whole_policy_cannot_be_joined(policy):
    with pytest.raises(mrsched.InputError, match="whole policy"):
        mrsched.run(scenario_of(maps("j", 2), policies=[policy]))
