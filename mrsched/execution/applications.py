"""Runs an unmodified PySpark application with a policy inside Spark's scheduler."""

import atexit
import copy
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mrsched.backends.spark.applications import process
from mrsched.backends.spark.applications.build import compiled_scheduler
from mrsched.backends.spark.applications.estimates import Estimates
from mrsched.backends.spark.applications.link import Link
from mrsched.backends.spark.applications.process import DriverSettings
from mrsched.backends.spark.applications.records import recorded
from mrsched.backends.spark.applications.run import ApplicationRun
from mrsched.backends.spark.applications.settings import application_scenario, trial_on
from mrsched.backends.spark.home import use_its_pyspark
from mrsched.errors import InputError, MrschedError, suggest, uri_refusal
from mrsched.execution.context import RunSpec
from mrsched.execution.digests import digest, sha256
from mrsched.execution.runner import Runner
from mrsched.policies.catalog import find_policy
from mrsched.report.results import Results
from mrsched.results.attempts import AttemptWriter
from mrsched.results.bounds import lower_bounds
from mrsched.results.manifest import IndexEntry
from mrsched.results.metrics import MeasuredRun, measure
from mrsched.results.run import FinishedRun
from mrsched.results.store import REAL

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# In place of a policy: Spark's own scheduler, with the properties that the name stands for.
NATIVE = {
    "native": {},
    "native:mode=fifo": {"spark.scheduler.mode": "FIFO"},
    "native:mode=fair": {"spark.scheduler.mode": "FAIR"},
}

_PathLike = str | os.PathLike[str]


class Application:
    """The runs of one application into a result folder, which must be the runner's.

    Bad input is refused here, before anything starts.
    """

    def __init__(
        self,
        runner: Runner,
        script: Path | None,
        policies: Sequence[str],
        master: str | None = None,
        conf: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        estimates: Path | None = None,
    ) -> None:
        if script and not script.is_file():
            raise InputError(f"{script}: {uri_refusal(script) or 'there is no such file'}")
        for name in policies:
            if name.startswith("native:") and name not in NATIVE:
                raise InputError(f"policy {name!r} is unknown; {suggest(name, NATIVE)}")
        self._runner, self._script, self._master = runner, script, master
        self._scenario = application_scenario(
            str(script or "spark_session"), master, conf or {}, settings or {}
        ).replacing({"policies": list(policies)})
        self._conf, offered = self._scenario.tables.spark.conf, self._scenario.policy_settings({})
        self._makers = {n: find_policy(n, offered=offered) for n in policies if n not in NATIVE}
        for maker in self._makers.values():
            maker.make()
        self._estimates = Estimates()
        if estimates:
            self._estimates.read(estimates)
        trial = trial_on(self._scenario, 0, [], [])
        own_files = [file for maker in self._makers.values() for file in maker.files]
        self._inputs = [*filter(None, [script]), *own_files, *trial.inputs]
        self._resolved = {
            key: value
            for key, value in trial.resolved.items()
            if key not in ("workload", "cluster")
        }
        self.logs: dict[str, Path] = {}  # the event log of each policy's latest run
        use_its_pyspark()
        from mrsched.backends.spark.context import check_reachable

        check_reachable(master or "local")
        self._classes = compiled_scheduler()

    def plan(
        self, seeds: Sequence[int], arguments: Sequence[str] = (), part: str | None = None
    ) -> list[RunSpec]:
        """Announce the runs, and return them in the order in which to do them."""
        policies, labels = self._scenario.tables.policies, {"part": part} if part else {}
        runs = [
            [RunSpec(REAL, uuid.uuid4().hex[:16], name, {}, seed) for name in policies]
            for seed in seeds
        ]
        entries = [
            IndexEntry(
                spec.id,
                digest(part, spec.seed),
                {"policy": spec.policy, "seed": spec.seed, **labels},
                spec.policy == policies[0],
            )
            for turn in runs
            for spec in turn
        ]
        script = {"script": str(self._script), "arguments": list(arguments)} if self._script else {}
        self._part, self._resolved = (
            part,
            self._resolved | {"seeds": list(seeds), "workload": script},
        )
        hashes = {str(path): sha256(path) for path in self._inputs}
        self._runner.folder(self._inputs).announce(part, self._resolved, hashes, entries)
        self._runner.expect(entries, {spec.id: spec for turn in runs for spec in turn})
        # Each turn begins with the next policy, so that a drift in speed favours none.
        return [turn[(turn[0].seed + at) % len(turn)] for turn in runs for at in range(len(turn))]

    def results(self) -> Results:
        """Return the runs that have finished. Call it once, at the end."""
        return self._runner.results([], self._part, self._resolved)

    def run_script(
        self, spec: RunSpec, arguments: Sequence[str], output: IO[bytes] | None = None
    ) -> int:
        """Do a run, and return the script's exit code, or 0 if it was the policy that failed.

        The script prints to `output`, or else to this process's stdout.
        """
        assert self._script is not None
        with self.scheduling(spec) as (run, settings):
            script = process.start_script(self._script, arguments, settings, output)
            run.on_error = lambda: process.end_script(script)
            try:
                code = process.wait_for_script(script)
            finally:
                process.wait_for_jvms(run.spark.jvms)
            if code and not run.error:
                run.spark.notes[f"under {spec.policy} the script exited with {code}"] = None
        return 0 if run.error else code

    @contextmanager
    def scheduling(self, spec: RunSpec) -> Iterator[tuple[ApplicationRun, DriverSettings]]:
        """Answer a driver for the length of the block, and then keep its run and its event log."""
        maker, folder = self._makers.get(spec.policy), self._runner.folder()
        run = ApplicationRun(self._scenario, spec.seed, maker, copy.deepcopy(self._estimates))
        with tempfile.TemporaryDirectory(prefix="mrsched-", ignore_cleanup_errors=True) as scratch:
            with closing(Link(run.answer)) as link:
                where = str(self._classes), link.address, scratch
                conf = self._conf | NATIVE.get(spec.policy, {})
                yield run, DriverSettings(self._master, conf, *where, bool(maker))
            policy = re.sub(r"[^\w+=-]+", "_", spec.policy)[-80:]  # Spark takes a dot for a codec's
            for log in sorted(Path(scratch).glob("events/[!.]*")):
                kept = folder.claim(f"spark-events/{policy}-{spec.seed}-{log.name}")
                self.logs[spec.policy] = Path(shutil.move(log, kept))
        run.close()
        if run.error or not run.spark.jobs:
            self._runner.add(spec, run.error or MrschedError("the application ran no Spark job"))
        else:
            self._runner.add(spec, folder.store.put(spec.id, _measured(run, spec.policy)))


def _measured(run: ApplicationRun, name: str) -> MeasuredRun:
    trial = run.trial()
    workload, records, executors, notes = recorded(run, trial.setup.cluster)
    setup, policy = replace(trial.setup, workload=workload), run.policy and run.policy.make()
    with AttemptWriter(setup.cluster, None, lambda _: executors) as writer:
        writer.add_records(records.attempts)
    finished = FinishedRun(
        name, "spark", {}, bool(policy and policy.reads_estimates), setup, records,
        drained=writer.rows, obeys_queues=bool(policy and policy.obeys_queues), simulated=False,
    )  # fmt: skip
    measured = measure(finished, lower_bounds(setup))
    notes += [*run.policy.notes, *run.policy.notes_for(setup)] if run.policy else []
    return replace(measured, notes=[*notes, *measured.notes])


def spark_session(
    policy: str = "mdps",
    master: str | None = None,
    out: _PathLike = "results/session",
    *,
    conf: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    estimates: _PathLike | None = None,
) -> "SparkSession":
    """Return a SparkSession whose tasks the policy schedules. Its `stop` writes the results.

    `conf` has Spark's properties, `settings` dotted keys such as `storage.replicas`, and
    `estimates` names an earlier event log. If the policy fails, so do Spark's jobs, and `stop`
    raises its error.
    """
    with ExitStack() as stack:
        runner = stack.enter_context(Runner(Path(out)))
        log = None if estimates is None else Path(estimates)
        application = Application(runner, None, [policy], master, conf, settings, log)
        (spec,) = application.plan([0])
        stack.callback(runner.raise_failures)
        stack.callback(application.results)
        _, driver = stack.enter_context(application.scheduling(spec))
        from pyspark.sql import SparkSession

        from mrsched.backends.spark.applications.driver import scheduled_driver

        stack.enter_context(scheduled_driver(driver))
        session = SparkSession.builder.getOrCreate()
        rest = stack.pop_all()
    stop = session.stop

    def stop_and_write() -> None:
        atexit.unregister(stop_and_write)
        session.stop = lambda: None  # type: ignore[method-assign]
        with rest:
            stop()

    session.stop = stop_and_write  # type: ignore[method-assign]
    atexit.register(stop_and_write)
    return session
