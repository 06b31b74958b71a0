"""The commands that read a result folder."""

import math
from pathlib import Path
from typing import Annotated

import typer

from mrsched.cli.options import Best, PaperSize
from mrsched.errors import InputError

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]
_Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="Only these runs: seed=3, policy=fair, a swept key."),
]


def report(
    folder: _Folder,
    baseline: Annotated[
        str | None, typer.Option(metavar="P", help="Compare with it. Default: the scenario's.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", metavar="COLUMN", help="Tabulate these, and plot the first."),
    ] = None,
    where: _Where = None,
    from_s: Annotated[
        float, typer.Option(min=0, metavar="S", help="Begin the Gantt chart and the trace here.")
    ] = 0.0,
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Split the tables and figures: size, user, queue, ..."),
    ] = None,
    size: Annotated[
        PaperSize | None, typer.Option(help="Draw the figures at their size in a paper.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", metavar="KEY=TEXT", help="What to call a policy, key or metric."),
    ] = None,
    best: Best = None,
) -> None:
    """Write a result's page, tables, figures and Perfetto trace, without running it again."""
    from mrsched.cli import output
    from mrsched.report.display import Display
    from mrsched.report.exports import Exports
    from mrsched.report.page import ReportOptions, write_page
    from mrsched.report.results import load
    from mrsched.report.selection import display_names
    from mrsched.results.comparison import part_rows, require_metric
    from mrsched.results.folder import ResultFolder

    if not math.isfinite(from_s):
        raise InputError(f"--from-s {from_s}: give a time in seconds")
    asked = list(dict.fromkeys(metrics or ()))
    options = ReportOptions(baseline, asked, where or (), from_s, size, names or (), best)
    with ResultFolder.reopen(folder) as opened:
        results = load(folder)
        shown = results.split(by) if by else results
        summary = options.runs(shown)
        for metric in options.metrics:
            require_metric(summary, metric)
        Display(display_names(shown.summary, options.names)).policies(summary["policy"].unique())
        page = write_page(opened, results, options)
        exports = Exports(opened, results, options)
        exports.write(shown)
    output.print_notes(exports.notes)
    if len(part_rows(summary)) == 1:
        output.print_summary(summary, options.metrics)
    print(page, *exports.written, sep="\n")


def explain(
    folder: _Folder,
    job: Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")],
    where: _Where = None,
    all_stages: Annotated[
        bool, typer.Option("--all-stages", help="List every stage, however many.")
    ] = False,
) -> None:
    """Tell where a job's time went, by stage, under each policy."""
    from mrsched.cli import output
    from mrsched.report import explanation
    from mrsched.report.results import load
    from mrsched.report.selection import select

    results = load(folder)
    runs = select(results.summary, where or ())
    table, remarks = explanation.explain(results, runs, job, all_stages)
    output.print_text_table(table)
    for remark in remarks:
        print(remark)


COMMANDS = (report, explain)
