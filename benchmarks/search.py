"""Searching 2 GB of text: `mrsched search` against plain PySpark, a DataFrame and grep."""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Harness
from mrsched.inputs.generators.mapreduce.card_records import account, write_records

_TEXT = account(7)
_REPEATS = 3


def _median_s(search: Callable[[], bytes], expected: bytes) -> float:
    times_s = []
    for _ in range(_REPEATS):
        began_s = time.perf_counter()
        found = search()
        times_s.append(time.perf_counter() - began_s)
        if found != expected:
            raise RuntimeError("a search did not find what grep does")
    return statistics.median(times_s)


def _grep(file: Path) -> bytes:
    command = ["grep", "-aF", _TEXT, str(file)]
    return subprocess.check_output(command, env=os.environ | {"LC_ALL": "C"})


def _ours(file: Path, expected: bytes) -> tuple[float, float]:
    """Time the search from its first decision to its last task's end, and the whole command."""
    out, makespans_s = file.with_name("out"), []
    command = [
        sys.executable,
        "-m",
        "mrsched",
        "search",
        str(file),
        "--for",
        _TEXT,
        "--out",
        str(out),
    ]

    def search() -> bytes:
        subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True)
        (row,) = csv.DictReader((out / "summary.csv").read_text("utf-8").splitlines())
        makespans_s.append(float(row["makespan_s"]))
        return (out / "matches/1.txt").read_bytes()

    whole_s = _median_s(search, expected)
    return statistics.median(makespans_s), whole_s


def _plain_spark(file: Path, expected: bytes) -> tuple[float, float]:
    """Time an RDD filter and a DataFrame's. The median leaves out the first, cold search."""
    from pyspark.sql import SparkSession

    from mrsched.backends.spark.context import spark_context

    def joined(lines: list[str]) -> bytes:
        return "".join(f"{line}\n" for line in lines).encode()

    with spark_context("local[*]", {}) as context:
        text, frame = _TEXT, SparkSession(context).read.text(file.as_uri())
        lines = context.textFile(file.as_uri()).filter(lambda line: text in line)

        def rows() -> list[str]:
            return sorted(row.value for row in frame.filter(frame.value.contains(text)).collect())

        return (
            _median_s(lambda: joined(lines.collect()), expected),
            _median_s(lambda: joined(rows()), joined(sorted(expected.decode().splitlines()))),
        )


def big_file(harness: Harness) -> None:
    size_bytes = 10**8 if harness.quick else 2 * 10**9
    harness.heading(f"Searching {size_bytes / 1e9:g} GB in the page cache, median of {_REPEATS}")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cards.csv")
        write_records(file, size_bytes, 0)
        os.sync()
        expected = _grep(file)
        ours_s, whole_s = _ours(file, expected)
        rdd_s, frame_s = _plain_spark(file, expected)
        grep_s = _median_s(lambda: _grep(file), expected)
    harness.show("PySpark's textFile and filter", f"{rdd_s:.3g} s")
    harness.show("DataFrame contains", f"{frame_s:.3g} s")
    harness.show("grep -aF, on one core", f"{grep_s:.3g} s")
    harness.show("mrsched search, after start-up", f"{ours_s:.3g} s", "PySpark's", ours_s <= rdd_s)
    harness.show("mrsched search, the whole command", f"{whole_s:.3g} s")
