"""The checker must catch a valid run that has been tampered with, and pass any legal schedule."""

import ast
from dataclasses import replace
from random import Random

import pytest

from mrsched import Cap, Policy, Resize, Start, Stop, Wake
from mrsched.model.attempt_log import ATTEMPT_COLUMNS, AttemptLog
from mrsched.model.setup import Outage
from mrsched.results.checker import violations
from tests.helpers import ROOT, checked_runs, job, scenario_of, stage


def run_of(*jobs, policy=None, **tables):
    (run,) = checked_runs(scenario_of(*jobs, **tables), policy)
    return run


def tampered(run, row, **changes):
    """The run with one attempt row changed. Its job still ends with its last attempt."""
    rows = [dict(zip(ATTEMPT_COLUMNS, one, strict=True)) for one in run.records.attempts]
    rows[row] |= changes
    jobs = [
        one._replace(finish_s=max(row["finish_s"] for row in rows if row["job"] == one.job))
        for one in run.records.jobs
    ]
    attempts = AttemptLog(tuple(row.values()) for row in rows)
    return with_records(run, attempts=attempts, jobs=jobs)


def with_records(run, **changes):
    return replace(run, records=replace(run.records, **changes))


def in_setup(run, **changes):
    return replace(run, setup=replace(run.setup, **changes))


def with_faults(run, **changes):
    return in_setup(run, faults=replace(run.setup.faults, **changes))


def said(run):
    """The messages, without the job and stage that they begin with."""
    return [message.rpartition("': ")[2] for message in violations(run)]


def scripted(**steps):
    """A policy for one task. `at_10=[...]` lists functions from the task to actions at 10 s."""

    class Scripted(Policy):
        def decide(self, view):
            if view.now == 0:
                yield from (Wake(float(name[3:])) for name in steps if name != "at_0")
            for action in steps.get(f"at_{view.now:g}", ()) if view.jobs else ():
                yield action(view.jobs[0].stages[0].task(0))

    return Scripted


def start(on=0, backup=False):
    return lambda task: Start(task, on, backup)


def kill(task):
    return Stop(task, keep_progress=False)


def test_it_shares_no_code_with_the_tracker_or_the_backends():
    files = list((ROOT / "mrsched/results/checker").glob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    own = {module.split(".")[1] for module in modules if module.startswith("mrsched")}
    assert own == {"model", "results"}


@pytest.mark.parametrize(
    "row, changes, message",
    [
        (1, {"start_s": 10.0}, "n0 uses 2 of 1 cpu at 10 s"),
        (0, {"start_s": 4.0}, "task 0 starts before its job is submitted"),
        (2, {"start_s": 24.0}, "task 0 starts before its parents allow"),
        (1, {"task": 0, "attempt": 1}, "task 0 is done 2 times"),
        (0, {"outcome": "killed"}, "task 0 is done 0 times"),
        (2, {"device": "gpu"}, "task 0 runs on a gpu"),
        (2, {"width": 2}, "task 0 runs on 2 devices, not 1"),
        (2, {"overhead_s": 2.0}, "task 0 runs from 25 s to 26 s with 2 s of overhead, which is"),
        (0, {"outcome": "failed"}, "task 0 fails at 15 s, though the scenario has no failures"),
        (0, {"outcome": "continued"}, "task 0 is continued at 15 s, but does not go on then"),
    ],
)
def test_order_and_placement(row, changes, message):
    stages = stage("map", 10, tasks=2), stage("reduce", {"cpu": 1}, after={"map": 0})
    run = run_of(job("j", *stages, submit_s=5))
    assert message in "\n".join(said(tampered(run, row, **changes)))


def test_the_jobs_table_must_agree_with_the_attempts():
    run = run_of(job("j", stage("s", 10)))
    (row,) = run.records.jobs
    for rows, message in (
        ([row._replace(finish_s=40.0)], "job 'j' does not finish with its last task"),
        ([], "the jobs table does not list each job once"),
    ):
        assert violations(with_records(run, jobs=rows)) == [message]


def did(percent, at_s):
    return [f"task 0 ends at {at_s:g} s having done {percent}% of its work"]


@pytest.mark.parametrize(
    "work_s, cluster, finish_s, percent",
    [
        (100, {}, 0.5, 0.5),
        (100, {}, 100.1, 100.1),
        (100, {"speed": 2}, 100.0, 200),
        ({"cpu": 100, "gpu": 10}, {"devices": {"cpu": 1}}, 10.0, 10),
        (100, {"launch_s": 5}, 100.0, 95),
    ],
)
def test_a_task_does_its_work_at_its_devices_speed(work_s, cluster, finish_s, percent):
    run = run_of(job("j", stage("s", work_s)), cluster={"nodes": 1, **cluster})
    assert said(tampered(run, 0, finish_s=finish_s)) == did(percent, finish_s)


def test_a_wide_task_goes_at_the_pace_of_its_slowest_node():
    groups = [{"nodes": 1, "speed": 2}, {"nodes": 1, "speed": 1}]
    run = run_of(job("j", stage("s", 100, width=4)), cluster={"groups": groups})
    assert said(tampered(tampered(run, 0, finish_s=50.0), 1, finish_s=50.0)) == did(50, 50)


def test_a_disk_serves_no_more_than_its_rate():
    maps = stage("map", 10, tasks=2, input_bytes=10**9)
    run = run_of(job("j", maps), cluster={"nodes": 1, "disk_mb_s": 100})
    unshared = tampered(tampered(run, 0, finish_s=10.0), 1, finish_s=19.0)
    assert said(unshared) == ["the disk of node 'n0' cannot have served the reads that end by 19 s"]
    assert said(tampered(run, 0, finish_s=10.0)) == []


def test_only_the_set_slowdown_explains_a_straggler():
    run = run_of(job("j", stage("s", 100)))
    slow = tampered(run, 0, finish_s=500.0)
    assert said(slow) == did(500, 500)
    assert said(with_faults(slow, straggler_rate=0.1)) == []
    assert said(with_faults(slow, straggler_rate=0.1, straggler_slowdown=4)) == did(125, 500)
    assert said(with_faults(slow, straggler_rate=0.1, straggler_slowdown=10)) == did(50, 500)


def test_a_preemption_keeps_progress_and_a_kill_or_a_failure_does_not():
    task = job("j", stage("s", 100))
    kept = run_of(task, policy=scripted(at_0=[start()], at_30=[Stop, start()]))
    assert said(tampered(kept, 0, outcome="killed")) == did(70, 100)
    failed = with_faults(tampered(kept, 0, outcome="failed"), task_failure_rate=0.1)
    assert said(failed) == did(70, 100)
    lost = run_of(task, policy=scripted(at_0=[start()], at_30=[kill, start()]))
    assert said(tampered(lost, 0, outcome="preempted")) == did(130, 130)


def test_a_lost_node_keeps_the_last_checkpoint_and_a_kill_does_not():
    policy = scripted(at_0=[start()], at_30=[Stop, start()], at_50=[start(1)])
    faults = {"outages": [{"node": "n0", "at_s": 50}]}
    run = run_of(job("j", stage("s", 100)), policy=policy, cluster={"nodes": 2}, faults=faults)
    assert run.jobs["finish_s"][0] == 120
    no_outage = with_records(with_faults(run, outages=()), outages=[])
    assert said(no_outage) == did(70, 120)


def test_a_backup_begins_from_the_start_and_the_loser_stops_in_time():
    cluster = {"groups": [{"nodes": 1, "speed": 1}, {"nodes": 1, "speed": 4}]}
    policy = scripted(at_0=[start()], at_40=[start(1, backup=True)])
    run = run_of(job("j", stage("s", 100)), policy=policy, cluster=cluster)
    assert said(tampered(tampered(run, 0, finish_s=55.0), 1, finish_s=55.0)) == did(60, 55)
    assert said(tampered(run, 1, finish_s=150.0)) == did(150, 150)


def training(policy, **cluster):
    """ResNet-50: 1.87 times as fast on 2 GPUs, and 0.516 times at a cap of 100 W."""
    profiles = {"builtin": True, "models": ["resnet50"]}
    cluster = {"nodes": 1, "devices": {"gpu": 2}, **cluster}
    return run_of(job("j", stage("s", 100)), policy=policy, cluster=cluster, profiles=profiles)


def test_a_resized_task_follows_its_scaling_curve_and_restarts():
    policy = scripted(at_0=[start()], at_20=[lambda task: Resize(task, [(0, "gpu", 2)])])
    run = training(policy, restart_s=5)
    assert said(tampered(run, 1, finish_s=65.0)) == did(94.8, 65)  # as if it scaled perfectly
    at_once = tampered(run, 1, overhead_s=0.0, finish_s=20 + 80 / 1.87)
    assert said(at_once) == ["task 0 has 0 s of overhead from 20 s, not 5 s"]


def test_a_capped_task_is_as_slow_as_its_power_says():
    policy = scripted(at_0=[start(), lambda task: Cap(task, 100)])
    run = training(policy)
    assert said(tampered(run, 0, finish_s=100.0)) == did(51.6, 100)
    impossible = ["task 0 draws 60 W from 0 s, which no power cap gives"]
    assert said(tampered(run, 0, power_w=60.0)) == impossible
    unmeasured = run_of(job("j", stage("s", 100)), policy=policy, cluster={"busy_w": 400})
    assert said(tampered(unmeasured, 0, finish_s=100.0)) == did(25, 100)


@pytest.mark.parametrize("network", ["fixed", "shared"])
def test_reading_takes_its_time(network):
    """Every task runs on n1. At 25 MB/s, 100 MB take 4 s."""

    class OnOneNode(Policy):
        def decide(self, view):
            for one in view.waiting_jobs:
                task = next(one.ready_tasks())
                yield Start(task, 0 if task.stage.id == "second" else 1)

    first = stage("first", 10, input_bytes=100_000_000, replicas=[["n0"]])
    stages = first, stage("second", 10, after={"first": 200_000_000})
    cluster = {"nodes": 2, "bandwidth_mb_s": 25, "launch_s": 1, "network": network}
    run = run_of(job("j", *stages), policy=OnOneNode, cluster=cluster)
    no_block = tampered(run, 0, start_s=4.0, overhead_s=1.0)
    assert said(no_block) == ["task 0 has 1 s of overhead from 4 s, not 5 s"]
    no_shuffle = tampered(run, 1, overhead_s=1.0, finish_s=26.0)
    assert said(no_shuffle) == ["task 0 has 1 s of overhead from 15 s, not 9 s"]
    too_long = ["task 0 has 10 s of overhead from 15 s, not 9 s"] if network == "fixed" else []
    assert said(tampered(run, 1, overhead_s=10.0, finish_s=35.0)) == too_long


def test_on_the_overlapped_network_a_task_waits_for_its_data():
    stages = stage("a", {"cpu": 10}), stage("b", {"gpu": 10}, after={"a": 100_000_000})
    groups = [{"nodes": 1, "devices": {kind: 1}} for kind in ("cpu", "gpu")]
    cluster = {"groups": groups, "bandwidth_mb_s": 25, "network": "overlapped"}
    early = tampered(run_of(job("j", *stages), cluster=cluster), 1, start_s=10.0, finish_s=20.0)
    assert said(early) == ["task 0 starts before its data arrives, at 14 s"]


def test_on_spark_a_paced_task_may_be_late_but_not_early():
    run = replace(run_of(job("j", stage("s", 100))), simulated=False)
    assert said(tampered(run, 0, finish_s=130.0, overhead_s=7.0)) == []
    early = tampered(run, 0, finish_s=0.5)
    assert said(early) == did(0.5, 0.5)
    real = [replace(one, program=object()) for one in run.setup.workload.jobs]
    assert said(in_setup(early, workload=replace(run.setup.workload, jobs=real))) == []


DOWN = ["task 0 runs on n0 from 10 s to 20 s, when that node is down"]


@pytest.mark.parametrize(
    "outages, found",
    [
        ([(12, 13)], DOWN),
        ([(0, float("inf"))], DOWN),
        ([(0, 11), (2, 3)], DOWN),
        ([(0, 10), (20, 30)], []),
    ],
)
def test_no_attempt_overlaps_an_outage(outages, found):
    run = run_of(job("j", stage("s", 10), submit_s=10))
    outages = [Outage(0, *times_s) for times_s in outages]
    assert said(with_faults(run, outages=outages)) == found
    assert said(with_records(run, outages=outages)) == found


def test_no_attempt_outlives_a_random_outage():
    run = run_of(job("j", stage("s", 100)), faults={"node_mtbf_s": 50, "node_repair_s": 1})
    start_s, finish_s = run.attempts.loc[0, ["start_s", "finish_s"]]
    assert run.attempts["outcome"][0] == "killed"
    late = f"task 0 runs on n0 from {start_s:g} s to {finish_s + 0.5:g} s, when that node is down"
    assert late in said(tampered(run, 0, finish_s=finish_s + 0.5))


def test_no_attempt_starts_before_its_node_joins():
    run = run_of(job("j", stage("s", 10)), cluster={"groups": [{"nodes": 1, "joins_s": 15}]})
    assert said(tampered(run, 0, start_s=10.0, finish_s=20.0)) == DOWN


def test_a_node_has_only_so_much_memory():
    cluster = {"nodes": 1, "devices": {"cpu": 4}, "memory_mb": 3000}
    run = run_of(job("j", stage("s", 10, tasks=2, width=2, memory_mb=1000)), cluster=cluster)
    at_once = tampered(run, 1, start_s=5.0, finish_s=15.0)
    assert said(at_once) == ["n0 uses 4000 of 3000 MB at 5 s"]


def two_in_turn(policy, queues):
    """A limit keeps two jobs apart, until the second is moved up."""
    jobs = [job(name, stage("s", 10, memory_mb=600), queue=name, user="u") for name in "ab"]
    if "user_limit_factor" in str(queues):
        jobs[1]["queue"] = "a"
    cluster = {"nodes": 1, "devices": {"cpu": 4}, "memory_mb": 8000}
    run = run_of(*jobs, policies=[policy], cluster=cluster, queues=queues)
    assert run.jobs["start_s"].tolist() == [0, 10]
    return tampered(run, 1, start_s=5.0, finish_s=15.0)


def team(**limits):
    return {"pools": {"team": {"pools": {"a": {}, "b": {}}, **limits}}}


@pytest.mark.parametrize(
    "queues, message",
    [
        (team(max_share=1), "queue 'team' uses 2 of 1 devices at 5 s"),
        (team(max_memory_mb=1000), "queue 'team' uses 1200 of 1000 MB at 5 s"),
        (team(max_jobs=1), "queue 'team' uses 2 of 1 jobs at 5 s"),
        (team() | {"max_jobs": 1}, "queue 'root' uses 2 of 1 jobs at 5 s"),
        (team() | {"user_max_jobs": {"*": 1}}, "user 'u' uses 2 of 1 jobs at 5 s"),
    ],
)
def test_a_policy_that_obeys_the_queues_keeps_their_limits(queues, message):
    run = two_in_turn("fair", queues)
    assert violations(run) == [message]
    assert violations(replace(run, obeys_queues=False)) == []


def test_only_capacity_promises_a_users_share():
    run = two_in_turn("capacity", {"pools": {"a": {"user_limit_factor": 0.25}}})
    assert violations(run) == ["user 'u' of queue 'a' uses 2 of 1 devices at 5 s"]
    assert violations(replace(run, policy="fair")) == []


def test_a_backup_may_exceed_a_limit_but_counts_towards_it():
    class Backing(scripted(at_0=[start()], at_5=[start(1, backup=True)])):
        obeys_queues = True

        def decide(self, view):
            yield from super().decide(view)
            if view.now == 10:
                yield Start(view.jobs[0].stages[0].task(1), 0)

    tables = {"cluster": {"nodes": 2}, "policy": Backing}
    work = job("j", stage("s", 10, tasks=2), queue="a")
    run_of(work, queues={"pools": {"a": {"max_share": 1}}}, **tables)
    run = run_of(work, queues={"pools": {"a": {"max_share": 2}}}, **tables)
    beside_both = tampered(run, 2, start_s=7.0, finish_s=17.0)
    assert violations(beside_both) == ["queue 'a' uses 3 of 2 devices at 7 s"]


class Restless(Policy):
    """Takes every kind of action at random, often several on one task in one instant."""

    wake_s = 0.0

    def decide(self, view):
        yield from self.fill(view)
        if view.now >= self.wake_s and view.now < 400:
            self.wake_s = view.now + view.random.choice([0.25, 1, 4])
            yield Wake(self.wake_s)
            for _ in range(view.random.randrange(4)):
                if view.running:
                    yield from self.disturb(view, view.random.choice(view.running).task)
                yield from self.fill(view)

    def fill(self, view):
        for one in view.jobs:
            for task in list(one.ready_tasks()):
                if allocation := view.allocate(task):
                    yield Start(task, allocation)

    def disturb(self, view, task):
        draws, kind = view.random, view.random.randrange(6)
        if kind == 0:
            yield Stop(task, keep_progress=draws.random() < 0.8)
        elif len(task.running) > 1 or not task.stage.parents_done:
            return
        elif kind == 1 and (allocation := view.allocate_backup(task)):
            yield Start(task, allocation, backup=True)
        elif kind == 2:
            yield Cap(task, draws.choice([None, 20, 110, 160, 900]))
        elif kind == 3:
            yield from self.move(view, task)
        elif kind == 4:
            held = task.running[0].allocation
            yield from self.move(view, task)
            yield Resize(task, held)

    def move(self, view, task):
        width = view.random.randint(*task.stage.width_range) % 4 or task.stage.width
        width = min(max(width, task.stage.width_range[0]), task.stage.width_range[1])
        if nodes := [n for n in range(4) if view.is_up(n) and view.free(n) >= width]:
            yield Resize(task, [(view.random.choice(nodes), "gpu", width)])


def restless_scenario(seed):
    pick = Random(seed).choice
    jobs = [
        job(
            name,
            stage("a", pick([0, 9, 30]), tasks=2, width=pick([1, 4]), input_bytes=pick([0, 10**8])),
            stage("b", 12, tasks=2, after={"a": pick([0, 2e8])}, slow_start=pick([1, 0.5])),
            submit_s=pick([0, 7]),
        )
        for name in "jk"
    ]
    cluster = {
        "groups": [{"nodes": 2, "speed": 1, "rack": 0}, {"nodes": 2, "speed": 1.7, "rack": 1}],
        "devices": {"gpu": 3},
        "network": pick(["fixed", "shared"]),
        "bandwidth_mb_s": 50,
        "cross_rack_mb_s": 20,
        "launch_s": pick([0, 0.5]),
        "restart_s": pick([0, 0.25, 2]),
        "busy_w": pick([0, 200]),
        **[{}, {"disk_mb_s": 8}][seed % 2],
    }
    faults = {
        "task_failure_rate": pick([0, 0.3]),
        "straggler_rate": pick([0, 0.3]),
        "outages": [{"node": "n1", "at_s": pick([5, 20]), "for_s": 6}],
        **pick([{}, {"node_mtbf_s": 150, "node_repair_s": 5}]),
    }
    tables = {"faults": faults, "profiles": {"builtin": pick([True, False])}, "seeds": [seed]}
    return scenario_of(*jobs, cluster=cluster, storage={"replicas": 1}, **tables)


def test_any_legal_schedule_passes():
    runs = [run for seed in range(60) for run in checked_runs(restless_scenario(seed), Restless)]
    outcomes = {row[-1] for run in runs for row in run.records.attempts}
    assert outcomes == {"done", "continued", "preempted", "failed", "killed"}
