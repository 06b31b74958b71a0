"""A PySpark application whose jobs run one after another. Each task reads a block, and sleeps.

Usage: _fidelity_waits.py TASKS:SECONDS... with one argument for each job.
"""

import sys
import tempfile
import time
from pathlib import Path

from pyspark import SparkContext


def run_job(context: SparkContext, file: Path, tasks: int, task_s: float) -> None:
    file.write_text("line\n" * tasks)

    def sleep(_: object) -> list[None]:
        time.sleep(task_s)
        return []

    context.textFile(file.as_uri(), tasks).mapPartitions(lambda lines: sleep(list(lines))).collect()


def main(*jobs: str) -> None:
    with SparkContext() as context, tempfile.TemporaryDirectory() as folder:
        slots = context.defaultParallelism
        context.parallelize([1] * slots, slots).foreach(time.sleep)  # starts the Python workers
        for number, job in enumerate(jobs):
            tasks, task_s = job.split(":")
            run_job(context, Path(folder, f"{number}.txt"), int(tasks), float(task_s))


if __name__ == "__main__":
    main(*sys.argv[1:])
