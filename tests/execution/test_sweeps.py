"""Sweeps: their settings, their workers, and what is kept when they stop."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import mrsched
from mrsched import InputError, MrschedError, PolicyError
from mrsched.execution.context import RunContext
from mrsched.execution.process_executor import ProcessExecutor
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.results.store import RunStore
from tests.execution.processes import (
    needs_proc,
    press_ctrl_c,
    processes_of,
    python_in_foreground,
    wait_for,
)
from tests.helpers import cli, job, scenario_of, stage

LATE = """
from mrsched import Policy, Start, Wake
from near import EXTRA_S

class Late(Policy):
    def __init__(self, wait_s: float = 1, model: __import__("pathlib").Path | None = None):
        self.wait_s = wait_s + EXTRA_S + (float(model.read_text()) if model else 0)

    def decide(self, view):
        if view.now < self.wait_s:
            yield Wake(self.wait_s)
            return
        for job in view.waiting_jobs:
            while match := view.nearest(job):
                yield Start(match.task, match.node)
"""
# While the file `hold` exists, a run leaves its process id and waits. A worker's starts a child.
GATE = """
import multiprocessing, os, subprocess, time
from pathlib import Path
from mrsched import Policy, Start

HERE = Path(__file__).parent

class Gate(Policy):
    def decide(self, view):
        if (HERE / "hold").exists():
            if multiprocessing.parent_process():
                subprocess.Popen(["sleep", "600"], stderr=subprocess.DEVNULL)
            (HERE / f"{os.getpid()}.pid").touch()
            while (HERE / "hold").exists():
                time.sleep(0.02)
        for job in view.waiting_jobs:
            while match := view.nearest(job):
                yield Start(match.task, match.node)
"""
# The driver stays in its first run until a worker has reached the last. Run 12 crashes.
CRASH = """
import multiprocessing, os, time
from pathlib import Path
from mrsched import Policy, Start

class Crash(Policy):
    def __init__(self, run: int, how: str):
        self.run, self.how = run, how

    def decide(self, view):
        if self.run == 12:
            eval(self.how)
        if self.run == 39:
            Path("last").touch()
        while not multiprocessing.parent_process() and not Path("last").exists():
            time.sleep(0.02)
        for job in view.waiting_jobs:
            yield Start(view.nearest(job).task, 0)
"""
SCENARIO = """
policies = ["fifo", "gate.py:Gate"]
seeds = 3
workload = {generator = "poisson", jobs = 5, tasks = 4, input_bytes = 100_000_000}
cluster = {idle_w = 50}
sweep = {"cluster.nodes" = [4, 8]}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {"late.py": LATE, "near.py": "EXTRA_S = 0", "gate.py": GATE, "s.toml": SCENARIO}
    for name, text in (files | {"model": "0"}).items():
        (tmp_path / name).write_text(text)
    write_workload(tmp_path, 10)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_workload(folder, work_s, name="w.json"):
    content = {"format": "mrsched-workload/1", "jobs": [job("j", stage("map", work_s))]}
    (folder / name).write_text(json.dumps(content))


def one_task(*policies, **tables):
    cluster = {"nodes": 1, "devices": {"cpu": 1}, "idle_w": 3600}
    return {"policies": policies, "workload": {"file": "w.json"}, "cluster": cluster, **tables}


def assert_same(found, expected):
    for name in ("summary", "jobs", "attempts"):
        pd.testing.assert_frame_equal(
            getattr(found, name), getattr(expected, name), check_exact=True
        )
    assert found.notes == expected.notes


def without_progress(text):
    return re.sub(r"Running: \d+%\n", "", text)


@contextmanager
def held_sweep(project, *words):
    """Start a command, and wait until both the driver and a worker are in the middle of a run."""
    (project / "hold").touch()
    with python_in_foreground(project, *words) as run:
        wait_for(lambda: len(list(project.glob("*.pid"))) == 2 or run.poll() is not None)
        assert run.poll() is None, run.communicate()[1]
        yield run


def test_a_policy_s_setting_is_swept_and_a_policy_without_it_runs_once(project):
    policies = "fifo", "late.py:Late", "late.py:Late:wait_s=7"
    summary = mrsched.run(one_task(*policies, sweep={"policy.wait_s": [2, 5.5]}), "out").summary
    assert list(summary.columns[:4]) == ["policy", "seed", "policy.wait_s", "backend"]
    assert list(summary["policy.wait_s"]) == [2] * 3 + [5.5] * 3
    assert list(summary["mean_response_s"]) == [10, 12, 17, 10, 15.5, 17]
    assert len(list(project.glob("out/runs/*.jobs.parquet"))) == 4


def test_a_sweep_of_the_whole_policy_table_keeps_the_policies_names(project):
    scenario = one_task("late.py:Late", sweep={"policy": [{"wait_s": 2}, {"wait_s": 3}]})
    summary = mrsched.run(scenario, "out").summary
    assert summary[["policy", "policy.*", "mean_response_s"]].to_numpy().tolist() == [
        ["late.py:Late", '{"wait_s": 2}', 12],
        ["late.py:Late", '{"wait_s": 3}', 13],
    ]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"sweep": {"policy.wait": [1]}}, "policy.wait: no listed policy has this setting"),
        ({"sweep": {"policy.wait_s": [1, "soon"]}}, "wait_s: it should be a valid number"),
        ({"sweep": {"cluster.nodes": [2, 2]}}, "lists 2 twice"),
        ({"baseline": "dely"}, "baseline: 'dely' is not one of the policies; did you mean 'delay'"),
        ({"seeds": 10**6}, "2,000,000 runs"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(project, tables, message):
    with pytest.raises(InputError, match=message):
        mrsched.run(one_task("fifo", "delay", **tables), "out")
    assert not (project / "out").exists()


def test_the_baseline_is_the_first_policy_unless_it_is_named():
    given = scenario_of(job("j", stage("map", 1)), policies=["fifo", "fair"])
    assert list(mrsched.run(given).summary["is_baseline"]) == [True, False]
    assert list(mrsched.run(given | {"baseline": "fair"}).summary["is_baseline"]) == [False, True]
    assert Scenario(given | {"baseline": "fair"}, {"policies": ["delay"]}).baseline == "delay"


@pytest.mark.parametrize(
    ("file", "text", "reused", "responses_s"),
    [
        ("late.py", LATE.replace("= 1,", "= 2,"), [True, False, False], [10, 12, 12]),
        ("near.py", "EXTRA_S = 3", [True, False, False], [10, 14, 14]),
        ("model", "5", [True, True, False], [10, 11, 16]),
        ("w.json", None, [False] * 3, [20, 21, 21]),
        ("gate.py", "", [True] * 3, [10, 11, 11]),
    ],
)
def test_an_edit_runs_again_what_it_touches_and_no_more(project, file, text, reused, responses_s):
    given = one_task("fifo", "late.py:Late", "late.py:Late:model=model")
    assert not mrsched.run(given, "out").timings["reused"].any()
    write_workload(project, 20) if text is None else (project / file).write_text(text)
    results = mrsched.run(given, "out")
    assert list(results.timings["reused"]) == reused
    assert list(results.summary["mean_response_s"]) == responses_s
    assert len(list(project.glob("out/runs/*.jobs.parquet"))) == 3


def test_more_seeds_values_and_policies_run_only_what_is_new(project, capsys):
    write_workload(project, 20, "long.json")
    first = mrsched.run(one_task("fifo", sweep={"workload.file": ["w.json"]}), "out")
    assert list(first.summary["idle_energy_kwh"]) == [0]
    sweep = {"workload.file": ["long.json", "w.json"]}
    more = one_task("fifo", "late.py:Late:wait_s=5", seeds=2, sweep=sweep)
    results = mrsched.run(more, "out")
    assert list(results.timings["reused"]) == [False] * 4 + [True] + [False] * 3
    assert "1 of 8 runs are reused" in capsys.readouterr().err
    # The kept run now idles for the 5 s that the new policy takes longer, at 3,600 W.
    assert list(results.summary["idle_energy_kwh"]) == pytest.approx([0.005] * 8)
    assert_same(results, mrsched.run(more))
    assert not mrsched.run(more, "out", fresh=True).timings["reused"].any()


def test_an_edit_of_mrsched_itself_runs_everything_again(project, monkeypatch):
    own = project / "engine.py"
    monkeypatch.setattr("mrsched.execution.digests._own_files", lambda: [(own, own.read_text())])
    for text, reused in (("a", False), ("a", True), ("b", False)):
        own.write_text(text)
        monkeypatch.setattr("mrsched.execution.digests._first_seen", {})  # as in a new process
        assert list(mrsched.run(one_task("fifo"), "out").timings["reused"]) == [reused]


@pytest.mark.parametrize("suffix", ["json", "jobs.parquet", "attempts.parquet"])
def test_a_damaged_run_is_named_on_loading_and_is_run_again(project, suffix):
    expected = mrsched.run(one_task("fifo"))
    mrsched.run(one_task("fifo"), "out")
    (path,) = project.glob(f"out/runs/[0-9a-f]*.{suffix}")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match=f"{path.name}: it is .*damaged"):
        assert_same(mrsched.load("out"), expected)
    assert_same(mrsched.run(one_task("fifo"), "out"), expected)


@pytest.mark.parametrize(
    ("raised", "kind"), [("ZeroDivisionError", PolicyError), ("InputError", InputError)]
)
def test_a_failing_run_is_reported_and_the_rest_go_on(project, capsys, raised, kind):
    broken = f"if self.wait_s == 2: raise {raised}('no')\n        if view.now"
    text = "from mrsched import InputError" + LATE.replace("if view.now", broken)
    (project / "late.py").write_text(text)
    with pytest.raises(kind, match=r"no.* \[seed 0, policy.wait_s 2; 1 of 3 runs failed\]"):
        mrsched.run(one_task("late.py:Late", sweep={"policy.wait_s": [1, 2, 3]}), "out")
    assert capsys.readouterr().err.startswith("failed: policy 'late.py:Late'")
    results = mrsched.load("out")
    assert list(results.summary["mean_response_s"]) == [11, 13]
    (failure,) = results.failures
    assert (failure.labels["policy.wait_s"], failure.bad_input) == (2, kind is InputError)
    assert not json.loads((project / "out/manifest.json").read_text())["complete"]


@needs_proc
@pytest.mark.parametrize(
    ("stop", "said"),
    [
        (subprocess.Popen.kill, ""),
        (press_ctrl_c, "Interrupted. The runs that had finished are kept.\n"),
    ],
    ids=["SIGKILL", "Ctrl-C"],
)
def test_a_killed_sweep_leaves_no_process_and_resumes_to_the_same_tables(project, stop, said):
    words = "-m", "mrsched", "run", "s.toml", "--workers", "2", "--out", "out"
    with held_sweep(project, *words) as run:
        with pytest.raises(InputError, match="another mrsched is writing to this folder"):
            mrsched.run("s.toml", "out")
        commands = " ".join(processes_of(project))
        assert all(name in commands for name in ("popen_loky", "resource_tracker", "sleep"))
        stop(run)
        assert without_progress(run.communicate()[1]) == said
        wait_for(lambda: not processes_of(project))
    (project / "hold").unlink()
    assert list(mrsched.load("out").summary["policy"]) == ["fifo"] * 2
    resumed = mrsched.run("s.toml", "out")
    assert resumed.timings["reused"].sum() == 2
    assert_same(resumed, mrsched.run("s.toml", workers=1))
    assert not (project / "out/.mrsched-scratch").exists()


@needs_proc
def test_ctrl_c_is_quiet_while_a_worker_is_starting(project):
    (project / "hold").touch()
    words = "-m", "mrsched", "run", "s.toml", "--workers", "2", "--out", "out"
    with python_in_foreground(project, *words) as run:
        wait_for(lambda: "popen_loky" in " ".join(processes_of(project)) or run.poll() is not None)
        press_ctrl_c(run)
        assert without_progress(run.communicate()[1]).startswith("Interrupted.")
        wait_for(lambda: not processes_of(project))


def test_no_process_starts_for_less_work_than_its_start_costs(project, monkeypatch):
    started = []
    monkeypatch.setattr("mrsched.execution.process_executor._new_pool", lambda: started.append(1))
    # The clock stands still, so that a busy machine cannot make the work look long.
    monkeypatch.setattr("mrsched.execution.dispatch.time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr("mrsched.execution.dispatch._GROW_EVERY_S", 0.001)
    assert len(mrsched.run("s.toml", workers=8).summary) == 12
    assert not started


def test_workers_give_the_same_tables_and_do_not_run_an_unguarded_script_again(project):
    (project / "script.py").write_text(
        "import mrsched\n"
        "open('began', 'a').write('x')\n"
        "results = mrsched.run('s.toml', workers=2)\n"
        "for name in ('summary', 'jobs', 'attempts'):\n"
        "    getattr(results, name).to_csv(name)\n"
    )
    (project / "random.py").write_text("raise SystemExit('this is not the random module')")
    with held_sweep(project, "-P", "script.py") as run:
        (project / "hold").unlink()
        assert (without_progress(run.communicate()[1]), run.returncode) == ("", 0)
    assert (project / "began").read_text() == "x"
    serial = mrsched.run("s.toml", workers=1)
    for name in ("summary", "jobs", "attempts"):
        assert (project / name).read_text() == getattr(serial, name).to_csv()


def test_a_worker_does_not_run_a_policy_that_was_edited_in_mid_sweep(project, monkeypatch, capsys):
    def edit_and_wait_for_the_worker(context, spec, advance):
        (project / "near.py").write_text("EXTRA_S = 3")
        if spec.seed == 0:
            wait_for(lambda: "not as it was when the sweep began" in capsys.readouterr().err)
        return run(context, spec, advance)

    run = RunContext.run
    monkeypatch.setattr(RunContext, "run", edit_and_wait_for_the_worker)
    results = mrsched.run(one_task("late.py:Late", seeds=5), "out", workers=2)
    assert list(results.summary["mean_response_s"]) == [11] * 5


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("os._exit(7)", "exited with 7"),
        (
            "os.kill(os.getpid(), 9)",
            "was ended by signal 9; .* try fewer --workers",
        ),
    ],
    ids=["exit", "killed"],
)
def test_a_run_that_crashes_its_worker_fails_alone_even_in_a_batch(project, monkeypatch, how, said):
    monkeypatch.setattr(ProcessExecutor, "batch_s", 1000)
    (project / "crash.py").write_text(CRASH)
    given = one_task("crash.py:Crash", policy={"how": how}, sweep={"policy.run": list(range(40))})
    message = rf"the process that ran 'crash.py:Crash' {said} \[seed 0, policy.run 12; 1 of 40 runs"
    with pytest.raises(MrschedError, match=message):
        mrsched.run(given, "out", workers=2)
    assert list(mrsched.load("out").summary["policy.run"]) == [*range(12), *range(13, 40)]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
@pytest.mark.parametrize("full_at", [4, 5, 15])
def test_a_sweep_stopped_by_a_full_disk_resumes_to_the_same_tables(project, monkeypatch, full_at):
    """The file that is written at the given turn lies on a full device."""
    draft, turns = RunStore.draft, iter(range(100))

    def draft_until_full(store, *name):
        path = draft(store, *name)
        if next(turns) == full_at:
            path.symlink_to("/dev/full")
        return path

    with monkeypatch.context() as patch:
        patch.setattr(RunStore, "draft", draft_until_full)
        with pytest.raises(MrschedError, match=r"out: No space left on device\. The finished"):
            mrsched.run("s.toml", "out", workers=1)
    resumed = mrsched.run("s.toml", "out")
    assert resumed.timings["reused"].sum() == full_at // 4  # a run has four drafts
    assert_same(resumed, mrsched.run("s.toml"))


def test_the_parts_of_a_study_are_reused_too(project):
    for reused in (False, True):
        with Runner(project / "out") as runner:
            runner.run(Scenario(one_task("fifo")), "plain")
            runner.run(Scenario(one_task("fair", sweep={"cluster.nodes": [2]})), "swept")
        timings = mrsched.load("out").timings
        assert list(timings.columns[:4]) == ["policy", "seed", "part", "cluster.nodes"]
        assert list(timings["reused"]) == [reused] * 2


def test_a_sweep_on_spark_gives_the_same_tables_from_copies_of_the_files(project):
    spy = f"open({str(project / 'seen')!r}, 'a').write(str(Path(__file__).resolve()) + '\\n')"
    (project / "near.py").write_text(f"from pathlib import Path\n{spy}\nEXTRA_S = 2")
    (project / "sub").mkdir()
    (project / "here").mkdir()
    (project / "sub/s.toml").write_text(
        f'policies = ["../late.py:Late", "{project}/late.py:Late:model={project}/model", "mdps"]\n'
        "seeds = 2\n"
        'workload.file = "../w.json"\n'
        f'sweep = {{"workload.file" = ["../w.json", "{project}/w.json"], policy.wait_s = [1, 4]}}\n'
    )
    words = "--sweep-master", "local[2]", "--conf", "spark.app.name=sweep", "--out", "out"
    done = cli("run", "../sub/s.toml", *words, cwd=project / "here")
    assert done.returncode == 0, done.stderr
    seen = set((project / "seen").read_text().split()) - {str(project / "near.py")}
    assert [path.endswith(f".files{project}/near.py") for path in seen] == [True]
    assert_same(mrsched.load("here/out"), mrsched.run("sub/s.toml"))


def test_a_result_is_incomplete_even_if_the_caller_catches_what_stopped_it(project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(RunContext, "run", interrupt)
    with Runner(project / "out") as runner, pytest.raises(KeyboardInterrupt):
        runner.run(Scenario(one_task("fifo")))
    assert mrsched.load("out").notes[-1].endswith("did not complete; 0 of its 1 runs are here")
