"""`mrsched reproduce mdps --quick`."""

import pytest
from pytest import approx

from tests.experiments.quick import (
    bar_lengths,
    check_outputs,
    finite,
    percent_change,
    run_quick,
)

SIZE = "workload.size_mib"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_quick("mdps", tmp_path_factory.mktemp("mdps"))


def test_it_writes_its_figures_and_judges_seven_claims_under_both_readings(done):
    check_outputs(done)
    assert set(done.figures) == {
        "figure2-locality", "figure3-response", "load-balance", "gantt", "sensitivity", "set-up",
    }  # fmt: skip
    claims = done.table("claims")
    assert finite(claims, "low", "high")
    numbered = claims["claim"].str.extract(r"^(\d)\. .*\[(alone|one queue), sim\]$").dropna()
    assert sorted(map(tuple, numbered.values)) == [
        (number, reading) for number in "1234567" for reading in ("alone", "one queue")
    ]


def test_the_claims_agree_with_the_summary(done):
    alone = done.part("alone")
    local = 100 * alone.groupby(["policy", SIZE])["node_local"].mean()
    assert done.claim("3. ", "[alone").measured == approx(local[["delay", "mdps"]].min())
    assert done.claim("MDPS's node locality").measured == approx(local["mdps"].min())

    large = alone[alone[SIZE] == 4096]
    changes = [
        percent_change(large, "mean_response_s", "fifo", other)
        for other in ("fair", "delay", "mdps")
    ]
    claim = done.claim("5. ", "[alone")
    assert [claim.measured, claim.low, claim.high] == approx(min(changes))
    # With equal jobs, serving them in turn gives a lower mean than sharing does.
    assert (claim.high < 0, claim.verdict) == (True, "not reproduced")


@pytest.mark.parametrize(
    ("figure", "metric", "scale"),
    [("figure2-locality", "node_local", 100), ("figure3-response", "mean_response_s", 1)],
)
def test_the_bars_are_the_summarys_means(done, figure, metric, scale):
    means = done.part("alone").groupby(["policy", SIZE], sort=False)[metric].mean()
    assert sorted(bar_lengths(done.figures[figure].axes[0])) == approx(sorted(scale * means))
