"""The built-in policies use only what a user's policy can, so a user can copy and change one."""

import ast
import re
import subprocess
import sys

import pytest

import mrsched
from mrsched import toolkit
from mrsched.execution.run import run_once
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import find_policy
from tests.helpers import ROOT, checked, checked_runs, job, scenario_of, stage
from tests.policies.test_matrix import trial_of

POLICIES = ROOT / "mrsched/policies"
MODULES = sorted(path for path in POLICIES.glob("*/*.py") if path.parent.name != "parts")
PUBLIC = {"mrsched": mrsched.__all__, "mrsched.toolkit": toolkit.__all__}


def private_uses(source, folder):
    """Every import from mrsched and every attribute that a user's policy could not rely on."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names if one.name.split(".")[0] == "mrsched")
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            own = f"{module}.".startswith(f"mrsched.policies.{folder}.")
            if module.split(".")[0] in ("mrsched", "") and not own:
                allowed = PUBLIC.get(module, ())
                yield from (f"{module}.{one.name}" for one in node.names if one.name not in allowed)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            yield from re.findall(r"^_(?!_|replace$)\w+", node.attr)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_built_in_policy_uses_public_names_alone(path):
    assert list(private_uses(path.read_text(), path.parent.name)) == []


@pytest.mark.parametrize(
    "line",
    [
        "import mrsched.scheduler.view",
        "from mrsched import scheduler",
        "from mrsched.scheduler.view import View",
        "from mrsched.policies.parts.plan import Plan",
        "from mrsched.policies.gpu.srtf import Srtf",
        "from ..parts import plan",
        "view._tracker",
        "self.job._state",
    ],
)
def test_a_private_name_is_caught(line):
    assert list(private_uses(line, "dag"))


def test_every_built_in_policy_is_in_a_module_that_is_checked():
    targets = {entry.target.split(":")[0] for entry in BUILT_IN.values()}
    assert targets <= {f"{path.parent.name}.{path.stem}" for path in MODULES}


def test_the_toolkit_and_fifo_load_no_heavy_library():
    code = (
        "import sys, mrsched.toolkit; from mrsched.policies.catalog import find_policy;"
        "find_policy('fifo').make(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"scipy", "torch", "pandas", "safetensors"} & set(loaded) == set()


def test_the_manual_names_all_that_the_toolkit_promises():
    page = (ROOT / "docs/reference/toolkit.md").read_text()
    pinned = (ROOT / "tests/surface.txt").read_text()
    names = set(
        re.findall(r"^mrsched\.toolkit\.(?!Queue\.|JobDict\.)(?:\w+\.)?(\w+)", pinned, re.M)
    )
    inherited = {*dir(mrsched.Policy), *dir(mrsched.Order), *dir(mrsched.Placement)}
    assert names >= set(toolkit.__all__)
    assert {name for name in names - inherited if not re.search(rf"[`.]{name}\b", page)} == set()


def copy_of(name, folder, old="", new=""):
    """Copy a built-in policy's file alone, with one edit, and return the copy's name."""
    module, kind = BUILT_IN[name].target.split(":")
    source = (POLICIES / f"{module.replace('.', '/')}.py").read_text()
    assert old in source
    (folder / "mine.py").write_text(source.replace(old, new))
    return f"{folder / 'mine.py'}:{kind}"


@pytest.mark.parametrize("name", ["delay", "heft", "tiresias"])
@pytest.mark.parametrize("workload", ["mixed", "gpu"])
def test_a_copy_gives_the_records_and_notes_of_the_built_in(name, workload, tmp_path):
    trial = trial_of(workload, "faults")
    makers = find_policy(name), find_policy(copy_of(name, tmp_path))
    built_in, copy = (run_once(trial, maker) for maker in makers)
    assert copy.attempts.equals(built_in.attempts)
    assert copy.jobs.equals(built_in.jobs)
    notes = [[note.lower() for note in maker.notes_for(trial.setup)] for maker in makers]
    assert notes[0] == notes[1]


def finishes(policy, *jobs, **tables):
    return list(checked(scenario_of(*jobs, policies=[policy], **tables)).jobs["finish_s"])


def test_an_edited_delay_leaves_the_rack_after_three_waits(tmp_path):
    # The second map waits for the replica's node, then reads for 1 s on the other rack.
    work = job("j", stage("a", 100, tasks=2, input_bytes=10**6, replicas=[["n0"]] * 2))
    cluster = {
        "nodes": 2,
        "racks": 2,
        "devices": {"cpu": 1},
        "bandwidth_mb_s": 1,
        "cross_rack_mb_s": 1,
    }
    edited = copy_of("delay", tmp_path, "2 * self._wait_s", "3 * self._wait_s")
    assert finishes("delay", work, cluster=cluster) == pytest.approx([2 * 4.5 + 101])
    assert finishes(edited, work, cluster=cluster) == pytest.approx([3 * 4.5 + 101])


def test_an_edited_heft_ranks_by_a_tasks_own_time(tmp_path):
    work = job("j", stage("a", 1), stage("b", 4, after={"a": 0}), stage("c", 3), stage("d", 2))
    cluster = {"nodes": 2, "devices": {"cpu": 1}}
    edited = copy_of(
        "heft", tmp_path, "upward_ranks(plan.devices, stages, plan.mean_s)", "plan.mean_s"
    )
    assert finishes("heft", work, cluster=cluster) == [5]  # a, b beside c, d
    assert finishes(edited, work, cluster=cluster) == [7]  # c beside d, and only then a, b


def test_an_edited_tiresias_serves_its_last_queue_first(tmp_path):
    # At 4000 s the old job is in the second queue, so the new one outranks it.
    jobs = job("old", stage("t", 5000)), job("new", stage("t", 10), submit_s=4000)
    edited = copy_of("tiresias", tmp_path, "InTurn(self._queues)", "InTurn(self._queues[::-1])")
    assert finishes("tiresias", *jobs) == [5010, 4010]
    assert finishes(edited, *jobs) == [5000, 5010]


def test_a_placement_can_be_shown_a_stand_in_for_the_view():
    class Shy:
        """Hides the first node."""

        def __init__(self, view):
            self.view = view

        def __getattr__(self, name):
            return getattr(self.view, name)

        def pick(self, job, node):
            return self.view.pick(job, node) if node else None

    class Hiding(mrsched.Policy):
        inner = find_policy("fifo").make()

        def decide(self, view):
            return self.inner.decide(Shy(view))

    (run,) = checked_runs(
        scenario_of(job("j", stage("s", 1, tasks=8)), cluster={"nodes": 2}), Hiding
    )
    assert set(run.attempts["node"]) == {"n1"}
