"""Collects a Spark application's jobs, stages and executors from its events."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasPath, Field

from mrsched.inputs.readers.hadoop.spark_files import events
from mrsched.inputs.readers.json_text import Integer, Record
from mrsched.inputs.settings import Whole, validate

# The environment may hold secrets. Nothing but these settings is looked at.
_SETTINGS = (
    "spark.master", "spark.scheduler.mode", "spark.executor.cores", "spark.task.cpus",
    "spark.task.maxFailures", "spark.locality.wait", "spark.locality.wait.node",
    "spark.locality.wait.legacyResetOnTaskLaunch",
)  # fmt: skip


def _at(*path: str, **default: Any) -> Any:
    return Field(validation_alias=AliasPath(*path), **default)


class _ExecutorEvent(Record):
    id: str = _at("Executor ID")
    at_ms: Integer | None = _at("Timestamp", default=None)
    cores: Whole | None = _at("Executor Info", "Total Cores", default=None)


class _JobStart(Record):
    id: int = _at("Job ID")
    at_ms: Integer | None = _at("Submission Time", default=None)
    stages: list[int] = _at("Stage IDs")
    pool: str | None = _at("Properties", "spark.scheduler.pool", default=None)
    description: Any = _at("Properties", "spark.job.description", default=None)


class _JobEnd(Record):
    id: int = _at("Job ID")
    at_ms: Integer | None = _at("Completion Time", default=None)
    result: str = _at("Job Result", "Result")


class _StageEvent(Record):
    id: int = _at("Stage Info", "Stage ID")
    attempt: int = _at("Stage Info", "Stage Attempt ID", default=0)
    tasks: Whole = _at("Stage Info", "Number of Tasks")
    parents: list[int] | None = _at("Stage Info", "Parent IDs", default=None)
    submitted_ms: Integer | None = _at("Stage Info", "Submission Time", default=None)
    failure: Any = _at("Stage Info", "Failure Reason", default=None)
    call_site: Any = _at("Stage Info", "Stage Name", default="")
    rdds: list[dict[str, Any]] = _at("Stage Info", "RDD Info", default=())


class _TaskEnd(Record):
    stage: int = _at("Stage ID")
    stage_attempt: int = _at("Stage Attempt ID", default=0)
    reason: str = _at("Task End Reason", "Reason")
    index: int = _at("Task Info", "Index")
    executor: str = _at("Task Info", "Executor ID")
    launch_ms: Integer = _at("Task Info", "Launch Time")
    finish_ms: Integer = _at("Task Info", "Finish Time")
    unpack_ms: Integer = _at("Task Metrics", "Executor Deserialize Time", default=0)
    run_ms: Integer | None = _at("Task Metrics", "Executor Run Time", default=None)
    input_bytes: Whole = _at("Task Metrics", "Input Metrics", "Bytes Read", default=0)


class Attempt(NamedTuple):
    reason: str
    length_s: float
    input_bytes: int


@dataclass
class StageRun:
    """One attempt of a stage. `after` are the earlier ones of its job that it waited for."""

    id: int
    name: str
    size: int
    after: list["StageRun"]
    submitted_ms: int | None
    call_site: str
    rdd_names: list[str]
    ended: bool = False
    failed: bool = False
    attempts: dict[int, list[Attempt]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class JobRun:
    id: int
    pool: str | None
    stage_ids: set[int]
    submitted_ms: int | None
    description: str | None
    ended_ms: int | None = None
    failed: bool = False
    stages: list[StageRun] = field(default_factory=list)


@dataclass
class Executor:
    cores: int | None = None
    added_ms: int | None = None
    removed_ms: int | None = None
    busy_ms: list[tuple[float, float]] = field(default_factory=list)


class Application:
    def __init__(self, path: Path) -> None:
        self.version = ""
        self.settings: dict[str, str] = {}
        self.jobs: list[JobRun] = []
        self.executors: dict[str, Executor] = defaultdict(Executor)
        self.skipped: Counter[str] = Counter()
        self.ended = False
        self._running: dict[int, JobRun] = {}
        self._stages: dict[tuple[int, int], StageRun] = {}
        self._job_ids: set[int] = set()
        handlers: dict[str, tuple[type[Record], Callable[[Any], None]]] = {
            "ExecutorAdded": (_ExecutorEvent, self._executor_added),
            "ExecutorRemoved": (_ExecutorEvent, self._executor_removed),
            "JobStart": (_JobStart, self._job_started),
            "JobEnd": (_JobEnd, self._job_ended),
            "StageSubmitted": (_StageEvent, self._stage_submitted),
            "StageCompleted": (_StageEvent, self._stage_completed),
            "TaskEnd": (_TaskEnd, self._task_ended),
        }
        for source, event in events(path, self.skipped):
            self._source = source
            if not isinstance(kind := event.get("Event"), str):
                raise source.error("this object names no Event")
            kind = kind.removeprefix("SparkListener")
            if kind in handlers:
                model, handle = handlers[kind]
                handle(validate(model, event, source))
            elif kind == "LogStart":
                self.version = str(event.get("Spark Version", ""))
            elif kind == "EnvironmentUpdate" and isinstance(
                got := event.get("Spark Properties"), dict
            ):
                self.settings = {key: str(got[key]).strip() for key in _SETTINGS if key in got}
            self.ended |= kind == "ApplicationEnd"

    def _executor_added(self, event: _ExecutorEvent) -> None:
        executor = self.executors[event.id]
        executor.cores, executor.added_ms = event.cores, event.at_ms

    def _executor_removed(self, event: _ExecutorEvent) -> None:
        if event.id in self.executors:
            self.executors[event.id].removed_ms = event.at_ms

    def _job_started(self, event: _JobStart) -> None:
        if event.id in self._job_ids:
            raise self._source.error(f"job {event.id} starts again; give one application")
        self._job_ids.add(event.id)
        about = None if event.description is None else str(event.description)
        self._running[event.id] = JobRun(
            event.id, event.pool, set(event.stages), event.at_ms, about
        )
        self.jobs.append(self._running[event.id])

    def _job_ended(self, event: _JobEnd) -> None:
        if job := self._running.pop(event.id, None):
            job.ended_ms, job.failed = event.at_ms, event.result != "JobSucceeded"

    def _stage_submitted(self, event: _StageEvent) -> None:
        job = next((job for job in self._running.values() if event.id in job.stage_ids), None)
        if job is None or (event.id, event.attempt) in self._stages:
            return
        # Old logs name no parents. A retry also waits for the failure that caused it.
        after = [
            one
            for one in job.stages
            if one.failed or (one.ended if event.parents is None else one.id in event.parents)
        ]
        name = f"{event.id}.{event.attempt}" if event.attempt else str(event.id)
        code = str(event.call_site), [str(rdd.get("Name", "")) for rdd in event.rdds]
        job.stages.append(StageRun(event.id, name, event.tasks, after, event.submitted_ms, *code))
        self._stages[event.id, event.attempt] = job.stages[-1]

    def _stage_completed(self, event: _StageEvent) -> None:
        if stage := self._stages.get((event.id, event.attempt)):
            stage.ended, stage.failed = True, event.failure is not None
            stage.submitted_ms = event.submitted_ms or stage.submitted_ms

    def _task_ended(self, event: _TaskEnd) -> None:
        stage = self._stages.get((event.stage, event.stage_attempt))
        length_ms = event.finish_ms - event.launch_ms
        if stage is None or length_ms < 0:
            self.skipped["attempts without a job or without times"] += 1
            return
        attempt = Attempt(event.reason, length_ms / 1000, event.input_bytes)
        stage.attempts[event.index].append(attempt)
        # A core takes its next task before the driver has noted the last one's finish.
        busy_ms = length_ms if event.run_ms is None else event.unpack_ms + event.run_ms
        span = (event.launch_ms, event.launch_ms + min(busy_ms, length_ms))
        if event.reason != "Resubmitted":
            self.executors[event.executor].busy_ms.append(span)
