"""`tune` finds a known optimum, rules out what cannot be compared, and holds seeds out."""

import pandas as pd
import pytest
from pytest import approx

import mrsched
from mrsched import Order, Policy, Reject, Start, Wake
from tests.experiments.quick import command
from tests.helpers import ROOT, job, scenario_of, stage

ONE_JOB = scenario_of(job("j", stage("s", 10)), seeds=2)


class Dawdles(Policy):
    """Starts the job at (x - 3)^2 + n, so its response is least at x = 3 and n = 0."""

    def __init__(self, x=0.0, n=0, refuse_above=100.0):
        if x > refuse_above:
            raise ValueError("x is too large")
        self.at_s = (x - 3) ** 2 + n

    def decide(self, view):
        if view.now < self.at_s - 1e-6:
            yield Wake(self.at_s)
            return
        for waiting in view.waiting_jobs:
            match = view.nearest(waiting)
            yield Start(match.task, match.node)


class Cheats(Order):
    def __init__(self, how: str = "not"):
        self.how = how

    def prepare(self, view):
        if self.how == "crash":
            raise RuntimeError("broken")
        if self.how == "drop":
            yield from (Reject(one) for one in view.arrived if one.id == "long")

    def jobs(self, view):
        return list(view.waiting_jobs)


def tune(*arguments, **options):
    return mrsched.tune(*arguments, **{"search_seeds": 1, "workers": 1} | options)


def test_it_finds_the_minimum_of_a_parabola():
    found = tune(ONE_JOB, Dawdles, {"x": (-20, 20)})
    assert found.settings["x"] == approx(3, abs=0.5)
    assert found.policy == f"Dawdles:x={found.settings['x']:g}"
    tried = found.candidates
    assert len(tried) == 33 and tried["policy"].is_unique
    assert list(tried["mean_response_s"]) == approx(
        list(10 + (tried["policy.x"].fillna(0) - 3) ** 2)
    )
    means = found.held_out.summary.groupby("policy", sort=False)["mean_response_s"].mean()
    assert list(means) == approx([19, 10 + (found.settings["x"] - 3) ** 2])
    assert [note for note in found.notes if "same jobs as the search" in note]


def test_highest_is_the_other_way_and_a_best_value_at_an_end_is_noted():
    found = tune(ONE_JOB, Dawdles, {"n": (1, 4)}, best="highest")
    assert found.policy == "Dawdles:n=4"
    assert list(found.candidates["policy.n"][1:]) == [1, 2, 3, 4]
    assert "the best n is at an end of its range" in found.notes[0]


def test_a_wide_range_is_searched_in_the_logarithm():
    found = tune(ONE_JOB, Dawdles, {"x": (1e-6, 1)}, candidates=4)
    assert found.candidates["policy.x"].median() < 0.05


def test_the_held_out_seeds_are_the_scenarios_and_the_search_never_sees_them(tmp_path):
    def drawn(rng):
        return [job("j", stage("s", rng.uniform(1, 100)))]

    scenario = scenario_of(workload={"generator": drawn}, seeds=[5, 1_000_000])
    found = tune(scenario, Dawdles, {"x": [3]}, tmp_path, search_seeds=3)
    assert set(found.held_out.summary["seed"]) == {5, 1_000_000}
    searched = mrsched.load(tmp_path / "search").summary
    assert set(searched["seed"]) == {1_000_001, 1_000_002, 1_000_003}
    means = searched.groupby("policy", sort=False)["mean_response_s"].mean()
    assert list(found.candidates["mean_response_s"]) == approx(list(means))
    assert found.notes == []
    del scenario["seeds"]
    assert tune(scenario, Dawdles, {"x": [3]}).held_out.summary["seed"].nunique() == 10


def test_a_candidate_that_drops_a_job_or_fails_is_ruled_out():
    scenario = scenario_of(job("long", stage("s", 100)), job("short", stage("s", 1)), seeds=1)
    found = tune(scenario, Cheats, {"how": ["drop", "crash", "not"]})
    assert (found.policy, found.settings) == ("Cheats", {})
    causes = found.candidates["ruled_out"]
    assert "unfinished" in causes[1] and "broken" in causes[2] and causes[[0, 3]].isna().all()
    assert "2 of 4 candidates are ruled out" in found.notes[0]
    assert "no candidate did better" in found.notes[1]


def test_the_other_settings_stay_and_a_refused_combination_is_ruled_out():
    scenario = ONE_JOB | {"policies": [Dawdles], "policy": {"refuse_above": 2, "x": 1}}
    found = tune(scenario, "Dawdles:n=5", {"x": [2, 3]})
    assert found.policy == "Dawdles:n=5,x=2,refuse_above=2"
    assert list(found.candidates["mean_response_s"][:2]) == [19, 16]
    assert "too large" in found.candidates["ruled_out"][2]


@pytest.mark.parametrize(
    "policy, tried",
    [("shortest+delay", "shortest+delay:wait_s=2"), ("spark-pools", "spark-pools+spark:wait_s=2")],
)
def test_a_setting_goes_to_the_half_that_has_it(policy, tried):
    assert list(tune(ONE_JOB, policy, {"wait_s": [2]}).candidates["policy"]) == [policy, tried]


@pytest.mark.parametrize(
    "policy, settings, options, cause",
    [
        ("delay", {}, {}, "name a setting to search; it has .*wait_s"),
        ("delay", {"wait": (0, 1)}, {}, "did you mean 'wait_s'"),
        ("delay:wait_s=1", {"wait_s": (0, 1)}, {}, "its name fixes wait_s"),
        ("delay", {"wait_s": (2, 1)}, {}, "should rise"),
        ("delay", {"wait_s": (-1, 1)}, {}, "greater than or equal to 0"),
        ("delay", {"wait_s": (0, float("inf"))}, {}, "two finite numbers"),
        ("edf", {"firm": (0, 1)}, {}, "list its choices"),
        ("edf", {"firm": ["maybe"]}, {}, "valid boolean"),
        ("edf", {"firm": [True]}, {"metric": "makespan"}, "did you mean 'makespan_s'"),
        ("edf", {"firm": [True]}, {"metric": "utilisation"}, "'lowest' or 'highest'"),
        ("edf", {"firm": [True]}, {"metric": "carbon_kg"}, "have no 'carbon_kg'"),
        ("edf", {"firm": [True]}, {"candidates": 0}, "from 1 up"),
    ],
)
def test_a_bad_request_is_refused(policy, settings, options, cause):
    with pytest.raises(mrsched.InputError, match=cause):
        tune(ONE_JOB, policy, settings, **options)


def test_the_command_repeats_itself_and_reuses_its_runs(tmp_path, capsys):
    words = ["tune", ROOT / "datasets/search.toml", "--policy", "delay", "--out", tmp_path]
    words += ["--setting", "wait_s=0..20", "--set", "workload.size_mib=128", "--seeds", 2]
    words += ["--candidates", 6, "--search-seeds", 1, "--metric", "node_local"]
    command(*words, "--workers", 1)
    tried = pd.read_csv(tmp_path / "candidates.csv")
    best = tried["policy"][tried["node_local"].idxmax()]
    assert f"The best of 7 candidates is {best}\n" in capsys.readouterr().out
    command(*words, "--workers", 2)
    assert pd.read_csv(tmp_path / "candidates.csv").equals(tried)
    assert mrsched.load(tmp_path / "search").timings["reused"].all()
    assert set(mrsched.load(tmp_path).summary["policy"]) == {"delay", best}
