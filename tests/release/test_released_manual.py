"""The release's manual runs with today's code, on the release's own datasets and jobs.

tests/docs runs today's pages, so a released page runs here only once its blocks differ.
"""

import re

import pytest

from tests.docs.pages import CODE, PAGES, blocks
from tests.docs.reader import copy_checkout, read

_DOCS = """
    benchmarks cross dags energy fidelity gpu green input jederl jobs locality mdps policies queues
    reports results scenarios spark statistics sweeps traces training tutorial
"""
RELEASED_PAGES = ["README.md", *(f"docs/{name}.md" for name in _DOCS.split())]


def steps(page_blocks):
    """Yield the blocks that are run, saved or compared.

    Quoted lines that hold a measured figure are left out, since random results may differ.
    """
    for block in page_blocks:
        if "output" in block.marks:
            yield block._replace(text=re.sub(r"(?m)^.*\d\.\d.*\n", "", block.text))
        elif block.language in CODE or block.marks:
            yield block


def content(page_blocks):
    return [(block.language, block.text, block.marks) for block in steps(page_blocks)]


@pytest.mark.parametrize("name", RELEASED_PAGES)
def test_a_page_is_unchanged_or_still_runs(release, tmp_path, monkeypatch, name):
    released = list(blocks(release / name, release))
    then = content(released)
    if not any(content(blocks(page))[: len(then)] == then for page in PAGES):
        copy_checkout(release, tmp_path)
        monkeypatch.chdir(tmp_path)
        read(steps(released))


def test_every_released_page_with_code_is_listed(release):
    with_code = [page for page in release.glob("**/*.md") if content(blocks(page, release))]
    assert sorted(with_code) == sorted(release / name for name in RELEASED_PAGES)
