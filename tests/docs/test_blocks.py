"""Every command and example in the manual runs, page by page, as a reader would type it."""

from pathlib import Path

import pytest

import mrsched
from tests.docs.pages import CODE, PAGES, Block, blocks, name_of
from tests.docs.parsing import parse
from tests.docs.reader import Reader, copy_checkout, read
from tests.helpers import ROOT

_TUTORIAL = ROOT / "docs/tutorial.md"
_WITH_CODE = [p for p in PAGES if p != _TUTORIAL and any(b.language in CODE for b in blocks(p))]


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
