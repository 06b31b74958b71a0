"""The pages of the manual, their code blocks, and the marks on those.

A mark is an HTML comment on a line of its own above a block. docs/architecture.md lists them.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "datasets/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE = ("sh", "python", "toml")

_MARKS = ("save", "given", "public", "slow", "cluster", "fails", "output")
_LANGUAGES = (*CODE, "text", "json", "csv", "xml", "ini", "latex", "")


class Block(NamedTuple):
    place: str
    language: str
    text: str
    marks: dict[str, list[str]]


def name_of(page):
    return str(page.relative_to(ROOT))


@cache
def tokens(page: Path):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, root=ROOT):
    name, marks = str(page.relative_to(root)), {}
    for token in tokens(page):
        place = f"{name}, line {token.map[0] + 1}" if token.map else name
        if token.type == "html_block":
            for mark, value in re.findall(r"<!-- *([a-z]+)(?:: *(.*?))? *-->", token.content):
                assert mark in _MARKS, f"{place}: unknown mark {mark!r}"
                marks.setdefault(mark, []).append(value)
        elif token.type == "fence":
            assert token.info in _LANGUAGES, f"{place}: a {token.info!r} block would not be run"
            yield Block(place, token.info, token.content, marks)
            marks = {}
        else:
            assert not marks, f"{place}: the marks above belong to no block"
