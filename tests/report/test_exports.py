"""The tables, figures and trace of `mrsched report`. Whatever a name holds, it stays text."""

import csv
import gzip
import io
import json
import re
import shutil
from html import unescape
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import rc_context
from pytest import approx

import mrsched
from mrsched.report.gantt_layout import lay_out
from mrsched.report.markup import latex
from mrsched.report.tables import TextTable
from mrsched.results.spreadsheet import csv_text, unescaped
from tests.helpers import job, scenario_of, stage
from tests.report.printed import needs_latex, typeset


def cells_of(html):
    return {unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", html)}


def test_formulas_are_disarmed_and_numbers_are_not():
    texts = ["=1+1", "+a", "-a", "@a", " \t=a", "-3", "-1e-3", "a+b:x=-1", "a\r=1"]
    frame = pd.DataFrame({"=name": texts, "value": -1.5})
    header, *rows = csv.reader(io.StringIO(csv_text(frame), newline=""))
    assert header == ["'=name", "value"] and {value for _, value in rows} == {"-1.5"}
    written = [text for text, _ in rows]
    assert written == ["'=1+1", "'+a", "'-a", "'@a", "' \t=a", *texts[5:8], "a\n=1"]
    assert list(map(unescaped, written[:8])) == texts[:8]


@pytest.mark.parametrize("name", ["summary.csv", "report/comparison.csv"])
def test_names_in_spreadsheets(awkward, name):
    folder, _, policies = awkward
    expected = {"'=1+1.py:P" if policy == "=1+1.py:P" else policy for policy in policies}
    assert set(pd.read_csv(folder / name)["policy"]) == expected
    assert set(mrsched.load(folder).summary["policy"]) == set(policies)


def test_names_in_markdown(awkward):
    folder, _, policies = awkward
    html = MarkdownIt().enable("table").render((folder / "report/comparison.md").read_text())
    assert cells_of(html) >= set(policies) and "<script" not in html and "<img" not in html


def test_names_in_a_notebook(awkward):
    folder, _, policies = awkward
    html = mrsched.load(folder)._repr_html_()
    assert cells_of(html.replace("<span>$</span>", "$")) >= set(policies)
    assert "<script" not in html and "<img" not in html and "$\\" not in html


def test_names_in_latex(awkward):
    text = (awkward[0] / "report/comparison.tex").read_text()
    assert r"& a\_b\&c\%.py:P &" in text and r"& \textless{}script\textgreater{}.py:P &" in text
    assert r"\_\$\textbackslash{}x\$\textbar{}{[}{*}\#\textasciicircum{}\textasciitilde{}" in text


def test_a_large_table_is_cut_into_floats_and_loses_no_cell():
    rows = [[f"p{row}", *(f"cell {row} {column} " * 3 for column in range(6))] for row in range(50)]
    text = latex([TextTable("", list("pabcdef"), rows)], [])
    assert text.count(r"\begin{table*}") == 2 * 2
    assert all(text.count(f"& {cell} ") == 1 for row in rows for cell in row[1:])


@needs_latex
def test_the_latex_compiles(awkward, tmp_path):
    shutil.copy(awkward[0] / "report/comparison.tex", tmp_path)
    text, _ = typeset(tmp_path, r"\input{comparison}")
    assert "<script>.py:P" in text and "=1+1.py:P" in text and "b&c%.py:P" in text


@pytest.mark.parametrize("kind", ["cdf", "bars", "lines"])
def test_names_in_figures(awkward, kind, tmp_path):
    folder, _, policies = awkward
    with rc_context({"svg.fonttype": "none"}):
        mrsched.load(folder).plot(kind, tmp_path / "figure.svg")
    texts = re.findall(r"<text[^>]*>([^<]*)</text>", (tmp_path / "figure.svg").read_text())
    assert {unescape(text).strip() for text in texts} >= set(policies)
    pdf = (folder / f"report/{kind}.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf and b"/Type3" not in pdf


@pytest.fixture(scope="module")
def queue():
    """Jobs of 10, 20 and 30 s on one slot end at 10, 30 and 60 s; with launching, 11, 32, 63."""
    jobs = [job(f"j{n}", stage("s", 10 * n)) for n in (1, 2, 3)]
    return scenario_of(*jobs, seeds=2, sweep={"cluster.launch_s": [1, 0]})


def test_figures_show_the_results(queue):
    results = mrsched.run(queue)
    steps = results.plot("cdf").axes[1].lines[0].get_xydata()
    assert steps == approx(np.array([[10, 0], [10, 1 / 3], [30, 2 / 3], [60, 1]]))
    bars = results.plot("bars", metric="makespan_s")
    assert [axes.patches[0].get_width() for axes in bars.axes] == [63, 60]
    line = results.plot("lines").axes[0].lines[0].get_xydata()
    assert line == approx(np.array([[0, 100 / 3], [1, 106 / 3]]))


def test_the_trace_nests_launching_inside_each_attempt(queue, command, tmp_path):
    mrsched.run(queue, tmp_path)
    assert command("report", tmp_path, "--from-s", 12)[0] == 0
    events = json.loads(gzip.decompress((tmp_path / "report/trace.json.gz").read_bytes()))
    named = {e["name"]: e["args"]["name"] for e in events["traceEvents"] if e["ph"] == "M"}
    assert named == {"process_name": "fifo / n0", "thread_name": "cpu 0"}
    assert [(e["name"], e["ts"], e["dur"]) for e in events["traceEvents"] if e["ph"] == "X"] == [
        ("j2 / s", 11_000_000, 21_000_000),
        ("launch and reading", 11_000_000, 1_000_000),
        ("j3 / s", 32_000_000, 31_000_000),
        ("launch and reading", 32_000_000, 1_000_000),
    ]
    # One point has no sweep to draw, so the earlier figure must not stay behind.
    assert (tmp_path / "report/lines.pdf").exists()
    command("report", tmp_path, "--where", "cluster.launch_s=0", "--metric", "makespan_s")
    assert not (tmp_path / "report/lines.pdf").exists()
    table = pd.read_csv(tmp_path / "report/comparison.csv")
    assert table[["metric", "mean"]].to_numpy().tolist() == [["makespan_s", 60]]


@pytest.mark.parametrize("seed", range(5))
def test_lanes_never_overlap_and_are_as_few_as_the_peak(seed):
    random = np.random.default_rng(seed)
    start, width = random.integers(0, 40, 60), random.integers(1, 4, 60)
    finish = start + random.integers(1, 9, 60)
    rows = {"node": "n", "device": "cpu", "width": width, "start_s": start, "finish_s": finish}
    layout = lay_out(pd.DataFrame(rows))
    assert list(np.bincount(layout.row)) == list(width)
    assert len(layout.lanes) == max(width[(start <= at) & (at < finish)].sum() for at in start)
    for lane in range(len(layout.lanes)):
        assert all(finish[a] <= start[b] for a, b in pairwise(layout.row[layout.lane == lane]))


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--baseline", "nobody"], "'nobody' has no runs"),
        (["--metric", "makespan"], "did you mean 'makespan_s'"),
        (["--where", "seed"], "KEY=VALUE"),
        (["--where", "sed=1"], "did you mean 'seed'"),
        (["--where", "seed=7"], "the choices are 0, 1"),
        (["--from-s", "inf"], "a time in seconds"),
    ],
)
def test_bad_options_leave_the_report_as_it_was(awkward, command, words, cause):
    before = (awkward[0] / "report.html").read_bytes()
    code, _, error = command("report", awkward[0], *words)
    assert code == 2 and cause in error
    assert (awkward[0] / "report.html").read_bytes() == before
    assert (awkward[0] / "report/cdf.pdf").exists()
