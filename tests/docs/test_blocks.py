"""Every command and example in the manual runs, page by page, as a reader would type it."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import mrsched
from tests.docs.pages import CODE, PAGES, Block, blocks, name_of
from tests.docs.parsing import parse
from tests.docs.reader import Reader, copy_checkout, read
from tests.helpers import ROOT
from tests.report.printed import printed

_TUTORIAL = ROOT / "docs/tutorial.md"
_STUDY = ROOT / "docs/guides/own-study.md"
_WITH_CODE = [
    p for p in PAGES if p not in (_TUTORIAL, _STUDY) and any(b.language in CODE for b in blocks(p))
]


@pytest.fixture(autouse=True)
def _in_a_checkout(tmp_path, monkeypatch):
    copy_checkout(ROOT, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", _WITH_CODE, ids=name_of)
def test_the_page_runs(page):
    read(blocks(page))


def test_the_tutorial_ends_with_a_figure_and_a_script_that_the_policy_schedules():
    read(blocks(_TUTORIAL))
    assert len(Path("mine.py").read_text().splitlines()) <= 20
    assert mrsched.load("results/mine").summary["seed"].nunique() == 10
    on_spark = mrsched.load("results/mine-spark").summary
    assert (set(on_spark["backend"]), on_spark["unfinished"].sum()) == ({"spark"}, 0)
    local = on_spark.groupby("policy")["node_local"].mean()
    assert local["mine.py:MyPolicy"] > local["fair"]
    for name in ("response.pdf", "response-spark.pdf"):
        assert Path(name).read_bytes().startswith(b"%PDF")
    script = mrsched.load("results/sales")
    assert script.summary["policy"].tolist() == ["mine.py:MyPolicy"]
    # CACHE TABLE counts the 8 partitions that it has cached, and each query reads them.
    assert script.attempts["locality"].ne("none").sum() == 3 * 8


def _write_a_log(path):
    """Write 600 jobs of up to 64 of 100 processors, to stand for the KTH log."""
    rng, lines = np.random.default_rng(0), ["; MaxProcs: 100"]
    for number, at_s in enumerate(np.cumsum(rng.integers(1, 2000, 600)), 1):
        run_s, width = int(1 + rng.lognormal(7, 1.5)), 2 ** rng.integers(7)
        lines.append(f"{number} {at_s} 0 {run_s} {width} -1 -1 {width} {run_s} -1 1" + " -1" * 7)
    path.write_text("\n".join(lines))


def test_a_whole_study_takes_under_60_lines_and_ends_with_a_figure_and_a_table():
    _write_a_log(Path("KTH-SP2-filtered.swf"))
    study, *_ = found = list(blocks(_STUDY))
    read(found)
    assert len(study.text.splitlines()) < 60
    assert printed(Path("late-work.pdf")) == (3.33, 7)
    table = Path("late-work.tex").read_text()
    assert "Means of 10 seeds" in table and r"\label{tab:late-work}" in table
    rows = re.findall(r"^(\w+) & .* & .* & ", table, re.MULTILINE)
    assert rows == ["EASY", "Tiresias", "EDF", "Triage"]


def test_the_notebook_runs_in_a_kernel_and_shows_its_tables_and_figures(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs/own-study.ipynb", 4)
    NotebookClient(notebook).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 2
    (table,) = (data["text/html"] for data in shown if "text/html" in data)
    assert all(word in table for word in ("ByValue", "value_earned", "count_given_up"))
    assert r"By value & " in outputs[-1].text


@pytest.mark.parametrize(
    ("language", "text", "marks"),
    [
        ("sh", "mrsched run absent.toml\ntrue", {}),
        ("sh", "true", {"fails": [""]}),
        ("toml", "[cluster]\nnoodles = 3", {}),
        ("python", "import mrsched\nmrsched.absent", {}),
    ],
)
def test_a_wrong_block_is_caught(language, text, marks):
    with pytest.raises((AssertionError, AttributeError, mrsched.InputError)):
        Reader().follow(Block("here", language, text, marks))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mrsched run datasets/search.toml --sedes 3", "--sedes"),
        ("mrsched run datasets/search.toml --policy fare", "'fare' is unknown"),
        ("mrsched reproduce green --carbonn x.csv", "--carbonn"),
        ("mrsched reproduce absent", "absent.py"),
    ],
)
def test_a_wrong_line_is_caught_without_running_it(line, cause):
    with pytest.raises(Exception, match=cause):
        parse(Block("here", "sh", line, {}))
