"""Running scenarios: every policy on every trial, on either backend, into one result folder."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from mrsched.backends.spark.platform import OnSpark
from mrsched.errors import InputError, MrschedError, PolicyError
from mrsched.execution.cores import Cores
from mrsched.execution.dispatch import Crew, Dispatch
from mrsched.execution.progress import progress
from mrsched.execution.run import Bench, Outcome
from mrsched.execution.status import Tally, one_error
from mrsched.execution.sweep import Plan
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource
from mrsched.report.page import PAGE, write_page
from mrsched.results.folder import DISK_FULL, Folder
from mrsched.results.spreadsheet import csv_text
from mrsched.results.store import Store
from mrsched.results.tables import Results

_SUMMARY = "summary.csv"


def run(
    scenario: ScenarioSource,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    fresh: bool = False,
) -> Results:
    """Run a scenario, given as a path or as a dict of the same shape.

    `out` is a result folder, whose finished runs are used again unless `fresh`. `workers` limits
    the simulations at once; the default is one a core.
    """
    with Runner(None if out is None else Path(out), (), workers, fresh) as runner:
        return runner.run(Scenario(scenario))


class Runner:
    """Runs scenarios into one result folder, and on one Spark. Use it in a `with` block."""

    def __init__(
        self,
        out: Path | None,
        wanted: Sequence[str] = (),
        workers: int | None = None,
        fresh: bool = False,
        sweep_master: str | None = None,
        sweep_conf: Mapping[str, str] | None = None,
    ) -> None:
        """`wanted` names further files that the caller will write into the folder."""
        if workers is not None and (type(workers) is not int or workers < 1):
            raise InputError(f"workers: it should be a whole number from 1 up, not {workers!r}")
        self.spark = OnSpark()
        self._out, self._wanted, self._fresh = out, [_SUMMARY, PAGE, *wanted], fresh
        self._folder: Folder | None = None
        self._tallies: list[Tally] = []
        self._crew: Crew = Cores(workers)
        if sweep_master:
            from mrsched.execution.executors import Executors

            self._crew = Executors(sweep_master, sweep_conf or {})

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, _: object, fault: BaseException | None, __: object) -> None:
        try:
            with ExitStack() as stack:
                if folder := self._folder:
                    stack.enter_context(suppress(OSError) if fault else ExitStack())
                    stack.callback(folder.close)
                    stack.push(lambda _, later, __: self._finish(folder, fault or later))
                stack.callback(self.spark.close)
                stack.callback(self._crew.close)
        except OSError as error:
            fault = error
            if error.errno not in DISK_FULL:
                raise
        if self._out and isinstance(fault, OSError) and fault.errno in DISK_FULL:
            raise MrschedError(
                f"{self._out}: {os.strerror(fault.errno)}. The finished runs are kept: make room, "
                "and run the same command to go on"
            ) from None

    def _finish(self, folder: Folder, fault: BaseException | None) -> None:
        rows = [row for tally in self._tallies for row in tally.rows()]
        if rows:
            folder.write(_SUMMARY, csv_text(Results(rows).summary))
        if fault is None and len(rows) == sum(len(tally.entries) for tally in self._tallies):
            folder.store.remove_outdated({entry.run for entry, _ in rows})
            folder.manifest["complete"] = True
        folder.save()
        if not isinstance(fault, (KeyboardInterrupt, OSError)):
            write_page(folder)

    def folder(self, inputs: Sequence[Path] = ()) -> Folder | None:
        """Opened on first use, so that bad input leaves an earlier result as it was."""
        if self._folder is None and self._out is not None:
            self._folder = Folder.anew(self._out, inputs, self._wanted, self._fresh)
        return self._folder

    def run(
        self, scenario: Scenario, part: str | None = None, policy_folder: Path | None = None
    ) -> Results:
        """`part` names one of several scenarios in the folder, and becomes a column.

        If a run fails, the others are done before its error is raised.
        """
        results = self.run_past_failures(scenario, part, policy_folder)
        self.raise_failures()
        return results

    def raise_failures(self) -> None:
        """Those of the last scenario."""
        if errors := self._tallies[-1].errors():
            raise one_error(errors, len(self._tallies[-1].entries))

    def run_past_failures(
        self, scenario: Scenario, part: str | None = None, policy_folder: Path | None = None
    ) -> Results:
        real = scenario.tables.backend == "spark"
        scenario = self.spark.fit(scenario) if real else scenario
        context = scenario.context
        store = Store(self._out) if self._out else None
        bench = Bench(scenario, policy_folder or context.folder, store)
        plan = Plan(bench, part)
        if real:
            self.spark.vet(scenario, plan.first_trials)
        resolved, notes = plan.first_trials[0].resolved, dict(context.notes)
        folder = self.folder(list(plan.inputs))
        tally = Tally(plan, store)
        self._tallies.append(tally)
        if folder:
            folder.manifest["notes"] = [*dict.fromkeys([*folder.manifest["notes"], *notes])]
            hashes = {str(path): bench.sha256(path) for path in plan.inputs}
            folder.announce(part, resolved, hashes, tally.entries)
        if reused := sum(entry.reused for entry in tally.entries):
            print(
                f"{f'{part}: ' if part else ''}{reused:,} of {len(tally.entries):,} runs are "
                f"reused from {self._out}; --fresh runs them again",
                file=sys.stderr,
            )
        try:
            with progress(part or "Running", len(tally.to_do)) as advance:
                if real:
                    self._run_on_spark(bench, tally, advance)
                    notes = context.notes
                else:
                    Dispatch(bench, tally.to_do, self._crew, tally.add, advance).run()
        finally:
            results = Results(tally.rows(), notes, tally.failures(), {part: resolved})
            context.notes |= dict.fromkeys(results.notes)
            if folder:
                manifest = folder.manifest
                manifest["notes"] = [*dict.fromkeys([*manifest["notes"], *results.notes])]
                manifest["failures"] += [failure._asdict() for failure in results.failures]
        return results

    def _run_on_spark(self, bench: Bench, tally: Tally, advance: Callable[[float], None]) -> None:
        """One at a time, so that no run disturbs another's times."""
        alone = len(tally.entries) == 1 and "part" not in tally.entries[0].labels
        for ticket in tally.to_do:
            row = sum(len(one.rows()) for one in self._tallies) + 1  # its row in the summary
            prefix = f"outputs/{row}/" if self._folder and not alone else ""
            trial = bench.trial(ticket.point, ticket.seed)
            outcome: Outcome
            try:
                with self.spark.backend(bench.scenario, trial, self._folder, prefix) as backend:
                    outcome = bench.run(ticket, advance, backend)
            except PolicyError as error:
                outcome = error
            tally.add(ticket, outcome)
