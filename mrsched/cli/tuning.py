"""`mrsched tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mrsched.cli.options import Best, Fresh, Out, Sets, Workers, out_folder, overrides
from mrsched.errors import InputError


def _settings(pairs: list[str]) -> dict[str, Any]:
    """Parse `NAME=LOW..HIGH` into a pair, and `NAME=A,B` into a list."""
    found: dict[str, Any] = {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not name or not text:
            raise InputError(f"--setting {pair}: write it as NAME=LOW..HIGH or NAME=A,B,C")
        if name in found:
            raise InputError(f"--setting {pair}: {name} is given twice")
        low, _, high = text.partition("..")
        try:
            found[name] = float(low), float(high)
        except ValueError:
            found[name] = [choice.strip() for choice in text.split(",")]
    return found


def tune(
    scenario: Annotated[Path, typer.Argument(help="A scenario file (TOML).")],
    policy: Annotated[str, typer.Option(metavar="P", help="The policy to tune.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--setting", metavar="NAME=VALUES", help="wait_s=0..20, or firm=true,false."),
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column of the summary to improve.")
    ] = "mean_response_s",
    best: Best = None,
    candidates: Annotated[int, typer.Option(min=1, metavar="N", help="How many to try.")] = 32,
    search_seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="The seeds that each candidate runs.")
    ] = 5,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Held-out seeds. Default: the scenario's, or 10."),
    ] = None,
    sets: Sets = None,
    workers: Workers = None,
    fresh: Fresh = False,
    out: Out = None,
) -> None:
    """Search a policy's settings for a metric, and report on held-out seeds."""
    from mrsched.inputs.scenario.scenario import Scenario

    given = Scenario(scenario, overrides(sets) | ({"seeds": seeds} if seeds else {}))
    ranges, folder = _settings(settings or []), out_folder(out, f"tune-{scenario.stem}")

    from mrsched.cli import output
    from mrsched.execution.tuning import CANDIDATES, Tuner
    from mrsched.report.page import PAGE

    tuner = Tuner(given, policy, ranges, metric, best, Path())
    found = tuner.run(candidates, search_seeds, folder, workers, fresh)
    output.print_notes([*found.held_out.notes, *found.notes])
    print(f"The best of {len(found.candidates)} candidates is {found.policy}")
    print("\nOn held-out seeds:")
    output.print_summary(found.held_out.summary, [metric])
    print(f"Candidates: {folder / CANDIDATES}\nReport: {folder / PAGE}")


COMMANDS = (tune,)
