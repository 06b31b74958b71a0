"""Runs one policy on one trial."""

from collections.abc import Callable

from mrsched.backends import platform_class
from mrsched.backends.simulator.drivers import simulator_for
from mrsched.inputs.scenario.scenario import Trial
from mrsched.model.setup import Setup
from mrsched.policies.catalog import PolicyMaker
from mrsched.policies.mapreduce.speculation import Speculating
from mrsched.results.attempts import BATCH_ROWS, AttemptWriter
from mrsched.results.run import FinishedRun
from mrsched.scheduler.application_engine import ApplicationEngine
from mrsched.scheduler.containers import SharedClusterEngine
from mrsched.scheduler.engine import Engine
from mrsched.scheduler.messages import Backend

_REPORTS, _MOST_UNTOLD = 1000, 4096  # of a run's progress, and the tasks between two


def build_engine(
    setup: Setup, policy_name: str, backend: Backend | None = None, clairvoyant: bool = True
) -> Engine:
    """Return the engine for one run, by default on the simulator."""
    kind: type[Engine] = ApplicationEngine if setup.executors else Engine
    if setup.workload.has_applications:
        kind = SharedClusterEngine
    return kind(setup, backend or simulator_for(setup), policy_name, clairvoyant)


def run_once(
    trial: Trial,
    maker: PolicyMaker,
    backend: Backend | None = None,
    on_finish: Callable[[int], None] | None = None,
    writer: AttemptWriter | None = None,
    backend_name: str = "sim",
) -> FinishedRun:
    """Run a new instance of the policy on the trial, by default on the simulator.

    `on_finish` is told from time to time how many more tasks have ended. With a `writer`,
    attempts are moved there from the records as the run goes, which bounds its memory.
    """
    maker.require_support(trial.setup, trial.speculates)
    policy = own = maker.make()
    if trial.speculation_after_s is not None:
        policy = Speculating(policy, trial.speculation_after_s)
    engine = build_engine(trial.setup, maker.name, backend, policy.reads_estimates)
    attempts = engine.records.attempts

    def drain() -> None:
        if writer:
            writer.add_records(attempts)
            attempts.clear()

    def after_tasks(finished: int) -> None:
        if len(attempts) >= BATCH_ROWS:
            drain()
        if on_finish:
            on_finish(finished)

    tasks = sum(stage.tasks for job in trial.setup.workload.jobs for stage in job.stages)
    records = engine.run(policy, after_tasks, min(1 + tasks // _REPORTS, _MOST_UNTOLD))
    drain()
    return FinishedRun(
        maker.name,
        backend_name,
        trial.point,
        policy.reads_estimates,
        trial.setup,
        records,
        trial.warmup_s,
        writer.rows if writer else None,
        policy.obeys_queues,
        platform_class(backend_name).repeatable,
        maker.notes_on_run(own),
    )
