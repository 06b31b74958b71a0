"""The compiled core gives the interpreted one's records, cannot crash, and is never stale."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings

from mrsched import compiled
from mrsched.compiled.declarations import Declarations
from mrsched.compiled.rewrites import rewritten
from tests.compiled.records import digests
from tests.helpers import ROOT, cli
from tests.policies.queues.test_properties import queued_scenarios
from tests.scheduler.test_properties import POLICIES, scenarios

needs_a_build = pytest.mark.skipif(
    compiled.CORE != "compiled" and not os.environ.get("CI"), reason=compiled.WHY_INTERPRETED
)
SPINS = """
import mrsched
from mrsched.execution.run import build_engine
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy

# The job waits for ever for its replica's node, and declines each heartbeat of the other.
stage = {"id": "s", "tasks": 2, "work_s": 1e9, "input_bytes": 1, "replicas": [["n0"], ["n0"]]}
cluster = {"nodes": 2, "devices": {"cpu": 1}, "heartbeat_s": 0.01}
scenario = Scenario({"workload": {"jobs": [{"id": "j", "stages": [stage]}]}, "cluster": cluster})
engine = build_engine(scenario.trial({}, 0).setup, "delay")
policy = find_policy("delay:wait_s=inf").make()
for _ in range(10):
    engine.advance(), engine.decide(policy)
print("running", flush=True)
engine.run(policy)
"""
OTHER_THREADS_CATCH_IT = """
import numpy, signal, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()  # in case NumPy has none
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
"""


def python(*words, cwd=ROOT, **variables):
    environment = os.environ | {"PYTHONPATH": str(cwd)} | variables
    return subprocess.run(
        [sys.executable, *map(str, words)], cwd=cwd, env=environment, text=True, capture_output=True
    )


@needs_a_build
def test_every_listed_module_is_compiled_and_the_version_says_so():
    for name in compiled.MODULES:
        assert not __import__(f"mrsched.{name}", fromlist=["_"]).__file__.endswith(".py")
    assert cli("--version").stdout.endswith(" (compiled)\n")
    printed = cli("--version", env={"MRSCHED_INTERPRETED": "1"}).stdout
    assert printed.endswith(" (interpreted: MRSCHED_INTERPRETED is set)\n")


@needs_a_build
def test_both_builds_make_the_same_records(tmp_path):
    cases = []

    @settings(max_examples=60, deadline=None, derandomize=True, database=None)
    @given(scenario=scenarios() | scenarios(faults=True) | queued_scenarios())
    def collect(scenario):
        cases.append(scenario | {"policies": [*POLICIES, "heft", "srtf"][len(cases) % 3 :: 3]})

    collect()
    wide = {"generator": "poisson", "jobs": 30, "tasks": 60, "jobs_per_s": 1, "input_bytes": 2**26}
    for heartbeat_s in (0, 3):
        cluster = {"nodes": 60, "racks": 12, "heartbeat_s": heartbeat_s}
        cases.append({"workload": wide, "cluster": cluster, "policies": POLICIES[:6]})
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    done = python("-m", "tests.compiled.records", tmp_path / "cases.json", MRSCHED_INTERPRETED="1")
    assert done.stdout.splitlines() == list(digests(cases)), done.stderr
    assert len({line.split()[1] for line in done.stdout.splitlines()}) > 80


@needs_a_build
def test_no_argument_and_no_old_handle_crashes_the_interpreter():
    done = python("-X", "faulthandler", "-m", "tests.compiled.fuzz", 0, 40)
    assert done.returncode == 0, done.stderr
    answered, refused = map(int, done.stdout.split())
    assert min(answered, refused) > 10_000


@needs_a_build
@pytest.mark.parametrize("before", ["", OTHER_THREADS_CATCH_IT], ids=["main", "other thread"])
def test_ctrl_c_stops_a_run_in_which_only_compiled_code_runs(before):
    with subprocess.Popen(
        [sys.executable, "-c", before + SPINS], cwd=ROOT, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        try:
            assert process.stdout.readline() == "running\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@needs_a_build
def test_an_edit_is_never_hidden_by_an_older_build(tmp_path):
    shutil.copytree(ROOT / "mrsched", tmp_path / "mrsched", ignore=shutil.ignore_patterns("*.pyc"))
    script = "import mrsched; print(mrsched.compiled.CORE, mrsched.View.__doc__[:5])"
    assert python("-c", script, cwd=tmp_path).stdout == "compiled Shows\n"
    view = tmp_path / "mrsched/scheduler/view.py"
    view.write_text(view.read_text().replace('"""Shows the state', '"""Tells the state'))
    done = python("-c", script, cwd=tmp_path)
    assert done.stdout == "interpreted Tells\n" and "source has changed" in done.stderr


@needs_a_build
def test_both_builds_share_kept_runs_unless_the_source_changes_under_a_process(tmp_path):
    shutil.copytree(ROOT / "mrsched", tmp_path / "mrsched", ignore=shutil.ignore_patterns("*.pyc"))
    edit = "open('mrsched/scheduler/view.py', 'a').write('# edited'); "
    run = "mrsched.run({'workload': {'generator': 'poisson', 'jobs': 2}}, 'out')"

    def is_reused(before="", **variables):
        script = f"import mrsched; {before}print({run}.timings['reused'].all())"
        return python("-c", script, cwd=tmp_path, **variables).stdout == "True\n"

    assert not is_reused()
    assert (
        json.loads((tmp_path / "out/manifest.json").read_text())["versions"]["core"] == "compiled"
    )
    assert is_reused(MRSCHED_INTERPRETED="1")
    assert not is_reused(edit)
    assert not is_reused(), "the old build's run must not pass for one of the edited source"


def test_without_a_compiler_the_build_succeeds_and_the_core_is_interpreted(tmp_path):
    built = shutil.ignore_patterns("*.so", "*.pyc", "built*.txt")
    for name in ("mrsched", "jobs", "datasets", "experiments"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=built)
    for name in ("setup.py", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    done = python("setup.py", "build_ext", "--inplace", cwd=tmp_path, CC="/no/compiler")
    assert done.returncode == 0, done.stderr
    printed = python("-m", "mrsched", "--version", cwd=tmp_path, MRSCHED_INTERPRETED="").stdout
    assert "interpreted: it was not compiled" in printed


def declared(source):
    return Declarations("m", {"m": ast.parse(source)}).text


def test_declarations_follow_the_annotations():
    text = declared(
        "class A:\n n: int\n at_s: float | None\n next: A | None\n"
        " def f(self, xs: list[int], by: float = 1) -> bool:\n  i: int = 0\n"
        " def g(self):\n  yield 1\n"
    )
    lines = [line.strip() for line in text.splitlines()]
    assert lines[-6:-1] == [
        "cdef public Py_ssize_t n", "cdef public object at_s", "cdef public A next",
        '@cython.locals(i="Py_ssize_t")', "cpdef bint f(self, list xs, double by=*) except -1",
    ]  # fmt: skip
    with pytest.raises(TypeError, match="m, line 3: annotate x in the body of A"):
        declared("class A:\n def f(self):\n  self.x = 1\n")


def test_the_compilers_copy_keeps_each_line_in_its_place():
    source = (
        "from x import y\n\n\nclass Attempt:\n a: Attempt | None = None\n"
        " def f(self) -> None:\n  return\n"
    )
    assert rewritten(source, Declarations("m", {"m": ast.parse(source)})).splitlines() == [
        "import cython; from x import y", "@cython.freelist(4096)", "@cython.cclass",
        "class Attempt:", " a: Attempt | None  # = None", " def f(self) -> None:", "  return False",
    ]  # fmt: skip
