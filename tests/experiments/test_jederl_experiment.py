"""`mrsched reproduce jederl --quick`."""

import json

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
from tests.helpers import job, stage

MEAN = "mean_response_s"
BASELINES = ["random", "fifo", "roulette", "sjf", "derl-ddpg"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    (folder / "workflows").mkdir()
    for name, tasks in {"few": 3, "many": 30}.items():
        stages = [stage("a", 6), stage("b", 2, tasks=tasks, after={"a": 1e8})]
        document = {"format": "mrsched-workload/1", "jobs": [job(name, *stages)]}
        (folder / f"workflows/{name}.json").write_text(json.dumps(document))
    # 27 jobs of one stage, of which the first has too many tasks.
    rows = [
        f"M1,{1001 if n == 0 else 2},j{n},1,Terminated,{n + 1},{2 * n + 9},100,1" for n in range(27)
    ]
    (folder / "batch_task.csv").write_text("\n".join(rows))
    options = "--workflows", folder / "workflows", "--alibaba", folder / "batch_task.csv"
    return run_quick("jederl", tmp_path_factory.mktemp("jederl"), *options)


def test_it_writes_its_figures_the_papers_twelve_claims_and_ours(done):
    check_outputs(done)
    assert set(done.figures) == {"figure-3", "figure-4", "gantt", "policies", "curves"}
    assert len(done.table("claims")) == 12 + 1 + 2 + 4
    assert finite(done.table("claims"), "low", "high")


@pytest.mark.parametrize(
    ("text", "part", "metric", "baselines"),
    [
        ("Cut in the mean", "paper", MEAN, BASELINES),
        ("Cut in the maximum", "paper", "makespan_s", BASELINES),
        ("Cut over the sweep", "sweep", MEAN, ["random", "derl-ddpg"]),
    ],
)
def test_the_claims_agree_with_the_summary(done, text, part, metric, baselines):
    for baseline in baselines:
        claim = done.claim(f"{text} against {baseline} ")
        expected = percent_change(done.part(part), metric, "jederl-ddpg", baseline)
        assert [-claim.measured, -claim.high, -claim.low] == approx(expected)


@pytest.mark.parametrize(
    ("name", "part"), [("policies", "paper"), ("other-workloads", "4x the transfer")]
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
    for axes, policy in zip(
        done.figures["figure-3"].axes, [*BASELINES, "jederl-ddpg"], strict=True
    ):
        times_s = bar_lengths(axes)
        assert (len(times_s), sum(times_s) / 25) == (25, approx(means[policy]))


def test_real_jobs_are_compared_with_each_samples_best_rival(done):
    table = done.table("real")
    assert len(table) == (2 + 2) * 2
    for row in table.itertuples():
        means = per_seed(done.part(f"{row.source}, {row.sample}, {row.cluster}"), MEAN).loc[0]
        best_s = means[["heft", "peft", "shortest+eft"]].min()
        assert row.change_percent == approx(100 * (means["jederl"] / best_s - 1), abs=1e-9)
    jobs = done.results.jobs.query("part == 'Alibaba, batch 1, 6 nodes' and policy == 'jederl'")
    assert list(jobs["job"]) == [f"j{n}" for n in range(1, 26)]
    assert set(jobs["submit_s"]) == {0}


def test_no_policy_beats_a_proved_optimum(done):
    pytest.importorskip("ortools")
    for row in done.table("gaps").itertuples():
        values = per_seed(done.part(f"optimal {row.objective}"), f"{row.objective}_s")
        gaps = 100 * (values[row.policy] / values[f"optimal:objective={row.objective}"] - 1)
        assert (row.proved, row.gap_percent) == (2, approx(gaps.mean(), abs=1e-9))
        assert gaps.min() > -0.01
