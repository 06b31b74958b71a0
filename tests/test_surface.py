"""The public surface changes only on purpose, and the shipped scripts keep to it."""

import ast
import re
import subprocess
import sys

import pytest

import mrsched
import mrsched.study
import mrsched.toolkit
from tests.helpers import ROOT
from tests.surface import surface

SCRIPTS = [*ROOT.glob("experiments/*.py"), *ROOT.glob("jobs/*.py")]
SCRIPTS += ROOT.glob("mrsched/cli/authoring/templates/*.py")


def test_the_surface_is_the_pinned_one():
    pinned, now = set((ROOT / "tests/surface.txt").read_text().splitlines()), set(surface())
    assert sorted(pinned - now) == [], "users rely on these"
    assert sorted(now - pinned) == [], "make these private, or pin them as tests/surface.py says"


@pytest.mark.parametrize("script", sorted(SCRIPTS), ids=lambda path: path.name)
def test_a_shipped_script_uses_the_public_api_alone(script):
    modules = mrsched, mrsched.study, mrsched.toolkit
    public = {one.__name__ for one in modules}
    public |= {f"{one.__name__}.{name}" for one in modules for name in one.__all__}
    used = set()
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.Import):
            used |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            used |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            private = re.fullmatch(r"_(?!_|replace$|fields$|asdict$)\w+", node.attr)
            assert owner == "self" or not private
            assert owner != "figures" or node.attr in mrsched.study.figures.__all__
            used.add(f"{owner}.{node.attr}" if owner == "mrsched" else "mrsched")
    assert {name for name in used if name.split(".")[0] == "mrsched"} - public == set()


def test_help_imports_nothing_heavy():
    """This is what keeps it quick."""
    command = [sys.executable, "-X", "importtime", "-m", "mrsched", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    heavy = {"numpy", "pandas", "pyarrow", "pydantic", "matplotlib", "pyspark", "torch", "rich"}
    assert imported & heavy == set()
