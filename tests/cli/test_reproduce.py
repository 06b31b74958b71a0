"""`mrsched reproduce`, on a folder of small experiments, and the arithmetic of `cross`."""

import json
import signal

import pandas as pd
import pytest

import mrsched
from mrsched.cli import studies
from mrsched.cli.app import main
from mrsched.execution.runner import Runner
from mrsched.inputs.loading import load_file
from mrsched.study import Study, StudyLog
from tests.helpers import ROOT

SCRIPT = """
from mrsched.study import interval, target_claim
{top}
def main(study, {options}):
    '''That is a number.'''
    {first}
    jobs = [dict(id="j", stages=[dict(id="s", work_s=work_s)])]
    found = study.run("only", dict(workload=dict(jobs=jobs))).summary
    study.claims([target_claim(study.backend, 1, interval(found["makespan_s"]), True, "")])
"""


@pytest.fixture
def reproduce(tmp_path, monkeypatch, capsys):
    """Gives the exit code and all that was printed. Its `add` writes an experiment."""
    monkeypatch.setattr(studies, "shipped", lambda _: tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def add(name, options="work_s: float = 1", top="", first=""):
        (tmp_path / f"{name}.py").write_text(SCRIPT.format(top=top, options=options, first=first))

    def reproduce(*words):
        with pytest.raises(SystemExit) as stop:
            main(["reproduce", *words, "--out", str(tmp_path / "out")])
        return stop.value.code, "".join(capsys.readouterr())

    add("plain")
    add("traced", "work_s: float")
    add("real", top="BACKENDS = ('spark',)")
    reproduce.add = add
    return reproduce


def claims(tmp_path, *columns):
    return pd.read_csv(tmp_path / "out/claims.csv")[list(columns)].values.tolist()


def test_all_names_what_it_skips_and_goes_on_after_a_failure(reproduce, tmp_path):
    reproduce.add("broken", first="raise RuntimeError('a slip')")
    reproduce.add("second", "work_s: float = 2")
    code, said = reproduce("all")
    assert code == 1
    assert "broken failed: a slip" in said
    assert "Skipped real: it runs only with --backend spark" in said
    assert "Skipped traced: it needs --work-s. That is a number." in said
    assert claims(tmp_path, "experiment", "measured") == [["plain", 1], ["second", 2]]
    summary = mrsched.load(tmp_path / "out").summary
    assert summary[["experiment", "makespan_s"]].values.tolist() == [["plain", 1], ["second", 2]]
    assert list(mrsched.load(tmp_path / "out/second").jobs["finish_s"]) == [2]
    assert not json.loads((tmp_path / "out/manifest.json").read_text())["complete"]


def test_all_passes_an_option_to_the_experiments_that_have_it(reproduce, tmp_path):
    reproduce.add("fixed", "", first="work_s = 3")
    assert reproduce("all", "--work-s", "7")[0] == 0
    assert claims(tmp_path, "experiment", "measured") == [["fixed", 3], ["plain", 7], ["traced", 7]]


def test_an_experiment_runs_on_its_first_backend_by_default(reproduce, tmp_path):
    assert reproduce("real")[0] == 0
    assert claims(tmp_path, "claim") == [["spark"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("all --work 7", "no experiment has the option 'work'; did you mean 'work_s'"),
        ("all --work-s x", "plain: work_s"),
        ("al", "did you mean 'all'"),
        ("traced", "it needs --work-s"),
        ("real --backend sim", "it runs only with --backend spark"),
        ("plain --master local", "it runs only with --backend sim"),
        ("plain --conf a=b", "need --backend spark"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(reproduce, tmp_path, words, message):
    code, said = reproduce(*words.split())
    assert (code, message in said) == (2, True), said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("backend", "master"), [("spark", "local[3]"), ("sim", "local")])
def test_master_and_conf_reach_the_scenarios_that_run_on_spark(backend, master):
    given = {"spark.master": "local[3]", "spark.conf.spark.a": "c"}
    study = Study(Runner(None), False, "spark", given, StudyLog())
    spark = study._scenario({"workload": {"jobs": []}, "backend": backend}).tables.spark
    assert (spark.master, spark.conf) == (master, {"spark.a": "c"} if backend == "spark" else {})


def test_a_note_names_its_parts_unless_it_holds_for_all():
    log = StudyLog(
        notes={"a": ["always", "at times"], "b": ["always"], "c": ["at times", "always"]}
    )
    assert list(log.worded_notes()) == ["always", "(a; c) at times"]


def test_cross_finds_the_pareto_front_and_the_best_baseline():
    cross = load_file(ROOT / "experiments/cross.py")
    response = pd.Series({"fast": 1, "tied": 1, "poor": 3, "even": 2, "clean": 4, "level": 5})
    carbon = pd.Series({"fast": 8, "tied": 9, "poor": 6, "even": 5, "clean": 1, "level": 1})
    assert cross.draw.front(response, carbon) == ["fast", "even", "clean"]

    means = dict.fromkeys(cross.BASELINES, 50) | {"heft": 20, "fair": 90, "mdps": 15}
    rows = [(policy, seed, mean + seed) for policy, mean in means.items() for seed in (-1, 1)]
    runs = pd.DataFrame(rows, columns=["policy", "seed", "value"])
    runs = runs.assign(**dict.fromkeys(cross.METRICS, runs["value"]))
    runs = runs.assign(**{f"bound_{metric}": 10 for metric in cross.BOUNDED})
    table = cross.comparisons({"w": runs}).query("policy == 'mdps'").set_index("metric")
    columns = ["lower_bound", "best_baseline", "change_percent", "change_low", "change_high"]
    assert list(table.loc["cost", columns]) == [10, "heft", -25, -25, -25]
    assert table.loc["node_local", "best_baseline"] == "fair"


def test_the_first_of_many_notes_that_differ_in_their_numbers_stands_for_all():
    log = StudyLog(notes={f"seed {n}": [f"it took {n} s"] for n in range(5)})
    assert list(log.worded_notes()) == ["(seed 0) it took 0 s (and 4 notes like it)"]
