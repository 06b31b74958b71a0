"""`report.html`: one page that holds its own data, styles and scripts, and loads nothing."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from mrsched.report.carbon import CarbonData
from mrsched.report.chart_data import ChartData
from mrsched.report.experiment_files import claim_rows, figure_images
from mrsched.report.results import load
from mrsched.report.sections import script_data, sections_of
from mrsched.report.selection import select
from mrsched.report.units import described
from mrsched.results.comparison import with_baseline
from mrsched.results.folder import ResultFolder
from mrsched.results.tables import ResultTables

PAGE = "report.html"

_ASSETS = Path(__file__).with_name("assets")
# Each folder becomes one script. A file may use what those before it define.
_SCRIPTS = {
    "charts": ("elements", "numbers", "names", "tip", "axes", "lines", "timeline", "rows"),
    "gantt": ("boxes", "range", "paint", "gestures", "gantt", "finder"),
    "page": ("chooser", "comparison", "cluster", "schedule", "main"),
}


class ReportOptions(NamedTuple):
    """The options of `mrsched report`."""

    baseline: str | None = None
    metrics: Sequence[str] = ()
    where: Sequence[str] = ()
    from_s: float = 0.0
    size: str | None = None
    names: Sequence[str] = ()
    best: str | None = None

    def runs(self, results: ResultTables) -> pd.DataFrame:
        return with_baseline(select(results.summary, self.where), self.baseline)


def _abridged(text: str, most: int) -> str:
    """Cut a long text in the middle, since the end of a path or a name often tells the most."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"described": described, "count": "{:,}".format, "abridged": _abridged}
    return environment.get_template("page.html.jinja")


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if prefix + key == "spark.conf":  # it can hold passwords, and a page gets passed around
            continue
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def write_page(
    folder: ResultFolder, results: ResultTables | None = None, options: ReportOptions | None = None
) -> Path:
    results, options = results or load(folder.root), options or ReportOptions()
    summary = options.runs(results)
    sections, omitted = sections_of(summary, options.metrics)
    scenarios = {own[0].part: results.scenarios.get(own[0].part, {}) for own in sections}
    text = _template().render(
        name=folder.root.resolve().name,
        where=options.where,
        narrowed=bool(options.where or options.baseline or options.metrics),
        runs=len(summary),
        policies=summary["policy"].nunique(),
        seeds=summary["seed"].nunique(),
        backends=set(summary["backend"]),
        sections=[section for own in sections for section in own],
        omitted=omitted,
        notes=results.notes,
        failures=results.failures,
        claims=claim_rows(folder),
        figures=list(figure_images(folder)),
        scenarios={p: list(_settings(s)) for p, s in scenarios.items()},
        manifest=folder.manifest,
        data=script_data(sections, ChartData(results, CarbonData(folder, results), options.from_s)),
        style=(_ASSETS / "page.css").read_text("utf-8"),
        scripts=[
            "\n".join((_ASSETS / group / f"{name}.js").read_text("utf-8") for name in names)
            for group, names in _SCRIPTS.items()
        ],
    )
    folder.write(PAGE, text)
    return folder.root / PAGE
