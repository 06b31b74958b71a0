"""`mrsched submit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from mrsched.cli.options import Confs, Out, Sets, out_folder, overrides, spark_properties


class ScriptExit(SystemExit):
    """Passes on the script's exit code, even the one by which Typer reports Ctrl-C."""


def submit(
    script: Annotated[Path, typer.Argument(metavar="APP.py", help="A plain PySpark script.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The script's own.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="P", help="Default: mdps. `native` is Spark's own. May be repeated."),
    ] = None,
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="Default: the script's, or the site's.")
    ] = None,
    conf: Confs = None,
    sets: Sets = None,
    estimates: Annotated[
        Path | None, typer.Option(metavar="LOG", help="An earlier event log, for task lengths.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Run each policy N times.")] = 1,
    out: Out = None,
) -> None:
    """Run a PySpark application, unchanged, with a policy inside Spark's scheduler."""
    from mrsched.cli import output
    from mrsched.execution.applications import Application
    from mrsched.execution.runner import Runner
    from mrsched.report.page import PAGE

    folder, words, code = out_folder(out, f"submit-{script.stem}"), arguments or [], 0
    given = policy or ["mdps"], master, spark_properties(conf), overrides(sets), estimates
    with Runner(folder) as runner:
        application = Application(runner, script, *given)
        specs = application.plan(range(seeds), words)
        try:
            for spec in specs:
                if len(specs) > 1:
                    print(f"Running under {spec.policy}, seed {spec.seed}.", file=sys.stderr)
                if code := application.run_script(spec, words):
                    break
        finally:
            results = application.results()
    output.print_notes(results.notes)
    if results.runs and not runner.keeps_earlier:
        with redirect_stdout(sys.stderr):  # stdout is the script's
            output.print_summary(results.summary)
            print(f"Results: {folder}\nReport: {folder / PAGE}")
    if code:
        raise ScriptExit(code)
    runner.raise_failures()


COMMANDS = (submit,)
