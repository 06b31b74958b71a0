"""The standard figures draw what was asked for, only what is comparable, and whole names."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import mrsched
from mrsched.report import canvas
from mrsched.study import figures
from tests.helpers import job, scenario_of, stage


@pytest.fixture(scope="module")
def queue():
    """Jobs of 10, 20 and 30 s on one slot end at 10, 30 and 60 s."""
    jobs = [job(f"j{n}", stage("s", 10 * n)) for n in (1, 2, 3)]
    return mrsched.run(scenario_of(*jobs, seeds=2))


@pytest.mark.parametrize(
    "metric, title, unit, values",
    [
        ("mean_response_s", "Response (s)", "jobs", [10, 30, 60]),
        ("mean_slowdown", "Slowdown", "jobs", [10 / 10, 30 / 20, 60 / 30]),
        ("slowdown", "Slowdown", "jobs", [10 / 10, 30 / 20, 60 / 30]),
        ("start_s", "start_s", "jobs", [0, 10, 30]),
        ("makespan_s", "Makespan (s)", "runs", [60, 60]),
    ],
)
def test_a_cdf_is_of_the_metric(queue, metric, title, unit, values):
    (axes,) = queue.plot("cdf", metric=metric).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == (title, f"Share of {unit}")
    (curve,) = axes.lines
    assert curve.get_xdata()[1:] == approx(values)
    assert curve.get_ydata() == approx(np.linspace(0, 1, len(values) + 1))


def test_a_cdf_marks_the_percentile_asked_for(queue):
    _, mark = queue.plot("cdf", metric="p95_response_s").axes[0].lines
    assert (mark.get_label(), *mark.get_ydata()) == ("p95", 0.95, 0.95)


@pytest.mark.parametrize("kind", ["cdf", "bars"])
@pytest.mark.parametrize("metric", ["slowdwn", "carbon_kg", "queue"])
def test_a_metric_without_numbers_is_refused(queue, kind, metric):
    with pytest.raises(mrsched.InputError, match=f"these runs have no '{metric}'"):
        queue.plot(kind, metric=metric)


def test_the_command_plots_its_metric_and_tells_of_an_empty_trace(command, tmp_path, monkeypatch):
    mrsched.run(scenario_of(job("j", stage("s", 10))), tmp_path)
    saved = {}
    monkeypatch.setattr(canvas, "save", lambda figure, path, _: saved.update({path.stem: figure}))
    _, _, notes = command("report", tmp_path, "--metric", "mean_slowdown", "--from-s", 11)
    titles = {kind: figure.axes[0].get_xlabel() for kind, figure in saved.items()}
    assert titles == {"cdf": "Slowdown", "bars": "Mean slowdown"}
    assert "the trace of fifo is empty: no attempt ran from 11.0 s on" in notes


@pytest.mark.filterwarnings("ignore:Not comparable")
def test_means_that_are_not_comparable_are_not_drawn(cut_short):
    results = mrsched.load(cut_short)
    figure = results.plot("bars")
    widths = [[bar.get_width() for bar in axes.patches] for axes in figure.axes]
    expected = [[50 / 3, 50 / 3], [50 / 3, np.nan], [50 / 3, 50 / 3]]
    assert np.array(widths) == approx(np.array(expected), nan_ok=True)
    assert [[text.get_text() for text in axes.texts] for axes in figure.axes] == [
        [], ["not comparable"], []
    ]  # fmt: skip
    assert "left unfinished: fifo" in figure.caption
    _, fifo = results.plot("lines", metric="makespan_s").axes[0].containers
    assert list(fifo.lines[0].get_ydata()) == approx([30, np.nan, 30], nan_ok=True)
    over_runs = results.plot("cdf", metric="makespan_s").axes[1]
    assert [list(curve.get_xdata()) for curve in over_runs.lines] == [[20, 20], []]
    _, fifo = results.plot("lines", metric="unfinished").axes[0].containers
    assert list(fifo.lines[0].get_ydata()) == [0, 1, 0]


def test_unfinished_jobs_keep_a_cdf_below_one(cut_short):
    with pytest.warns(UserWarning, match="ends below 1"):
        curves = mrsched.load(cut_short).plot("cdf").axes[1].lines
    assert [curve.get_ydata()[-1] for curve in curves] == approx([1, 2 / 3])


@pytest.mark.parametrize("draw", [figures.bars, figures.lines])
def test_an_experiments_own_figure_warns_of_unfinished_jobs(cut_short, draw):
    _, (axes,) = figures.panels()
    with pytest.warns(UserWarning, match="fifo left jobs unfinished"):
        draw(axes, mrsched.load(cut_short).summary, "faults.outages", "makespan_s")


@pytest.mark.parametrize("size", [None, "one-column"])
@pytest.mark.parametrize("kind", ["cdf", "bars", "lines"])
def test_long_names_are_whole_inside_the_figure_and_apart(long_names, kind, size):
    results = mrsched.load(long_names)
    figure = results.plot(kind, size=size)
    figure.draw_without_rendering()
    texts = [text for legend in figure.legends for text in legend.texts]
    for axes in figure.axes:
        ticks = {"bars": axes.get_yticklabels(), "lines": axes.get_xticklabels()}
        texts += [axes.title, *ticks.get(kind, [])]
    written = " ".join(text.get_text().replace("\n", "") for text in texts)
    names = {*results.summary["policy"], *results.summary["workload.file"]}
    assert [name for name in names if name not in written] == []
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
