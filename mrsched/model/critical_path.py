"""The least times that jobs take, however many devices they have."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter

from mrsched.model.workload import JobSpec, StageSpec, Workload


def longest_s(stage: StageSpec) -> float:
    """Return the work of the stage's longest task."""
    work_s = stage.work_s
    if isinstance(work_s, (int, float)):
        return work_s
    if isinstance(work_s, Mapping):
        return max(work_s.values())
    return max(work_s) if isinstance(work_s, list) else work_s[0]  # SWIM's first map is longest


def critical_path_s(job: JobSpec) -> float:
    """Return the longest chain of stages, each counted as its longest task."""
    return longest_chain_s(job.stages, [longest_s(stage) for stage in job.stages])


def longest_chain_s(stages: Sequence[StageSpec], lengths_s: Sequence[float]) -> float:
    """Return the length of the longest chain of a job's stages, given the length of each."""
    if len(stages) == 1:
        return lengths_s[0]
    ends_s: dict[str, float] = {}
    for stage, length_s in zip(stages, lengths_s, strict=True):
        ready_s = 0.0
        for parent in stage.after:
            if parent not in ends_s:  # sorting is slow, and most jobs list parents first
                order = _parents_first(stages)
                return longest_chain_s([stages[i] for i in order], [lengths_s[i] for i in order])
            ready_s = max(ready_s, ends_s[parent])
        ends_s[stage.id] = ready_s + length_s
    return max(ends_s.values(), default=0.0)


def _parents_first(stages: Sequence[StageSpec]) -> list[int]:
    """Return the stages' places, in an order that has parents before their children."""
    places = {stage.id: place for place, stage in enumerate(stages)}
    graph = TopologicalSorter({stage.id: stage.after for stage in stages})
    return [places[name] for name in graph.static_order()]


def earliest_submits_s(
    jobs: Sequence[JobSpec],
    length_s: Callable[[JobSpec], float] = critical_path_s,
    first_start_s: float = 0.0,
) -> dict[str, float]:
    """Return when each job is submitted, if each takes `length_s` and none starts before a time."""
    submits_s = {job.id: job.submit_s for job in jobs}
    if followers := {job.id: job.after for job in jobs if job.after}:
        by_id, ends_s = {job.id: job for job in jobs}, dict[str, float]()
        for name in TopologicalSorter(followers).static_order():
            job = by_id[name]
            submits_s[name] = max([job.submit_s, *(ends_s[one] + job.gap_s for one in job.after)])
            ends_s[name] = max(submits_s[name], first_start_s) + length_s(job)
    return submits_s


def least_duration_s(
    workload: Workload, length_s: Callable[[JobSpec], float] = critical_path_s, ready_s: float = 0.0
) -> float:
    """Return an application's duration, if each job takes `length_s`.

    No job starts until `ready_s` after the application's start.
    """
    first_s = ready_s - workload.lead_s
    submits_s = earliest_submits_s(workload.jobs, length_s, first_s)
    ends_s = (max(submits_s[job.id], first_s) + length_s(job) for job in workload.jobs)
    return workload.lead_s + max(ends_s, default=0.0) + workload.tail_s
