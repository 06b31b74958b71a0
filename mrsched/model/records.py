"""What happened in a run: the only input to metrics, figures and the schedule checker."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from mrsched.model.attempt_log import AttemptLog
from mrsched.model.setup import Outage

# The jobs table's own columns and labels, which an attribute may not be named as.
JOB_COLUMNS = (
    "policy", "seed", "part", "experiment", "job", "queue", "submit_s", "start_s", "finish_s",
    "tasks", "failure", "response_s", "ideal_s", "slowdown", "warmup", "nominal_s",
    "finish_time_fairness", "user", "deadline_s", "work_s", "job_preemptions", "job_device_h",
    "job_energy_kwh", "job_carbon_kg", "job_cost",
)  # fmt: skip
REJECTED = "rejected"  # how the failure of a job begins that its policy rejected


class JobRow(NamedTuple):
    job: str
    queue: str | None
    submit_s: float
    start_s: float | None
    finish_s: float | None  # None if it failed
    tasks: int
    failure: str | None


class ExecutorRow(NamedTuple):
    """A time for which an application held an executor."""

    node: int
    granted_s: float
    released_s: float


@dataclass
class Records:
    jobs: list[JobRow] = field(default_factory=list)
    attempts: AttemptLog = field(default_factory=AttemptLog)
    # When a finished attempt's output was lost, by job, stage, task and attempt.
    lost: dict[tuple[str, str, int, int], float] = field(default_factory=dict)
    outages: list[Outage] = field(default_factory=list)  # endless if the run ended first
    executors: list[ExecutorRow] = field(default_factory=list)
    preemptions: Counter[str] = field(default_factory=Counter)  # the policy's Stops, by job
    counters: dict[str, float] = field(default_factory=dict)  # the policy's own
    # Calls of the policy, and their wall time with the checking of their actions.
    decisions: int = 0
    decision_s: float = field(default=0.0, compare=False)
