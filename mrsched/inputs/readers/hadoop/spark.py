"""Spark event logs, as a workload and the cluster that it ran on."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from mrsched.inputs.readers.hadoop.history import (
    History,
    HistoryReader,
    capped_failures,
    peak_concurrency,
    refuse_seconds,
)
from mrsched.inputs.readers.hadoop.spark_events import Application, Attempt, JobRun
from mrsched.inputs.readers.hadoop.spark_files import looks_like_log
from mrsched.inputs.readers.numbers import whole_number
from mrsched.model.workload import JobSpec, StageSpec, Workload

_LOCAL = re.compile(r"local(?:\[(?P<cores>\d+|\*)\s*(?:,\s*(?P<failures>\d+))?\])?")
_DURATION = re.compile(r"(\d{1,9})\s*(us|ms|s|min|m|h|)")
_IN_SECONDS = {"us": 1e-6, "ms": 1e-3, "": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600}
# The scheduler or a lost executor caused these ends, and the simulation produces its own.
_EXTERNAL_ENDS = ("TaskKilled", "TaskCommitDenied", "Resubmitted", "ExecutorLostFailure")
_OWN_ENDS = ("Success", "ExceptionFailure", "FetchFailed", "TaskResultLost", "UnknownReason")


class SparkLogReader(HistoryReader):
    name = "spark-events"

    blocks: Literal["anywhere", "scattered"] = "anywhere"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return looks_like_log(path, head)

    def history(self, path: Path) -> History:
        application = Application(path)
        submits_ms = filter(None, (job.submitted_ms for job in application.jobs))
        refuse_seconds(path, min(submits_ms, default=0))
        return _Conversion(application, self.blocks == "scattered").history()


def _count(text: str | None) -> int | None:
    try:
        return whole_number(text or "") or None
    except ValueError:
        return None


class _Conversion:
    def __init__(self, application: Application, scattered: bool) -> None:
        self._app, self._scattered = application, scattered
        self._settings, self._skipped = application.settings, application.skipped
        self._local = _LOCAL.fullmatch(self._settings.get("spark.master", ""))
        self._max_attempts = _count(self._settings.get("spark.task.maxFailures")) or 4
        if self._local:
            self._max_attempts = _count(self._local["failures"]) or 1
        self._in_fair_mode = self._settings.get("spark.scheduler.mode", "").upper() == "FAIR"
        self._successes = self._unknown_ends = 0
        self._notes = ["Spark log: a node is an executor, and a task's work is its logged time"]

    def history(self) -> History:
        found = []
        for job in self._app.jobs:
            begun_ms = [job.submitted_ms, *(stage.submitted_ms for stage in job.stages)]
            submit_ms = next((at_ms for at_ms in begun_ms if at_ms is not None), None)
            if submit_ms is not None and (stages := self._stages(job)):
                found.append((job, submit_ms, stages))
            else:
                self._skipped["jobs that ran no task to its end, or have no times"] += 1
        first_ms = min((submit_ms for _, submit_ms, _ in found), default=0)
        jobs = [
            JobSpec(f"job{job.id}", (submit_ms - first_ms) / 1000, stages, job.pool)
            for job, submit_ms, stages in found
        ]
        real_s = {
            f"job{job.id}": (job.ended_ms - job.submitted_ms) / 1000
            for job, _, _ in found
            if job.ended_ms is not None and job.submitted_ms is not None
        }
        if any(job.submitted_ms is None for job, _, _ in found):
            self._notes.append("the log gives no times for jobs: each arrives with its first stage")
        if self._unknown_ends:
            self._notes.append(f"{self._unknown_ends:,} attempts with unknown ends count as failed")
        if not self._app.ended:
            self._notes.append("the log ends before its application did")
        if self._in_fair_mode:
            self._notes.append("the log has no weights or min shares; queues.file can give them")
        reads = any(any(stage.task_bytes()) for job in jobs for stage in job.stages)
        if reads:
            self._notes.append(
                "the log does not say where blocks were: they are local everywhere, "
                "or placed at random in runs with scattered blocks"
            )
        cluster = self._cluster(first_ms if found else None)
        workload = Workload(jobs, dict(+self._skipped), self._notes, cluster)
        facts = {"successful_tasks": self._successes, "executors": len(self._app.executors)}
        return History(workload, real_s, self._scheduler(first_ms), facts, blocks_unknown=reads)

    def _stages(self, job: JobRun) -> list[StageSpec]:
        stages: dict[str, StageSpec] = {}
        stands_for: dict[str, dict[str, int]] = {}  # parents replace a stage without tasks
        for run in job.stages:
            after = {name: 0 for parent in run.after for name in stands_for[parent.name]}
            tasks = [
                task
                for _, tries in sorted(run.attempts.items())
                if (task := self._task(tries, job))
            ]
            self._skipped["tasks that never ran to an end"] += max(0, run.size - len(tasks))
            stands_for[run.name] = {run.name: 0} if tasks else after
            if tasks:
                stages[run.name] = StageSpec(
                    run.name,
                    [last.length_s for last, _ in tasks],
                    len(tasks),
                    input_bytes=[last.input_bytes for last, _ in tasks],
                    replicas=None if self._scattered else [()] * len(tasks),
                    after=after,
                    failures={at: failed_s for at, (_, failed_s) in enumerate(tasks) if failed_s},
                )
        return list(stages.values())

    def _task(self, attempts: list[Attempt], job: JobRun) -> tuple[Attempt, list[float]] | None:
        """Return the attempt that gives the task's work, and the lengths of its failures."""
        own = [one for one in attempts if one.reason not in _EXTERNAL_ENDS]
        self._unknown_ends += sum(one.reason not in _OWN_ENDS for one in own)
        reasons = [one.reason for one in own]
        if succeeded := "Success" in reasons:
            own = own[: reasons.index("Success") + 1]
            self._successes += 1
        elif job.failed and not own:
            own = attempts[-1:]  # cancelled with its job: it held a core until then
        self._skipped["attempts that were killed, surplus or lost"] += len(attempts) - len(own)
        if not own:
            return None
        lengths_s = [one.length_s for one in own]
        failures = sum(reason != "FetchFailed" for reason in reasons)
        if job.failed and not succeeded and failures >= self._max_attempts:
            return own[-1], lengths_s
        return own[-1], capped_failures(lengths_s[:-1], self._max_attempts)

    def _cluster(self, first_ms: int | None) -> dict[str, Any]:
        executors = self._app.executors
        cpus = _count(self._settings.get("spark.task.cpus")) or 1
        stated = _count(self._settings.get("spark.executor.cores"))
        if self._local:
            stated = _count(self._local["cores"] or "1")
        slots = {}
        for name, executor in executors.items():
            cores = executor.cores or stated
            slots[name] = max(1, cores // cpus) if cores else peak_concurrency(executor.busy_ms)
            if not cores:
                self._notes.append(
                    f"executor {name} has no core count; it ran {slots[name]} tasks at once at most"
                )
        if not slots:
            return {}
        usual = Counter(slots.values()).most_common(1)[0][0]
        groups = []
        for name, executor in executors.items():
            group: dict[str, Any] = {"names": [name]}
            if slots[name] != usual:
                group["devices"] = {"cpu": slots[name]}
            if first_ms is not None and (executor.added_ms or 0) > first_ms:
                group["joins_s"] = ((executor.added_ms or 0) - first_ms) / 1000
            groups.append(group)
        return {"groups": groups, "devices": {"cpu": usual}, "max_attempts": self._max_attempts}

    def _scheduler(self, first_ms: int) -> dict[str, Any]:
        settings = self._settings
        wait = settings.get("spark.locality.wait.node", settings.get("spark.locality.wait", ""))
        found = _DURATION.fullmatch(wait.lower())
        wait_s = int(found[1]) * _IN_SECONDS[found[2]] if found else 3
        version = tuple(map(int, re.findall(r"\d{1,9}", self._app.version)[:2]))
        legacy = settings.get("spark.locality.wait.legacyResetOnTaskLaunch", "").lower() == "true"
        given = [f"wait_s={wait_s:g}"] * (wait_s != 3) + ["legacy=true"] * (
            legacy or version < (3, 1)
        )
        scheduler: dict[str, Any] = {"policies": [":".join(["spark", *given])]}
        if self._in_fair_mode:
            scheduler["queues.order"] = "fair"
            scheduler["queues.defaults.order"] = "fifo"
        removed = sorted(
            (one.removed_ms, name) for name, one in self._app.executors.items() if one.removed_ms
        )
        if len(removed) == len(self._app.executors):
            removed = removed[:-1]  # one stays, or a slower run could never finish
        if removed:
            scheduler["faults.outages"] = [
                {"node": name, "at_s": max(0, at_ms - first_ms) / 1000} for at_ms, name in removed
            ]
        return scheduler
