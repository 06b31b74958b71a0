"""Comparisons, against arithmetic and against SciPy's paired t-test."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mrsched
from mrsched.cli.output import print_summary
from mrsched.results.comparison import compare
from tests.helpers import job, scenario_of, stage


def summary_of(unfinished=(), labels=None, **responses):
    """Each policy's mean response in seeds 0, 1, ... None is a run that failed."""
    rows = [
        {"policy": policy, "seed": seed, **(labels or {}), "backend": "sim"}
        | {"mean_response_s": value, "makespan_s": value, "unfinished": int(policy in unfinished)}
        | {"reads_estimates": False}
        for policy, values in responses.items()
        for seed, value in enumerate(values)
        if value is not None
    ]
    return pd.DataFrame(rows)


def response(summary, baseline=None):
    return compare(summary, baseline, ["mean_response_s"]).set_index("policy")


def printed(summary, capsys):
    print_summary(summary)
    return capsys.readouterr().out


def test_pairing_finds_a_gain_that_the_spread_between_seeds_hides(capsys):
    # The gaps are -1, -2 and -3, so the standard error is 1/sqrt(3); t for 2 degrees is 4.303.
    noisy = summary_of(a=[10, 100, 190], b=[9, 98, 187])
    row = response(noisy).loc["b"]
    assert (row.difference, row.difference_high) == approx((-2, -2 + 4.303 / 3**0.5), abs=1e-3)
    assert (row.change, row.verdict) == (approx(-0.02), "no detectable difference")
    assert "no detectable difference (-2.0 ± 2.5%)" in printed(noisy, capsys)
    steady = summary_of(a=[10, 100, 190], b=[5, 94, 183])
    assert response(steady).loc["b"].verdict == "lower"
    assert "-6.0 ± 2.5%" in printed(steady, capsys)
    assert response(steady, "b").loc["a"].verdict == "higher"


@pytest.mark.parametrize("seed", range(8))
def test_intervals_and_verdicts_agree_with_a_paired_t_test(seed):
    random = np.random.default_rng(seed)
    a = random.uniform(50, 150, seed + 2)
    b = a + random.normal(1, 1.5, len(a))
    row = response(summary_of(a=a, b=b).sample(frac=1, random_state=seed), "a").loc["b"]
    test = stats.ttest_rel(b, a)
    assert (row.difference_low, row.difference_high) == approx(tuple(test.confidence_interval()))
    assert (row.verdict == "no detectable difference") == (test.pvalue > 0.05)


def test_one_seed_gets_no_verdict(capsys):
    summary = summary_of(a=[10], b=[5])
    row = response(summary).loc["b"]
    assert (row.change, row.verdict, np.isnan(row.change_low)) == (-0.5, "one seed", True)
    text = printed(summary, capsys)
    assert "may be chance" in text and "95%" not in text and "detectable" not in text


def test_a_policy_does_not_win_by_leaving_jobs_unfinished(capsys):
    summary = summary_of(["b"], a=[10, 11, 12], b=[1, 2, 3], c=[5, 6, 7])
    assert list(response(summary).verdict) == ["baseline", "unfinished jobs", "lower"]
    assert set(response(summary, "b").verdict) == {"baseline", "unfinished jobs"}
    text = printed(summary, capsys)
    assert "not comparable (-81.8%)" in text and "unfinished under b." in text


def test_only_the_seeds_that_both_have_are_paired():
    found = response(summary_of(a=[10, 20, 900, None], b=[11, 21, None, 5], c=[None] * 3 + [1]))
    assert tuple(found.loc["b", ["seeds", "pairs", "difference"]]) == (3, 2, 1)
    assert found.loc["b"].change == approx(1 / 15)
    assert found.loc["c"].verdict == "no pairs"


def test_rounding_is_not_a_difference(capsys):
    summary = summary_of(a=[0.3] * 3, b=[0.1 + 0.2] * 3)
    assert response(summary).loc["b"].verdict == "no detectable difference"
    assert "Every seed gave the same times" in printed(summary, capsys)


def test_each_point_is_compared_apart_and_each_part_has_its_own_baseline():
    tables = [
        summary_of(labels={"part": "x", "cluster.nodes": 1}, a=[10], b=[11]),
        summary_of(labels={"part": "x", "cluster.nodes": 2}, a=[10], b=[15]),
        summary_of(labels={"part": "y", "cluster.nodes": None}, c=[4], a=[1]),
    ]
    found = response(pd.concat(tables, ignore_index=True), "b").loc["a"]
    assert found[["baseline", "difference"]].to_numpy().tolist() == [
        ["b", -1],
        ["b", -5],
        ["c", -3],
    ]


def test_results_compare_with_the_scenario_s_baseline_or_another():
    # Long first gives responses of 30 and 40; short first, 10 and 40.
    jobs = job("long", stage("s", 30)), job("short", stage("s", 10))
    results = mrsched.run(scenario_of(*jobs, policies=["fifo", "shortest"], baseline="shortest"))
    for baseline, policy, change in ((None, "fifo", 10 / 25), ("fifo", "shortest", -10 / 35)):
        table = results.compare(baseline).set_index(["policy", "metric"])
        assert table.loc[(policy, "mean_response_s"), "change"] == approx(change)
    with pytest.raises(mrsched.InputError, match="did you mean 'fifo'"):
        results.compare("fifi")


def test_the_order_of_the_summary_s_columns_does_not_matter(capsys):
    jobs = job("long", stage("s", 30)), job("short", stage("s", 10))
    sweep = {"cluster.speed": [1, 2], "warmup_s": [0]}
    summary = mrsched.run(scenario_of(*jobs, policies=["fifo", "shortest"], sweep=sweep)).summary
    table = compare(summary[sorted(summary.columns, reverse=True)])
    assert set(table["metric"]).isdisjoint({"seed", *sweep})
    own = table.query("policy == 'shortest' and metric == 'mean_response_s'")
    assert own[["cluster.speed", "warmup_s", "difference"]].to_numpy().tolist() == [
        [1, 0, -10],
        [2, 0, -5],
    ]
    assert printed(summary[sorted(summary.columns)], capsys) == printed(summary, capsys)
