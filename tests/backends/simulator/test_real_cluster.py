"""Shared links, slow-start, memory, failures and speculation, each worked by hand."""

import pytest
from pytest import approx

from tests.helpers import checked, job, scenario_of, stage


def reads_of(holders, cluster, sizes=100_000_000):
    """The read times of tasks that run on the `cpu` nodes, from replicas on `disk` nodes."""
    maps = stage(
        "map", {"cpu": 1}, tasks=len(holders), input_bytes=sizes, replicas=[[n] for n in holders]
    )
    cluster = {"network": "shared", "bandwidth_mb_s": 100, **cluster}
    return sorted(checked(scenario_of(job("j", maps), cluster=cluster)).attempts["overhead_s"])


def nodes(count, kind, slots=1, **more):
    return {"nodes": count, "devices": {kind: slots}, **more}


def test_reads_share_a_sender_s_link():
    cluster = {"groups": [nodes(2, "disk"), nodes(2, "cpu")]}
    assert reads_of(["n0", "n1"], cluster) == approx([1, 1])
    assert reads_of(["n0", "n0"], cluster) == approx([2, 2])
    assert reads_of(["n0", "n0"], cluster | {"network": "fixed"}) == approx([1, 1])
    # 100 MB at half the rate; the other 200 MB then have the link to themselves.
    assert reads_of(["n0", "n0"], cluster, [100_000_000, 300_000_000]) == approx([2, 4])


def test_reads_share_a_receiver_s_link():
    cluster = {"groups": [nodes(3, "disk"), nodes(1, "cpu", slots=3)]}
    assert reads_of(["n0", "n1", "n2"], cluster) == approx([3, 3, 3])


@pytest.mark.parametrize("oversubscription", [1, 2, 8])
def test_reads_share_an_oversubscribed_rack_link(oversubscription):
    cluster = {"groups": [nodes(4, "disk", rack=0), nodes(4, "cpu", rack=1)]}
    cluster["oversubscription"] = oversubscription
    assert reads_of(["n0", "n1", "n2", "n3"], cluster) == approx([oversubscription] * 4)


def test_what_a_slow_read_cannot_use_goes_to_the_others():
    # Three reads share n0, at 33 MB/s each. The fourth has the rest of the rack's 150 MB/s.
    cluster = {"groups": [nodes(3, "disk", rack=0), nodes(4, "cpu", rack=1)], "oversubscription": 2}
    assert reads_of(["n0", "n0", "n0", "n1"], cluster) == approx([2, 3, 3, 3])


def test_a_shuffle_shares_links():
    # Each of four reduces takes 100 MB from the map's node: three through its one link.
    work = job("j", stage("map", 1), stage("reduce", 1, tasks=4, after={"map": 400e6}))
    cluster = {"nodes": 4, "devices": {"cpu": 1}, "network": "shared", "bandwidth_mb_s": 100}
    attempts = checked(scenario_of(work, cluster=cluster)).attempts
    assert sorted(attempts["overhead_s"]) == approx([0, 0, 3, 3, 3])


@pytest.mark.parametrize("network", ["fixed", "shared"])
def test_slow_start_overlaps_the_shuffle_with_the_last_maps(network):
    def makespan_s(slow_start):
        maps = stage("map", {"map": 10}, tasks=3)
        reduce = stage("reduce", {"cpu": 5}, after={"map": 600e6}, slow_start=slow_start)
        cluster = {"groups": [nodes(1, "map"), nodes(1, "cpu", slots=2)], "bandwidth_mb_s": 100}
        scenario = scenario_of(job("j", maps, reduce), cluster=cluster | {"network": network})
        return checked(scenario).summary["makespan_s"][0]

    assert makespan_s(1) == approx(30 + 6 + 5)
    assert makespan_s(0.05) == approx(30 + 5)


def test_early_tasks_hold_at_most_half_the_slots():
    work = job("j", stage("map", 10), stage("reduce", 1, tasks=9, after={"map": 0}, slow_start=0))
    attempts = checked(scenario_of(work, cluster={"nodes": 4})).attempts
    assert len(attempts.query("stage == 'reduce' and start_s < 10")) == 4


def test_early_tasks_give_way_to_a_wide_parent_when_a_node_is_lost_for_good():
    reduces = stage("reduce", 1, tasks=2, after={"map": 0}, slow_start=0)
    work = job("j", stage("map", 10, width=2), reduces)
    for node in ("n0", "n1", "n2", "n3"):
        faults = {"outages": [{"node": node, "at_s": 5}]}
        scenario = scenario_of(work, cluster={"nodes": 4, "devices": {"cpu": 1}}, faults=faults)
        assert checked(scenario).summary["makespan_s"][0] in (10 + 1, 5 + 10 + 1)


def test_memory_limits_how_many_tasks_share_a_node():
    work = job("j", stage("map", 10, tasks=6, memory_mb=3000))
    cluster = {"nodes": 1, "devices": {"cpu": 8}, "memory_mb": 8000}
    assert checked(scenario_of(work, cluster=cluster)).summary["makespan_s"][0] == 30


def test_a_task_gets_four_attempts_and_then_fails_its_job():
    results = checked(scenario_of(job("j", stage("map", 10)), faults={"task_failure_rate": 1}))
    assert list(results.attempts["outcome"]) == ["failed"] * 4
    assert results.summary["unfinished"][0] == 1
    assert "task 0 of 'map' failed 4 times" in results.jobs["failure"][0]


def test_every_policy_meets_the_same_faults_at_the_stated_rates():
    scenario = scenario_of(
        *(job(name, stage("map", 10, tasks=1000)) for name in "ab"),
        policies=["fifo", "fair"],
        cluster={"max_attempts": 50},
        faults={"task_failure_rate": 0.2, "straggler_rate": 0.1, "straggler_slowdown": 3},
    )
    attempts = checked(scenario).attempts.eval("held_s = finish_s - start_s")
    fifo, fair = (
        rows.set_index(["job", "task", "attempt"]).sort_index()
        for _, rows in attempts.groupby("policy", sort=False)
    )
    assert list(fifo["held_s"]) == approx(list(fair["held_s"]))
    assert (fifo["outcome"] == "failed").mean() == approx(0.2, abs=0.02)
    assert (fifo.query("outcome == 'done'")["held_s"] > 29.9).mean() == approx(0.1, abs=0.02)


def test_map_output_on_a_lost_node_is_made_again():
    work = job("j", stage("map", 10, tasks=3), stage("reduce", 5, after={"map": 1}))
    cluster = {"groups": [nodes(1, "cpu"), nodes(1, "cpu", joins_s=15)]}
    faults = {"outages": [{"node": "n0", "at_s": 15}]}
    attempts = checked(scenario_of(work, cluster=cluster, faults=faults)).attempts
    # One finished map and one half-done map go down with n0. n1 then runs all three.
    assert list(attempts["outcome"]) == ["killed", "killed"] + ["done"] * 4
    assert attempts["output_lost_s"][0] == 15
    assert attempts["finish_s"].max() == approx(15 + 30 + 5)


def test_a_node_works_again_after_its_outage():
    faults = {
        "outages": [{"node": "n0", "at_s": 4, "for_s": 6}, {"node": "n0", "at_s": 8, "for_s": 7}]
    }
    attempts = checked(scenario_of(job("j", stage("map", 10)), faults=faults)).attempts
    assert list(attempts["start_s"]) == [0, 15]


def test_a_backup_overtakes_a_task_on_a_slow_node():
    def run(speculation):
        cluster = {
            "groups": [nodes(3, "cpu"), nodes(1, "cpu", speed=0.01)],
            "speculation": speculation,
        }
        return checked(scenario_of(job("j", stage("map", 10, tasks=4)), cluster=cluster)).attempts

    assert run(False)["finish_s"].max() == approx(1000)
    *_, backup, loser = run(True).itertuples()
    assert (backup.start_s, backup.finish_s, backup.outcome) == (approx(60), approx(70), "done")
    assert (loser.node, loser.finish_s, loser.outcome) == ("n3", approx(70), "killed")


def test_equal_tasks_get_no_backups():
    scenario = scenario_of(job("j", stage("map", 100, tasks=4)), cluster={"speculation": True})
    assert len(checked(scenario).attempts) == 4


def test_early_tasks_leave_room_for_a_task_that_is_wide_and_short_of_memory():
    wide = stage("b", 5, width=2, memory_mb=2000, after={"a": 0})
    early = stage("c", 5, tasks=2, after={"b": 0}, slow_start=0)
    work = job("j", stage("a", 5, tasks=2), wide, early)
    summary = checked(scenario_of(work, cluster={"nodes": 2, "memory_mb": 3000})).summary
    assert summary["makespan_s"][0] == 15


@pytest.mark.parametrize(
    "policy", ["fifo", "mdps", "capacity", "quincy", "maxweight", "heft", "tiresias"]
)
def test_a_job_that_needs_a_node_that_is_gone_for_good_is_reported_failed(policy):
    on_gpu, on_cpu = stage("s", {"gpu": 10}), stage("s", {"cpu": 10})
    work = job("cut", on_gpu), job("late", on_gpu, submit_s=6), job("fine", on_cpu, submit_s=7)
    cluster = {"groups": [nodes(1, "cpu"), nodes(1, "gpu")]}
    faults = {"outages": [{"node": "n1", "at_s": 5}]}
    jobs = checked(scenario_of(*work, policies=[policy], cluster=cluster, faults=faults)).jobs
    assert list(jobs["failure"].str.contains("down for good").fillna(False)) == [True, True, False]
    assert jobs["finish_s"][2] == 17


def backups_at_first_check(tasks, slow, nodes):
    cluster = {"groups": [{"nodes": slow, "speed": 0.05}, {"nodes": nodes - slow}]}
    cluster |= {"devices": {"cpu": 1}, "speculation": True}
    slow_first = {
        "outages": [{"node": f"n{n}", "at_s": 0, "for_s": 1} for n in range(tasks, nodes)]
    }
    work = job("j", stage("s", 100, tasks=tasks))
    results = checked(scenario_of(work, cluster=cluster, faults=slow_first))
    starts_s = results.attempts.query("attempt == 1")["start_s"]
    return (starts_s < starts_s.min() + 100).sum(), results.summary["makespan_s"][0]


def test_six_stragglers_get_their_backups_at_once():
    # The others end at 100 s, the next check is at 102 s, and a backup takes 100 s.
    assert backups_at_first_check(60, slow=6, nodes=60) == (6, 202)


@pytest.mark.parametrize(("tasks", "nodes", "cap"), [(60, 90, 10), (60, 1200, 12), (150, 200, 15)])
def test_a_job_has_at_most_hadoops_cap_of_backups(tasks, nodes, cap):
    assert backups_at_first_check(tasks, slow=20, nodes=nodes)[0] == cap
