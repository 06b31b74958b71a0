"""Runs concurrent jobs under Spark's own scheduler, and reads their times from its event log."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

POOLS = Path(__file__).with_name("fidelity-pools.xml")
# Turn off the optimising JIT compiler, as the other parts do. On few cores, three JVMs that
# compile at once would slow the first minutes.
JVMS = {
    f"spark.{role}.defaultJavaOptions": "-XX:TieredStopAtLevel=1" for role in ("driver", "executor")
}
_REST_S = 1.0  # between rounds, so that a simulated round that ends late does not meet the next


class _Job(NamedTuple):
    pool: str
    submit_s: float
    tasks_a_core: int
    numbers: int  # how many each task hashes


_ROUND = [
    _Job("batch", 0.0, 6, 300_000),
    _Job("batch", 0.3, 6, 300_000),
    _Job("interactive", 0.8, 2, 150_000),
    _Job("interactive", 2.0, 2, 150_000),
    _Job("interactive", 3.2, 2, 150_000),
]


def run_rounds(context: Any, rounds: int) -> None:
    """Run rounds of concurrent jobs, after a warm-up round numbered -1.

    Each job hashes numbers, and shuffles the counts of the hashes' first bytes.
    """

    # Nested, so that Spark sends its code to the executors, which cannot import this file.
    def counts(sizes: Iterator[int]) -> Iterator[tuple[int, int]]:
        from hashlib import sha256

        for size in sizes:
            yield from Counter(sha256(b"%d" % n).digest()[0] for n in range(size)).items()

    def run(job: _Job, number: int) -> None:
        time.sleep(job.submit_s)
        context.setLocalProperty("spark.scheduler.pool", job.pool)
        context.setLocalProperty("round", str(number))
        tasks = job.tasks_a_core * context.defaultParallelism
        sizes = context.parallelize([job.numbers] * tasks, tasks)
        sizes.mapPartitions(counts).reduceByKey(lambda a, b: a + b, 1).collect()

    with ThreadPoolExecutor(len(_ROUND)) as threads:
        for number in range(-1, rounds):
            list(threads.map(run, _ROUND, [number] * len(_ROUND)))
            time.sleep(_REST_S)


def logged_jobs(log: Path) -> pd.DataFrame:
    """Return each job's pool, round and response time from an event log.

    This avoids mrsched's own reader, because the experiment tests that reader too.
    """
    jobs: dict[int, dict[str, Any]] = {}
    for event in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        if event["Event"] == "SparkListenerJobStart":
            jobs[event["Job ID"]] = {
                "job": f"job{event['Job ID']}",
                "queue": event["Properties"].get("spark.scheduler.pool", ""),
                "seed": int(event["Properties"].get("round", 0)),
                "response_s": -event["Submission Time"] / 1000,
            }
        elif event["Event"] == "SparkListenerJobEnd":
            jobs[event["Job ID"]]["response_s"] += event["Completion Time"] / 1000
    return pd.DataFrame(jobs.values()).query("seed >= 0")
