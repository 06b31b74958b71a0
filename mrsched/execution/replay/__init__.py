"""Simulates a real cluster's logs with their own settings, and then with other ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mrsched.execution.replay.applications import application_table
from mrsched.execution.replay.plan import SCATTERED, UNCHANGED, ReplayPlan
from mrsched.execution.replay.tables import by_queue, job_errors, job_times
from mrsched.execution.runner import Runner
from mrsched.report import canvas
from mrsched.report.sizing import sizing_chart
from mrsched.results.spreadsheet import write_csv

_TABLES = ("errors.csv", "what_if.csv", "applications.csv")
_CHARTS = ("figures/executors.pdf", "figures/executors.png")


@dataclass(frozen=True)
class Replay:
    """The tables of a replay, whose simulated figures are means over the seeds.

    `errors` has a row for each job with a real time, `what_if` one for each run and queue, and
    `applications` one for each run and application. With several logs, a job is an application.
    """

    errors: pd.DataFrame
    what_if: pd.DataFrame
    applications: pd.DataFrame
    notes: list[str]


def run_plan(plan: ReplayPlan, runner: Runner, prefix: str = "") -> Replay:
    """Run every part of a replay. Each one's name in the result folder begins with `prefix`."""
    jobs, applications = {}, []
    for part, scenario in plan.scenarios.items():
        results = runner.run(scenario, prefix + part)
        jobs[part] = job_times(results, plan.swept(part))
        if not part.endswith(SCATTERED):
            applications.append(application_table(plan, part, results, jobs[part]))
    errors = job_errors(jobs[UNCHANGED], plan.history)
    what_if = by_queue(jobs, plan.swept_keys, plan.history.real_s if plan.is_shared else None)
    table = pd.concat(applications, ignore_index=True)
    return Replay(errors, what_if, table, list(plan.context.notes))


def save(
    plan: ReplayPlan, out: Path | None, workers: int | None = None, fresh: bool = False
) -> Replay:
    """Run a replay, and write its tables and its chart into a result folder if one is given."""
    charts = _CHARTS if plan.sizes else ()
    with Runner(out, [*_TABLES, *charts], workers, fresh) as runner:
        folder = runner.folder([*plan.context.inputs]) if out else None
        found = run_plan(plan, runner)
        if folder:
            tables = found.errors, found.what_if, found.applications
            for name, table in zip(_TABLES, tables, strict=True):
                write_csv(table, folder.claim(name))
            for name in charts:
                canvas.save(sizing_chart(plan.sizing(found.applications)), folder.claim(name))
    return found


def replay(
    logs: Path | Sequence[Path],
    policies: Sequence[str] = (),
    changes: Mapping[str, Any] | None = None,
    seeds: int = 1,
    out: Path | None = None,
    *,
    executors: Sequence[int] = (),
    real: Mapping[str, Any] | None = None,
) -> Replay:
    """Plan a replay, and run it."""
    return save(ReplayPlan(logs, policies, changes, seeds, executors, real), out)
