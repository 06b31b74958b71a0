"""The release's simulated experiments run with today's code.

tests/experiments runs today's experiments, so a released one runs here only once its code differs.
"""

import ast

import pytest

from mrsched.inputs.loading import load_file
from tests.experiments.quick import check_outputs, run_quick, write_swim
from tests.helpers import ROOT

# Each experiment, and the neighbours that it imports.
SIMULATED = {
    "cross": ["_cross_figures"],
    "facebook": [],
    "green": ["_green_figures"],
    "jederl": [],
    "locality": [],
    "mdps": [],
}


def code_of(source):
    """Return the syntax tree as text, which leaves out comments, layout and docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def is_unchanged(release, file):
    then, now = release / file, ROOT / file
    return now.exists() and code_of(then.read_text()) == code_of(now.read_text())


@pytest.mark.parametrize("name", SIMULATED)
def test_an_experiment_is_unchanged_or_still_runs(release, tmp_path, name):
    if not all(is_unchanged(release, f"experiments/{one}.py") for one in [name, *SIMULATED[name]]):
        options = ["--trace", write_swim(tmp_path / "day.tsv")] if name == "facebook" else []
        done = run_quick(release / f"experiments/{name}.py", tmp_path / "out", *options)
        check_outputs(done, for_print=False)


def test_the_only_other_experiment_needs_spark_and_still_loads(release):
    (script,) = (p for p in release.glob("experiments/[!_]*.py") if p.stem not in SIMULATED)
    assert load_file(script).BACKENDS == ("spark",)


def test_only_comments_and_docstrings_are_ignored():
    plain = code_of("def f():\n    return 'a'")
    assert code_of("'''Top.'''\ndef f():\n    '''Doc.'''\n    return 'a'  # why") == plain
    assert code_of("def f():\n    return 'b'") != plain
