"""Runs an experiment in its quick form, and checks what every experiment promises."""

import json
import signal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

import mrsched
from mrsched.cli.app import main
from mrsched.study import Study
from tests.report.printed import printed

VERDICTS = {"reproduced", "far beyond", "direction only", "not reproduced", "met", "missed"}
BLOCK_BYTES = 64 * 2**20
# The maps of each job in the SWIM file. The experiment calls a job of up to 25 maps small.
SWIM_MAPS = [1, 90, 2, 25, 26, 1, 4, 120, 1, 8] * 3


class Finished(NamedTuple):
    folder: Path
    results: mrsched.Results
    figures: dict  # Matplotlib's figures, by name

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def part(self, name):
        summary = self.results.summary
        return summary[summary["part"] == name]

    def claim(self, *words):
        """Return the one claim whose text holds all of these words."""
        rows = self.table("claims").itertuples()
        (found,) = (row for row in rows if all(word in row.claim for word in words))
        return found


def write_swim(path):
    """Write a trace in which a job arrives every 5 s."""
    lines = (
        f"job{n}\t{5 * (n + 1)}\t5\t{maps * BLOCK_BYTES}\t1000\t1000\n"
        for n, maps in enumerate(SWIM_MAPS)
    )
    path.write_text("".join(lines))
    return path


def command(*words):
    """Run the command line in this process, and assert that it succeeds."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(signal, "signal", lambda *_: None)  # keep pytest's own handlers
        main([str(word) for word in words])
    assert stop.value.code == 0


def run_quick(experiment, folder, *options):
    """Run `mrsched reproduce --quick` in this process, so that its figures can be inspected."""
    figures, save = {}, Study.figure

    def keep(study, name, figure, *args, **kwargs):
        figures[name] = figure
        save(study, name, figure, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Study, "figure", keep)
        command("reproduce", experiment, "--quick", "--workers", 1, "--out", folder, *options)
    return Finished(folder, mrsched.load(folder), figures)


def check_outputs(done, for_print=True):
    """Assert that all jobs finished, that the figures were saved and that the claims are finite."""
    summary = done.results.summary
    assert done.results.failures == []
    assert summary["unfinished"].sum() == 0
    assert finite(summary, "mean_response_s", "makespan_s")
    assert "this is a quick run" in (done.folder / "report.html").read_text().lower()
    assert json.loads((done.folder / "manifest.json").read_text())["quick"] is True
    assert done.figures
    for name in done.figures:
        assert imread(done.folder / f"figures/{name}.png")[..., :3].std() > 0.05, name
        size = printed(done.folder / f"figures/{name}.pdf")
        assert size in [(3.33, 7), (7, 7)] or not for_print, name
        caption = (done.folder / f"figures/{name}.txt").read_text()
        assert caption.startswith("Quick run. ") and not done.figures[name].get_supxlabel()
    if (done.folder / "claims.csv").exists():
        claims = done.table("claims")
        assert claims["claim"].is_unique
        assert set(claims["verdict"]) <= VERDICTS
        assert claims["rule"].notna().all()
        assert finite(claims, "measured")
        assert claims.query("low > measured or measured > high").empty


def finite(table, *columns):
    return len(table) > 0 and np.isfinite(table[list(columns)].to_numpy(float)).all()


def per_seed(rows, metric):
    """Return a table of means, with a row for each seed and a column for each policy."""
    return rows.pivot_table(metric, "seed", "policy")


def percent_change(rows, metric, policy, baseline):
    """Return the paired change and its 95% interval, as SciPy's t-test gives them."""
    table = per_seed(rows, metric)
    own, other = table[policy], table[baseline]
    ends = stats.ttest_rel(own, other).confidence_interval()
    return [100 * value / other.mean() for value in ((own - other).mean(), *ends)]


def bar_lengths(axes, horizontal=False):
    return [bar.get_width() if horizontal else bar.get_height() for bar in axes.patches]
