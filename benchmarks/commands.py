"""Whole commands, each in a process of its own and timed by the wall clock."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ROOT, Harness

_TRACE = "FB-2010_samples_24_times_1hr_0.tsv"
_BIG_DAY = """
policies = ["fifo"]
workload = {{ file = {trace}, format = "swim"{part} }}
cluster = {{ nodes = 3000, racks = 150, devices = {{ cpu = 4 }} }}
"""


class _Cost(NamedTuple):
    wall_s: float
    peak_bytes: int


def _python(*words: str) -> _Cost:
    began_s = time.perf_counter()
    command = [sys.executable, *words]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    unit = 1 if sys.platform == "darwin" else 1024
    return _Cost(time.perf_counter() - began_s, usage.ru_maxrss * unit)


def help_page(harness: Harness) -> None:
    def median_s(*words: str) -> float:
        return statistics.median(_python(*words).wall_s for _ in range(3 if harness.quick else 9))

    harness.heading("Starting up, median wall time")
    harness.show("python, doing nothing", f"{median_s('-c', 'pass'):.3g} s")
    harness.show_at_most("mrsched --help", median_s("-m", "mrsched", "--help"), 0.3, "s")


def big_day(harness: Harness) -> None:
    trace = json.dumps(str(harness.trace(_TRACE).resolve()), ensure_ascii=False)
    simpy_rate = harness.simpy_rate
    harness.heading("FB-2010 under fifo, on 3,000 nodes of 4 slots in 150 racks: the whole run")
    with tempfile.TemporaryDirectory() as folder:
        scenario, out = Path(folder, "day.toml"), Path(folder, "out")
        part = ", until_s = 3600" if harness.quick else ""
        scenario.write_text(_BIG_DAY.format(trace=trace, part=part), "utf-8")
        cost = _python("-m", "mrsched", "run", str(scenario), "--out", str(out))
        (row,) = csv.DictReader((out / "summary.csv").read_text("utf-8").splitlines())
        written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    tasks = int(row["tasks"])
    rate = tasks / cost.wall_s
    harness.show(f"{tasks:,} tasks", f"{rate:,.0f} tasks/s, {rate / simpy_rate:.2f} x SimPy")
    harness.show_at_most("wall time", cost.wall_s, 90, "s")
    harness.show_at_most("peak memory", cost.peak_bytes / 1e9, 1, "GB")
    harness.show("result folder", f"{written / 1e6:,.0f} MB")
