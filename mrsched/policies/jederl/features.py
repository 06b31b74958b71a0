"""The network's inputs. Times are in units of the mean task, so that no scale is built in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrsched.policies.jederl.graphs import TINY_S, Floats, Graphs, Indexes, Layout

# A job's waiting work, longest path, burden on the most loaded kinds, load on its own bottleneck,
# turn (see `_describe_jobs`) and waiting tasks.
JOB_FEATURES = ("work", "path", "burden", "bottleneck", "turn", "waiting")
# `busy`, `wait` (for data), `loss` (in finish time) and `slowness` are on the task's best idle
# device; the last two against its best device of all.
TASK_FEATURES = (
    "size", "job_work", "busy", "wait", "loss", "slowness", "slowness*job_work",
    "slack", "rank", "off_path", "critical", "job_burden", "job_bottleneck", "job_turn",
    "urgency", "urgency*busy", "urgency*wait", "urgency*loss", "urgency*slowness",
    "critical*slowness",
)  # fmt: skip
DEVICE_FEATURES = ("speed", "idle", "until_free", "speed*idle")
# Here `wait` is the time for which the device would be left idle, until the data is there.
PAIR_FEATURES = (
    "loss", "wait", "until_free", "busy", "slowness", "idle",
    "urgency*loss", "urgency*wait", "urgency*idle", "critical*loss",
)  # fmt: skip


class Snapshot(NamedTuple):
    """The state at one choice. Times are estimates, counted from now.

    The candidates are the ready tasks that an idle device can run.
    """

    graphs: Graphs
    layout: Layout
    waiting: Floats  # for each stage: how many of its tasks are not assigned yet
    due_s: Floats  # for each job: its end, as far as its assigned tasks tell
    least_due_s: Floats  # the same, if all that follows them gets its best devices
    idle: NDArray[np.bool_]  # for each device
    free_s: Floats
    ready_rows: Indexes  # the candidates' stages, and those whose tasks all have reservations
    rows: Indexes  # for each candidate: its stage
    ready_s: Floats  # for each candidate and device; infinite where it can't run
    busy_s: Floats


class Observation:
    """The features of a snapshot: a row for each of its `jobs`, `tasks` and `devices`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.unit_s = unit_s = snapshot.graphs.unit_s
        self.job_of = snapshot.graphs.job_of[snapshot.rows]
        self._start = np.maximum(snapshot.ready_s, snapshot.free_s) / unit_s
        self._busy, self._free = snapshot.busy_s / unit_s, snapshot.free_s / unit_s
        self.finish = self._start + self._busy
        self.allowed = self.finish < np.inf
        self._best = self.finish.min(1)
        self._least_busy = np.where(self.allowed, self._busy, np.inf).min(1)
        # The idle device where each candidate would end earliest.
        self._best_idle = np.where(snapshot.idle, self.finish, np.inf).argmin(1)
        self._describe_jobs()
        self._task = self.task_columns()
        self.tasks = np.array([*self._task.values()]).T
        speed = snapshot.layout.relative_speed
        self.devices = np.array(
            [np.log(speed), snapshot.idle, np.log1p(self._free), speed * snapshot.idle]
        ).T

    def _describe_jobs(self) -> None:
        snapshot, stages, unit_s = self.snapshot, self.snapshot.graphs.stages, self.unit_s
        waiting, firsts = snapshot.waiting, snapshot.graphs.first_rows
        self.waiting = np.add.reduceat(waiting, firsts)
        self._work = np.add.reduceat(waiting * stages.run_s, firsts) / unit_s
        self._rank_s = (stages.rank_s + (waiting - 1) * stages.spacing_s) * (waiting > 0)
        self.path = np.maximum(np.maximum.reduceat(self._rank_s, firsts), snapshot.due_s) / unit_s
        self._load = load = np.add.reduceat(stages.load_s * waiting[:, None], firsts) / unit_s
        backlog = load.sum(0) + TINY_S
        pressure = (backlog / backlog.max()) ** 4
        self._burden = burden = load @ (pressure / pressure.sum())
        # When each kind would be done with each job, if it served the least burdensome jobs first.
        self._order = order = burden.argsort(kind="stable")
        self.turns = np.empty_like(load)
        self.turns[order] = load[order].cumsum(0)
        self._turn = self.turns.max(1)
        columns = [self._work, self.path, burden, load.max(1), self._turn, self.waiting]
        self.jobs = np.log1p(np.array(columns).T)

    def task_columns(self) -> dict[str, Floats]:
        """Return the candidates' features by name. A subclass may add some."""
        rows, job = self.snapshot.rows, self.job_of
        at = np.arange(len(job)), self._best_idle
        busy, wait = self._busy[at], self._start[at]
        loss = self.finish[at] - self._best
        rank, path = self._rank_s[rows] / self.unit_s, self.path[job]
        self._slack = slack = np.maximum(self._turn[job], path) - rank
        urgency, critical = 1 / (1 + slack / 2), (rank + TINY_S) / (path + TINY_S)
        size = self.snapshot.graphs.stages.run_s[rows] / self.unit_s
        logs = np.log1p([size, self._work[job], busy, wait, loss, slack, rank, path - rank])
        slowness = np.log(busy / self._least_busy)
        columns = (
            *logs[:5], slowness, slowness * logs[1],
            *logs[5:], critical, *self.jobs[job, 2:5].T,
            urgency, *urgency * logs[2:5], urgency * slowness, critical * slowness,
        )  # fmt: skip
        return dict(zip(TASK_FEATURES, columns, strict=True))

    def pairs(self, tasks: Indexes, indexes: Indexes) -> Floats:
        """Return a row of features for each pair of a candidate and an allowed device."""
        return np.array([*self.pair_columns(tasks, indexes).values()]).T

    def pair_columns(self, tasks: Indexes, indexes: Indexes) -> dict[str, Floats]:
        """Return the pairs' features by name. A subclass may add some."""
        at = tasks, indexes
        start, busy, free = self._start[at], self._busy[at], self._free[indexes]
        loss, idle = self.finish[at] - self._best[tasks], self.snapshot.idle[indexes]
        logs = np.log1p([loss, start - free, free, busy])
        urgency, critical = self._task["urgency"][tasks], self._task["critical"][tasks]
        columns = (
            *logs, np.log(busy / self._least_busy[tasks]), idle.astype(float),
            *urgency * logs[:2], urgency * idle, critical * logs[0],
        )  # fmt: skip
        return dict(zip(PAIR_FEATURES, columns, strict=True))
