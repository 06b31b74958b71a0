"""Random workloads in random pools, with failures, speculation and preemption."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import checked_runs, job, stage
from tests.inputs.readers.queue_files import DOMINANT, NEWER_MODE, capacities
from tests.scheduler.test_properties import scenarios

POLICIES = [
    "fair", "delay", "mdps", "capacity", "spark", "spark:legacy=true", "fifo+spark", "quincy",
    "maxweight", "fifo+maxweight", "fair+eft", "capacity+eft",
]  # fmt: skip
LIMIT = 4


@st.composite
def pools(draw):
    terms = {
        "weight": [1, 1, 3, 0],
        "order": [None, "fair", "fifo", "drf"],
        "min_share": [0, 1, "75%"],
        "min_memory_mb": [0, 0, 2000],
        "max_share": [None, LIMIT],
        "max_memory_mb": [None, 6000],
        "max_jobs": [None, None, 1],
        "user_limit_factor": [None, 1],
        "user_min_part": [1, 0.25],
        "min_share_timeout_s": [0, 2, None],
        "fair_share_timeout_s": [0, 2, None],
        "fair_share_threshold": [0.5, 1],
    }
    return {key: draw(st.sampled_from(values)) for key, values in terms.items()}


@st.composite
def queued_scenarios(draw):
    scenario = draw(scenarios(faults=draw(st.booleans())))
    if draw(st.integers(0, 3)):
        inner = {"pools": {"b": draw(pools()), "c": draw(pools())}}
        scenario["queues"] = {"pools": {"a": draw(pools()), "team": draw(pools()) | inner}}
        for one in scenario["workload"]["jobs"]:
            one["queue"] = draw(st.sampled_from(["a", "team.b", "c", None]))
            one["user"] = draw(st.sampled_from(["u1", "u2"]))
    return scenario


@st.composite
def contended_scenarios(draw):
    """Long tasks fill the cluster before the other jobs come, and every pool may preempt."""
    scenario = draw(scenarios(faults=True))
    scenario["cluster"]["speculation"] = True
    jobs = scenario["workload"]["jobs"]
    for one in jobs:
        one |= {"queue": draw(st.sampled_from("ab")), "submit_s": one["submit_s"] + 4}
    jobs.append(job("hog", stage("map", 30, tasks=20), queue="hog"))
    jobs.append(job("late", stage("map", 5, tasks=4), queue="a", submit_s=4))
    scenario["queues"] = {"fair_share_timeout_s": draw(st.sampled_from([0, 2]))}
    return scenario


def peak_devices(rows):
    rows = rows[rows["finish_s"] > rows["start_s"]]
    held = (
        (rows["start_s"] <= at_s) & (at_s + 1e-6 < rows["finish_s"]) for at_s in rows["start_s"]
    )
    return max((rows["width"][mask].sum() for mask in held), default=0)


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(scenario=queued_scenarios())
def test_each_task_is_done_once_or_its_job_is_reported_failed(policy, scenario):
    (run,) = checked_runs(scenario | {"policies": [policy]})
    assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all()
    if "faults" not in scenario:
        assert run.jobs["finish_s"].notna().all()
    limit = scenario.get("queues", {}).get("pools", {}).get("team", {}).get("max_share")
    if limit and not policy.startswith("fifo") and not scenario["cluster"].get("speculation"):
        team = run.jobs[run.jobs["queue"].isin(["team.b", "c"])]["job"]
        assert peak_devices(run.attempts[run.attempts["job"].isin(team)]) <= LIMIT


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_no_mix_of_capacities_and_limits_keeps_a_job_from_ending(tmp_path_factory, data):
    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    kinds = ("0", "30", "2w", "[memory=1000,vcores=1]", "[memory=50%,vcores=1w]")
    more = {
        "root.team.auto-queue-creation-v2.enabled": "true",
        "root.team.auto-queue-creation-v2.template.user-limit-factor": one_of(-1, 0.5),
        one_of("max-parallel-apps", "user.max-parallel-apps"): one_of(1, 9),
    }
    given = {path: one_of(*kinds) for path in ("a", "team", "team.b")}
    path = tmp_path_factory.mktemp("queues") / "queues.xml"
    path.write_text(capacities(given, NEWER_MODE, one_of({}, DOMINANT), more))
    scenario = data.draw(scenarios(faults=one_of(False, True)))
    for one in scenario["workload"]["jobs"]:
        one |= {"queue": one_of("a", "team.b", "team.new"), "user": one_of("u1", "u2")}
    (run,) = checked_runs(scenario | {"policies": ["capacity"], "queues": {"file": str(path)}})
    assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all()
    assert "faults" in scenario or run.jobs["finish_s"].notna().all()


@pytest.mark.parametrize("policy", ["fair", "delay", "capacity", "spark", "quincy", "maxweight"])
def test_the_same_holds_when_pools_do_preempt(policy):
    preempted = []

    @settings(max_examples=15, deadline=None, derandomize=True, database=None)
    @given(scenario=contended_scenarios())
    def check(scenario):
        (run,) = checked_runs(scenario | {"policies": [policy]})
        assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all()
        killed = run.attempts.query("job == 'hog' and outcome == 'killed'")
        preempted.append(killed["finish_s"].between(4, 6.01).any())

    check()
    assert sum(preempted) >= 3
