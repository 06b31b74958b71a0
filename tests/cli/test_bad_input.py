"""Each mistake gets one message, with the file, the place and the cause."""

import codecs
import gzip
import json
import re

import pytest

import mrsched
from mrsched import InputError
from tests.helpers import cli, job, stage

GOOD = 'workload.generator = "poisson"\nworkload.jobs = 3\n'


@pytest.mark.parametrize(
    "text, message",
    [
        (GOOD + "polices = []", "unknown key 'polices'; did you mean 'policies'?"),
        (GOOD + "cluster.node = 3", "cluster: unknown key 'node'; did you mean 'nodes'?"),
        (
            GOOD + "cluster.nodes = 0",
            "cluster.nodes: it should be greater than or equal to 1, not 0",
        ),
        (GOOD + "cluster.heartbeat_s = nan", "cluster.heartbeat_s: it should be a finite number"),
        (GOOD + "cluster.groups = [{}, {sped = 2}]", "cluster.groups[1]: unknown key 'sped'"),
        (GOOD + "cluster.racks = 11", "11 racks need at least as many nodes"),
        (GOOD + "cluster.busy_w = {gpu = 3}", "busy_w: no node has a 'gpu'"),
        (GOOD + "seeds = [1, -2]", "seeds[1]: it should be greater than or equal to 0, not -2"),
        (GOOD + "seeds = 1 2", "line 3, column 11"),
        (GOOD + "workload.task = 2", "workload: unknown key 'task'; did you mean 'tasks'?"),
        (GOOD + 'sweep."cluster.nods" = [1]', "unknown key 'nods'"),
        (GOOD + 'policies = ["dealy"]', "'dealy' is unknown; did you mean 'delay'?"),
        (GOOD + 'policies = ["delay:wait=3"]', "unknown setting 'wait'; did you mean 'wait_s'?"),
        (
            GOOD + 'policies = ["delay:wait_s=-1"]',
            "wait_s: it should be greater than or equal to 0",
        ),
        (GOOD + 'policies = ["mdps+fifo"]', "'+' joins an order to a placement"),
        (GOOD + 'policies = ["fifo", "fifo"]', "'fifo' is listed twice"),
        (GOOD + 'backend = "spark"\ncluster.network = "shared"', "only in the simulator"),
        (GOOD + 'backend = "spark"\ncluster.disk_mb_s = 9', "disks exist only in the simulator"),
        (GOOD + "cluster.disk_mb_s = 0", "disk_mb_s: it should be greater than"),
        (GOOD + 'format = "mrsched-scenario/2"', "format: it should be 'mrsched-scenario/1'"),
        ('workload.file = "gone.json"', "workload.file: there is no file"),
        ("seeds = 2", "'workload' is missing"),
    ],
)
def test_scenario(tmp_path, text, message):
    (path := tmp_path / "s.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{re.escape(message)}"):
        mrsched.run(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def workload_text(*jobs):
    return json.dumps({"format": "mrsched-workload/1", "jobs": jobs}, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "text, message",
    [
        (workload_text(job("j", stage("a", -1))), "jobs[0].stages[0].work_s: it should be greater"),
        (workload_text(job("j", stage("a", float("nan")))), "work_s: it should be a finite number"),
        (workload_text(job("j", stage("a", {"cpu": "x"}))), "work_s.cpu: it should be a valid"),
        (workload_text(job("j", {"id": "a"})), "jobs[0].stages[0]: 'work_s' is missing"),
        (workload_text(job("j", stage("a", 1, after={"b": 0}))), "after the unknown 'b'"),
        (workload_text(job("j", stage("a", 1, after={"a": 0}))), "there is a cycle: a -> a"),
        (workload_text(job("j", stage("a", 1), stage("a", 1))), "two stages are named 'a'"),
        (workload_text(*[job("j", stage("a", 1))] * 2), "line 13: jobs[1]: an earlier job is also"),
        (workload_text(job("j", stage("a", 1, replicas=[[], []]))), "2 entries for 1 tasks"),
        (workload_text(job("j", stage("a", 1, replicas=[["n10"]]))), "unknown node 'n10'"),
        (
            workload_text(job("j", stage("a", {"gpu": 1}))),
            "it runs on gpu, but the cluster has cpu",
        ),
        (workload_text(job("j", stage("a", 1, width=21))), "job 'j', stage 'a': it needs 21"),
        (workload_text(job("j", stage("a", 1)))[:-9], "line 11, column 5"),
        (
            workload_text().replace("/1", "/9"),
            "reads 'mrsched-workload/1', not 'mrsched-workload/9'",
        ),
        ("", "the file is empty"),
    ],
)
def test_workload(tmp_path, text, message):
    (path := tmp_path / "w.json").write_text(text)
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{re.escape(message)}"):
        mrsched.run({"workload": {"file": str(path)}})


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    (tmp_path / "w.json").write_bytes(save(workload_text(job("café", stage("a", 7)))))
    (tmp_path / "s.toml").write_bytes(save('[workload]\nfile = "w.json"\n'))
    jobs = mrsched.run(tmp_path / "s.toml").jobs
    assert (jobs["job"][0], jobs["finish_s"][0]) == ("café", 7)


@pytest.mark.parametrize(
    "source, name, message",
    [
        ("def broken(:\n", "mine.py:Mine", "mine.py, line 1: invalid syntax"),
        ("\nimport no_such_module", "mine.py:Mine", "mine.py, line 2: ModuleNotFoundError"),
        ("x = 1", "mine.py:Mine", "no subclass of Policy"),
        ("import mrsched\nclass Mine(mrsched.Policy): ...", "mine.py:Min", "did you mean 'Mine'"),
        (
            "import mrsched\nclass Mine(mrsched.Policy): ...",
            "mine.py:Mine",
            "lacks the method decide",
        ),
        ("", "other.py:Mine", "other.py: No such file"),
    ],
)
def test_policy_file(tmp_path, source, name, message):
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "s.toml").write_text(f'policies = ["{name}"]\n{GOOD}')
    with pytest.raises(InputError, match=message):
        mrsched.run(tmp_path / "s.toml")


@pytest.mark.parametrize(
    "words, message",
    [
        (["run", "gone.toml"], "gone.toml: No such file or directory"),
        (["search", "gone.txt", "--for", "x"], "gone.txt: there is no such file"),
        (["reproduce", "mpds"], "there is no experiment 'mpds'; did you mean 'mdps'?"),
    ],
)
def test_the_command_line_exits_with_2_and_one_line(tmp_path, words, message):
    done = cli(*words, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"error: {message}\n")


def test_a_name_that_the_locale_lacks_is_printed_as_an_escape(tmp_path):
    (tmp_path / "grid.csv").write_text("time,gCO₂eq/kWh\n2024-01-01T00:00Z,5\n", encoding="utf-8")
    done = cli("inspect", tmp_path / "grid.csv", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "gCO\\u2082eq/kWh" in done.stdout
