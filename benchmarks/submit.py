"""What it costs to ask Python about every task: `fifo` against Spark's own scheduler."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Harness
from mrsched.backends.spark.context import event_logging, spark_variables
from mrsched.results.intervals import paired

_MOST_PERCENT = 10
_CLUSTER = "local-cluster[2,1,1024]"
# Each has its master, its kind of task, its warm-up jobs and its timed pairs of jobs.
_CASES = [(_CLUSTER, "Python", 1, 6), (_CLUSTER, "empty", 2, 12), ("local[2]", "empty", 2, 12)]
# It times a job for each line that it is sent. An empty task stays in the JVM.
_APPLICATION = """
import sys, time
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
JOBS = {
    "Python": lambda n: spark.sparkContext.parallelize(range(n), n).count(),
    "empty": lambda n: spark.range(0, n, 1, n).write.format("noop").mode("overwrite").save(),
}
for kind, tasks in map(str.split, sys.stdin):
    began_s = time.perf_counter()
    JOBS[kind](int(tasks))
    print(time.perf_counter() - began_s, flush=True)
spark.stop()
"""


@contextmanager
def _application(master: str, policy: str | None) -> Iterator[Callable[[str], float]]:
    """Start the application, and yield a function that times a job.

    Without a policy no part of mrsched is in it, but it too writes an event log.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, words = Path(name), ["app.py"]
        (folder / "app.py").write_text(_APPLICATION)
        variables = {"PYTHONPATH": str(Path(__file__).parents[1])}
        if policy:
            words = ["-m", "mrsched", "submit", *words, "--policy", policy, "--master", master]
        else:
            conf = {"spark.master": master, "spark.ui.enabled": "false"}
            conf |= {"spark.ui.showConsoleProgress": "false", **event_logging(folder / "events")}
            flags = (f"--conf '{key}={value}'" for key, value in conf.items())
            variables |= spark_variables(conf, folder) | {"PYSPARK_PYTHON": sys.executable}
            variables["PYSPARK_SUBMIT_ARGS"] = " ".join([*flags, "pyspark-shell"])
        with subprocess.Popen(
            [sys.executable, *words], cwd=folder, env=os.environ | variables, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        ) as process:  # fmt: skip
            yield partial(_job_s, process)


def _job_s(process: "subprocess.Popen[str]", job: str) -> float:
    assert process.stdin and process.stdout
    print(job, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def short_tasks(harness: Harness) -> None:
    tasks = 100 if harness.quick else 2000
    harness.heading(f"{tasks:,} short tasks under fifo and under plain Spark, in turns")
    for master, kind, warm_ups, pairs in _CASES:
        with _application(master, None) as plain, _application(master, "fifo") as ours:
            times_s: dict[Callable[[str], float], list[float]] = {ours: [], plain: []}
            for turn in range(warm_ups + pairs):
                for job_s in (ours, plain) if turn % 2 else (plain, ours):
                    times_s[job_s].append(job_s(f"{kind} {tasks}"))
        ours_s, plain_s = (own[warm_ups:] for own in times_s.values())
        mean, _, high = paired(ours_s, plain_s).change.scaled(100)
        figure = f"{np.mean(ours_s):.2f} s against {np.mean(plain_s):.2f} s"
        figure += f", {mean:+.1f} ± {high - mean:.1f}%"
        harness.show(f"{kind}, {master}", figure, f"{_MOST_PERCENT}%", high <= _MOST_PERCENT)
