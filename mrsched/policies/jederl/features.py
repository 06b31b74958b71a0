"""The network's inputs. Times are in units of the mean task, so that no scale is built in."""

import numpy as np

from mrsched.policies.jederl.graphs import TINY_S, Floats, Indexes
from mrsched.policies.jederl.observer import Snapshot

# A job's waiting work, longest path, burden on the most loaded kinds, load on its own bottleneck,
# turn (see `_describe_jobs`) and waiting tasks.
JOB_FEATURES = 6
# `busy`, `wait` (for data), `loss` (in finish time) and `slowness` are on the task's best idle
# device; the last two against its best device of all.
OWN_FEATURES = (
    "size", "job_work", "busy", "wait", "loss", "slowness", "slowness*job_work",
)  # fmt: skip
TASK_FEATURES = (
    *OWN_FEATURES,  # the others come from the graphs, so DERL does not see them
    "slack", "rank", "off_path", "critical", "job_burden", "job_bottleneck", "job_turn",
    "urgency", "urgency*busy", "urgency*wait", "urgency*loss", "urgency*slowness",
    "critical*slowness",
)  # fmt: skip
DEVICE_FEATURES = 4  # speed, whether idle, time until free, speed if idle
# Loss, time left idle for data, time until free, busy, slowness, whether idle; then their products
# with the task's urgency and criticality, which DERL does not see.
OWN_PAIR_FEATURES = 6
PAIR_FEATURES = 10


class Observation:
    """The features of a snapshot: a row for each of its `jobs`, `tasks` and `devices`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.unit_s = unit_s = float(snapshot.graphs.run_s.mean()) + TINY_S
        self.job_of = snapshot.graphs.job_of[snapshot.rows]
        self._start = np.maximum(snapshot.ready_s, snapshot.free_s) / unit_s
        self._busy, self._free = snapshot.busy_s / unit_s, snapshot.free_s / unit_s
        self.finish = self._start + self._busy
        self.allowed = self.finish < np.inf
        self._best = self.finish.min(1)
        self._least_busy = np.where(self.allowed, self._busy, np.inf).min(1)
        self._describe_jobs()
        self._describe_tasks()
        speed = snapshot.layout.speed
        self.devices = np.array(
            [np.log(speed), snapshot.idle, np.log1p(self._free), speed * snapshot.idle]
        ).T

    def _describe_jobs(self) -> None:
        snapshot, graphs, unit_s = self.snapshot, self.snapshot.graphs, self.unit_s
        waiting, firsts = snapshot.waiting, graphs.first_rows
        self.waiting = np.add.reduceat(waiting, firsts)
        self._work = np.add.reduceat(waiting * graphs.run_s, firsts) / unit_s
        path_s = np.maximum.reduceat(graphs.rank_s * (waiting > 0), firsts)
        self._path = np.maximum(path_s, snapshot.due_s) / unit_s
        load = np.add.reduceat(graphs.load_s * waiting[:, None], firsts) / unit_s
        self._backlog = load.sum(0) + TINY_S
        pressure = (self._backlog / self._backlog.max()) ** 4
        burden = load @ (pressure / pressure.sum())
        # When each job could end, if the devices served the least burdensome jobs first.
        order = burden.argsort(kind="stable")
        self._turn = np.empty_like(burden)
        self._turn[order] = load[order].cumsum(0).max(1)
        columns = [self._work, self._path, burden, load.max(1), self._turn, self.waiting]
        self.jobs = np.log1p(np.array(columns).T)

    def _describe_tasks(self) -> None:
        snapshot, job = self.snapshot, self.job_of
        # The idle device where each would end earliest.
        device = np.where(snapshot.idle, self.finish, np.inf).argmin(1)
        at = np.arange(len(job)), device
        busy, wait = self._busy[at], self._start[at]
        loss = self.finish[at] - self._best
        rank, path = snapshot.graphs.rank_s[snapshot.rows] / self.unit_s, self._path[job]
        slack = np.maximum(self._turn[job], path) - rank
        self._urgency = urgency = 1 / (1 + slack / 2)
        self._critical = critical = (rank + TINY_S) / (path + TINY_S)
        size = snapshot.graphs.run_s[snapshot.rows] / self.unit_s
        logs = np.log1p([size, self._work[job], busy, wait, loss, slack, rank, path - rank])
        slowness = np.log(busy / self._least_busy)
        self.tasks = np.array([
            *logs[:5], slowness, slowness * logs[1],
            *logs[5:], critical, *self.jobs[job, 2:5].T,
            urgency, urgency * logs[2], urgency * logs[3], urgency * logs[4], urgency * slowness,
            critical * slowness,
        ]).T  # fmt: skip

    def pairs(self, tasks: Indexes, indexes: Indexes) -> Floats:
        """Return a row of features for each pair of a candidate and an allowed device."""
        at = tasks, indexes
        start, busy, free = self._start[at], self._busy[at], self._free[indexes]
        late, idle = self.finish[at] - self._best[tasks], self.snapshot.idle[indexes]
        logs = np.log1p([late, start - free, free, busy])
        urgency = self._urgency[tasks]
        return np.array([
            *logs, np.log(busy / self._least_busy[tasks]), idle,
            urgency * logs[0], urgency * logs[1], urgency * idle, self._critical[tasks] * logs[0],
        ]).T  # fmt: skip
