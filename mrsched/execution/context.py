"""What one process needs in order to do a scenario's runs, and to measure and store them."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from mrsched.backends import platform_class
from mrsched.backends.platform import OpenBackend, OutputFolder, Platform
from mrsched.errors import OUT_OF_MEMORY, MrschedError
from mrsched.execution.digests import ON_IMPORT, digest, environment, sha256, source_digests
from mrsched.execution.run import run_once
from mrsched.inputs.loading import neighbours
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.model.garbage import rare_collections
from mrsched.policies.catalog import PolicyMaker, find_policy
from mrsched.results.attempts import AttemptWriter
from mrsched.results.bounds import Bounds
from mrsched.results.metrics import MeasuredRun, bounds_after_warmup, measure
from mrsched.results.store import RunStore
from mrsched.results.user_metrics import user_columns

Advance = Callable[[float], None]  # is told of each share of a run that is done
RunResult = MeasuredRun | MrschedError


class RunSpec(NamedTuple):
    """A run to do."""

    settings: str  # the digest of what was asked for
    version: str  # the digest of the code and the files that it must be done with
    policy: str
    point: Mapping[str, Any]
    seed: int

    @property
    def id(self) -> str:
        return f"{self.settings}-{self.version}"


class RunContext:
    """Loads each policy once, and builds a trial once for the runs that follow each other on it."""

    def __init__(
        self,
        scenario: Scenario,
        policy_folder: Path,
        store: RunStore | None = None,
        platform: Platform | None = None,
    ) -> None:
        self.scenario, self.policy_folder, self.store = scenario, policy_folder, store
        self.platform = platform or platform_class(scenario.tables.backend)()
        self.sha256 = cache(sha256)
        self.environment = environment() if store else ON_IMPORT
        self._makers: dict[str, tuple[PolicyMaker, str]] = {}
        self._built: tuple[str, Trial] | None = None
        self._bounds: Bounds | None = None
        self._checked: set[str] = set()

    def portable_scenario(self) -> Scenario:
        """Return the scenario without the files that it has read, to send to another process."""
        own = self.scenario.context
        context = Context(own.source, own.folder, objects=own.objects, token=own.token)
        return self.scenario.rewritten(context, lambda settings: settings)

    def policy(self, name: str, point: Mapping[str, Any]) -> PolicyMaker:
        return self._load(name, point)[0]

    def _load(self, name: str, point: Mapping[str, Any]) -> tuple[PolicyMaker, str]:
        """Return a policy, and the digest that its files had when it was loaded."""
        offered = self.scenario.policy_settings(point)
        key = repr((name, offered))
        if key not in self._makers:
            context = self.scenario.context
            maker = find_policy(name, self.policy_folder, context.source, offered, context.objects)
            own = [file for file in maker.files if file.suffix == ".py"]
            reread = [*own, *(near for file in own for near in neighbours(file).values())]
            files = list(map(self.sha256, maker.files)), source_digests(maker.sources, reread)
            # A policy's runs also depend on any generator or metric that came from Python.
            has_functions = not all(isinstance(one, type) for one in context.objects.values())
            token = [context.token] * (maker.is_from_python or has_functions)
            self._makers[key] = maker, digest(files, *token)
        return self._makers[key]

    def trial(self, point: Mapping[str, Any], seed: int) -> Trial:
        key = repr((point, seed))
        if self._built is None or self._built[0] != key:
            self._built = self._bounds = None  # so that two trials are never in memory at once
            with rare_collections():
                self._built = key, self.scenario.trial(point, seed)
        return self._built[1]

    def version(self, name: str, point: Mapping[str, Any], inputs: Sequence[Path]) -> str:
        """Return the digest of the code and the files that a policy's runs depend on."""
        files = list(map(self.sha256, inputs))
        return digest(self.environment, self._load(name, point)[1], files)

    def run(
        self,
        spec: RunSpec,
        advance: Advance | None = None,
        folder: OutputFolder | None = None,
        prefix: str = "",
    ) -> RunResult:
        """Do a run, and return its measurements or the error that ended it.

        What would fail every run is raised: an error of the disk, or of opening the backend.
        """
        try:
            with _naming_errors(spec.policy):
                trial = self.trial(spec.point, spec.seed)
        except MrschedError as error:
            return error
        stack = ExitStack()
        opened = stack.enter_context(self.platform.open(self.scenario, trial, folder, prefix))
        try:
            with stack, _naming_errors(spec.policy), rare_collections():
                measured = self._measure(spec, trial, opened, advance)
        except MrschedError as error:
            return error
        measured = replace(measured, notes=[*measured.notes, *opened.notes])
        return self.store.put(spec.id, measured) if self.store else measured

    def _measure(
        self, spec: RunSpec, trial: Trial, opened: OpenBackend, advance: Advance | None
    ) -> MeasuredRun:
        maker, backend_name = self.policy(spec.policy, spec.point), self.scenario.tables.backend
        tasks = sum(stage.tasks for job in trial.setup.workload.jobs for stage in job.stages)
        on_finish = (lambda count: advance(count / tasks)) if advance else None
        draft = self.store.draft(spec.id, "parquet") if self.store else None
        # One BLAS thread: the cores are taken, and the count of threads can change the rounding.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            began_s = time.process_time()
            with AttemptWriter(trial.setup.cluster, draft, opened.executors_of) as writer:
                run = run_once(trial, maker, opened.backend, on_finish, writer, backend_name)
            cpu_s = time.process_time() - began_s
        if self._bounds is None:
            self._bounds = bounds_after_warmup(trial.setup, trial.warmup_s)
        measured = measure(run, self._bounds)
        return replace(
            measured,
            summary=measured.summary
            | user_columns(trial.metrics, measured.jobs, measured.attempts),
            timings={"cpu_s": cpu_s, **measured.timings},
            notes=[*trial.notes, *measured.notes, *maker.notes_for(trial.setup, trial.speculates)],
        )

    def run_for_driver(self, spec: RunSpec) -> RunResult:
        """Do a run that another process planned, if this one sees the same code and files."""
        if (key := repr((spec.policy, spec.point))) not in self._checked:
            self._check_version(spec)
            self._checked.add(key)
        return self.run(spec)

    def _check_version(self, spec: RunSpec) -> None:
        try:
            try:
                trial = self.trial(spec.point, spec.seed)
            except MrschedError:  # this seed's own error, if the first seed's trial can be built
                trial = self.trial(spec.point, self.scenario.seeds[0])
            version = self.version(spec.policy, spec.point, trial.inputs)
        except MrschedError as error:
            raise UnusableWorkerError(str(error)) from None
        if version != spec.version:
            raise UnusableWorkerError(
                f"policy {spec.policy!r} or an input is not as it was when the sweep began"
            )


class UnusableWorkerError(MrschedError):
    """A worker could not start, or does not see the code and the files that the driver saw."""


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the libraries' thread pools. That is slow, so it is repeated only after an import."""
    return ThreadpoolController()


@contextmanager
def _naming_errors(policy: str) -> Iterator[None]:
    """Turn an unexpected exception into one message with its place."""
    try:
        yield
    except (MrschedError, OSError):
        raise
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # so that the other runs get the memory back
        raise MrschedError(f"the run of {policy!r} {OUT_OF_MEMORY}") from None
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        raise MrschedError(f"the run of {policy!r} raised {cause}") from error
