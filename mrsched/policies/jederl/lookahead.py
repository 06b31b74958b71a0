"""The inputs that format 2 adds: what a choice means for later tasks, and how busy the cluster is.

Products with `alone` and `light` let one network act as a list scheduler does when few jobs are
present, and keep the devices busy when many are.
"""

import numpy as np

from mrsched.policies.jederl.features import PAIR_FEATURES, TASK_FEATURES, Observation
from mrsched.policies.jederl.graphs import TINY_S, Floats, Indexes

# alone        1 over the number of jobs with waiting tasks
# light        the job's longest path, over that and its turn
# place        how many jobs are less burdensome
# kind_load    the job's load on the task's kind
# kind_turn    when that kind would be done with the job, over the job's turn
# below        the load of the task's descendants
# siblings     the stage's other waiting tasks
# unlocks      its children, each shared among the parents that still wait
# detour       `loss`, counting the least time from there to the job's end
# delay        the part of the detour that exceeds the task's slack
# misfit       the log of the task's work on that kind over its work on its best kind
# backlog      the load of all candidates on that kind
MORE_TASK_FEATURES = (
    "log_burden", "place", "kind_load", "kind_turn", "below", "siblings", "unlocks",
    "light*off_path", "light*rank", "light*critical", "alone*critical", "alone*log_critical",
    "any_wait", "wait*speed", "wait*backlog", "detour", "delay",
    "light*misfit", "misfit*busy", "log_speed*busy",
)  # fmt: skip
MORE_PAIR_FEATURES = (
    "relative_loss", "detour", "wait*speed", "slowness*job_work", "critical*slowness",
    "misfit*busy", "light*detour", "alone*detour", "alone*loss",
)  # fmt: skip
ALL_TASK_FEATURES = TASK_FEATURES + MORE_TASK_FEATURES
ALL_PAIR_FEATURES = PAIR_FEATURES + MORE_PAIR_FEATURES


class Lookahead(Observation):
    """An observation whose rows go on with the features above."""

    def task_columns(self) -> dict[str, Floats]:
        known, snapshot, job = super().task_columns(), self.snapshot, self.job_of
        rows, layout, stages = snapshot.rows, snapshot.layout, snapshot.graphs.stages
        present = self.waiting > 0
        places = np.empty(len(present))
        places[self._order] = present[self._order].cumsum() - 1
        path, turn, critical = self.path[job], self._turn[job] + TINY_S, known["critical"]
        self._alone = alone = 1 / np.count_nonzero(present)
        self._light = light = path / (path + turn)
        ends = self.finish + stages.tail_s[rows][:, layout.node] / self.unit_s
        self._detour = ends - ends.min(1, keepdims=True)

        device = self._best_idle
        at, kind, speed = (np.arange(len(job)), device), layout.kind[device], layout.relative_speed
        load_s, waiting = stages.load_s[rows], snapshot.waiting[rows]
        shares = load_s / load_s.sum(1, keepdims=True)
        backlog = (waiting @ load_s)[kind] / self.unit_s
        detour, misfit = self._detour[at], stages.misfit[rows, kind]
        delay = np.maximum(detour - self._slack, 0)
        place, kind_load, below, siblings, unlocks, backlog, detour, delay = np.log1p([
            places[job], (shares * self._load[job]).sum(1), stages.below_s[rows] / self.unit_s,
            waiting - 1, self._unlocks()[rows], backlog, detour, delay,
        ])  # fmt: skip
        wait, busy = known["wait"], known["busy"]
        columns = (
            np.log(self._burden[job] + 1e-6), place, kind_load,
            (shares * self.turns[job]).sum(1) / turn, below, siblings, unlocks,
            light * known["off_path"], light * known["rank"], light * critical,
            alone * critical, alone * np.log(critical + 1e-3),
            -np.expm1(-5 * self._start[at]), wait * speed[device], wait * backlog, detour, delay,
            light * misfit, misfit * busy, np.log(speed[device]) * busy,
        )  # fmt: skip
        return known | dict(zip(MORE_TASK_FEATURES, columns, strict=True))

    def _unlocks(self) -> Floats:
        waiting, (parents, children) = self.snapshot.waiting, self.snapshot.graphs.edges.T
        awaited = np.bincount(children, waiting[parents] > 0, len(waiting))
        shares = 1 / np.maximum(awaited[children], 1)
        return np.bincount(parents, shares, len(waiting)).astype(float)

    def pair_columns(self, tasks: Indexes, indexes: Indexes) -> dict[str, Floats]:
        known, at = super().pair_columns(tasks, indexes), (tasks, indexes)
        layout, rows = self.snapshot.layout, self.snapshot.rows[tasks]
        detour, slowness = np.log1p(self._detour[at]), known["slowness"]
        columns = (
            np.log(self.finish[at] / self._best[tasks]),
            detour,
            known["wait"] * layout.relative_speed[indexes],
            slowness * self._task["job_work"][tasks],
            slowness * self._task["critical"][tasks],
            self.snapshot.graphs.stages.misfit[rows, layout.kind[indexes]] * known["busy"],
            self._light[tasks] * detour,
            self._alone * detour,
            self._alone * known["loss"],
        )
        return known | dict(zip(MORE_PAIR_FEATURES, columns, strict=True))
