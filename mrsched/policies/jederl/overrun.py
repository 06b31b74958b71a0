"""The input that tells a network what a device is worth keeping free for.

A planner such as HEFT keeps the fastest device for a critical task that is not ready yet. A network
that may let a task wait can do the same, if it sees how much a choice would lengthen a job.
"""

from functools import cached_property

import numpy as np

from mrsched.policies.jederl.graphs import TINY_S, Floats, Indexes
from mrsched.policies.jederl.lookahead import ALL_PAIR_FEATURES, Lookahead

RESERVING_PAIR_FEATURES = (*ALL_PAIR_FEATURES, "alone*overrun")

_MOST_UPCOMING = 16


def _least(values: Floats, count: int) -> Indexes:
    """Return the first places of a stable sort, without sorting all the values."""
    last = min(count, len(values)) - 1
    near = np.flatnonzero(values <= np.partition(values, last)[last])
    return near[values[near].argsort(kind="stable")[:count]]


class Overrun(Lookahead):
    """An observation with one more feature for a pair, in two parts.

    One is how far the choice would push its own job beyond the earliest end that it could have. The
    other is what the choice would cost a task that needs the device: an upcoming one, for which it
    is the fastest, or a longer one of the same job, which would be left with a slower device.
    """

    @cached_property
    def _horizon(self) -> Floats:
        """Return when each job could end at the earliest."""
        snapshot, graphs = self.snapshot, self.snapshot.graphs
        paths_s = graphs.stages.least_rank_s * (snapshot.waiting > 0)
        path_s = np.maximum(np.maximum.reduceat(paths_s, graphs.first_rows), snapshot.least_due_s)
        return np.asarray(np.maximum(self._turn, path_s / self.unit_s) + TINY_S)

    def _imposed(self, finish: Floats, indexes: Indexes) -> Floats:
        """Return the most that an upcoming task would lose, if these devices were taken so long."""
        snapshot, stages = self.snapshot, self.snapshot.graphs.stages
        latest = self._horizon[snapshot.graphs.job_of] - stages.least_rank_s / self.unit_s
        latest[snapshot.waiting == 0] = latest[snapshot.ready_rows] = np.inf
        rows = _least(latest, _MOST_UPCOMING)[:, None]
        # It would either wait for its fastest device, or take its second fastest.
        waits = finish - np.maximum(latest[rows], self._free[indexes])
        losses = np.minimum(waits, stages.lead_s[rows] / self.unit_s)
        return np.asarray(losses.max(0, where=stages.fastest[rows] == indexes, initial=0))

    def _displaced(self, task: int) -> Floats:
        """Return for each device what a longer task would lose, if this candidate took it.

        The longer tasks that must run at the same time claim a device each, the longest first.
        """
        snapshot, stages, unit_s = self.snapshot, self.snapshot.graphs.stages, self.unit_s
        row, job = snapshot.rows[task], self.job_of[task]
        longer = (snapshot.graphs.job_of == job) & (stages.run_s > stages.run_s[row])
        no_descendant = stages.least_rank_s > stages.tail_s[row].min()
        rows = np.flatnonzero(longer & no_descendant & (snapshot.waiting > 0))
        due = self._horizon[job] - stages.tail_s[rows].min(1) / unit_s
        concurrent = due - stages.run_s[rows] / unit_s < self._best[task]
        rows, due = rows[concurrent], due[concurrent]
        losses = np.zeros(len(self._free))
        if not 0 < len(rows) <= _MOST_UPCOMING:  # so many would run in waves, on any device
            return losses
        run = stages.on_device_s[rows] / unit_s
        ends, claims = self._free + run, []
        for rival in np.argsort(-stages.run_s[rows], kind="stable"):
            device = ends[rival].argmin()
            if (end := ends[rival, device]) < np.inf:
                claims.append((rival, device, end))
                ends[:, device] = np.inf
        for rival, device, end in claims:
            waits = self.finish[task, device] + run[rival, device] - max(due[rival], end)
            losses[device] = max(0, min(waits, ends[rival].min() - end))
        return losses

    def pair_columns(self, tasks: Indexes, indexes: Indexes) -> dict[str, Floats]:
        snapshot, finish = self.snapshot, self.finish[tasks, indexes]
        horizon = self._horizon[self.job_of[tasks]]
        tail_s = snapshot.graphs.stages.tail_s[snapshot.rows[tasks], snapshot.layout.node[indexes]]
        own = np.maximum(finish + tail_s / self.unit_s - horizon, 0)
        displaced = np.empty(len(tasks))
        for task in set(tasks.tolist()):
            displaced[tasks == task] = self._displaced(task)[indexes[tasks == task]]
        imposed = np.maximum(self._imposed(finish, indexes), displaced)
        # Scaled so that a few percent of the job weigh as much as the other features do.
        overrun = 10 * np.log1p(10 * (own + imposed) / horizon)
        return super().pair_columns(tasks, indexes) | {"alone*overrun": self._alone * overrun}
