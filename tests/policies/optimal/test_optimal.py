"""`optimal` against published optima, arithmetic, and a search through every schedule."""

import re
import subprocess
import sys
from itertools import permutations, product
from random import Random

import pytest
from pytest import approx

import mrsched
from mrsched import Assign, InputError, Policy
from mrsched.execution.run import build_engine, run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy
from mrsched.results.checker import violations
from tests.helpers import ROOT, checked, job, scenario_of, stage
from tests.policies.test_matrix import LateSimulator

pytest.importorskip("ortools")

MAKESPAN = "optimal:objective=makespan"


@pytest.mark.parametrize(("case", "optimum_s"), [("heft-2002", 73), ("peft-2014", 113)])
def test_the_textbook_cases_have_their_known_optima(case, optimum_s):
    scenario = Scenario(ROOT / f"tests/policies/dag/cases/{case}.toml")
    run = run_once(scenario.trial({}, 0), find_policy(MAKESPAN))
    assert (violations(run), run.jobs["finish_s"].max()) == ([], optimum_s)
    assert run.policy_notes == ("the solver proved that no schedule has a lower makespan",)


def test_each_objective_gets_its_own_best_schedule():
    # On two slots, the long job must start at once to end by 4 s, but then holds up a short one.
    jobs = [job(name, stage("s", work_s)) for name, work_s in {"a": 4, "b": 2, "c": 1}.items()]
    jobs.append(job("d", stage("s", 1)))
    on = {"nodes": 1, "devices": {"cpu": 2}}
    results = checked(scenario_of(*jobs, policies=["optimal", MAKESPAN], cluster=on))
    assert results.summary["makespan_s"].tolist() == [5, 4]
    assert results.summary["mean_response_s"][0] == (1 + 1 + 3 + 5) / 4
    assert results.summary["mean_response_s"][1] >= (1 + 2 + 4 + 4) / 4
    assert results.notes[0] == (
        "optimal (seed 0): the solver proved that no schedule has a lower mean response time"
    )


class InOrder(Policy):
    """Queues each task on its device, in the order given."""

    def __init__(self, steps):
        self.steps = list(steps)

    def decide(self, view):
        stages = {(j.id, s.id): s for j in view.jobs for s in j.stages}
        blocked = set()
        for step in list(self.steps):
            (*name, index), device = step
            if device in blocked or not stages[*name].parents_done:
                blocked.add(device)
            else:
                self.steps.remove(step)
                yield Assign(stages[*name].task(index), *device)


def every_schedule(setup):
    """Yield the jobs' finishes in the simulator, for every order and every choice of devices."""
    specs = {
        (j.id, s.id, n): s for j in setup.workload.jobs for s in j.stages for n in range(s.tasks)
    }
    options = {
        task: [d for d in setup.cluster.devices if d.kind in (spec.work_by_kind or [d.kind])]
        for task, spec in specs.items()
    }
    seen = set()
    for order in permutations(specs):
        if any(late[1] in specs[task].after for n, task in enumerate(order) for late in order[n:]):
            continue
        for devices in product(*map(options.get, order)):
            steps = list(zip(order, devices, strict=True))
            if (queues := tuple(sorted(steps, key=lambda step: step[1]))) not in seen:
                seen.add(queues)
                yield [row.finish_s for row in build_engine(setup, "").run(InOrder(steps)).jobs]


@pytest.mark.parametrize("network", ["overlapped", "fixed"])
@pytest.mark.parametrize("seed", range(4))
def test_no_schedule_in_the_simulator_is_better(network, seed):
    draw = Random(seed).uniform
    blocks = {"input_bytes": 2_000_000, "replicas": [["n0"], [f"n{seed % 2 + 1}"]]}
    jobs = (
        job(
            "j",
            stage("a", [draw(1, 9), draw(1, 9)], tasks=2, **blocks),
            stage("b", {"cpu": draw(4, 9), "gpu": draw(1, 4)}, after={"a": draw(0, 6e6)}),
        ),
        job("k", stage("c", {"cpu": draw(1, 9)})),
    )
    groups = [{"devices": {"cpu": 1 + seed // 2}}, {"devices": {"cpu": 1}}, {"devices": {"gpu": 1}}]
    links = {"network": network, "bandwidth_mb_s": 2, "cross_rack_mb_s": 1}
    on = {"groups": groups, "racks": 2, "launch_s": 0.3, **links}
    scenario = scenario_of(*jobs, policies=["optimal", MAKESPAN], cluster=on)
    finishes_s = list(every_schedule(Scenario(scenario).trial({}, 0).setup))
    results = checked(scenario)
    found_s = results.summary["mean_response_s"][0], results.summary["makespan_s"][1]
    assert found_s == approx((min(map(sum, finishes_s)) / 2, min(map(max, finishes_s))), abs=2e-3)
    assert all("proved that" in note for note in results.notes)


def test_tasks_of_no_length_keep_their_order():
    chain = stage("a", 0), stage("b", 0, after={"a": 0}), stage("c", 2, after={"b": 0})
    results = checked(scenario_of(job("j", *chain), job("k", stage("s", 0)), policies=["optimal"]))
    assert (results.jobs["finish_s"].tolist(), len(results.notes)) == ([2, 0], 1)


def test_at_the_time_limit_it_runs_what_it_has_and_gives_a_bound():
    workload = {"generator": "dag", "jobs": 10}
    results = checked({"policies": ["optimal:time_limit_s=0.001", "fifo"], "workload": workload})
    (note,) = results.notes
    assert "not proved: the solver stopped at time_limit_s=0.001" in note
    value_s, bound_s = map(float, re.findall(r"([\d.]+) s\b", note))
    own_s, fifo_s = results.summary["mean_response_s"]
    assert bound_s < own_s == approx(value_s, abs=0.01)
    assert own_s < 1.5 * fifo_s


def test_a_run_that_strays_from_the_plan_says_so():
    trial = Scenario(scenario_of(job("j", stage("s", 1, tasks=3)))).trial({}, 0)
    run = run_once(trial, find_policy("optimal"), LateSimulator(trial.setup))
    assert "is not the 3 s that was planned" in run.policy_notes[0]


TWO = stage("a", 1), stage("b", 1, after={"a": 1})


@pytest.mark.parametrize(
    ("named", "jobs", "cluster", "tables"),
    [
        ("jobs that arrive at different times", [job("k", *TWO, submit_s=1)], {}, {}),
        ("faults", [], {}, {"faults": {"task_failure_rate": 0.1}}),
        ("faults", [], {}, {"faults": {"straggler_rate": 0.1}}),
        ("faults", [], {}, {"faults": {"outages": [{"node": "n0", "at_s": 1, "for_s": 1}]}}),
        ("estimate errors", [], {}, {"job_estimate_error": 0.1}),
        ("estimate errors", [job("k", stage("s", 1, estimate_s=2))], {}, {}),
        ("speculation", [], {"speculation": True}, {}),
        ("slow start", [job("k", TWO[0], TWO[1] | {"slow_start": 0.5})], {}, {}),
        ("more than 300 tasks (there are 301)", [job("k", stage("s", 1, tasks=299))], {}, {}),
        ("tasks wider than one device", [job("k", stage("s", 1, width=2))], {}, {}),
        ("heartbeats", [], {"heartbeat_s": 1}, {}),
        ("contention for links", [], {"network": "shared"}, {}),
        ("shared disks", [], {"disk_mb_s": 100}, {}),
        ("nodes that join later", [], {"groups": [{}, {"joins_s": 5}]}, {}),
        ("tasks that compete for", [job("k", stage("s", 1, memory_mb=6))], {"memory_mb": 10}, {}),
    ],
)
def test_what_it_does_not_model_is_refused_by_name(named, jobs, cluster, tables):
    on = cluster if "groups" in cluster else {"nodes": 2, **cluster}
    scenario = scenario_of(job("j", *TWO), *jobs, policies=["optimal"], cluster=on, **tables)
    with pytest.raises(InputError, match=re.escape(f"'optimal': it does not support {named}")):
        mrsched.run(scenario, workers=1)


def test_elastic_tasks_are_refused():
    with pytest.raises(InputError, match="it does not support elastic tasks"):
        checked({"policies": ["optimal"], "workload": {"generator": "green", "jobs": 1}})


def test_without_or_tools_it_names_the_extra():
    code = (
        "import sys; sys.modules['ortools'] = None; from mrsched.cli.app import main;"
        "main(['run', 'tests/policies/dag/cases/heft-2002.toml', '--policy', 'optimal'])"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, text=True, capture_output=True)
    assert (done.returncode, "pip install 'mrsched[exact]'" in done.stderr) == (2, True)
