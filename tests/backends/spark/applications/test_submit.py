"""`mrsched submit` and `spark_session`, on real Spark."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import mrsched
from mrsched.cli.app import main
from mrsched.policies.builtin import BUILT_IN
from tests.execution.processes import (
    needs_proc,
    press_ctrl_c,
    processes_of,
    python_in_foreground,
    wait_for,
)
from tests.helpers import ROOT, cli, grep

QUERIES = """
import os, psutil, sys
from concurrent.futures import ThreadPoolExecutor
from pyspark import TaskContext
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.driver.memory", "2g").getOrCreate()
context = spark.sparkContext
print(context.master, sys.argv[1:], context._jvm.Runtime.getRuntime().maxMemory() > 1.5e9)
spark.range(0, 600, 1, 6).cache().createTempView("numbers")
print(spark.table("numbers").count())

def groups(n):
    rows = spark.sql(f"SELECT id % {n}, count(*) FROM numbers GROUP BY 1").collect()
    return sorted(map(tuple, rows))

with ThreadPoolExecutor(2) as threads:
    print(list(threads.map(groups, [2, 3])))
print(context.textFile("data.txt", 8).filter(lambda line: "7" in line).count())
print(context.parallelize([1, 2], 2).barrier().mapPartitions(list).collect())
sums = context.parallelize(range(100), 4).map(lambda n: (n % 2, n)).reduceByKey(int.__add__, 2)
print(sorted(sums.collect()))
"""
NUMBERS = "".join(f"{number}\n" for number in range(1000))
ANSWERS = [
    "600",
    "[[(0, 300), (1, 300)], [(0, 200), (1, 200), (2, 200)]]",
    str(1000 - 9**3),
    "[1, 2]",
    "[(0, 2450), (1, 2500)]",
]
ON_CLUSTER = ["--master", "local-cluster[2,1,1024]", "--set", "storage.replicas=1", "--out", "out"]
FAULTS = """
def fails_once(pair):
    assert TaskContext.get().attemptNumber()
    return pair

def kills_its_executor_once(pair):
    if not os.path.exists(MARK) and pair[0]:
        open(MARK, "w").close()
        jvm = next(one for one in psutil.Process().parents() if one.name() == "java")
        assert "CoarseGrainedExecutorBackend" in " ".join(jvm.cmdline())
        jvm.kill()
    return pair

MARK = os.path.abspath("killed")
print(sorted(sums.map(fails_once).collect()))
print(sorted(sums.map(kills_its_executor_once).collect()))
try:
    sums.map(lambda pair: 1 / 0).collect()
except Exception as error:
    print("ZeroDivisionError" in str(error))
sys.exit(130)
"""
SLEEPS = """
import pathlib, time
from pyspark import SparkContext
MARK = pathlib.Path("under-way").absolute()
SparkContext().parallelize([1, 2], 2).map(lambda _: (MARK.touch(), time.sleep(600))).collect()
"""
POLICIES = """
from mrsched import Policy
class Boom(Policy):
    def decide(self, view):
        raise RuntimeError("typo")
class Idle(Policy):
    def decide(self, view):
        return ()
"""


def submit(folder, *words, **variables):
    marked = variables | {"MRSCHED_TEST_MARK": str(folder)}  # for `processes_of`
    return cli("submit", *words, cwd=folder, env=marked)


def events_of(folder):
    (log,) = (folder / "spark-events").iterdir()
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture(scope="module")
def on_cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("submit")
    (root / "app.py").write_text(QUERIES + FAULTS)
    (root / "data.txt").write_text(NUMBERS)
    done = submit(root, "app.py", "--policy=delay:wait_s=30", *ON_CLUSTER, "--", "-x", "y")
    return root, done, mrsched.load(root / "out")


def test_the_scripts_output_and_exit_code_pass_through(on_cluster):
    root, done, _ = on_cluster
    assert done.stdout.splitlines() == [
        "local-cluster[2,1,1024] ['-x', 'y'] True",
        *ANSWERS,
        *ANSWERS[-1:] * 2,
        "True",
    ], done.stderr
    assert done.returncode == 130
    assert processes_of(root) == []


def check_executors(folder):
    """Assert that each attempt ran, by Spark's log, on the executor that was chosen for it."""
    starts = [one for one in events_of(folder) if one["Event"] == "SparkListenerTaskStart"]
    tasks = ((f"stage{one['Stage ID']}", one["Task Info"]) for one in starts)
    logged = Counter((stage, task["Partition ID"], task["Executor ID"]) for stage, task in tasks)
    chosen = mrsched.load(folder).attempts[["stage", "task", "executor"]]
    assert Counter(chosen.itertuples(index=False, name=None)) == logged


def test_the_event_log_confirms_the_chosen_executor_of_every_task(on_cluster):
    root, _, _ = on_cluster
    check_executors(root / "out")
    assert "spark.mrsched.secret" not in str(events_of(root / "out"))


@pytest.mark.skipif(not os.environ.get("MRSCHED_TEST_SLOW"), reason="it starts Spark for each")
@pytest.mark.parametrize("policy", ["native", *sorted(BUILT_IN)])
def test_every_policy_gives_the_same_output_or_is_refused(tmp_path, policy):
    (tmp_path / "app.py").write_text(QUERIES)
    (tmp_path / "data.txt").write_text(NUMBERS)
    done = submit(tmp_path, "app.py", "--policy", policy, *ON_CLUSTER)
    if done.returncode == 2:
        assert re.match(rf"error: policy '{policy}': ", done.stderr.splitlines()[-1])
        pytest.skip(done.stderr.splitlines()[-1])
    assert (done.returncode, done.stdout.splitlines()[1:]) == (0, ANSWERS), done.stderr
    check_executors(tmp_path / "out")


def test_cached_partitions_and_blocks_are_read_where_they_lie(on_cluster):
    localities = Counter(on_cluster[2].attempts["locality"])
    assert localities["node"] >= 2 * 6 + 8
    assert localities["rack"] == 0


def test_failures_and_what_was_left_to_spark_are_recorded(on_cluster):
    root, _, results = on_cluster
    outcomes, notes = Counter(results.attempts["outcome"]), "\n".join(results.notes)
    assert outcomes["failed"] >= 2
    assert outcomes["killed"] >= 1
    (failure,) = results.jobs["failure"].dropna()
    assert failure.startswith("ZeroDivisionError: division by zero (app.py, line ")
    for note in ("barrier stages were left", "lost executor", "are emulated", "master local[1]"):
        assert note in notes
    assert "gantt" in (root / "out/report.html").read_text()


def test_several_policies_give_greps_lines_under_the_sites_defaults(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/spark-defaults.conf").write_text(
        "spark.master local[3]\nspark.speculation true"
    )
    (file := tmp_path / "data.txt").write_text("".join(f"card {n}\n" for n in range(500)))
    words = ROOT / "jobs/plain_search.py", "--policy", "native", "--policy", "mdps"
    site = {"SPARK_CONF_DIR": str(tmp_path / "conf")}
    done = submit(tmp_path, *words, "--out", "out", "--", file, "77", "d 12", **site)
    assert done.returncode == 0, done.stderr
    assert done.stdout == 2 * (grep("77", file) + grep("d 12", file)).decode()
    summary = mrsched.load(tmp_path / "out").summary
    assert summary[["policy", "slots", "jobs"]].values.tolist() == [
        ["native", 3, 2],
        ["mdps", 3, 2],
    ]
    assert "Change from native" in done.stderr
    assert "spark.speculation is off under a policy" in done.stderr


@needs_proc
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("Boom", "raised RuntimeError: typo (mine.py, line 5)"),
        ("Idle", "never schedules job 'job0'"),
    ],
)
def test_a_policy_that_raises_or_stalls_ends_the_application(tmp_path, policy, message):
    (tmp_path / "app.py").write_text(SLEEPS)
    (tmp_path / "mine.py").write_text(POLICIES)
    done = submit(tmp_path, "app.py", "--policy", f"mine.py:{policy}")
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert processes_of(tmp_path) == []


@needs_proc
def test_ctrl_c_leaves_no_process(tmp_path):
    (tmp_path / "app.py").write_text(SLEEPS)
    with python_in_foreground(tmp_path, "-m", "mrsched", "submit", "app.py") as process:
        wait_for(lambda: (tmp_path / "under-way").exists() or process.poll() is not None)
        press_ctrl_c(process)
        _, errors = process.communicate()
    assert (process.returncode, errors.splitlines()[-1][:11]) == (1, "Interrupted")
    wait_for(lambda: not processes_of(tmp_path))


def test_a_session_is_scheduled_and_its_stop_writes_the_results(tmp_path):
    notebook = (
        "import mrsched\n"
        "spark = mrsched.spark_session('shortest', 'local[2]', 'out')\n"
        "print(spark.range(0, 100, 1, 5).rdd.map(lambda row: row.id).sum())\n"
        "spark.sparkContext.emptyRDD().collect()\n"
        "spark.stop()\n"
        "print(mrsched.load('out').summary[['policy', 'tasks']].values.tolist())\n"
    )
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r})\n{notebook}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "4950\n[['shortest', 5]]\n", done.stderr
    assert "Under shortest the job had no tasks." in cli("explain", tmp_path / "out", "job1").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.py", "absent.py: there is no such file"),
        ("app.py --policy fiffo", "did you mean 'fifo'"),
        ("app.py --policy native:mode=lifo", "did you mean 'native:mode=fifo'"),
        ("app.py --master yarn", "local-cluster and on spark:// only"),
        ("app.py --set faults.task_failure_rate=0.1", "does not apply to a real application"),
        ("app.py --estimates app.py", "app.py"),
    ],
)
def test_bad_input_is_refused_before_spark_starts(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(SLEEPS)
    with pytest.raises(SystemExit, match="2"):
        main(["submit", *words.split()])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "results").exists()
