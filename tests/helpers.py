"""Ways to run and check small scenarios."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from mrsched.execution import run as one_run
from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import PolicyMaker, find_policy
from mrsched.results.checker import violations
from mrsched.results.tables import results_of
from tests.invariants import check_invariants

ROOT = Path(__file__).parent.parent
_PUBLIC = Path(os.environ.get("MRSCHED_TEST_DATA", ROOT.parent / "shared"))


def public_file(name):
    """A file of the optional folder of public traces and cases. Skips the test without it."""
    if not (_PUBLIC / name).exists():
        pytest.skip(f"{name} is not in the folder of public data (set MRSCHED_TEST_DATA)")
    return _PUBLIC / name


def _checking(engine_class):
    class Checking(engine_class):
        """Checks the tracker after each run, and around the first decisions of a small one."""

        def advance(self):
            tracker = self._tracker
            tasks = sum(stage.tasks for job in tracker.jobs for stage in job.stages)
            watched = self.records.decisions < 150 and tasks + len(tracker.cluster.nodes) < 100
            if watched:
                check_invariants(tracker)
            goes_on = super().advance()
            if watched or not goes_on:
                check_invariants(tracker)
            return goes_on

    return Checking


_ENGINES = ("Engine", "ApplicationEngine", "SharedClusterEngine")
_CHECKING = {name: _checking(getattr(one_run, name)) for name in _ENGINES}


def checked_runs(scenario, policy=None):
    """Every run of a scenario, each passed by the checker. `policy` is a class to run instead."""
    scenario = Scenario(scenario)
    makers = [find_policy(name, scenario.context.folder) for name in scenario.tables.policies]
    if policy is not None:
        makers = [PolicyMaker(policy.__name__, (), policy)]
    with mock.patch.multiple(one_run, **_CHECKING):
        runs = [run_once(trial, maker) for trial in scenario.trials() for maker in makers]
    for run in runs:
        assert violations(run) == [], run.policy
    return runs


def checked(scenario, policy=None):
    """Like mrsched.run, with every schedule checked."""
    return results_of(checked_runs(scenario, policy), [])


def job(name, *stages, **settings):
    return {"id": name, "stages": list(stages), **settings}


def stage(name, work_s, **settings):
    return {"id": name, "work_s": work_s, **settings}


def scenario_of(*jobs, policies=("fifo",), cluster=None, **tables):
    """A scenario with its jobs written in place, by default on one node with one slot."""
    cluster = cluster or {"nodes": 1, "devices": {"cpu": 1}}
    return {
        "policies": list(policies),
        "workload": {"jobs": list(jobs)},
        "cluster": cluster,
        **tables,
    }


def cli(*words, cwd=None, env=None):
    """Run the command line in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "mrsched", *map(str, words)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        check=False,
    )


def grep(text, *files):
    command = ["grep", "-ahF", "-e", text, "--", *files]
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, env=environment, check=False).stdout
