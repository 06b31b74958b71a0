"""MDPS in use: small cases worked by hand, and the targets on cut-down cells of its studies."""

import pytest
from pytest import approx

import mrsched
from experiments._mixed_jobs import disk_bound, slot_bound
from mrsched.study import change
from tests.helpers import checked, job, scenario_of, stage

BOTH = ["mdps", "mdps-adaptive"]
RESPONSE = "mean_response_s"
LINKS = {"17 MB/s": {"bandwidth_mb_s": 67.108864 / 4}, "125 MB/s": {"bandwidth_mb_s": 125}}
HARDWARE = {"bandwidth_mb_s": 125, "devices": {"cpu": 16}, "network": "shared", "disk_mb_s": 100}


def maps(tasks=1, on=("n0",), size_mb=1000):
    return stage("map", 10, tasks=tasks, input_bytes=size_mb * 10**6, replicas=[list(on)] * tasks)


def attempts_of(policy, cluster, *jobs, **tables):
    return checked(scenario_of(*jobs, policies=[policy], cluster=cluster, **tables)).attempts


def test_mdps_picks_the_less_loaded_holder():
    work = job("a", maps(size_mb=1)), job("b", maps(on=["n0", "n1"], size_mb=1))
    attempts = attempts_of("mdps", {"nodes": 3}, *work, seeds=5)
    assert set(attempts.query("job == 'b'")["node"]) == {"n1"}


def test_the_tasks_of_a_hot_file_do_not_each_wait_anew():
    cluster = {"nodes": 10, "devices": {"cpu": 1}, "bandwidth_mb_s": 1000}
    assert attempts_of("mdps", cluster, job("j", maps(2)))["start_s"].max() > 0
    starts_s = attempts_of("mdps", cluster, job("j", maps(40)))["start_s"]
    assert (starts_s == 0).sum() == 10


@pytest.mark.parametrize("policy", BOTH)
def test_a_slot_stays_free_while_its_disk_is_busy(policy):
    work = [job(f"j{n}", maps(), submit_s=n) for n in range(4)]
    cluster = {"nodes": 1, "devices": {"cpu": 4}, "disk_mb_s": 100}
    blind, own = (attempts_of(name, cluster, *work) for name in ("delay", policy))
    assert list(blind["start_s"]) == [0, 1, 2, 3]
    assert own["start_s"].max() > 10
    # The disk is never idle, and the first jobs get it sooner.
    assert own["finish_s"].max() == approx(4 * 10)
    assert own["finish_s"].mean() < blind["finish_s"].mean() - 1


@pytest.mark.parametrize("policy", BOTH)
def test_a_block_is_read_from_afar_if_its_idle_disk_has_no_slot(policy):
    # n1's slots are held for long by tasks that read next to nothing.
    held = stage("s", 1000, tasks=2, input_bytes=1, replicas=[["n1"]] * 2)
    work = job("held", held), job("j", maps(8, on=["n1"], size_mb=100), submit_s=1)
    cluster = {"nodes": 2, "devices": {"cpu": 2}, "disk_mb_s": 100}
    own = attempts_of(policy, cluster, *work).query("job == 'j'")
    assert set(own["node"]) == {"n0"}
    assert own["finish_s"].max() < 60


def search(policies, cluster, sizes, seeds):
    """The paper's experiment: ten jobs of each size on ten nodes."""
    scenario = {
        "policies": policies,
        "seeds": seeds,
        "workload": {"generator": "campus-card"},
        "cluster": {"heartbeat_s": 3, **cluster},
        "sweep": {"workload.size_mib": sizes},
    }
    return checked(scenario).summary.groupby("workload.size_mib")


@pytest.mark.parametrize("cluster", [*LINKS.values(), HARDWARE], ids=[*LINKS, "hardware"])
def test_nine_maps_in_ten_are_node_local_at_every_size(cluster):
    by_size = search(["mdps"], cluster, [256, 512, 1024, 2048, 4096], 3)
    assert by_size["node_local"].mean().min() >= 0.9


@pytest.mark.parametrize("cluster", LINKS.values(), ids=LINKS)
def test_locality_rises_with_its_weight_to_at_least_delay_s(cluster):
    policies = [f"mdps:locality={weight}" for weight in (0, 0.1, 0.3, 0.6, 2, 100)]
    for _, runs in search(["delay", *policies], cluster, [256, 512], 10):
        local = runs.groupby("policy")["node_local"].mean()
        assert local[policies].is_monotonic_increasing
        assert local[policies[0]] < local["delay"] <= local[policies[-1]]
        assert change(runs, RESPONSE, "mdps:locality=0.6", "delay").mean <= 0.03


def summary_of(cell, policies, seeds):
    return mrsched.run(cell | {"policies": policies, "seeds": seeds}, workers=1).summary


@pytest.mark.parametrize(
    "cell",
    [slot_bound(60, [0.75], 10, "hot"), slot_bound(60, [0.7], 5, "even", heartbeat_s=3)],
    ids=["hot blocks", "3 s heartbeats"],
)
def test_mdps_is_as_fast_as_delay_on_jobs_of_mixed_sizes(cell):
    assert change(summary_of(cell, ["delay", "mdps"], 3), RESPONSE, "mdps", "delay").mean <= 0.03


@pytest.fixture(scope="module")
def contended():
    waits = [f"delay:wait_s={wait}" for wait in (0, 1, 3, 10, "inf")]
    return summary_of(disk_bound(40), ["delay", *waits, "mdps:load=0", *BOTH], 6)


@pytest.mark.parametrize("metric", ["load_cv", RESPONSE])
def test_the_load_weight_evens_the_load_and_speeds_jobs_on_contended_disks(contended, metric):
    assert change(contended, metric, "mdps", "mdps:load=0").high < 0


def test_both_forms_beat_delay_on_contended_disks(contended):
    best = contended.groupby("policy")[RESPONSE].mean().filter(like="delay").idxmin()
    assert change(contended, RESPONSE, "mdps", "delay").mean <= -0.05
    assert change(contended, RESPONSE, "mdps-adaptive", best).mean <= -0.1
