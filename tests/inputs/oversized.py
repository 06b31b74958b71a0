"""A file past each limit. `python -m tests.inputs.oversized` measures how they are refused."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import zstandard

from tests.helpers import job, stage

_JOBS = b"submit_s,duration,gpus\n"
_POISSON = 'workload.generator = "poisson"\n'
_MB = 10**6


def _packed(start, filler, megabytes, pack=gzip.compress):
    return lambda: pack(start) + pack(filler * (_MB // len(filler))) * megabytes


def _native(*stages):
    return json.dumps({"format": "mrsched-workload/1", "jobs": [job("j", *stages)]})


def _capacity_chain(depth):
    rows = (
        f"<property><name>yarn.scheduler.capacity.root{'.a' * level}.{key}</name>"
        f"<value>{value}</value></property>"
        for level in range(depth)
        for key, value in (("queues", "a"), ("capacity", 100))
    )
    return f"<configuration>{''.join(rows)}</configuration>"


def _laughs():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return f'<?xml version="1.0"?>\n<!DOCTYPE adag [<!ENTITY e0 "ha">{entities}]><adag>&e9;</adag>'


def _sls(count, copies):
    task = {"count": count, "container.duration.ms": 1}
    return json.dumps({"job.start.ms": 0, "job.count": copies, "job.tasks": [task]})


def _hosts(count):
    return json.dumps({"rack": "r", "nodes": [{"node": f"n{n}"} for n in range(count)]})


# By file name: its content, or a function that makes it, and a part of the message.
CASES = {
    "tasks.json": (_native(stage("s", 1, tasks=10**12)), "less than or equal to 100000000"),
    "stages.json": (_native(*(stage(n, 1, tasks=10**8) for n in "ab")), "200,000,000 tasks"),
    "tasks.tsv": ("job0\t1\t1\t1e18\t0\t0\n", "line 1: 14,901,161,194 tasks"),
    "tasks.csv": ("M1,1e12,j_1,1,Terminated,1,2\n", "line 1: 1,000,000,000,000 tasks"),
    "containers.json": (_sls(10**6, 10**6), "line 1: 1,000,000,000,000 tasks"),
    "copies.json": (_sls(1, 10**8), "line 1: 100,000,000 jobs"),
    "rows.csv.gz": (_packed(_JOBS, b"0,1,1\n", 70), "10,000,000 lines"),
    "batch.csv.gz": (_packed(b"M1,1,j_1,1,Terminated,1,2\n" * 9, b"\n", 21), "20,000,000 lines"),
    "line.csv.gz": (_packed(_JOBS, b"0,", 210), "line 2: it is longer"),
    "bomb.csv.gz": (_packed(_JOBS, b"0,1,1" + b" " * 999 + b"\n", 5000), "unpacks to more"),
    "bomb.zstd": (
        _packed(b'{"Event":"SparkListener"}', b" ", 50_000, zstandard.compress),
        "unpacks to more",
    ),
    "document.json.gz": (_packed(_native().encode(), b" ", 210), "200,000,000 bytes"),
    "object.json.gz": (_packed(b'{"jobID":[', b"{},", 210), "line 1: this object is larger"),
    "nesting.json": ('{"format": "mrsched-workload/1", "jobs":' + "[" * 10**6, "nested too deeply"),
    "nesting.xml": ("<allocations>" + '<queue name="a">' * 10**5, "64 levels"),
    "queues.xml": (_capacity_chain(100), "64 levels"),
    "entities.xml": (_laughs(), "line 2: XML entities are not expanded"),
    "hosts.json": (lambda: _hosts(200_001), "200,001 nodes"),
    "width.csv": ("model,gpus,throughput\nm,1e9,1\n", "line 2: gpus should be a whole number up"),
    "time.csv": (_JOBS.decode() + "0,1e15,1\n", "more than the limit of 1e+10"),
    "nodes.toml": (_POISSON + "cluster.nodes = 1000000000000", "less than or equal to 200000"),
    "groups.toml": (_POISSON + "cluster.groups = [{nodes = 200000}, {}]", "200,001 nodes"),
    "devices.toml": (_POISSON + "cluster.devices.cpu = 1000000000", "10,000,000,000 devices"),
    "poisson.toml": (_POISSON + "workload.tasks = 1000000000000", "000 tasks are more"),
    "jobs.toml": (_POISSON + "workload.jobs = 1000000000000", "less than or equal to 5000000"),
    "dag.toml": ('[workload]\ngenerator = "dag"\ntasks = 1000000000000', "less than or equal"),
    "green.toml": ('[workload]\ngenerator = "green"\njobs = 1000000000000', "less than or equal"),
    "campus.toml": (
        '[workload]\ngenerator = "campus-card"\njobs = 100000\nsize_mib = 10000000',
        "tasks are more",
    ),
    "sweep.toml": (_POISSON + "".join(f"sweep.k{n} = [1, 2]\n" for n in range(40)), "limit"),
    "states.toml": (_POISSON + 'policies = ["mdps:wait_levels=1000000"]', "360,000,000 states"),
    "keys.toml": ("a." * 10**6 + "a = 1", "line 1: it is nested more deeply"),
    "lists.toml": ("a = " + "[" * 10**6, "nested more deeply"),
    "size.toml": (_packed(b"", b"# x\n", 11), "10,000,000 bytes"),
}


def written(folder, name):
    content = CASES[name][0]
    content = content() if callable(content) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def measure(folder):
    for name in sys.argv[1:] or CASES:
        path = written(folder, name)
        words = ["run", "--out", folder / "out"] if path.suffix == ".toml" else ["inspect"]
        command = [sys.executable, "-m", "mrsched", *words, path]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            refused = CASES[name][1] in process.stderr.read()
            used = os.wait4(process.pid, 0)[2]
        cost = f"{used.ru_utime + used.ru_stime:5.2f} CPU s {used.ru_maxrss / 1000:5.0f} MB"
        print(f"{name:18}{path.stat().st_size:>11,} bytes {cost}", "" if refused else "NOT REFUSED")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
