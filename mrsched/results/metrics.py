"""Computes a run's metrics: its jobs table, and its row of the summary."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrsched.model.carbon import HOUR_S
from mrsched.model.cluster import Cluster
from mrsched.model.setup import Setup
from mrsched.results.batches import BatchedTable
from mrsched.results.bounds import Bounds, lower_bounds
from mrsched.results.energy import EnergyMeter, Idle
from mrsched.results.run import FinishedRun

_BOUNDED = ("mean_response_s", "makespan_s", "energy_kwh", "carbon_kg", "cost")


@dataclass(frozen=True)
class MeasuredRun:
    """All that is kept of a run. Nothing in it depends on the runs that it is compared with."""

    summary: dict[str, Any]
    idle: Idle
    timings: dict[str, float]
    notes: list[str]
    jobs: BatchedTable
    attempts: BatchedTable


def bounds_after_warmup(setup: Setup, warmup_s: float) -> Bounds:
    """Return the lower bounds, with that on mean response taken over the jobs after warm-up."""
    bounds = lower_bounds(setup)
    counted = [job for job in setup.workload.jobs if job.submit_s >= warmup_s]
    if len(counted) == len(setup.workload.jobs):
        return bounds
    fewer = lower_bounds(replace(setup, workload=replace(setup.workload, jobs=counted)))
    return bounds._replace(mean_response_s=fewer.mean_response_s)


def measure(run: FinishedRun, bounds: Bounds) -> MeasuredRun:
    """Compute a run's metrics, reading its attempts once and in bounded memory.

    Each key of `summary` becomes a column. Every numeric one is compared and can be reported.
    """
    cluster, records = run.setup.cluster, run.records
    placement, energy = _PlacementMeter(cluster), EnergyMeter(run.setup)
    for batch in run.attempt_rows.batches(last_first=True):
        placement.add(batch)
        energy.add(batch)
    jobs = _jobs(run, bounds)
    summary = {
        "backend": run.backend,
        "slots": sum(cluster.slots),
        **_job_columns(jobs, energy.end_s),
        **placement.columns(),
        **energy.columns(),
    }
    bounded = run.simulated and not summary["unfinished"]
    summary |= {f"bound_{name}": getattr(bounds, name) if bounded else np.nan for name in _BOUNDED}
    summary["reads_estimates"] = run.reads_estimates
    timings = {"decisions": records.decisions, "decision_s": records.decision_s}
    notes = list(_notes(run, summary, energy.end_s))
    return MeasuredRun(
        summary, energy.idle(), timings, notes, BatchedTable([jobs]), run.attempt_rows
    )


def _jobs(run: FinishedRun, bounds: Bounds) -> pa.Table:
    jobs = run.job_rows
    submit_s = jobs["submit_s"].to_numpy()
    response_s = jobs["finish_s"].to_numpy() - submit_s
    ids = jobs["job"].to_pylist()
    nominal_s = np.array([bounds.nominal_s[job] for job in ids], float)
    more = {
        "response_s": response_s,
        "ideal_s": np.array([bounds.ideal_s[job] for job in ids], float),
        "slowdown": response_s / np.where(nominal_s > 0, nominal_s, np.nan),
        "warmup": submit_s < run.warmup_s,
        "nominal_s": nominal_s,
    }
    return pa.table([*jobs.columns, *more.values()], [*jobs.column_names, *more])


def _spread(name: str, values: NDArray[np.float64], percentiles: list[int]) -> dict[str, float]:
    keys = ["mean", *(f"p{percent}" for percent in percentiles), "max"]
    found = [np.nan] * len(keys)
    if len(values):
        found = [values.mean(), *np.percentile(values, percentiles), values.max()]
    return {f"{key}_{name}": float(value) for key, value in zip(keys, found, strict=True)}


def _job_columns(jobs: pa.Table, end_s: float) -> dict[str, Any]:
    response_s, slowdown, warmup = (
        jobs[name].to_numpy() for name in ("response_s", "slowdown", "warmup")
    )
    slowdown = slowdown[~warmup & ~np.isnan(slowdown)]
    squares = len(slowdown) * float(np.sum(slowdown**2))
    return {
        "jobs": len(jobs),
        "warmup_jobs": int(warmup.sum()),
        "unfinished": int(np.isnan(response_s).sum()),
        "tasks": int(jobs["tasks"].to_numpy().sum()),
        **_spread("response_s", response_s[~warmup & ~np.isnan(response_s)], [50, 95, 99]),
        **_spread("slowdown", slowdown, [95]),
        "jain_slowdown": float(slowdown.sum()) ** 2 / squares if squares else np.nan,
        "makespan_s": max(0.0, end_s - jobs["submit_s"][0].as_py()) if len(jobs) else np.nan,
    }


class _PlacementMeter:
    def __init__(self, cluster: Cluster) -> None:
        self._slots = np.array(cluster.slots)
        self._nodes = pa.array([node.name for node in cluster.nodes])
        self._held_s = np.zeros(len(self._slots))
        self._localities: Counter[str] = Counter()
        self._rows = 0

    def add(self, batch: pa.Table) -> None:
        self._rows += len(batch)
        # The rows of a wide attempt are adjacent, in one batch, and count as one task.
        first = np.arange(len(batch)) == 0
        for key in ("job", "stage", "task", "outcome"):
            first[1:] |= pc.not_equal(batch[key][1:], batch[key][:-1]).to_numpy()
        done = pc.equal(batch["outcome"], "done").to_numpy()
        for found in batch["locality"].filter(first & done).value_counts().to_pylist():
            self._localities[found["values"]] += found["counts"]
        start_s, finish_s, width = (batch[k].to_numpy() for k in ("start_s", "finish_s", "width"))
        node = pc.index_in(batch["node"], self._nodes).to_numpy()
        self._held_s += np.bincount(node, (finish_s - start_s) * width, len(self._slots))

    def columns(self) -> dict[str, float]:
        located = self._localities.total() - self._localities["none"] or np.nan
        busy = self._held_s / self._slots
        return {
            "attempts": self._rows,
            "node_local": self._localities["node"] / located,
            "rack_local": self._localities["rack"] / located,
            "load_cv": float(busy.std() / busy.mean()) if busy.any() else np.nan,
        }


def _notes(run: FinishedRun, summary: dict[str, Any], end_s: float) -> Iterator[str]:
    """Yield the warnings that only the finished run can give."""
    which = ", ".join([f"seed {run.setup.seed}", *(f"{k} = {v}" for k, v in run.point.items())])
    yield from (f"{run.policy} ({which}): {note}" for note in run.policy_notes)
    grid = run.setup.intensity
    if grid is not None and grid.source is not None and end_s > grid.end_s:
        yield (
            f"{grid.source}: a run outlasts the series, which ends {grid.end_s / HOUR_S:,.1f} h "
            "after the start; its last 24 h (all of it, if shorter) were repeated"
        )
    if run.setup.queues.pools and not run.obeys_queues:
        yield f"{run.policy} does not use queues (see obeys_queues), so their limits may not hold"
    if 0 < summary["jobs"] == summary["warmup_jobs"]:
        yield f"in some runs every job arrives before warmup_s = {run.warmup_s:g}, so none counts"
