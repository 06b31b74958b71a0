"""Turns the jobs of a batch system's log into a workload."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mrsched.inputs.readers.base import WorkloadReader
from mrsched.model.profile import Profile
from mrsched.model.workload import JobSpec, StageSpec, Workload

_GPU_JOB = Profile(name="")


class LoggedJob(NamedTuple):
    id: str
    submit_s: float
    run_s: float
    limit_s: float | None  # the time that its user asked for
    kind: Literal["cpu", "gpu"]
    width: int
    queue: str | None
    user: str | None


class LogReader(WorkloadReader):
    """`estimates` says what policies are told that a job takes: its time limit, or the truth."""

    estimates: Literal["limits", "exact"] = "limits"

    def _workload(
        self,
        path: Path,
        logged: Sequence[LoggedJob],
        skipped: Counter[str],
        notes: Sequence[str],
        cluster: Mapping[str, Any],
    ) -> Workload:
        """Return the jobs in order of arrival, the first at time 0."""
        first_s = min(job.submit_s for job in logged)
        has_gpus, jobs = any(job.kind == "gpu" for job in logged), []
        for job in sorted(logged, key=lambda job: job.submit_s):
            stage = StageSpec(
                "run",
                job.run_s,
                width=job.width,
                profile=_GPU_JOB if job.kind == "gpu" else None,
                kinds=("cpu",) if has_gpus and job.kind == "cpu" else None,
                estimate_s=job.limit_s if self.estimates == "limits" else None,
            )
            jobs.append(JobSpec(job.id, job.submit_s - first_s, (stage,), job.queue, job.user))
        notes = [*notes, *(_notes_on_limits(logged) if self.estimates == "limits" else ())]
        return Workload(jobs, skipped, [f"{path.name}: {note}" for note in notes], cluster)


def _notes_on_limits(jobs: Sequence[LoggedJob]) -> list[str]:
    unlimited = sum(job.limit_s is None for job in jobs)
    over = sum(job.limit_s is not None and job.run_s > job.limit_s for job in jobs)
    counted = {
        "have a time limit, which policies are told as their length": len(jobs) - unlimited,
        "state no time limit, so policies are told their true length": unlimited,
        "outlast their time limit, and are not killed at it": over,
    }
    return [f"jobs that {what}: {count:,}" for what, count in counted.items() if count]
