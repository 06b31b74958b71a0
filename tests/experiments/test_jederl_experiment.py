"""`mrsched reproduce jederl --quick`."""

import pytest
from pytest import approx

from tests.experiments.quick import (
    bar_lengths,
    check_outputs,
    finite,
    per_seed,
    percent_change,
    run_quick,
)

MEAN = "mean_response_s"
BASELINES = ["random", "fifo", "roulette", "sjf", "derl"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("jederl", tmp_path_factory.mktemp("jederl"))


def test_it_writes_its_figures_the_papers_twelve_claims_and_our_two(done):
    check_outputs(done)
    assert set(done.figures) == {"figure-3", "figure-4", "gantt", "policies"}
    assert len(done.table("claims")) == 12 + 2
    assert finite(done.table("claims"), "low", "high")


@pytest.mark.parametrize(
    ("text", "part", "metric", "baselines"),
    [
        ("Cut in the mean", "paper", MEAN, BASELINES),
        ("Cut in the maximum", "paper", "makespan_s", BASELINES),
        ("Cut over the sweep", "sweep", MEAN, ["random", "derl"]),
    ],
)
def test_the_claims_agree_with_the_summary(done, text, part, metric, baselines):
    for baseline in baselines:
        claim = done.claim(f"{text} against {baseline} ")
        expected = percent_change(done.part(part), metric, "jederl", baseline)
        assert [-claim.measured, -claim.high, -claim.low] == approx(expected)


@pytest.mark.parametrize(
    ("name", "part"), [("policies", "paper"), ("untrained-for", "100 jobs, 10 servers")]
)
def test_the_tables_agree_with_the_summary(done, name, part):
    table, means = done.table(name), per_seed(done.part(part), MEAN).mean()
    assert finite(table, MEAN, "makespan_s", "change_percent", "low", "high")
    assert dict(zip(table["policy"], table[MEAN], strict=True)) == approx(dict(means))
    best = means[["heft", "peft", "shortest+eft"]].idxmin()
    assert set(table["best_rival"]) == {best}
    assert list(table["change_percent"]) == approx(list(100 * (table[MEAN] / means[best] - 1)))


def test_figure_3_has_a_bar_for_each_job(done):
    means = per_seed(done.part("paper"), MEAN).loc[0]
    for axes, policy in zip(done.figures["figure-3"].axes, [*BASELINES, "jederl"], strict=True):
        times_s = bar_lengths(axes)
        assert (len(times_s), sum(times_s) / 25) == (25, approx(means[policy]))
