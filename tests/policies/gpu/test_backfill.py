"""`easy` and `conservative`, on cases worked by hand and on the KTH log."""

from random import Random

import pandas as pd
import pytest

import mrsched
from tests.helpers import checked, job, public_file, scenario_of, stage

POLICIES = ("easy", "conservative")


def asking(name, width, work_s, estimate_s=None, submit_s=0):
    told = {} if estimate_s is None else {"estimate_s": estimate_s}
    return job(name, stage("run", work_s, width=width, **told), submit_s=submit_s)


def starts(policy, *jobs, cluster=None):
    on = cluster or {"nodes": 2, "devices": {"cpu": 2}}
    return checked(scenario_of(*jobs, policies=[policy], cluster=on)).jobs["start_s"].tolist()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("estimate_s", "start_s"), [(10, 0), (11, 15)])
def test_a_job_passes_only_if_its_estimate_ends_before_the_reservation(policy, estimate_s, start_s):
    jobs = asking("a", 2, 10), asking("wide", 4, 5), asking("c", 2, 1, estimate_s)
    assert starts(policy, *jobs) == [0, 10, start_s]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_long_job_may_take_the_devices_that_the_first_will_not_need(policy):
    jobs = asking("a", 2, 10), asking("wide", 3, 5), asking("c", 1, 99), asking("d", 1, 99)
    assert starts(policy, *jobs) == [0, 10, 0, 15]


def test_easy_protects_the_first_job_and_conservative_every_job():
    jobs = asking("a", 3, 10), asking("b", 2, 10), asking("all", 4, 10), asking("long", 1, 50)
    assert starts("easy", *jobs) == [0, 10, 50, 0]
    assert starts("conservative", *jobs) == [0, 10, 20, 30]


@pytest.mark.parametrize("policy", POLICIES)
def test_jobs_move_up_when_one_ends_early_and_keep_their_order_when_one_overruns(policy):
    later = asking("b", 4, 5), asking("c", 4, 0), asking("d", 4, 5)
    assert starts(policy, asking("a", 4, 3, estimate_s=10), *later) == [0, 3, 8, 8]
    assert starts(policy, asking("a", 4, 1e6, estimate_s=10), *later) == [0, 1e6, 1e6 + 5, 1e6 + 5]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_job_waits_for_the_kind_that_has_its_memory(policy):
    on = {"groups": [{"devices": {"a": 1}, "memory_mb": 1}, {"devices": {"b": 1}, "memory_mb": 9}]}
    jobs = (job(name, stage("s", 5, memory_mb=9)) for name in "xy")
    assert starts(policy, *jobs, cluster=on) == [0, 5]


@pytest.mark.parametrize("seed", range(10))
def test_under_conservative_no_job_delays_an_earlier_one(seed):
    draws = Random(seed)
    jobs = [asking(str(n), draws.randint(1, 4), draws.uniform(1, 20), None, n) for n in range(14)]
    assert starts("conservative", *jobs)[:7] == pytest.approx(starts("conservative", *jobs[:7]))


@pytest.mark.parametrize(("depth", "start_s"), [(2, 10), (3, 1)])
def test_conservative_backfills_only_the_jobs_within_its_depth_and_says_so(depth, start_s):
    later = [asking(name, 3, 10, submit_s=1) for name in "bc"] + [asking("d", 1, 5, submit_s=1)]
    on = {"nodes": 1, "devices": {"cpu": 4}}
    policies = [f"conservative:depth={depth}"]
    results = mrsched.run(scenario_of(asking("a", 3, 10), *later, policies=policies, cluster=on))
    assert results.jobs["start_s"].tolist() == [0, 10, 20, start_s]
    assert any("setting depth" in note for note in results.notes) == (depth == 2)


def test_every_wait_in_the_kth_log_is_that_of_an_independent_program(tmp_path):
    # A prefix of a log gives the same waits to the jobs that start before it ends.
    lines = public_file("data/swf/KTH-SP2-filtered.swf").read_text().splitlines(keepends=True)
    (tmp_path / "kth.swf").write_text("".join(lines[:3000]))
    expected = pd.read_csv(public_file("data/swf/KTH-SP2-waits.csv"), dtype={"job": str})
    scenario = {"policies": list(POLICIES), "workload": {"file": str(tmp_path / "kth.swf")}}
    jobs = mrsched.run(scenario, workers=1).jobs
    for policy, own in jobs[jobs["start_s"] < jobs["submit_s"].max()].groupby("policy"):
        waits_s = expected.set_index("job")[policy][own["job"]]
        assert len(own) > 2900
        assert list(own["start_s"] - own["submit_s"]) == list(waits_s)
