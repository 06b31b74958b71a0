"""A command that has nothing to show leaves the earlier result in its folder whole."""

import errno
import re
from contextlib import contextmanager

import pytest

import mrsched
from mrsched import InputError, MrschedError
from mrsched.backends import PLATFORMS
from mrsched.backends.platform import OpenBackend, Platform
from mrsched.backends.simulator.backend import Simulator
from mrsched.cli.app import main
from mrsched.results.batches import BatchedTable
from tests.helpers import job, scenario_of, stage

POLICIES = """
import os
from mrsched import Policy, Start

class Raises(Policy):
    def __init__(self, error: str = "RuntimeError"):
        self.error = error

    def decide(self, view):
        raise eval(self.error)

class Sometimes(Policy):
    def decide(self, view):
        if view.jobs and view.jobs[0].stages[0].size == int(os.environ.get("FAILS_AT", 0)):
            raise KeyboardInterrupt
        for job in view.waiting_jobs:
            while match := view.nearest(job):
                yield Start(match.task, match.node)
"""
WORK = job("j", stage("s", 10))


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(POLICIES)
    return tmp_path / "out"


@contextmanager
def unchanged(out):
    def contents():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    before, summary = contents(), mrsched.load(out).summary
    yield
    assert contents().items() >= before.items()
    assert mrsched.load(out).summary.equals(summary)
    assert len(mrsched.load(out).attempts) >= len(summary) > 0


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        ("RuntimeError", MrschedError, "raised RuntimeError"),
        ("MemoryError", MrschedError, "ran out of memory"),
        ("KeyboardInterrupt", KeyboardInterrupt, None),
    ],
)
def test_it_outlasts_runs_that_all_fail(out, capsys, fresh, error, raised, message):
    mrsched.run(scenario_of(WORK, seeds=2), out)
    failing = scenario_of(WORK, seeds=2, policies=[f"mine.py:Raises:error={error}"])
    with unchanged(out), pytest.raises(raised, match=message):
        mrsched.run(failing, out, fresh=fresh)
    assert "The earlier result in" in capsys.readouterr().err


def test_it_outlasts_a_full_disk_while_the_same_run_is_written_afresh(out, monkeypatch):
    def save(_, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "")

    mrsched.run(scenario_of(WORK), out)
    monkeypatch.setattr(BatchedTable, "save", save)
    with unchanged(out), pytest.raises(MrschedError, match="No space left"):
        mrsched.run(scenario_of(WORK), out, fresh=True)


def test_once_a_fresh_run_has_finished_no_older_one_is_reused(out, monkeypatch):
    sweep = {"workload.tasks": [1, 2, 3]}
    workload = {"generator": "poisson", "jobs": 1}
    scenario = {"policies": ["mine.py:Sometimes"], "workload": workload, "sweep": sweep}
    mrsched.run(scenario, out)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("FAILS_AT", "2")
        mrsched.run(scenario, out, fresh=True, workers=1)
    assert list(mrsched.load(out).summary["workload.tasks"]) == [1]
    assert list(mrsched.run(scenario, out).timings["reused"]) == [True, False, False]


class Real(Platform):
    """Writes a file for each run and a log on closing. With seed 13 it cannot read its input."""

    repeatable, provenance = False, "Real."

    @contextmanager
    def open(self, scenario, trial, folder, prefix):
        self.folder = folder
        if trial.setup.seed == 13:
            raise InputError("an executor cannot read the input")
        yield OpenBackend(Simulator(trial.setup))
        folder.claim("output/1.txt").write_text(str(trial.setup.seed))

    def close(self):
        self.folder.claim("log").write_text(str(id(self)))


def test_real_runs_replace_it_only_if_a_job_finished(out, monkeypatch):
    monkeypatch.setitem(PLATFORMS, "sim", f"{__name__}:Real")
    mrsched.run(scenario_of(WORK, seeds=[1]), out)
    with unchanged(out), pytest.raises(InputError, match="cannot read"):
        mrsched.run(scenario_of(WORK, seeds=[13]), out)
    with unchanged(out):
        mrsched.run(scenario_of(WORK, seeds=[2], faults={"task_failure_rate": 0.999999}), out)
    mrsched.run(scenario_of(WORK, seeds=[3]), out)
    assert (out / "output/1.txt").read_text() == "3"
    assert list(mrsched.load(out).summary["seed"]) == [3]
    assert len(list(out.glob("runs/spark-*.json"))) == 1


@pytest.mark.parametrize("name", ["one.py", "all"])
def test_an_experiments_result_outlasts_one_that_fails(out, tmp_path, monkeypatch, name):
    def reproduce(policy):
        scenario = scenario_of(WORK, policies=[policy])
        (tmp_path / "one.py").write_text(f"def main(study):\n    study.run('part', {scenario})\n")
        with pytest.raises(SystemExit) as stop:
            main(["reproduce", name, "--out", str(out), "--fresh"])
        return stop.value.code

    monkeypatch.setattr(
        "mrsched.cli.studies._shipped_experiments", lambda: {"one": tmp_path / "one.py"}
    )
    assert reproduce("fifo") == 0
    with unchanged(out):
        assert reproduce("mine.py:Raises") == 1


def test_a_huge_sweep_speaks_before_it_plans_and_says_when_memory_runs_out(
    tmp_path, monkeypatch, capsys
):
    def plan(*_):
        raise MemoryError

    monkeypatch.setattr("mrsched.execution.plan.SweepPlan._add_runs", plan)
    (tmp_path / "s.toml").write_text('seeds = 1000000\nworkload.generator = "poisson"')
    with pytest.raises(SystemExit, match="1"):
        main(["run", "s.toml"])
    assert re.fullmatch(
        r"Planning 1,000,000 runs\.\nerror: .* out of memory.*\n", capsys.readouterr().err
    )
