"""`mrsched reproduce green --quick`, and its measures on runs worked by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mrsched
from mrsched.inputs.loading import load_file
from mrsched.study import scaling_curves
from tests.experiments.quick import bar_lengths, check_outputs, finite, run_quick
from tests.helpers import ROOT

REGION, H = "carbon.synthetic", 3600
runs = load_file(ROOT / "experiments/_green_runs.py")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("green", tmp_path_factory.mktemp("green"))


def cuts(done, metric, policy, baseline):
    """Return the mean over the trials of the policy's cut, in percent, for each region."""
    rows = done.results.summary
    rows = rows[rows["part"].str.match("(green|baselines|sweeps)-")]
    rows = rows.pivot_table(metric, [REGION, "seed"], "policy")
    return (100 * (1 - rows[policy] / rows[baseline])).dropna().groupby(REGION).mean()


def test_it_writes_its_figures_the_papers_claims_and_our_targets(done):
    check_outputs(done)
    assert set(done.figures) == {
        "green-tradeoff", "green-sweeps", "green-savings", "green-timeline",
    }  # fmt: skip
    # Eight for each span, work and peak, six on time, two of the year, three for each region.
    assert len(done.table("claims")) == 2 * 8 + 2 + 6 + 2 + 3 * 4
    assert finite(done.table("claims"), "low", "high")
    for name in ("comparisons", "window", "lengths", "sensitivity"):
        table = done.table(name)
        assert finite(table, *table.filter(regex="_change$|_margin$"))


def test_the_times_agree_with_the_summary(done):
    slower = -cuts(done, "mean_response_s", "green", "tiresias").mean()
    assert done.table("claims").query("paper == 5.9")["measured"].item() == approx(slower)
    for region, cut in cuts(done, "p95_response_s", "green-plus", "green").items():
        assert done.claim(f"{region}: its 95th").measured == approx(-cut)
    for policy, rows in done.table("comparisons").groupby("policy"):
        found = dict(zip(rows["region"], -rows["makespan_change"], strict=True))
        assert found == approx(dict(cuts(done, "makespan_s", policy, "tiresias")), abs=1e-9)


def test_carbon_is_that_of_a_run_of_the_two_policies_alone(done):
    parts = [one for part, one in done.results.scenarios.items() if part.startswith("green-")]
    found = []
    for part in parts:
        pair = {"policies": ["green", "green-plus"], "sweep": {}}
        summary = mrsched.run(part | pair, workers=1).summary
        green_kg, plus_kg = summary["carbon_kg"] + summary["idle_carbon_kg"]
        found.append(100 * (1 - plus_kg / green_kg))
    assert done.claim("US-CAL-CISO: green-plus emits less").measured == approx(np.mean(found))


def test_the_steps_of_a_saving_add_up_to_it(done):
    steps = done.table("savings")
    assert finite(steps, "mean", "low", "high")
    drawn = [length for axes in done.figures["green-savings"].axes for length in bar_lengths(axes)]
    assert sorted(drawn) == approx(sorted(steps["mean"]))
    assert (steps.query("step == 'most by reordering'")["mean"] > 0).all()
    totals = steps.query("step != 'most by reordering'").groupby(["against", "span", "region"])
    totals = totals["mean"].sum()
    for span in ("whole run", "first 48 h"):
        claim = done.claim(f"{span}: carbon falls on average")
        assert totals["tiresias", span].mean() == approx(claim.measured)
    for region, total in totals["green", "whole run"].items():
        assert total == approx(done.claim(f"{region}: green-plus emits less").measured)


def test_each_claim_names_the_assumption_that_moves_it_most(done):
    table = done.table("assumptions").set_index("claim")
    assert list(table.index) == list(done.table("claims")["claim"][:-12])
    for row in table.to_dict("records"):
        moves = [abs(row[case] - row["none"]) for case in ("no static power", "green:mirror=false")]
        assert abs(row[row["moved_most_by"]] - row["none"]) == max(moves)
    assert table["no static power"].iloc[-2] != table["none"].iloc[-2]  # the year's carbon
    rows = done.results.summary.query("part.str.startswith('green:mirror=false day')")
    means_s = rows.pivot_table("mean_response_s", "seed", "policy")
    slower = 100 * (means_s["green:mirror=false"] / means_s["tiresias"] - 1).mean()
    claim = "mean completion time rises by at most (%)"
    assert table["green:mirror=false"][claim] == approx(slower) != table["none"][claim]


def test_the_window_by_hand(training):
    # On two GPUs at 250 W the first ends at 40 h, and the second is a fifth done at 48 h.
    scenario = training("fifo", (0, 40 * H, 2), (0, 40 * H, 2), gpus=3, speedups=(1, 1.5))
    found, curves = mrsched.run(scenario), scaling_curves(scenario)
    assert runs.window_work_h(found.attempts, curves) == approx(1.2 * 60)
    emitted = runs.emissions(found.attempts, np.full(80, 0.1), gpus=3)
    assert emitted["window_kg"] == approx(0.1 * 48 * (0.5 + 0.04))
    assert emitted["net_kwh"] + emitted["idle_kwh"] == approx(80 * (0.5 + 0.04))
    assert runs.by_length(found.jobs, curves)["over 10 h"] == 60 * H


@pytest.mark.parametrize(("cool_submit_s", "saved_kg"), [(0, 0.2 * 0.4), (H / 2, 0.04), (H, 0)])
def test_the_most_that_reordering_saves_by_hand(cool_submit_s, saved_kg):
    # The job of 300 W ran in the dirty hour, and that of 100 W in the clean one.
    times = {"start_s": [0, H], "finish_s": [H, 2 * H]}
    attempts = pd.DataFrame({"job": ["hot", "cool"], "power_w": [300, 100], "width": 1, **times})
    jobs = pd.DataFrame({"job": ["hot", "cool"], "submit_s": [0, cool_submit_s]})
    kg_per_kwh = np.array([0.5, *[0.1] * 47])
    assert runs.most_by_reordering_kg(attempts, jobs, kg_per_kwh) == approx(saved_kg, abs=1e-6)
