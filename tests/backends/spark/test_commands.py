"""The commands that start Spark, each in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mrsched
from tests.helpers import ROOT, cli, grep


def test_search(tmp_path):
    files = [tmp_path / "a b.log", tmp_path / "second"]
    files[0].write_bytes(b"GET /a\r\nPOST /b\r\n-v [red]")
    files[1].write_bytes(b"GET \xff\n")
    done = cli("search", "a b.log", "second", "--for", "GET", "--for", "-v [red]", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    matches = tmp_path / "results/search/matches"
    assert (matches / "1.txt").read_bytes() == grep("GET", *files) == b"GET /a\r\nGET \xff\n"
    assert (matches / "2.txt").read_bytes() == b"-v [red]\n"
    assert "2 lines with 'GET'" in done.stdout
    assert "the nodes are emulated" in done.stderr
    assert list(mrsched.load(matches.parent).summary["backend"]) == ["spark"]


def processes_marked(mark):
    """The ids of the processes that have this text in their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark.encode() in path.read_bytes():
                found.append(path.parent.name)
        except OSError:
            continue
    return found


def wait_for(condition, limit_s=240):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
def test_ctrl_c_stops_spark_and_keeps_the_finished_runs(tmp_path):
    (tmp_path / "second.py").write_text(
        "from pathlib import Path\n"
        "from mrsched import Policy, Start, Wake\n"
        "class Second(Policy):\n"
        "    def decide(self, view):\n"
        "        if view.now == 0:\n"
        "            yield Start(view.jobs[0].stages[0].task(0), 0)\n"
        "        if view.now > 0.3:\n"
        "            Path('under-way').touch()\n"
        "        yield Wake(view.now + 0.1)\n"
    )
    (tmp_path / "s.toml").write_text(
        'policies = ["fifo", "second.py:Second"]\n'
        'workload.jobs = [{id = "j", stages = [{id = "map", work_s = 1, tasks = 2}]}]\n'
        "cluster.nodes = 1\n"
    )
    mark = str(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-m", "mrsched", "run", "s.toml", "--backend", "spark", "--out", "out"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT), "MRSCHED_TEST_MARK": mark},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: (tmp_path / "under-way").exists() or process.poll() is not None)
        assert len(processes_marked(mark)) > 2  # the JVM and its Python workers
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "Interrupted" in errors
    assert "Traceback" not in errors
    wait_for(lambda: not processes_marked(mark), limit_s=20)
    assert list(mrsched.load(tmp_path / "out").summary["policy"]) == ["fifo"]
    assert len(list((tmp_path / "out/spark-events").iterdir())) == 1
