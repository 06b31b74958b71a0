"""`mrsched run`."""

from pathlib import Path
from typing import Annotated

import typer

from mrsched.cli.options import (
    BackendName,
    Confs,
    Fresh,
    Master,
    Out,
    Policies,
    Seeds,
    Sets,
    SweepMaster,
    Workers,
    out_folder,
    overrides,
    spark_overrides,
    spark_properties,
)
from mrsched.cli.studies import check_sweep_master


def run(
    scenario: Annotated[Path, typer.Argument(help="A scenario file (TOML).")],
    policy: Policies = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="P", help="Compare with this policy. Default: the first.")
    ] = None,
    seeds: Seeds = None,
    backend: Annotated[BackendName | None, typer.Option(help="Default: the scenario's.")] = None,
    master: Master = None,
    conf: Confs = None,
    sets: Sets = None,
    workers: Workers = None,
    sweep_master: SweepMaster = None,
    fresh: Fresh = False,
    out: Out = None,
) -> None:
    """Compare policies on a scenario."""
    from mrsched.inputs.scenario.scenario import Scenario

    flags = {
        "policies": policy,
        "baseline": baseline,
        "seeds": seeds,
        "backend": backend.value if backend else master and "spark",
    }
    changes = overrides(sets) | spark_overrides(master, None if sweep_master else conf)
    given = Scenario(scenario, changes | {key: v for key, v in flags.items() if v})
    folder = out_folder(out, f"run-{scenario.stem}")
    check_sweep_master(sweep_master, given.tables.backend)
    next(given.trials())  # bad input is refused before the slow imports

    from mrsched.cli import output
    from mrsched.execution.runner import Runner
    from mrsched.report.page import PAGE
    from mrsched.results.tables import raise_if_real_jobs_failed

    with Runner(folder, (), workers, fresh, sweep_master, spark_properties(conf)) as runner:
        results = runner.run_past_failures(given, policy_folder=Path() if policy else None)
    output.print_notes(results.notes)
    if results.runs:
        output.print_summary(results.summary)
    if results.runs and not runner.keeps_earlier:
        print(f"Results: {folder}\nReport: {folder / PAGE}")
    runner.raise_failures()
    raise_if_real_jobs_failed(results)


COMMANDS = (run,)
