"""The commands for a policy's author: `new`, `policies` and `check`."""

import shlex
import textwrap
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrsched.cli.options import out_folder
from mrsched.errors import InputError

if TYPE_CHECKING:
    from mrsched.cli.authoring.listing import Description


class WorkloadKind(StrEnum):
    mapreduce = "mapreduce"
    dag = "dag"
    gpu = "gpu"


def new(
    name: Annotated[Path, typer.Argument(help="Writes NAME.py and NAME.toml.")] = Path("mine"),
) -> None:
    """Write a working policy and a scenario to start from."""
    from mrsched.cli.authoring.starter import write_starter

    policy, scenario = write_starter(name)
    print(f"Wrote {policy} and {scenario}. Next:")
    print(f"  mrsched check {shlex.quote(f'{policy}:MyPolicy')}")
    print(f"  mrsched run {shlex.quote(str(scenario))}")


def policies(
    name: Annotated[
        str | None, typer.Argument(help="One policy, in full: delay, mine.py:MyPolicy, ...")
    ] = None,
) -> None:
    """List the policies, with their settings and papers."""
    from mrsched.cli import output
    from mrsched.cli.authoring.listing import describe, every_policy

    if name is None:
        described, errors = every_policy()
        for one in described:
            defaults = ", ".join(f"{setting.name}={setting.default}" for setting in one.settings)
            _print_policy(one, {"settings": defaults})
        print("Join an order to a placement with +, and give settings after a colon:")
        print("  shortest+delay:wait_s=3")
        output.print_notes(errors)
        return
    for one in describe(name):
        _print_policy(one, {"alone": one.alone, "settings": "" if one.settings else "none"})
        if one.settings:
            output.print_table(["setting", "default", "accepts"], one.settings, labels=3)


def _print_policy(one: "Description", details: dict[str, str]) -> None:
    print(f"{one.name} ({one.kind}){': ' if one.summary else ''}{one.summary}")
    for label, text in {"from": one.origin, "paper": one.paper, **details}.items():
        if text:
            print(
                textwrap.fill(text, 100, initial_indent=f"  {label:10}", subsequent_indent=" " * 12)
            )
    print()


def check(
    policy: Annotated[str, typer.Argument(help="mine.py:MyPolicy, or any other policy's name.")],
    workload: Annotated[
        list[WorkloadKind] | None, typer.Option(help="Try only this kind. Default: all three.")
    ] = None,
    cases: Annotated[int, typer.Option(min=1, metavar="N", help="How many scenarios.")] = 60,
    limit_s: Annotated[
        float,
        typer.Option(metavar="S", help="The CPU seconds after which a run counts as endless."),
    ] = 20.0,  # a stall takes several seconds to show, and must not count as an endless loop
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For a failing case. Default: results/check.")
    ] = None,
) -> None:
    """Try a policy on random workloads for legality, stalls and determinism."""
    from mrsched.cli.authoring import check as search
    from mrsched.cli.authoring import failing_case
    from mrsched.cli.authoring.cases import random_cases
    from mrsched.execution.progress import progress
    from mrsched.policies.catalog import find_policy

    if not 0 < limit_s <= 3600:
        raise InputError(f"--limit-s {limit_s:g}: it should be above 0, and at most 3600")
    find_policy(policy).make()
    folder = out_folder(out, "check")
    failing_case.check_folder(folder)
    kinds = [kind.value for kind in dict.fromkeys(workload or WorkloadKind)]
    with progress("Checking", cases) as advance:
        result = search.check(policy, random_cases(kinds, cases), limit_s, advance)
    if defect := result.defect:
        jobs = defect.case["workload"]["jobs"]
        tasks = sum(stage.get("tasks", 1) for job in jobs for stage in job["stages"])
        print(f"Failed: {defect.message}")
        nodes = defect.case["cluster"]["nodes"]
        print(f"Shrunk to jobs: {len(jobs)}, tasks: {tasks}, nodes: {nodes}.")
        print(*failing_case.save(defect, policy, folder), sep="\n")
        raise typer.Exit(1)
    if not result.passed:
        raise InputError(f"every scenario was refused: {result.refusals[0]}")
    counts = ", ".join(f"{count} {kind}" for kind, count in result.passed.items())
    print(f"Passed {result.passed.total()} random scenarios ({counts}):")
    print("no illegal action, no stall, valid schedules, and the same schedule every time.")
    if result.refusals:
        print(f"It refused {len(result.refusals)} more: {result.refusals[0]}")


COMMANDS = (new, policies, check)
