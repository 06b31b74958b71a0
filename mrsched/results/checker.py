"""Checks a finished schedule against its workload and cluster, without the tracker's logic."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from mrsched.model.profile import RIGID
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.results.run import Run

_TOLERANCE_S = 1e-6

_Row = Any  # a row of the attempts table, as a named tuple
_Tasks = dict[int, list[_Row]]


def violations(run: Run) -> list[str]:
    """Everything that is wrong with the schedule. An empty list means that it is valid."""
    rows: list[_Row] = list(run.attempts.itertuples(index=False))
    stages: dict[tuple[str, str], _Tasks] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        stages[row.job, row.stage][row.task].append(row)
    found = list(_capacity(run, rows))
    outcomes: dict[str, Any] = {str(row.job): row for row in run.jobs.itertuples()}
    if sorted(run.jobs["job"]) != sorted(job.id for job in run.setup.workload.jobs):
        return [*found, "the jobs table does not list each job once"]
    for job in run.setup.workload.jobs:
        finish_s = outcomes[job.id].finish_s
        finished = finish_s == finish_s
        tasks = {stage.id: stages[job.id, stage.id] for stage in job.stages}
        sizes = {stage.id: stage.tasks for stage in job.stages}
        for stage in job.stages:
            faults = _stage(job, stage, tasks, sum(map(sizes.__getitem__, stage.after)), finished)
            found += [f"job {job.id!r}, stage {stage.id!r}: {fault}" for fault in faults]
        ends_s = [row.finish_s for by in tasks.values() for own in by.values() for row in own]
        if finished and abs(max(ends_s, default=-1.0) - finish_s) > _TOLERANCE_S:
            found.append(f"job {job.id!r} does not finish with its last task")
    return found


def _capacity(run: Run, rows: list[_Row]) -> Iterator[str]:
    nodes = {node.name: node for node in run.setup.cluster.nodes}
    memory_mb = {(j.id, s.id): s.memory_mb for j in run.setup.workload.jobs for s in j.stages}
    steps: dict[tuple[str, str | None], list[tuple[float, float]]] = defaultdict(list)
    for row in rows:
        if row.finish_s < row.start_s or row.start_s < nodes[row.node].joins_s - _TOLERANCE_S:
            yield f"an attempt on {row.node} has the impossible start {row.start_s:g} s"
        if row.finish_s - row.start_s > _TOLERANCE_S:
            memory = row.width * memory_mb[row.job, row.stage]
            for resource, amount in ((row.device, row.width), (None, memory)):
                steps[row.node, resource] += [(row.start_s + _TOLERANCE_S, amount)]
                steps[row.node, resource] += [(row.finish_s, -amount)]
    for (name, kind), changes in steps.items():
        limit = nodes[name].memory_mb if kind is None else nodes[name].devices.get(kind, 0)
        used = 0.0
        for at_s, change in sorted(changes):
            used += change
            if used > limit + 1e-6:
                yield f"{name} uses {used:g} of {limit:g} {kind or 'MB'} at {at_s:g} s"
                break


def _ended_s(tasks: _Tasks) -> list[float]:
    """When each task first produced its output, in order."""
    ends_s = [
        [row.finish_s for row in rows if row.outcome == "done" or row.output_lost_s >= 0]
        for rows in tasks.values()
    ]
    return sorted(min(own) for own in ends_s if own)


def _stage(
    job: JobSpec, stage: StageSpec, tasks: dict[str, _Tasks], needed: int, finished: bool
) -> Iterator[str]:
    """`needed` is the number of tasks in the stage's parents."""
    parents_s = sorted(end_s for parent in stage.after for end_s in _ended_s(tasks[parent]))
    kinds = stage.work_by_kind
    least, most = (stage.profile or RIGID).widths(stage.width)
    for task in range(stage.tasks):
        rows = tasks[stage.id].get(task, [])
        winners = {row.attempt for row in rows if row.outcome == "done"}
        if len(winners) > 1 or (finished and not winners):
            yield f"task {task} is done {len(winners)} times"
        width = sum(row.width for row in rows if row.outcome == "done")
        if winners and not least <= width <= most:
            allowed = f"{least}" if least == most else f"{least} to {most}"
            yield f"task {task} ends on {width} devices, not {allowed}"
        for row in rows:
            if row.start_s < job.submit_s - _TOLERANCE_S:
                yield f"task {task} starts before its job is submitted"
            if kinds is not None and row.device not in kinds:
                yield f"task {task} runs on a {row.device}"
            if bisect_right(parents_s, row.start_s + _TOLERANCE_S) < stage.slow_start * needed:
                yield f"task {task} starts before its parents allow"
            working_s = row.start_s + row.overhead_s + _TOLERANCE_S
            if row.outcome == "done" and bisect_right(parents_s, working_s) < needed:
                yield f"task {task} works before its parents have finished"
