"""`mrsched reproduce green --quick`."""

import pytest
from pytest import approx

from tests.experiments.quick import bar_lengths, check_outputs, finite, run_quick

REGION = "carbon.synthetic"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("green", tmp_path_factory.mktemp("green"))


def cuts(done, metric, policy, baseline):
    """Return the mean over the trials of the policy's cut, in percent, for each region."""
    runs = done.results.summary.query("part != 'timeline'")
    runs = runs.pivot_table(metric, [REGION, "seed"], "policy")
    return (100 * (1 - runs[policy] / runs[baseline])).dropna().groupby(REGION).mean()


def test_it_writes_its_figures_the_papers_seven_claims_and_our_targets(done):
    check_outputs(done)
    assert set(done.figures) == {
        "green-tradeoff", "green-sweeps", "green-savings", "green-timeline",
    }  # fmt: skip
    assert len(done.table("claims")) == 7 + 1 + 2 * 4
    assert finite(done.table("claims"), "low", "high")


def test_the_claims_agree_with_the_summary(done):
    carbon = cuts(done, "carbon_kg", "green", "tiresias")
    assert done.claim("carbon falls by up to").measured == approx(carbon.max())
    assert done.claim("carbon falls on average").measured == approx(carbon.mean())
    slower = -cuts(done, "mean_response_s", "green", "tiresias").mean()
    assert done.claim("mean completion time rises").measured == approx(slower)
    for region, cut in cuts(done, "carbon_kg", "green-plus", "green").items():
        assert done.claim(f"{region}: green-plus emits less").measured == approx(cut)


def test_the_comparisons_cover_every_policy_and_agree_with_the_summary(done):
    table = done.table("comparisons")
    assert finite(table, *table.filter(regex="_change$|_margin$|_cost$"))
    assert set(table["policy"]) == set(done.results.summary["policy"])
    for policy, rows in table.groupby("policy"):
        found = dict(zip(rows["region"], -rows["carbon_change"], strict=True))
        assert found == approx(dict(cuts(done, "carbon_kg", policy, "tiresias")), abs=1e-9)


def test_the_steps_of_a_saving_add_up_to_it(done):
    steps = done.table("savings")
    assert finite(steps, "mean", "low", "high")
    totals = steps.query("metric == 'carbon_kg'").groupby(["against", "region"])["mean"].sum()
    for policy, baseline in (("green", "tiresias"), ("green-plus", "green")):
        assert dict(totals[baseline]) == approx(dict(cuts(done, "carbon_kg", policy, baseline)))
    drawn = [length for axes in done.figures["green-savings"].axes for length in bar_lengths(axes)]
    assert sorted(drawn) == approx(sorted(steps["mean"]))
