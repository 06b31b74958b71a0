"""The runner uses a backend through its platform alone."""

from contextlib import contextmanager

import pytest

import mrsched
from mrsched import InputError
from mrsched.backends import PLATFORMS
from mrsched.backends.platform import OpenBackend, Platform
from mrsched.backends.simulator.backend import Simulator
from tests.helpers import job, scenario_of, stage


class Doubled(Platform):
    """Has nodes of twice the speed, and claims that its runs are measurements."""

    repeatable = False

    def fit(self, scenario):
        return scenario.replacing({"cluster.speed": 2})

    def check(self, scenario, least_makespan_s):
        if least_makespan_s(scenario.trial({}, 0).setup) > 100:
            raise InputError("too long")

    @contextmanager
    def open(self, scenario, trial, folder, prefix):
        opened = OpenBackend(Simulator(trial.setup), lambda rows: ["mine"] * len(rows))
        yield opened
        folder.claim(f"{prefix}seed.txt").write_text(str(trial.setup.seed))
        opened.notes.append("it was closed")


@pytest.fixture(autouse=True)
def doubled(monkeypatch):
    monkeypatch.setitem(PLATFORMS, "sim", f"{__name__}:Doubled")


def test_one_class_and_one_entry_make_a_backend(tmp_path):
    for _ in range(2):
        results = mrsched.run(scenario_of(job("j", stage("s", 10)), seeds=[4, 7]), tmp_path)
        assert list(results.summary["makespan_s"]) == [5, 5]
        assert not results.timings["reused"].any()
    assert list(results.attempts["executor"]) == ["mine"] * 2
    assert mrsched.load(tmp_path).notes == ["it was closed"]
    assert (tmp_path / "outputs/2/seed.txt").read_text() == "7"


def test_a_refusal_comes_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="too long"):
        mrsched.run(scenario_of(job("j", stage("s", 202))), tmp_path / "out")
    assert not (tmp_path / "out").exists()
