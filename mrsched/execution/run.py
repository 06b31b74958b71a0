"""Doing one run at a time of one scenario, in this process."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from mrsched.backends.simulator.backend import Simulator
from mrsched.errors import MrschedError
from mrsched.execution.digests import ON_IMPORT, digest, environment, sha256, source_digests
from mrsched.inputs.loading import neighbours
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.policies.catalog import PolicyMaker, find_policy
from mrsched.policies.mapreduce.speculation import Speculating
from mrsched.results.attempts import BATCH_ROWS, AttemptWriter
from mrsched.results.bounds import Bounds
from mrsched.results.metrics import Measured, bounds_after_warmup, measure
from mrsched.results.run import Run
from mrsched.results.store import Store
from mrsched.scheduler.engine import Engine
from mrsched.scheduler.messages import Backend


def run_once(
    trial: Trial,
    maker: PolicyMaker,
    backend: Backend | None = None,
    on_finish: Callable[[int], None] | None = None,
    writer: AttemptWriter | None = None,
) -> Run:
    """One policy on one trial: in the simulator, unless a Spark backend is given.

    With a `writer`, attempts are moved there from the records as the run goes.
    """
    policy = maker.make()
    if trial.speculation_after_s is not None:
        policy = Speculating(policy, trial.speculation_after_s)
    reads = policy.reads_estimates
    engine = Engine(trial.setup, backend or Simulator(trial.setup), maker.name, blind=not reads)
    attempts = engine.records.attempts

    def drain() -> None:
        if writer:
            writer.add_records(attempts)
            attempts.clear()

    def after_instant(finished: int) -> None:
        if len(attempts) >= BATCH_ROWS:
            drain()
        if on_finish:
            on_finish(finished)

    records = engine.run(policy, after_instant)
    drain()
    where, drained = "spark" if backend else "sim", writer.rows if writer else None
    return Run(
        maker.name,
        where,
        trial.point,
        reads,
        trial.setup,
        records,
        trial.warmup_s,
        drained,
        policy.obeys_queues,
    )


class Ticket(NamedTuple):
    """A run to do. `version` stands for the code and the files that it must be done with."""

    settings: str
    version: str
    policy: str
    point: Mapping[str, Any]
    seed: int

    @property
    def run(self) -> str:
        return f"{self.settings}-{self.version}"


Outcome = Measured | MrschedError


class MismatchError(MrschedError):
    """Another process does not see the code or the files that a ticket was made with."""


@dataclass(frozen=True)
class Brief:
    """What another process needs in order to set up the same bench."""

    scenario: Scenario
    policy_folder: Path
    store: Store | None
    cwd: Path


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


class Bench:
    """Loads each policy once, and builds a trial once for the runs that follow each other on it."""

    def __init__(self, scenario: Scenario, policy_folder: Path, store: Store | None = None) -> None:
        self.scenario, self.policy_folder, self.store = scenario, policy_folder, store
        self.sha256 = cache(sha256)
        self.environment = environment() if store else ON_IMPORT
        self._makers: dict[str, tuple[PolicyMaker, str]] = {}
        self._built: tuple[str, Trial] | None = None
        self._bounds: Bounds | None = None
        self._checked: set[str] = set()

    def brief(self) -> Brief:
        context = Context(self.scenario.context.source, self.scenario.context.folder)
        scenario = self.scenario.rewritten(context, lambda settings: settings)
        return Brief(scenario, self.policy_folder, self.store, Path.cwd())

    def policy(self, name: str, point: Mapping[str, Any]) -> tuple[PolicyMaker, str]:
        """A policy, and the hash of its files."""
        offered = self.scenario.policy_settings(point)
        key = repr((name, offered))
        if key not in self._makers:
            maker = find_policy(name, self.policy_folder, self.scenario.context.source, offered)
            own = [file for file in maker.files if file.suffix == ".py"]
            reread = [*own, *(near for file in own for near in neighbours(file).values())]
            files = list(map(self.sha256, maker.files)), source_digests(maker.sources, reread)
            self._makers[key] = maker, digest(files)
        return self._makers[key]

    def trial(self, point: Mapping[str, Any], seed: int) -> Trial:
        key = repr((point, seed))
        if self._built is None or self._built[0] != key:
            self._built = self._bounds = None
            self._built = key, self.scenario.trial(point, seed)
        return self._built[1]

    def version(self, name: str, point: Mapping[str, Any], inputs: Sequence[Path]) -> str:
        files = list(map(self.sha256, inputs))
        return digest(self.environment, self.policy(name, point)[1], files)

    def run(
        self,
        ticket: Ticket,
        advance: Callable[[float], None] | None = None,
        backend: Backend | None = None,
    ) -> Measured:
        """`advance` is told of each share of the run that is done."""
        trial, store = self.trial(ticket.point, ticket.seed), self.store
        maker, _ = self.policy(ticket.policy, ticket.point)
        tasks = sum(stage.tasks for job in trial.setup.workload.jobs for stage in job.stages)
        on_finish = (lambda count: advance(count / tasks)) if advance else None
        draft = store.draft(ticket.run, "parquet") if store else None
        executors_of = getattr(backend, "executors_of", None)
        # One BLAS thread: the cores are taken, and the count of threads can change the rounding.
        with _thread_pools(len(sys.modules)).limit(limits=1):
            began_s = time.process_time()
            with AttemptWriter(trial.setup.cluster, draft, executors_of) as writer:
                run = run_once(trial, maker, backend, on_finish, writer)
            cpu_s = time.process_time() - began_s
        if self._bounds is None:
            self._bounds = bounds_after_warmup(trial.setup, trial.warmup_s)
        measured = measure(run, self._bounds)
        measured = replace(
            measured,
            timings={"cpu_s": cpu_s, **measured.timings},
            notes=[*trial.notes, *measured.notes, *maker.notes_for(trial.setup)],
        )
        return store.put(ticket.run, measured) if store else measured

    def outcome(self, ticket: Ticket, advance: Callable[[float], None] | None = None) -> Outcome:
        """A simulated run, or why it failed. A fault of the disk is raised: it would fail all."""
        try:
            with _faults_named(ticket.policy):
                return self.run(ticket, advance)
        except MrschedError as error:
            return error

    def check(self, ticket: Ticket) -> None:
        """Call it before running a ticket that another process made."""
        if (key := repr((ticket.policy, ticket.point))) in self._checked:
            return
        try:
            try:
                trial = self.trial(ticket.point, ticket.seed)
            except MrschedError:  # this seed's own fault, if the first seed's trial can be built
                trial = self.trial(ticket.point, self.scenario.seeds[0])
            version = self.version(ticket.policy, ticket.point, trial.inputs)
        except MrschedError as error:
            raise MismatchError(str(error)) from None
        if version != ticket.version:
            raise MismatchError(
                f"policy {ticket.policy!r} or an input is not as it was when the sweep began"
            )
        self._checked.add(key)


@contextmanager
def _faults_named(policy: str) -> Iterator[None]:
    try:
        yield
    except (MrschedError, OSError):
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        raise MrschedError(f"the run of {policy!r} raised {cause}") from error
