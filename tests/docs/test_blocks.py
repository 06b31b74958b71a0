"""Every command and example in the manual runs, page by page, as a reader would type it."""

import io
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import mrsched
from mrsched.inputs.loading import load_file
from tests.docs.pages import CODE, PAGES, Block, blocks, name_of
from tests.docs.parsing import parse, whole_scenario
from tests.helpers import ROOT, public_file

_TUTORIAL = ROOT / "docs/tutorial.md"
_WITH_CODE = [p for p in PAGES if p != _TUTORIAL and any(b.language in CODE for b in blocks(p))]
_MASTER = os.environ.get("MRSCHED_TEST_MASTER")
_CHECKOUT = ("datasets", "experiments", "jobs", "benchmarks")
# A test must not install anything, or start the tests again.
_PRELUDE = """set -euo pipefail
make() { command make --dry-run --directory "$PYTHONPATH" "$@"; }
pip() { echo "the manual's blocks may not install packages" >&2; false; }
"""


class Reader:
    """Follows one page in the current folder, with one Python session."""

    def __init__(self):
        self._session = {"__name__": "__main__"}
        self._printed = None  # by the last block of code, if it ran

    def follow(self, block):
        if "output" in block.marks:
            return self._compare(block)
        for name in block.marks.get("save", ()):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(block.text, encoding="utf-8")
        if block.language in CODE:
            self._printed = None
            if _prepare(block):
                self._printed = getattr(self, f"_{block.language}")(block)
            else:
                parse(block)
        return None

    def _compare(self, block):
        if self._printed is not None:
            printed = " ".join(self._printed.split())
            for line in block.text.splitlines():
                for piece in line.split("..."):
                    assert " ".join(piece.split()) in printed, self._printed

    def _sh(self, block):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", _PRELUDE + _aimed(block)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)},
            check=False,
        )
        assert (done.returncode != 0) == ("fails" in block.marks), done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout

    def _python(self, block):
        with redirect_stdout(io.StringIO()) as printed:
            if "save" in block.marks:
                load_file(Path(block.marks["save"][0]))
            else:
                exec(compile(_aimed(block), block.place, "exec"), self._session)
        return printed.getvalue()

    def _toml(self, block):
        if "save" in block.marks:
            tomllib.loads(block.text)
        else:
            assert len(mrsched.run(whole_scenario(_aimed(block)), workers=1).summary)
        return ""


def _aimed(block):
    return block.text.replace("spark://host:7077", _MASTER) if _MASTER else block.text


def _prepare(block):
    """Put the files that the block names in place. False if it is not to run here."""
    for pair in block.marks.get("given", ()):
        name, source = (part.strip() for part in pair.split("="))
        _stand_in(name, Path(source) if Path(source).exists() else ROOT / source)
    for pair in block.marks.get("public", ()):
        name, _, source = (part.strip() for part in pair.rpartition("="))
        try:
            _stand_in(name or Path(source).name, public_file(source))
        except pytest.skip.Exception:
            return False
    if "cluster" in block.marks:
        return bool(_MASTER)
    if "slow" in block.marks:
        return bool(os.environ.get("MRSCHED_TEST_SLOW"))
    assert not re.search(r"mrsched reproduce(?!.*--quick)", block.text), "mark it as slow"
    return True


def _stand_in(name, source):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, name, dirs_exist_ok=True)
    else:
        shutil.copyfile(source, name)


@pytest.fixture(autouse=True)
def _in_a_checkout(tmp_path, monkeypatch):
    for folder in _CHECKOUT:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    monkeypatch.chdir(tmp_path)


def read(page):
    reader = Reader()
    for block in blocks(page):
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"in the block at {block.place}:\n{block.text}")
            raise


@pytest.mark.parametrize("page", _WITH_CODE, ids=name_of)
def test_the_page_runs(page):
    read(page)


def test_the_tutorial_ends_with_a_result_confirmed_on_spark_and_a_figure():
    read(_TUTORIAL)
    assert len(Path("mine.py").read_text().splitlines()) <= 20
    assert mrsched.load("results/mine").summary["seed"].nunique() == 10
    on_spark = mrsched.load("results/mine-spark").summary
    assert (set(on_spark["backend"]), on_spark["unfinished"].sum()) == ({"spark"}, 0)
    local = on_spark.groupby("policy")["node_local"].mean()
    assert local["mine.py:MyPolicy"] > local["fair"]
    for name in ("response.pdf", "response-spark.pdf"):
        assert Path(name).read_bytes().startswith(b"%PDF")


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
