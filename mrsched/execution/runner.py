"""Runs scenarios, every policy on every trial, into one result folder."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from mrsched.backends import platform_class
from mrsched.backends.platform import Platform
from mrsched.backends.spark.home import use_its_pyspark
from mrsched.errors import InputError, MrschedError
from mrsched.execution.context import Advance, RunContext, RunResult, RunSpec
from mrsched.execution.dispatch import Dispatcher, SweepExecutor
from mrsched.execution.plan import SweepPlan
from mrsched.execution.process_executor import ProcessExecutor
from mrsched.execution.progress import progress
from mrsched.execution.status import RunStatus
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource
from mrsched.report.page import PAGE, write_page
from mrsched.report.results import Results
from mrsched.results.bounds import lower_bounds
from mrsched.results.folder import ResultFolder
from mrsched.results.lock import DISK_FULL
from mrsched.results.manifest import QUICK_NOTE, IndexEntry
from mrsched.results.metrics import MeasuredRun
from mrsched.results.spreadsheet import csv_text
from mrsched.results.store import REAL, RunStore

_SUMMARY = "summary.csv"

_Platform = TypeVar("_Platform", bound=Platform)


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
    """Runs scenarios into one result folder, reusing workers and platforms. Use it in `with`."""

    def __init__(
        self,
        out: Path | None,
        wanted: Sequence[str] = (),
        workers: int | None = None,
        fresh: bool = False,
        sweep_master: str | None = None,
        sweep_conf: Mapping[str, str] | None = None,
        quick: bool = False,
    ) -> None:
        """`wanted` names further files that the caller will write into the folder.

        `quick` marks the result as that of an experiment's quick form.
        """
        if workers is not None and (type(workers) is not int or workers < 1):
            raise InputError(f"workers: it should be a whole number from 1 up, not {workers!r}")
        self._out, self._wanted, self._fresh = out, [_SUMMARY, PAGE, *wanted], fresh
        self._quick = quick
        self._folder: ResultFolder | None = None
        self._statuses: list[RunStatus] = []  # one for each scenario
        self._platforms: dict[type[Platform], Platform] = {}
        self._executor: SweepExecutor = ProcessExecutor(workers)
        if sweep_master:
            use_its_pyspark()
            from mrsched.execution.spark_executor import SparkExecutor

            self._executor = SparkExecutor(sweep_master, sweep_conf or {})

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        try:
            with ExitStack() as stack:
                if folder := self._folder:
                    stack.enter_context(suppress(OSError) if raised else ExitStack())
                    stack.callback(folder.close)
                    stack.push(lambda _, later, __: self._finish(folder, raised or later))
                for platform in self._platforms.values():
                    stack.callback(platform.close)
                stack.callback(self._executor.close)
        except OSError as error:
            raised = error
            if error.errno not in DISK_FULL:
                raise
        if self._out and isinstance(raised, OSError) and raised.errno in DISK_FULL:
            raise MrschedError(
                f"{self._out}: {os.strerror(raised.errno)}. The finished runs are kept: make room, "
                "and run the same command to go on"
            ) from None

    def _finish(self, folder: ResultFolder, raised: BaseException | None) -> None:
        """Write the summary, the manifest and the report, for the runs that finished."""
        if raised is None and not (self._statuses or "experiments" in folder.manifest):
            folder.replace_earlier()  # it was asked for no run
        if folder.keeps_earlier:
            print(f"The earlier result in {folder.root} is kept.", file=sys.stderr)
            return
        rows = [row for status in self._statuses for row in status.rows()]
        if rows:
            folder.write(_SUMMARY, csv_text(Results(rows).summary))
        if raised is None and len(rows) == sum(len(status.entries) for status in self._statuses):
            folder.store.remove_outdated({entry.run for entry, _ in rows})
            folder.manifest["complete"] = True
        folder.save()
        if not isinstance(raised, (KeyboardInterrupt, OSError, MemoryError)):
            write_page(folder)

    def folder(self, inputs: Sequence[Path] = ()) -> ResultFolder:
        """Return the result folder. The runner must have been given one.

        It is opened on first use, so that bad input leaves an earlier result as it was.
        """
        assert self._out is not None
        if self._folder is None:
            self._folder = ResultFolder.anew(self._out, inputs, self._wanted, self._fresh)
            if self._quick:
                self._folder.manifest |= {"quick": True, "notes": [QUICK_NOTE]}
        return self._folder

    @property
    def keeps_earlier(self) -> bool:
        """Whether the folder still holds an earlier result, since this one has nothing to show."""
        return self._folder is not None and self._folder.keeps_earlier

    def platform(self, kind: type[_Platform]) -> _Platform:
        """Return this runner's one instance of a platform."""
        if kind not in self._platforms:
            self._platforms[kind] = kind()
        return cast(_Platform, self._platforms[kind])

    def run(self, scenario: Scenario, part: str | None = None) -> Results:
        """Run a scenario. If a run fails, the others are done before its error is raised.

        `part` names one of several scenarios in the folder, and becomes a column.
        """
        results = self.run_past_failures(scenario, part)
        self.raise_failures()
        return results

    def raise_failures(self) -> None:
        """Raise an error if a run of the last scenario failed."""
        self._statuses[-1].raise_failures()

    def run_past_failures(
        self, scenario: Scenario, part: str | None = None, policy_folder: Path | None = None
    ) -> Results:
        """Run a scenario, and return the runs that finished along with the failures."""
        platform = self.platform(platform_class(scenario.tables.backend))
        scenario = platform.fit(scenario)
        store = RunStore(self._out) if self._out else None
        context = RunContext(scenario, policy_folder or scenario.context.folder, store, platform)
        plan = SweepPlan(context, part)
        platform.check(scenario, lambda setup: lower_bounds(setup).makespan_s)
        notes = list(scenario.context.notes)  # later ones would depend on which process ran what
        folder = self.folder(list(plan.inputs)) if self._out else None
        status = RunStatus(
            plan.entries, plan.specs, None if self._fresh and self.keeps_earlier else store
        )
        self._statuses.append(status)
        if folder:
            _add_notes(folder, notes)
            hashes = {str(path): context.sha256(path) for path in plan.inputs}
            folder.announce(part, plan.resolved, hashes, status.entries)
        if reused := sum(entry.reused for entry in status.entries):
            print(
                f"{f'{part}: ' if part else ''}{reused:,} of {len(status.entries):,} runs are "
                f"reused from {self._out}; --fresh runs them again",
                file=sys.stderr,
            )
            self.folder().replace_earlier()
        try:
            with progress(part or "Running", len(status.to_do)) as advance:
                if platform.repeatable:
                    Dispatcher(context, self._executor, self.add, advance).run(status.to_do)
                else:
                    self._run_in_turn(context, status, advance, part)
        finally:
            results = self.results(notes, part, plan.resolved)
            scenario.context.notes |= dict.fromkeys(results.notes)
        return results

    def results(self, notes: Sequence[str], part: str | None, resolved: Any) -> Results:
        """Return the latest scenario's results, and put its notes and failures in the manifest."""
        status = self._statuses[-1]
        results = Results(status.rows(), notes, status.failures(), {part: resolved})
        if folder := self._folder:
            _add_notes(folder, results.notes)
            folder.manifest["failures"] += [failure._asdict() for failure in results.failures]
        return results

    def _run_in_turn(
        self, context: RunContext, status: RunStatus, advance: Advance, part: str | None
    ) -> None:
        """Do the runs one at a time, so that none disturbs another's times."""
        only_run = len(status.entries) == 1 and part is None
        for spec in status.to_do:
            row = sum(len(one.rows()) for one in self._statuses) + 1  # its row in the summary
            prefix = "" if only_run else f"outputs/{row}/"
            self.add(spec, context.run(spec, advance, self._folder, prefix))

    def expect(self, entries: list[IndexEntry], specs: Mapping[str, RunSpec]) -> RunStatus:
        """Begin a scenario whose runs the caller does, and hands to `add`."""
        self._statuses.append(RunStatus(entries, specs, None))
        return self._statuses[-1]

    def add(self, spec: RunSpec, result: RunResult) -> None:
        """Take the result of a run of the latest scenario."""
        self._statuses[-1].add(spec, result)
        if self._folder and isinstance(result, MeasuredRun):
            # A real run in which every job failed, as on an unreadable input, shows nothing.
            failed, jobs = result.summary["unfinished"], result.summary["jobs"]
            if spec.settings != REAL or not failed or failed < jobs:
                self._folder.replace_earlier()


def _add_notes(folder: ResultFolder, notes: Sequence[str]) -> None:
    folder.manifest["notes"] = [*dict.fromkeys([*folder.manifest["notes"], *notes])]
