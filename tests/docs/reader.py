"""Runs a page's blocks as a reader would type them."""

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
from tests.docs.pages import CODE
from tests.docs.parsing import parse, whole_scenario
from tests.helpers import ROOT, public_file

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
            ["bash", "-c", _PRELUDE + _with_master(block)],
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
                exec(compile(_with_master(block), block.place, "exec"), self._session)
        return printed.getvalue()

    def _toml(self, block):
        if "save" in block.marks:
            tomllib.loads(block.text)
        else:
            assert len(mrsched.run(whole_scenario(_with_master(block)), workers=1).summary)
        return ""


def _with_master(block):
    return block.text.replace("spark://host:7077", _MASTER) if _MASTER else block.text


def _prepare(block):
    """Put the files that the block names in place, and return whether it should run here."""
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


def copy_checkout(root, folder):
    """Copy the files that the blocks use, but not the package, from `root` into `folder`."""
    for name in _CHECKOUT:
        shutil.copytree(root / name, folder / name)
    shutil.copy(root / "README.md", folder)
    (folder / ".venv").symlink_to(sys.prefix)


def read(blocks):
    """Follow a page's blocks in order, in the current folder."""
    reader = Reader()
    for block in blocks:
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"in the block at {block.place}:\n{block.text}")
            raise
