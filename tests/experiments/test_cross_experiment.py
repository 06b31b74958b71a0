"""`mrsched reproduce cross --quick`."""

import pytest
from pytest import approx

from experiments._names import NAMES
from tests.experiments.quick import check_outputs, finite, per_seed, run_quick

WORKLOADS = ["mapreduce", "dag", "gpu", "mixed"]
AIMS = {"mdps": "mean_response_s", "jederl": "mean_response_s", "green": "carbon_kg"}
OURS = ["green+mdps", "shortest+mdps-adaptive", "green-plus"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("cross", tmp_path_factory.mktemp("cross"))


def test_it_writes_its_figures_and_no_run_beats_a_lower_bound(done):
    check_outputs(done)
    assert set(done.figures) == {"heat-map", "pareto"}
    assert len(done.table("claims")) == 3 * 4 + 2 + 1
    assert done.claim("over its lower bound").verdict == "met"


def test_each_paper_is_judged_against_the_best_baseline(done):
    for workload in WORKLOADS:
        for policy, metric in AIMS.items():
            means = per_seed(done.part(workload), metric).mean()
            best = means.drop([*AIMS, *OURS]).min()
            claim = done.claim(f"{workload}: {metric} of {policy} against")
            assert claim.measured == approx(100 * (means[policy] / best - 1), abs=1e-6)
            assert claim.verdict == ("met" if claim.high < 0 else "missed")


def test_the_comparisons_and_the_heat_map_agree_with_the_summary(done):
    table = done.table("comparisons")
    assert finite(table, "mean", "low", "high", "change_percent", "change_low", "change_high")
    assert table.groupby("workload")["policy"].nunique().to_dict() == dict.fromkeys(WORKLOADS, 17)
    means = done.results.summary.groupby(["part", "policy"]).mean(numeric_only=True)
    for row in table.query("metric != 'decision_ms'").itertuples():
        assert row.mean == approx(means.loc[(row.workload, row.policy), row.metric])

    axes = done.figures["heat-map"].axes[0]
    by_name = {name: policy for policy, name in NAMES.items()}
    policies = [by_name.get(tick.get_text(), tick.get_text()) for tick in axes.get_yticklabels()]
    shown = {
        (WORKLOADS[column], policies[row]): float(text.get_text().replace(",", ""))
        for text in axes.texts
        for column, row in [text.get_position()]
        if policies[row] != "lower bound"
    }
    assert shown == approx(dict(means["mean_response_s"]), rel=0.006)  # three digits are shown


def test_the_parts_of_the_mix_average_to_its_mean(done):
    parts = done.table("mixed-parts")
    assert finite(parts, "mean_response_s", "low", "high")
    jobs = done.results.jobs.query("part == 'mixed'")
    shares = jobs["job"].str.partition("/")[0].value_counts(normalize=True)
    weighted = parts["mean_response_s"] * parts["part"].map(shares)
    expected = per_seed(done.part("mixed"), "mean_response_s").mean()
    assert dict(weighted.groupby(parts["policy"]).sum()) == approx(dict(expected))
