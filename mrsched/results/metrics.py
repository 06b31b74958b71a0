"""Computes a run's metrics: its jobs table, and its row of the summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mrsched.inputs.readers.hadoop.history import peak_concurrency
from mrsched.model.carbon import HOUR_S
from mrsched.model.cluster import SAME_INSTANT_S, Cluster
from mrsched.model.records import REJECTED, ExecutorRow
from mrsched.model.setup import Setup
from mrsched.results.attempt_arrays import arrays_last_first
from mrsched.results.batches import BatchedTable
from mrsched.results.bounds import Bounds, lower_bounds
from mrsched.results.columns import COUNTER
from mrsched.results.energy import EnergyMeter, Idle
from mrsched.results.job_meter import JobMeter
from mrsched.results.nodes import NodeMeter
from mrsched.results.run import FinishedRun

_Floats = NDArray[np.float64]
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
    if any(job.after for job in setup.workload.jobs):  # which jobs count depends on the schedule
        return bounds._replace(mean_response_s=np.nan)
    fewer = lower_bounds(replace(setup, workload=replace(setup.workload, jobs=counted)))
    return bounds._replace(mean_response_s=fewer.mean_response_s)


def measure(run: FinishedRun, bounds: Bounds) -> MeasuredRun:
    """Compute a run's metrics, reading its attempts once and in bounded memory.

    Each key of `summary` becomes a column. Every numeric one is compared and can be reported.
    """
    cluster, records = run.setup.cluster, run.records
    if records.executors:  # leave out those that it might have held, but never did
        held = sorted({row.node for row in records.executors})
        cluster = replace(cluster, nodes=tuple(cluster.nodes[node] for node in held))
    nodes, energy = NodeMeter(cluster), EnergyMeter(run.setup)
    used = JobMeter(run.setup, run.job_rows["job"].to_pylist())
    for batch in arrays_last_first(run.attempt_rows):
        used.add(batch)
        nodes.add(batch)
        energy.add(batch)
    jobs = _jobs(run, bounds, used)
    # An application can outlast its executors.
    end_s = float(np.fmax.reduce(jobs["finish_s"].to_numpy(), initial=energy.end_s))
    of_jobs = job_columns(jobs, end_s)
    summary = {
        "backend": run.backend,
        "slots": sum(cluster.slots),
        **of_jobs,
        **nodes.columns(of_jobs["makespan_s"]),
        **energy.columns(),
    }
    busy_s = HOUR_S * (summary["productive_device_h"] + summary["wasted_device_h"])
    summary["utilisation"] = busy_s / summary["slots"] / (summary["makespan_s"] or np.nan)
    summary["preemptions"] = records.preemptions.total()
    if run.setup.executors:
        summary["utilisation"] = np.nan  # its slots come and go
        summary["application_s"] = end_s + run.setup.workload.tail_s
        summary |= executor_columns(run.setup.cluster, records.executors)
    bounded = run.simulated and not summary["unfinished"]
    summary |= {f"bound_{name}": getattr(bounds, name) if bounded else np.nan for name in _BOUNDED}
    summary["reads_estimates"] = run.reads_estimates
    summary |= {COUNTER + name: total for name, total in records.counters.items()}
    timings = {"decisions": records.decisions, "decision_s": records.decision_s}
    notes = list(_notes(run, summary, energy.end_s))
    return MeasuredRun(
        summary, energy.idle(), timings, notes, BatchedTable([jobs]), run.attempt_rows
    )


def executor_columns(cluster: Cluster, executors: Sequence[ExecutorRow]) -> dict[str, float]:
    """Return the most executors held at once, their hours, and those of their devices."""
    hours = [((row.released_s - row.granted_s) / HOUR_S, row.node) for row in executors]
    return {
        "peak_executors": peak_concurrency((row.granted_s, row.released_s) for row in executors),
        "executor_h": sum(held_h for held_h, _ in hours),
        "held_device_h": sum(held_h * cluster.slots[node] for held_h, node in hours),
    }


def _jobs(run: FinishedRun, bounds: Bounds, used: JobMeter) -> pa.Table:
    jobs = run.job_rows
    submit_s = jobs["submit_s"].to_numpy()
    response_s = jobs["finish_s"].to_numpy() - submit_s
    ids = jobs["job"].to_pylist()
    nominal_s = np.array([bounds.nominal_s[job] for job in ids], float)
    drain_s = np.array([bounds.drain_s[job] for job in ids], float)
    private_s = np.maximum(nominal_s, drain_s * _contention(submit_s, submit_s + response_s))
    more = {
        "response_s": response_s,
        "ideal_s": np.array([bounds.ideal_s[job] for job in ids], float),
        "slowdown": response_s / np.where(nominal_s > 0, nominal_s, np.nan),
        "warmup": submit_s < run.warmup_s,
        "nominal_s": nominal_s,
        "finish_time_fairness": response_s / np.where(private_s > 0, private_s, np.nan),
    }
    by_id = {job.id: job for job in run.setup.workload.jobs}
    specs = [by_id[job] for job in ids]
    more |= {
        "user": pa.array([job.user for job in specs], pa.string()),
        "deadline_s": np.array([job.deadline_s for job in specs], float),
        "work_s": np.array([job.work_s for job in specs], float),
        "job_preemptions": np.array([run.records.preemptions.get(job, 0) for job in ids], np.int64),
        **used.columns(),
    }
    for name in dict.fromkeys(name for job in specs for name in job.attrs or ()):
        values = [(job.attrs or {}).get(name) for job in specs]
        has_fractions = any(type(value) is float for value in values)
        more[name] = np.array(values, float) if has_fractions else pa.array(values)
    return pa.table([*jobs.columns, *more.values()], [*jobs.column_names, *more])


def _contention(submit_s: _Floats, finish_s: _Floats) -> _Floats:
    """Return the mean number of jobs in the system during each job's life. Failed ones are not."""
    ended = ~np.isnan(finish_s)
    if not ended.any():
        return finish_s
    times_s = np.concatenate([submit_s[ended], finish_s[ended]])
    order = np.argsort(times_s, kind="stable")
    times_s, present = times_s[order], np.cumsum(np.repeat([1, -1], ended.sum())[order])
    job_s = np.append(0.0, np.cumsum(present[:-1] * np.diff(times_s)))
    shared_s = np.interp(finish_s, times_s, job_s) - np.interp(submit_s, times_s, job_s)
    return np.asarray(shared_s / np.where(finish_s > submit_s, finish_s - submit_s, np.inf))


def _spread(name: str, values: _Floats, percentiles: list[int]) -> dict[str, float]:
    keys = ["mean", *(f"p{percent}" for percent in percentiles), "max"]
    found = [np.nan] * len(keys)
    if len(values):
        found = [values.mean(), *np.percentile(values, percentiles), values.max()]
    return {f"{key}_{name}": float(value) for key, value in zip(keys, found, strict=True)}


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else np.nan


def _deadline_miss(jobs: pa.Table) -> float:
    """Return the share of the jobs with deadlines that ended later, or never."""
    if "deadline_s" not in jobs.column_names:  # it was stored by an earlier release
        return np.nan
    finish_s, deadline_s = jobs["finish_s"].to_numpy(), jobs["deadline_s"].to_numpy()
    counted = ~np.isnan(deadline_s) & ~jobs["warmup"].to_numpy()
    slack_s = SAME_INSTANT_S + 4 * np.spacing(deadline_s)
    return _mean(~(finish_s <= deadline_s + slack_s)[counted])


def job_columns(jobs: pa.Table, end_s: float) -> dict[str, Any]:
    """Return the summary's columns that follow from some jobs, the last of which ends then."""
    wait_s = jobs["start_s"].to_numpy() - jobs["submit_s"].to_numpy()
    failures = jobs["failure"].drop_null().to_pylist()
    response_s, slowdown, fairness, warmup = (
        jobs[name].to_numpy()
        for name in ("response_s", "slowdown", "finish_time_fairness", "warmup")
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
        **_spread("finish_time_fairness", fairness[~warmup & ~np.isnan(fairness)], []),
        "makespan_s": max(0.0, end_s - jobs["submit_s"][0].as_py()) if len(jobs) else np.nan,
        "mean_wait_s": _mean(wait_s[~warmup & ~np.isnan(wait_s)]),
        "deadline_miss": _deadline_miss(jobs),
        "rejected": sum(failure.startswith(REJECTED) for failure in failures),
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
