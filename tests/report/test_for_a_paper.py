"""Figures and tables at a paper's sizes, with the author's names, filters and axes."""

import re
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import mrsched
from mrsched.results.intervals import Interval
from mrsched.study import figures
from tests.helpers import job, scenario_of, stage
from tests.report.printed import needs_latex, printed, typeset

KINDS = ["cdf", "bars", "lines"]
NAMES = {"fifo": "FIFO", "cluster.launch_s": "Launch (s)", "mean_response_s": "Mean JCT (s)"}


def two_jobs(rng):
    """A long job, and a short one whose deadline is missed only behind the longest."""
    long_s = float(rng.choice([20, 1000], p=[0.7, 0.3]))
    return [job("long", stage("s", long_s)), job("short", stage("s", 10), deadline_s=100)]


def first_done_s(jobs, attempts):
    return jobs["finish_s"].min()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scenario = scenario_of(
        workload={"generator": two_jobs},
        policies=["fifo", "shortest", "edf"],
        metrics=[first_done_s],
        seeds=4,
        sweep={"cluster.launch_s": [0, 1, 2], "cluster.nodes": [1, 2]},
    )
    mrsched.run(scenario, out := tmp_path_factory.mktemp("paper"), workers=1)
    return out


@pytest.fixture(scope="module")
def results(folder):
    return mrsched.load(folder)


@pytest.fixture(scope="module")
def fixed():
    """On one slot, jobs of 30 and 10 s have a mean response of 35 s in turn, and 25 s reversed."""
    jobs = job("a", stage("s", 30)), job("b", stage("s", 10))
    sweep = {"cluster.nodes": [1, 2]}
    return mrsched.run(scenario_of(*jobs, policies=["fifo", "shortest"], sweep=sweep), workers=1)


def texts_of(figure):
    figure.draw_without_rendering()
    found = figure.findobj(lambda one: hasattr(one, "get_text") and one.get_visible())
    return [text for text in found if text.get_text()]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size, width_in", [("one-column", 3.33), ("two-column", 7), (4.8, 4.8)])
def test_a_figure_has_its_printed_width_and_no_small_text(results, tmp_path, kind, size, width_in):
    figure = results.plot(kind, tmp_path / "f.pdf", size=size)
    assert printed(tmp_path / "f.pdf") == (width_in, 7)
    drawn = figure.get_tightbbox()
    assert drawn.x0 >= 0 and drawn.y0 >= 0
    assert drawn.x1 <= width_in and drawn.y1 <= figure.get_figheight()
    assert figure.caption.startswith("Simulated.")
    assert not [text for text in texts_of(figure) if "seeds" in text.get_text()]
    assert b"/Subject (Simulated." in (tmp_path / "f.pdf").read_bytes()


def test_the_check_of_sizes_sees_matplotlibs_exponents(tmp_path):
    figure, (axes,) = figures.panels(size="one-column")
    axes.loglog([1, 1e4], [1, 1e4])
    figure.savefig(tmp_path / "f.pdf")
    assert printed(tmp_path / "f.pdf")[1] < 7
    figures.log_axis(axes, "x")
    assert {"1", "100", "10k"} <= {text.get_text() for text in texts_of(figure)}


def test_the_height_is_a_rows(results):
    low, high = (results.plot("bars", size="one-column", height_in=h) for h in (1, 1.5))
    assert high.get_figheight() - low.get_figheight() == approx(3 * 0.5)


def test_names_replace_policies_keys_values_and_metrics(results):
    names = NAMES | {"cluster.nodes": "Nodes", 2: "two", "unused": "x"}
    figure = results.plot("lines", names=names)
    assert [text.get_text() for text in figure.legends[0].texts] == ["FIFO", "shortest", "edf"]
    assert [axes.get_title() for axes in figure.axes] == ["Nodes: 1", "Nodes: two"]
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == tuple(NAMES.values())[1:]


def test_a_filter_orders_the_policies_and_keeps_their_colours(results):
    where = {"policy": ["edf", "fifo"], "cluster.launch_s": 1.0}
    (axes,) = results.plot("lines", where=where).axes
    assert axes.get_xlabel() == "cluster.nodes"
    drawn = {one.get_label(): one.lines[0].get_color() for one in axes.containers}
    assert list(drawn.items()) == [("edf", figures.colour(2)), ("fifo", figures.colour(0))]
    own = results.summary.query("policy == 'edf' and `cluster.launch_s` == 1")
    means = own.groupby("cluster.nodes")["mean_response_s"].mean()
    assert list(axes.containers[0].lines[0].get_ydata()) == approx(list(means))


def test_x_chooses_the_key_that_lines_run_along(results):
    titles = [axes.get_title() for axes in results.plot("lines", x="cluster.nodes").axes]
    assert titles == [f"cluster.launch_s={n}" for n in range(3)]


def test_it_draws_on_the_users_axes(fixed, tmp_path):
    figure = Figure()
    left, right, untouched = figure.subplots(1, 3)
    assert fixed.plot("bars", tmp_path / "f.pdf", axes=[left, right]) is figure
    assert [[bar.get_width() for bar in axes.patches] for axes in (left, right)] == [
        [35, 25], [20, 20]
    ]  # fmt: skip
    assert left.get_xlim() == right.get_xlim() and not untouched.has_data()
    assert printed(tmp_path / "f.pdf") == (6.4, 9)
    fixed.plot("lines", axes=untouched)
    assert [text.get_text() for text in untouched.get_legend().texts] == ["fifo", "shortest"]


@pytest.mark.parametrize("kind", KINDS)
def test_panels_share_their_scales(results, kind):
    all_axes = results.plot(kind).axes
    assert len(all_axes) > 1
    assert len({(axes.get_xscale(), axes.get_xlim(), axes.get_ylim()) for axes in all_axes}) == 1


def test_counts_get_whole_ticks(fixed, results):
    (axes,) = fixed.plot("lines", metric="preemptions").axes
    assert {1, 2} <= set(axes.get_xticks()) and {0, 1} <= set(axes.get_yticks())
    assert not np.any(np.concatenate([axes.get_xticks(), axes.get_yticks()]) % 1)
    assert not np.any(results.plot("bars", metric="jobs").axes[0].get_xticks() % 1)


def test_an_interval_stays_within_its_metrics_range(results):
    where = {"policy": "fifo", "cluster.launch_s": 0, "cluster.nodes": 1}
    runs = results.summary.query("policy == 'fifo' and `cluster.launch_s` == 0")
    misses = runs[runs["cluster.nodes"] == 1]["deadline_miss"]
    low, high = stats.t.interval(0.95, 3, misses.mean(), stats.sem(misses))
    assert low < 0 and high > 1
    row = results.compare().query("metric == 'deadline_miss'").iloc[0]
    assert (row["mean"], row["low"], row["high"]) == (misses.mean(), 0, 1)
    (axes,) = results.plot("bars", metric="deadline_miss", where=where).axes
    assert axes.collections[0].get_segments()[0][:, 0] == approx([0, 100])
    assert r"(0\textendash{}100)" in results.latex(metric="deadline_miss", where=where)
    _, (axes,) = figures.panels()
    figures.bars(axes, runs, "cluster.nodes", "deadline_miss", 100)
    assert axes.collections[0].get_segments()[0][:, 1] == approx([0, 100])

    def lowest(**limits):
        (axes,) = results.plot("bars", metric="first_done_s", where=where, **limits).axes
        return axes.collections[0].get_segments()[0][0, 0]

    assert lowest() < 0 and lowest(limits=(0, np.inf)) == approx(0)


def test_cutting_an_interval_never_moves_its_mean():
    assert Interval(1.2, 0.9, 1.5).within(0, 1) == (1.2, 0.9, 1.2)
    assert np.isnan(Interval(0.5, np.nan, np.nan).within(0, 1)[1:]).all()


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"size": "one-colum"}, "did you mean 'one-column'"),
        ({"size": 0}, "1 inch or more"),
        ({"height_in": -1}, "height_in"),
        ({"where": {"policy": "fif"}}, "where policy=fif: no run has that"),
        ({"where": {"nodes": 1}}, "not told apart"),
        ({"where": {"seed": []}}, "empty"),
        ({"x": "cluster.racks"}, "do not sweep"),
        ({"names": {"fifo": "edf"}}, "would both be called 'edf'"),
        ({"limits": (1, 0)}, "the least and the greatest"),
        ({"axes": Figure().subplots()}, "1 given, but it needs 2, one for each cluster.nodes"),
        ({"axes": Figure().subplots(2), "size": "one-column"}, "have a size already"),
    ],
)
def test_a_bad_option_is_refused(results, options, cause):
    with pytest.raises(mrsched.InputError, match=cause):
        results.plot("lines", **options)


def rows_of(table):
    """Return each policy's name and its means, without their intervals."""
    body = table.partition(r"\midrule")[2].partition(r"\bottomrule")[0]
    rows = [line.split(" & ") for line in body.strip().splitlines()]
    return [[name, *cells[::2]] for name, *cells in rows]


def test_the_table_has_a_row_for_each_policy_and_marks_the_best_and_its_ties(fixed):
    table = fixed.latex(names=NAMES, label="tab:jct")
    assert rows_of(table) == [
        ["FIFO", "35.0", r"\textbf{20.0}"], ["shortest", r"\textbf{25.0}", r"\textbf{20.0}"]
    ]  # fmt: skip
    assert r"\begin{table}" in table and r"\label{tab:jct}" in table
    assert r"\caption{Mean JCT (s). Simulated. One seed. The lowest is in bold.}" in table
    assert rows_of(fixed.latex(best="highest"))[0][1] == r"\textbf{35.0}"
    assert r"\caption{50\% of it. Simulated." in fixed.latex(caption="50% of it.")
    with pytest.raises(mrsched.InputError, match="label"):
        fixed.latex(label="a}b")


def test_a_mean_within_the_noise_of_the_best_is_underlined(results):
    where = {"cluster.launch_s": 0, "cluster.nodes": 1}
    runs = results.summary.query("`cluster.launch_s` == 0 and `cluster.nodes` == 1")
    by_policy = runs.pivot(index="seed", columns="policy", values="mean_response_s")
    assert stats.ttest_rel(by_policy["fifo"], by_policy["shortest"]).pvalue > 0.05
    marks = [re.match(r"\\\w+", cell)[0] for _, cell in rows_of(results.latex(where=where))]
    assert marks == [r"\underline", r"\textbf", r"\textbf"]


def test_nothing_is_marked_without_a_direction_or_among_unfinished_jobs(results, cut_short):
    with pytest.warns(UserWarning, match="give best="):
        assert "textbf" not in results.latex(metric="first_done_s")
    table = mrsched.load(cut_short).latex()
    assert [row[2] for row in rows_of(table)] == [r"\textbf{16.7}", "-"]
    assert "left jobs unfinished" in table


@needs_latex
def test_the_tables_compile_and_fit(fixed, results, awkward, tmp_path):
    fixed.latex(tmp_path / "small.tex", label="tab:small", names=NAMES)
    long_name = {"shortest": "Shortest job first, with a name that takes up half of the page"}
    wide = results.latex(tmp_path / "wide.tex", names=long_name)
    assert r"\begin{table*}" in wide and wide.count(r"\begin{tabular}") == 2
    shutil.copy(awkward[0] / "report/table.tex", tmp_path)
    fixed.plot("lines", tmp_path / "f.pdf", size="one-column")
    text, log = typeset(
        tmp_path,
        r"See Table~\ref{tab:small}.\input{small}\input{wide}\input{table}"
        r"\begin{figure}\includegraphics{f.pdf}\end{figure}",
    )
    assert "Overfull" not in log
    assert "See Table 1." in text and re.search(r"FIFO +35\.0 +20\.0", text)
    assert "<script>.py:P" in text and "b&c%.py:P" in text


def test_the_command_takes_a_size_names_and_a_direction(command, folder):
    code, _, notes = command(
        "report", folder, "--size", "one-column", "--metric", "first_done_s", "--best", "highest",
        "--name", "fifo=FIFO (k=1)", "--where", "cluster.nodes=1",
    )  # fmt: skip
    assert code == 0 and "marks no" not in notes
    assert printed(folder / "report/lines.pdf") == (3.33, 7)
    assert (folder / "report/lines.txt").read_text().endswith("intervals. cluster.nodes=1\n")
    assert "FIFO (k=1) & \\textbf" in (folder / "report/table.tex").read_text()
    code, _, message = command("report", folder, "--name", "fifa=FIFO")
    assert code == 2 and "did you mean 'fifo'" in message
    assert (folder / "report/table.tex").exists()
