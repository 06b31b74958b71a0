"""Turns a finished application into the workload and the records of any other run."""

from collections.abc import Iterator
from typing import NamedTuple

from mrsched.backends.spark.applications.mirror import Attempt, Job, Stage
from mrsched.backends.spark.applications.run import ApplicationRun
from mrsched.model.attempt_log import AttemptRow
from mrsched.model.cluster import NODE, NONE, RACK, Cluster
from mrsched.model.records import JobRow, Records
from mrsched.model.workload import JobSpec, StageSpec, Workload


class Recorded(NamedTuple):
    workload: Workload  # with the times that the tasks really took
    records: Records
    executors: list[str]  # of each attempt
    notes: list[str]


def recorded(run: ApplicationRun, cluster: Cluster) -> Recorded:
    spark = run.spark
    records = Records(counters=run.counters, decisions=run.decisions, decision_s=run.decision_s)
    times_s: dict[Stage, dict[int, float]] = {}
    first_s: dict[Job, float] = {}
    history = sorted(spark.history, key=lambda attempt: attempt.finish_s)
    for attempt in history:
        stage, start_s = attempt.task_set.stage, attempt.start_s or 0.0
        records.attempts.add(*(row := _row(attempt, cluster.kinds["cpu"].busy_w)))
        times_s.setdefault(stage, {})[attempt.task] = attempt.finish_s - start_s
        first_s[stage.job] = min(start_s, first_s.get(stage.job, start_s))
        if attempt.lost_s is not None:
            records.lost[row[:4]] = attempt.lost_s
    jobs = []
    for job in spark.jobs.values():
        ran = [stage for stage in job.stages.values() if stage in times_s]
        stages = [_spec(stage, times_s) for stage in ran] or [StageSpec("none", 0.0)]
        jobs.append(JobSpec(job.name, job.submit_s, stages, job.pool))
        tasks, finish_s = sum(len(times_s[one]) for one in ran), None if job.failure else job.end_s
        records.jobs.append(
            JobRow(job.name, job.pool, job.submit_s, first_s.get(job), finish_s, tasks, job.failure)
        )
    return Recorded(Workload(jobs), records, [one.executor for one in history], list(_notes(run)))


def _row(attempt: Attempt, watts: float) -> AttemptRow:
    stage = attempt.task_set.stage
    preferred = stage.preferred[attempt.task]
    locality = NONE if not preferred else NODE if attempt.executor in preferred else RACK
    return (
        stage.job.name, stage.name, attempt.task, attempt.number, attempt.node, "cpu", 1,
        attempt.start_s or 0.0, attempt.finish_s, 0.0, watts, int(locality), attempt.outcome,
    )  # fmt: skip


def _spec(stage: Stage, times_s: dict[Stage, dict[int, float]]) -> StageSpec:
    own_s = times_s[stage]
    return StageSpec(
        stage.name,
        list(own_s.values()),
        len(own_s),
        input_bytes=[stage.input_bytes[task] if stage.preferred[task] else 0 for task in own_s],
        after={parent.name: 0 for parent in stage.parents if parent in times_s},
    )


def _notes(run: ApplicationRun) -> Iterator[str]:
    yield (
        f"The application ran on Spark {run.spark.version} ({run.spark.master}), where each node "
        "is an executor. Its tasks, shuffles and cached partitions are real."
    )
    if run.blocks:
        yield (
            "The replicas of local files are emulated, by [storage]: every executor reads the same "
            "path, so a remote read costs nothing."
        )
    yield from run.spark.notes
