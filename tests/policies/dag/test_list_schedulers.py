"""The list schedulers and the simple rules, against published answers and arithmetic."""

from pathlib import Path

import pytest

from mrsched.policies.parts.timetable import Gaps
from tests.helpers import checked, job, public_file, scenario_of, stage

CASES = Path(__file__).parent / "cases"
PLANNERS = ["heft", "cpop", "peft", "minmin"]


def cluster(*groups, network="overlapped"):
    return {"groups": list(groups), "network": network, "bandwidth_mb_s": 1}


def node(kind="cpu", speed=1):
    return {"devices": {kind: 1}, "speed": speed}


def timetable(policy, on, *jobs, **tables):
    rows = checked(scenario_of(*jobs, policies=[policy], cluster=on, **tables)).attempts
    done = rows[rows["outcome"] == "done"]
    return {row.stage: (row.node, row.start_s, row.finish_s) for row in done.itertuples()}


@pytest.mark.parametrize(
    ("case", "makespans_s"),
    [
        ("heft-2002", {"heft": 80, "cpop": 86}),  # Topcuoglu, Hariri and Wu, 2002
        ("peft-2014", {"peft": 122, "heft": 133}),  # Arabnejad and Barbosa, 2014
    ],
)
def test_the_papers_own_examples(case, makespans_s):
    summary = checked(CASES / f"{case}.toml").summary.set_index("policy")
    assert {name: summary["makespan_s"][name] for name in makespans_s} == pytest.approx(
        makespans_s, rel=1e-9
    )


@pytest.mark.parametrize(
    ("case", "makespan_s"),
    [("montage-103", 18.420), ("montage-2122", 3091.228), ("union-5135", 9075.420)],
)
def test_heft_agrees_with_saga_on_real_workflows(case, makespan_s):
    summary = checked(public_file(f"cases/{case}.toml")).summary.set_index("policy")
    assert summary["makespan_s"]["heft"] == pytest.approx(makespan_s, rel=0.02)


@pytest.mark.parametrize(("filler_s", "start_s"), [(3, 0), (6, 0), (6.5, 16)])
def test_heft_inserts_a_task_into_a_gap_that_it_fits(filler_s, start_s):
    # The GPU is idle until b's data arrives at 4 + 2 s. The filler ranks last.
    work = job(
        "j",
        stage("a", {"cpu": 4}),
        stage("b", {"gpu": 10}, after={"a": 2e6}),
        stage("filler", {"gpu": filler_s}),
    )
    table = timetable("heft", cluster(node(), node("gpu")), work)
    assert table["b"] == ("n1", 6, 16)
    assert table["filler"] == ("n1", start_s, start_s + filler_s)


def test_gaps_split_and_close():
    gaps = Gaps(1)
    gaps.take(4, 6)
    gaps.take(8, 9)
    assert [gaps.earliest_s(0, length_s) for length_s in (3, 3.5)] == [1, 9]
    assert [gaps.earliest_s(ready_s, 2) for ready_s in (2, 3, 6.5)] == [2, 6, 9]
    gaps.take(6, 8)
    assert gaps.earliest_s(3, 2) == 9


def test_peft_looks_ahead_where_heft_is_greedy():
    work = job("j", stage("a", {"cpu": 1, "gpu": 2}), stage("b", {"gpu": 1}, after={"a": 9e6}))
    on = cluster(node(), node("gpu"))
    assert timetable("heft", on, work)["b"] == ("n1", 10, 11)
    assert timetable("peft", on, work)["b"] == ("n1", 2, 3)


def test_cpop_keeps_the_critical_path_on_one_device():
    work = job(
        "j", stage("a", {"cpu": 1, "gpu": 2}), stage("b", {"cpu": 9, "gpu": 3}, after={"a": 0})
    )
    on = cluster(node(), node("gpu"))
    assert timetable("cpop", on, work) == {"a": ("n1", 0, 2), "b": ("n1", 2, 5)}


def test_minmin_takes_the_task_that_can_end_first():
    work = job("j", stage("long", 12), stage("short", 2), stage("middle", 4))
    assert timetable("minmin", cluster(node(speed=2), node()), work) == {
        "short": ("n0", 0, 1),
        "middle": ("n0", 1, 3),
        "long": ("n0", 3, 9),
    }


@pytest.mark.parametrize("policy", [*PLANNERS, "eft"])
@pytest.mark.parametrize("network", ["overlapped", "fixed"])
@pytest.mark.parametrize(("size", "end"), [(2e6, ("n1", 6)), (8e6, ("n0", 10))])
def test_a_task_moves_only_if_that_pays_for_the_transfer(policy, network, size, end):
    work = job("j", stage("a", {"cpu": 2}), stage("b", {"cpu": 8, "gpu": 2}, after={"a": size}))
    where, _, finish_s = timetable(policy, cluster(node(), node("gpu"), network=network), work)["b"]
    assert (where, finish_s) == (("n1", 4 + size / 1e6) if policy == "cpop" else end)


@pytest.mark.parametrize(("jobs", "start_s"), [("shortest", 5), ("fifo", 10), ("merged", 10)])
def test_a_new_job_is_planned_in_with_what_still_waits(jobs, start_s):
    long = job("long", stage("a", 5), stage("b", 5, after={"a": 0}))
    late = job("late", stage("c", 1), submit_s=2)
    assert timetable(f"heft:jobs={jobs}", cluster(node()), long, late)["c"][1] == start_s


@pytest.mark.parametrize("policy", PLANNERS)
def test_a_plan_is_made_anew_when_its_node_goes_down(policy):
    outage = {"outages": [{"node": "n0", "at_s": 1}]}
    work = job("j", stage("a", 8), stage("b", 4, after={"a": 0}))
    table = timetable(policy, cluster(node(speed=4), node()), work, faults=outage)
    assert table == {"a": ("n1", 1, 9), "b": ("n1", 9, 13)}


def test_eft_waits_for_a_fast_device_but_lets_a_shorter_job_pass():
    first = job("first", stage("a", 20), stage("b", 10))
    late = job("late", stage("c", 5), submit_s=1)
    assert timetable("shortest+eft", cluster(node(speed=10), node()), first, late) == {
        "a": ("n0", 0, 2),
        "c": ("n0", 2, 2.5),
        "b": ("n0", 2.5, 3.5),
    }


def test_sjf_ranks_tasks_or_jobs():
    jobs = job("big", stage("a", 1), stage("b", 9)), job("small", stage("c", 3))
    assert list(timetable("sjf", cluster(node()), *jobs)) == ["a", "c", "b"]
    assert list(timetable("sjf:by=job", cluster(node()), *jobs)) == ["c", "a", "b"]


def test_roulette_deals_tasks_in_turn_whatever_the_speeds():
    work = job("j", *(stage(f"t{n}", 1) for n in range(5)))
    table = timetable("roulette", cluster(node(), node(speed=9), node()), work)
    assert [table[f"t{n}"][0] for n in range(5)] == ["n0", "n1", "n2", "n0", "n1"]


def test_random_starts_each_task_first_equally_often():
    work = job("j", stage("a", 1), stage("b", 1))
    rows = checked(scenario_of(work, policies=["random"], seeds=100)).attempts
    assert 35 <= ((rows["stage"] == "a") & (rows["start_s"] == 0)).sum() <= 65  # 3 sigma
