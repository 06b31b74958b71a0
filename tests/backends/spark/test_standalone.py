"""A standalone master and two workers on loopback, whose Python has no mrsched."""

import os
import re
import subprocess
import sys
import time
import venv
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest

import mrsched
from mrsched.backends.spark.home import spark_versions
from mrsched.backends.spark.java import require_java_home
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.scenario import Scenario
from tests.backends.spark.logs import confirmed_and_recorded
from tests.helpers import ROOT, cli, grep

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it finds executors in /proc"),
    pytest.mark.timeout(600),  # the first test waits for seven JVMs to start
]

# Once a map is done and another runs on n0, it kills that executor. It ends only after n0 is back.
KILLER = """
import os
import signal
from pathlib import Path
from mrsched import Policy, Start, Wake

class Killer(Policy):
    def __init__(self, work: str):
        self.work, self.killed, self.lost = Path(work), False, False

    def decide(self, view):
        self.lost = self.lost or bool(view.lost_nodes)
        for job in view.waiting_jobs:
            if job.stages[0].done == job.stages[0].size and not (self.lost and view.free(0)):
                yield Wake(view.now + 0.2)
                continue
            while match := view.pick(job, 0) or view.nearest(job):
                yield Start(match.task, match.node)
        on_first = any(one.node == 0 and one.start_s == view.now for one in view.running)
        if view.finished and on_first and not self.killed:
            self.killed = True
            (folder,) = self.work.glob("*/app-*/0")
            for link in Path("/proc").glob("[0-9]*/cwd"):
                if os.path.exists(link) and link.resolve() == folder.resolve():
                    if (link.parent / "comm").read_text() == "java\\n":
                        os.kill(int(link.parent.name), signal.SIGKILL)
"""
DIAMOND = """
from importlib.util import find_spec
from helper import triple
from tools.more import OFFSET

STAGES = [
    {"id": "seed", "work_s": 0},
    {"id": "left", "work_s": 0, "tasks": 2, "after": {"seed": 0}},
    {"id": "right", "work_s": 0, "after": {"seed": 0}},
    {"id": "join", "work_s": 0, "after": {"left": 0, "right": 0}},
]

def numbers(files):
    return [int(file.read()) for file in files]

def seed(task, parents, out, start):
    out.write(b"%d" % start)

def left(task, parents, out, start):
    out.write(b"%d" % (triple(*numbers(parents["seed"])) + task))

def right(task, parents, out, start):
    out.write(b"%d" % (numbers(parents["seed"])[0] + OFFSET))

def join(task, parents, out, start):
    found = numbers(parents["left"]), numbers(parents["right"]), find_spec("mrsched")
    out.write(repr(found).encode())
"""


def start(stack, log, ready, kind, *options):
    """Run one of Spark's daemons, and return what `ready` matches in its log."""
    home = Path(pyspark.__file__).parent
    variables = {
        "PATH": os.environ["PATH"],
        "JAVA_HOME": str(require_java_home()),
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": spark_versions(home)[1],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(log.parent),
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
    }
    name = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
    address = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
    command = [home / "bin/spark-class", name, *address, *options]
    output = stack.enter_context(log.open("wb"))
    process = subprocess.Popen(command, env=variables, stdout=output, stderr=output)
    stack.enter_context(process)
    stack.callback(process.terminate)
    deadline = time.monotonic() + 240
    while not (found := re.search(ready, log.read_text())):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
    return found[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("standalone")
    venv.create(root / "bare", symlinks=True)
    (root / "text").write_bytes(b"".join(b"line %04d\n" % number for number in range(1000)))
    (root / "killer.py").write_text(KILLER)
    (root / "diamond.py").write_text(DIAMOND)
    (root / "helper.py").write_text("def triple(number):\n    return 3 * number\n")
    (root / "tools").mkdir()
    (root / "tools/__init__.py").touch()
    (root / "tools/more.py").write_text("OFFSET = 100\n")
    (root / "shared").mkdir()
    with ExitStack() as stack:
        master = start(stack, root / "master.log", r"spark://127.0.0.1:[1-9]\d*", "Master")
        for cores in "12":
            options = ["--cores", cores, "--memory", "1g", "--work-dir", root / "work" / cores]
            start(stack, root / f"{cores}.log", "Successfully reg", "Worker", *options, master)
        conf = {
            "spark.pyspark.python": str(root / "bare/bin/python"),
            "spark.executor.memory": "512m",
            "spark.executor.instances": 2,
        }
        spark = {"master": master, "conf": conf, "scratch": str(root / "shared")}
        diamond = {"generator": "functions", "job": root / "diamond.py"}
        search = {"generator": "files", "files": [root / "text"], "arguments": [{"text": "7"}]}
        parts = {
            "diamond": {"workload": diamond | {"arguments": [{"start": 1}, {"start": 5}]}},
            "kill": {
                "policies": [f"{root}/killer.py:Killer:work={root}/work"],
                "workload": search | {"block_mib": 1000 / 2**20, "map_s": 1},
            },
            # A path that leads elsewhere in each process stands for a disk that is not shared.
            "unshared": {"workload": search | {"files": ["/proc/self/fd/999"]}},
        }
        stack.callback(os.close, os.dup2(stack.enter_context((root / "text").open()).fileno(), 999))
        with pytest.raises(mrsched.InputError) as refusal, Runner(root / "out") as runner:
            for name, scenario in parts.items():
                runner.run(Scenario({"backend": "spark", "spark": spark} | scenario), name)
        (root / "spark-defaults.conf").write_text(
            "".join(f"{key} {v}\n" for key, v in (conf | {"spark.master": master}).items())
        )
        words = ROOT / "jobs/plain_search.py", "--set", "storage.replicas=1", "--out", "submit"
        site = {"SPARK_CONF_DIR": str(root)}
        submitted = cli("submit", *words, "--", root / "text", "7", cwd=root, env=site)
        assert submitted.returncode == 0, submitted.stderr
        (root / "submitted").write_text(submitted.stdout)
    (root / "refusal").write_text(str(refusal.value))
    return root


@pytest.fixture(scope="module")
def results(folder):
    return mrsched.load(folder / "out")


def test_a_dag_of_functions_and_its_imports_reach_executors_without_mrsched(folder, results):
    outputs = folder / "out/outputs/1/output"
    assert (outputs / "1.txt").read_text() == "([3, 4], [101], None)"
    assert (outputs / "2.txt").read_text() == "([15, 16], [105], None)"
    assert set(results.summary["slots"]) == {1 + 2}
    assert not any((folder / "shared").iterdir())


def test_killing_an_executor_in_mid_search_leaves_the_output_equal_to_grep(folder, results):
    found = (folder / "out/outputs/2/output/1.txt").read_bytes()
    assert found == grep("7", folder / "text")
    attempts = results.attempts.query("part == 'kill'")
    lost = attempts.query("outcome != 'done'")
    assert set(zip(lost["outcome"], lost["node"], lost["executor"], strict=True)) == {
        ("killed", "n0", "0")
    }
    assert any("Spark lost executor 0 (n0)" in note for note in results.notes)


def test_the_worker_s_new_executor_takes_the_lost_one_s_place(results):
    reduce = results.attempts.query("stage == 'reduce'").iloc[0]
    assert (reduce.node, reduce.executor) == ("n0", "2")


def test_spark_s_own_log_confirms_the_executor_of_every_attempt(folder, results):
    confirmed, recorded = confirmed_and_recorded(folder / "out", results.attempts)
    assert confirmed == recorded
    assert len(confirmed) == 2 * 5 + 11


def test_input_that_an_executor_cannot_read_is_refused(folder):
    assert (folder / "refusal").read_text().startswith("executor 2 cannot read /proc/self/fd/999")


def test_an_application_is_scheduled_on_the_cluster_that_the_sites_defaults_name(folder):
    assert (folder / "submitted").read_bytes() == grep("7", folder / "text")
    results = mrsched.load(folder / "submit")
    assert results.summary[["policy", "slots"]].values.tolist() == [["mdps", 1 + 2]]
    assert set(results.attempts["executor"]) == {"0", "1"}
