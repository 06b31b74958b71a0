"""Attempts in the JSON trace-event format, which Perfetto opens.

A node of a policy's run is a process, and each of its devices a thread, because the slices of
one thread must not overlap unless they nest.
"""

import gzip
import json
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from mrsched.report.gantt_layout import lay_out

_DETAILS = ["job", "stage", "task", "attempt", "locality", "outcome", "width", "power_w"]


def _name(kind: str, pid: int, tid: int, name: str) -> dict[str, Any]:
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def _events(policy: str, attempts: pd.DataFrame, ids: Iterator[int]) -> Iterator[dict[str, Any]]:
    layout = lay_out(attempts)
    pids: dict[str, int] = {}
    threads = []
    for node, device, number in layout.lanes:
        if node not in pids:
            pids[node] = next(ids)
            yield _name("process", pids[node], pids[node], f"{policy} / {node}")
        threads.append({"pid": pids[node], "tid": next(ids)})
        yield _name("thread", pids[node], threads[-1]["tid"], f"{device} {number}")
    free_us = [0] * len(threads)
    rows = attempts.iloc[layout.row][["start_s", "finish_s", "overhead_s", *_DETAILS]]
    for lane, (start_s, finish_s, overhead_s, *details) in zip(
        layout.lane.tolist(), rows.itertuples(index=False, name=None), strict=True
    ):
        start_us = max(round(start_s * 1e6), free_us[lane])  # rounding must not make an overlap
        free_us[lane] = max(round(finish_s * 1e6), start_us)
        length_us = free_us[lane] - start_us
        head = {"ph": "X", "ts": start_us, **threads[lane]}
        named = dict(zip(_DETAILS, details, strict=True))
        name = f"{named['job']} / {named['stage']}"
        yield head | {"name": name, "cat": named["outcome"], "dur": length_us, "args": named}
        if overhead_us := min(round(overhead_s * 1e6), length_us):
            yield head | {"name": "launch and reading", "cat": "overhead", "dur": overhead_us}


def write_trace(runs: Iterable[tuple[str, pd.DataFrame]], path: Path) -> None:
    """Write a gzipped trace of `runs`, which are pairs of a policy and its attempts."""
    ids, separator = count(1), ""
    with gzip.open(path, "wt", compresslevel=4, encoding="utf-8") as file:
        file.write('{"displayTimeUnit": "ms", "traceEvents": [')
        for policy, attempts in runs:
            for event in _events(policy, attempts, ids) if len(attempts) else ():
                file.write(f"{separator}\n{json.dumps(event)}")
                separator = ","
        file.write("\n]}\n")
