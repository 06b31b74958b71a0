"""Starter files, the list of policies, plug-ins, and a policy's source files."""

import sys
from pathlib import Path

import pytest

import mrsched
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import find_policy, name_from
from mrsched.policies.plugins import plugins
from tests.helpers import job, scenario_of, stage

LONGEST = '''
from mrsched import Order
from .sizes import size_s

class Longest(Order):
    """Most work first."""
    paper = "Graham, 1969"

    def __init__(self, limit: int = 3):
        pass

    def jobs(self, view):
        return sorted(view.waiting_jobs, key=size_s, reverse=True)
'''
TWO_JOBS = (job("short", stage("s", 1)), job("long", stage("s", 10)))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def mean_response_s(policy):
    return mrsched.run(scenario_of(*TWO_JOBS, policies=[policy])).summary["mean_response_s"][0]


@pytest.fixture
def _installed(tmp_path, monkeypatch):
    """Two packages, laid out as pip leaves them."""
    points = {
        "lab": "\n".join(f"{name} = lab.orders:Longest" for name in ("longest", "fifo", "twice")),
        "junk": "broken = junk:X\nfunction = lab.sizes:size_s\ntwice = junk:X\na+b = junk:X",
    }
    for name, lines in points.items():
        folder = f"site/{name}-1.0.dist-info"
        write({f"{folder}/METADATA": f"Name: {name}\nVersion: 1.0\n"})
        write({f"{folder}/entry_points.txt": f"[mrsched.policies]\n{lines}\n"})
    write({"site/lab/__init__.py": "", "site/lab/orders.py": LONGEST})
    write({"site/lab/sizes.py": "def size_s(job): return job.remaining_s"})
    write({"site/junk.py": "import absent_library"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    plugins.cache_clear()
    yield
    plugins.cache_clear()
    for name in ("lab", "lab.orders", "lab.sizes"):
        sys.modules.pop(name, None)


def test_new_writes_files_that_run_from_anywhere(command):
    assert command("new", "ideas/first-try").code == 0
    summary = mrsched.run("ideas/first-try.toml").summary
    assert (summary["policy"] == "first-try.py:MyPolicy").sum() == 10
    assert summary["unfinished"].sum() == 0


@pytest.mark.parametrize("there", ["mine.py", "mine.toml"])
def test_new_overwrites_nothing(command, there):
    write({there: "precious"})
    done = command("new")
    assert done.code == 2
    assert there in done.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {there: "precious"}


@pytest.mark.parametrize("name", ["a+b", 'a"b', ".", "mrsched"])
def test_new_refuses_a_name_that_a_scenario_could_not_use(command, name):
    assert command("new", name).code == 2
    assert not list(Path().iterdir())


def test_policies_tells_kinds_settings_and_papers(command):
    listed = command("policies").out
    assert all(f"\n{name} (" in f"\n{listed}" for name in BUILT_IN)
    words = " ".join(command("policies", "delay").out.split())
    for fact in ("(placement)", "EuroSys 2010", "fair+delay", "wait_s 4.5 a number, at least 0"):
        assert fact in words
    assert "did you mean 'delay'?" in command("policies", "dealy").err


@pytest.mark.usefixtures("_installed")
def test_a_plugin_runs_by_name_and_never_replaces_a_built_in():
    assert mean_response_s("longest:limit=2+delay") == (10 + 11) / 2
    assert mean_response_s("fifo") == (1 + 11) / 2
    assert "lab 1.0 needs another name" in find_policy("fifo").notes[0]
    sources = {path.name for path in find_policy("longest").sources}
    assert sources == {"__init__.py", "orders.py", "sizes.py"}


@pytest.mark.usefixtures("_installed")
def test_faulty_plugins_are_reported_and_the_rest_are_listed(command):
    done = command("policies")
    assert done.code == 0
    entry = "longest (order): Most work first from lab 1.0 paper Graham, 1969 settings limit=3"
    assert entry in " ".join(done.out.split())
    assert "fifo (order): By arrival" in done.out
    faults = {
        "broken": "No module named 'absent_library'",
        "function": "is not a subclass",
        "twice": "junk 1.0 and lab 1.0 each offer",
    }
    for name, cause in faults.items():
        assert cause in done.err
        with pytest.raises(mrsched.InputError, match=cause):
            find_policy(name)
    assert "'a+b' from junk 1.0 needs a name" in done.err


def test_neighbours_are_among_the_sources_and_are_read_anew():
    write({"mine.py": LONGEST.replace(".sizes", "parts.sizes"), "unused.py": ""})
    write({"parts/__init__.py": "", "parts/sign.py": "SIGN = +1"})
    write({"parts/sizes.py": "from . import sign\nsize_s = lambda j: sign.SIGN * j.remaining_s"})
    sources = {path.name for path in find_policy("mine.py:Longest").sources}
    assert sources == {"mine.py", "__init__.py", "sizes.py", "sign.py"}
    assert mean_response_s("mine.py:Longest") == (10 + 11) / 2
    write({"parts/sign.py": "SIGN = -1"})
    assert mean_response_s("mine.py:Longest") == (1 + 11) / 2


def test_a_neighbour_wins_over_a_module_of_its_name_elsewhere(monkeypatch):
    write({"a/mine.py": LONGEST.replace(".sizes", "near"), "near.py": "size_s = lambda job: 0"})
    write({"a/near.py": "size_s = lambda job: job.remaining_s"})
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("near")
    assert mean_response_s("a/mine.py:Longest") == (10 + 11) / 2


def test_a_fault_in_a_neighbour_is_placed_there():
    write({"mine.py": "import beside", "beside.py": "\n\ndef oops(:"})
    with pytest.raises(mrsched.InputError, match=r"beside\.py, line 3"):
        find_policy("mine.py:Mine")


def test_a_name_can_be_moved_to_another_folder():
    assert name_from("jederl:model=w.bin", Path("a/b")) == "jederl:model=../../w.bin"
    assert name_from("fifo+delay:wait_s=1e+3", Path("a")) == "fifo+delay:wait_s=1e+3"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("heft+delay", "'heft' is a whole policy"),
        ("delay+fifo", "'delay' is a placement"),
        ("fifo+fair", "'fair' is an order"),
        ("delay:wait_s=1,wait_s=2", "wait_s is set twice"),
    ],
)
def test_a_wrong_name_is_told_its_fault(name, cause):
    with pytest.raises(mrsched.InputError, match=cause):
        find_policy(name)
