"""`mrsched reproduce locality --quick` and `mrsched reproduce facebook --quick`."""

import pytest
from pytest import approx
from scipy.stats import gmean

from tests.experiments.quick import (
    SWIM_MAPS,
    bar_lengths,
    check_outputs,
    finite,
    per_seed,
    percent_change,
    run_quick,
    write_swim,
)

RESPONSE = "mean_response_s"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("locality", tmp_path_factory.mktemp("locality"))


def test_it_writes_its_figures_table_and_claims(done):
    check_outputs(done)
    assert set(done.figures) == {"locality-grid", "locality-disks"}
    # Two for each cell and for the load weight; one for each wait and each cell at high load.
    assert len(done.table("claims")) == 2 * (9 + 2 + 6) + 2 + 6 + 4
    assert finite(done.table("claims"), "low", "high")
    tails = done.table("tails")
    assert len(tails) == 9 * 3 * 4
    assert finite(tails, "mean", "low", "high")
    for row in tails.itertuples():
        assert row.mean == approx(per_seed(done.part(row.cell), row.metric)[row.policy].mean())


def test_each_cell_is_judged_against_its_best_wait(done):
    claims = done.table("claims").set_index("claim")
    for cell, rows in done.results.summary.groupby("part"):
        if cell.endswith("one start"):
            continue
        best = per_seed(rows, RESPONSE).filter(like="delay:").mean().idxmin()
        contended = cell == "disks, half load"
        for text, policy, baseline, target in (
            ("mdps-adaptive above the best wait", "mdps-adaptive", best, -10 if contended else 3),
            ("mdps above delay", "mdps", "delay", -5 if contended else 3),
        ):
            claim = claims.loc[f"{text} (%): {cell}"]
            assert claim.measured == approx(percent_change(rows, RESPONSE, policy, baseline)[0])
            assert claim.verdict == ("met" if claim.high <= target else "missed")


def test_the_disk_figure_shows_each_baseline_against_delay(done):
    runs = per_seed(done.part("disks, half load"), RESPONSE)
    one_start = per_seed(done.part("disks, half load, one start"), RESPONSE)["delay"]
    others = [runs[name] for name in ("least-loaded", "mdps:load=0", "mdps", "mdps-adaptive")]
    bars = bar_lengths(done.figures["locality-disks"].axes[1], horizontal=True)
    assert bars[2:] == approx([(own / runs["delay"]).mean() for own in (one_start, *others)])
    assert not one_start.equals(runs["delay"])


def test_the_ratio_to_a_single_wait_is_a_geometric_mean(done):
    grid = done.results.summary[done.results.summary["part"].isin(done.table("tails")["cell"])]
    runs = grid.pivot(index=["part", "seed"], columns="policy", values=RESPONSE)
    expected = gmean(runs["mdps-adaptive"] / runs["delay:wait_s=0"])
    assert done.claim("over delay:wait_s=0").measured == approx(expected)


def test_facebook_draws_the_traces_jobs_under_every_policy(tmp_path):
    done = run_quick("facebook", tmp_path / "out", "--trace", write_swim(tmp_path / "day.tsv"))
    check_outputs(done)
    summary, jobs = done.results.summary, done.results.jobs
    assert list(summary["tasks"]) == [sum(SWIM_MAPS)] * 9

    small = [f"job{n}" for n, maps in enumerate(SWIM_MAPS) if maps <= 25]
    maps = done.results.attempts.query("job in @small", local_dict={"small": small})
    expected = [
        summary[RESPONSE],
        jobs[jobs["job"].isin(small)].groupby("policy", sort=False)["response_s"].mean(),
        100 * summary["node_local"],
        100 * (maps["locality"] == "node").groupby(maps["policy"], sort=False).mean(),
    ]
    for axes, values in zip(done.figures["facebook"].axes, expected, strict=True):
        assert bar_lengths(axes, horizontal=True) == approx(list(values))
