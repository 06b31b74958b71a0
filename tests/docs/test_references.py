"""Links lead somewhere, and all that a user can type is documented."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from mrsched.inputs.settings import parameters
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import find_classes
from tests.docs.pages import PAGES, name_of, tokens
from tests.helpers import ROOT
from tests.surface import COMMANDS, tables


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def links(page):
    """Each target within the repository, and its anchor."""
    for child in inline(page):
        if child.type in ("link_open", "image"):
            url = urlsplit(child.attrs.get("href") or child.attrs["src"])
            if not url.scheme:
                yield (
                    (page.parent / unquote(url.path)).resolve() if url.path else page,
                    url.fragment,
                )


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[n + 1].content for n, one in enumerate(found) if one.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def code():
    spans = [one.content for page in PAGES for one in inline(page) if one.type == "code_inline"]
    fences = [one.content for page in PAGES for one in tokens(page) if one.type == "fence"]
    return "\n".join(spans + fences)


def undocumented(names):
    text = code()
    return sorted({n for n in names if not re.search(rf"(?<![\w-]){re.escape(n)}(?![\w-])", text)})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_figures_exist(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_every_page_and_every_figure_is_shown():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set(ROOT.glob("docs/figures/*")) - shown == set()


def test_every_command_and_flag_is_documented():
    flags = [flag for one in COMMANDS.values() for param in one.params for flag in param.opts]
    flags = [flag for flag in flags if flag.startswith("--")]
    assert undocumented([*(f"mrsched {name}" for name in COMMANDS), *flags]) == []


def test_every_scenario_key_is_documented():
    keys = [key for table in tables() for key in table.model_fields]
    assert {"heartbeat_s", "jobs_per_s", "day_first"} <= set(keys)
    assert undocumented(keys) == []


def test_every_policy_and_setting_is_documented():
    settings = [key for name in BUILT_IN for key in parameters(find_classes(name)[0].kind)]
    assert undocumented([*BUILT_IN, *settings]) == []
