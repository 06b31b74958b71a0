"""What the parts of the benchmark share: the traces, the stopwatch and the layout of a line."""

import gc
import importlib
import math
import signal
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks import baselines
from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource, Trial
from mrsched.model.garbage import rare_collections
from mrsched.policies.catalog import find_policy

ROOT = Path(__file__).resolve().parent.parent
POLICIES = ("fifo", "fair", "delay", "mdps")


class MissingTraceError(Exception):
    pass


class Timing(NamedTuple):
    cpu_s: float
    tasks: int

    @property
    def task_us(self) -> float:
        return 1e6 * self.cpu_s / self.tasks


class _OutOfTime(BaseException):
    """Not an Exception, which a run would report as its policy's."""


def _give_up(*_: object) -> None:
    raise _OutOfTime


def least_cpu_s(work: Callable[[], object], repeats: int = 1, limit_s: float = 0) -> float:
    """Return the least CPU time of some tries, or infinity if one is stopped at `limit_s`."""
    times_s = []
    signal.signal(signal.SIGPROF, _give_up)
    for _ in range(repeats):
        gc.collect()
        began_s = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, limit_s)
            work()
        except _OutOfTime:
            return math.inf
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        times_s.append(time.process_time() - began_s)
    return min(times_s)


def load(scenario: ScenarioSource) -> Trial:
    return Scenario(scenario).trial({}, 0)


def simulate(trial: Trial, policy: str, repeats: int = 1, limit_s: float = 0) -> Timing:
    """Time one whole run, from making the policy to the last record. Imports are left out."""
    importlib.import_module("mdptoolbox.mdp")
    maker = find_policy(policy)
    cpu_s = least_cpu_s(lambda: run_once(trial, maker), repeats, limit_s)
    tasks = sum(stage.tasks for job in trial.setup.workload.jobs for stage in job.stages)
    return Timing(cpu_s, tasks)


class Harness:
    def __init__(self, data: Path, quick: bool) -> None:
        self._data, self.quick = data, quick

    def trace(self, name: str) -> Path:
        for path in sorted(self._data.rglob(name)):
            return path
        raise MissingTraceError(f"{name} is not under {self._data}; see datasets/README.md")

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def show(self, what: str, figure: str, target: str = "", met: bool = False) -> None:
        verdict = f"target {target}: {'met' if met else 'MISSED'}" * bool(target and not self.quick)
        print(f"  {what:<34}{figure:<46}{verdict}".rstrip(), flush=True)

    def show_at_most(self, what: str, value: float, limit: float, unit: str) -> None:
        self.show(what, f"{value:.3g} {unit}", f"{limit:g} {unit}", value <= limit)

    def show_time(
        self, what: str, work: Callable[[], object], target_s: float, limit_s: float
    ) -> None:
        """Show the work's CPU time, unless that is beyond `limit_s`."""
        cpu_s = least_cpu_s(work, limit_s=limit_s)
        figure = f"{cpu_s:.3g} s" if cpu_s < math.inf else f"stopped after {limit_s:g} s"
        self.show(what, figure, f"{target_s:g} s", cpu_s <= target_s)

    @cached_property
    def simpy_rate(self) -> float:
        """Tasks a second of bare SimPy. Both baselines are measured and shown on first use."""
        tasks = 20_000 if self.quick else 200_000
        jobs = baselines.make_jobs(tasks)
        gc.freeze()  # or SimPy would pay for collecting over all that mrsched has imported
        simpy_rate = tasks / least_cpu_s(lambda: baselines.bare_simpy(jobs), 3)
        batch = [(0.0, [work_s for _, lengths_s in jobs[::2] for work_s in lengths_s])]
        batch_rate = tasks / 2 / least_cpu_s(lambda: baselines.bare_simpy(batch), 3)
        with rare_collections():
            tuned_rate = tasks / least_cpu_s(lambda: baselines.bare_simpy(jobs), 3)
        heapq_rate = tasks / least_cpu_s(lambda: baselines.bare_heapq(jobs), 3)
        gc.unfreeze()
        self.heading(f"Baselines: {tasks:,} tasks on 1,000 slots, best of three")
        self.show("bare SimPy", f"{simpy_rate:>9,.0f} tasks/s")
        self.show(f"with {tasks // 2:,} submitted at once", f"{batch_rate:>9,.0f} tasks/s")
        self.show("with rare garbage collection", f"{tuned_rate:>9,.0f} tasks/s")
        self.show("bare heapq", f"{heapq_rate:>9,.0f} tasks/s")
        return simpy_rate
