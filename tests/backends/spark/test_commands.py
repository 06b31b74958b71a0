"""The commands that start Spark, each in a process of its own."""

import gzip

import mrsched
from tests.execution.processes import (
    needs_proc,
    press_ctrl_c,
    processes_of,
    python_in_foreground,
    wait_for,
)
from tests.helpers import cli, grep


def test_search(tmp_path):
    files = [tmp_path / "a b.log", tmp_path / "second"]
    files[0].write_bytes(b"GET /a\r\nPOST /b\r\n-v [red]")
    files[1].write_bytes(b"GET \xff\n")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/second.gz").write_bytes(gzip.compress(files[1].read_bytes()))
    texts = "--for", "GET", "--for", "-v [red]"
    done = cli("search", files[0].as_uri(), "logs", *texts, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    matches = tmp_path / "results/search/matches"
    assert (matches / "1.txt").read_bytes() == grep("GET", *files) == b"GET /a\r\nGET \xff\n"
    assert (matches / "2.txt").read_bytes() == b"-v [red]\n"
    assert "2 lines with 'GET'" in done.stdout
    assert "the nodes are emulated" in done.stderr
    assert list(mrsched.load(matches.parent).summary["backend"]) == ["spark"]


@needs_proc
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
    words = "-m", "mrsched", "run", "s.toml", "--backend", "spark", "--out", "out"
    with python_in_foreground(tmp_path, *words) as process:
        wait_for(lambda: (tmp_path / "under-way").exists() or process.poll() is not None)
        assert len(processes_of(tmp_path)) > 2  # the JVM and its Python workers
        press_ctrl_c(process)
        _, errors = process.communicate()
    assert process.returncode == 1
    assert "Interrupted" in errors
    assert "Traceback" not in errors
    wait_for(lambda: not processes_of(tmp_path))
    assert list(mrsched.load(tmp_path / "out").summary["policy"]) == ["fifo"]
    assert len(list((tmp_path / "out/spark-events").iterdir())) == 1
