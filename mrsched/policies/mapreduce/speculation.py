"""Speculative execution as in Hadoop 0.21 (after LATE: Zaharia et al., OSDI 2008)."""

import math
from collections.abc import Iterator

from mrsched import Action, Job, Policy, Running, Stage, Start, View, Wake
from mrsched.toolkit import JobDict

# A job may have as many backups as the largest of these allows.
_LEAST_BACKUPS, _SHARE_OF_SLOTS, _SHARE_OF_RUNNING = 10, 0.01, 0.1
_CHECKS_PER_QUIET_SPELL = 1000


class _Rates:
    """The spread of a stage's progress rates."""

    def __init__(self, count: int = 0, total: float = 0.0, squares: float = 0.0) -> None:
        self.count, self.total, self.squares = count, total, squares

    def add(self, rate: float) -> None:
        self.count += 1
        self.total += rate
        self.squares += rate * rate

    def slow_below(self) -> float:
        mean = self.total / self.count
        deviation = math.sqrt(max(0.0, self.squares / self.count - mean * mean))
        return min(mean - deviation * (1 - 1e-9), mean * 0.999)


def _rate(run: Running, now: float) -> float | None:
    """Return the share of its task that an attempt does each second, or None before it works."""
    work_s, gained_s = run.task.work_s, run.gained_s
    return gained_s / work_s / (now - run.start_s) if gained_s and work_s else None


def _backups_left(view: View, job: Job) -> int:
    tasks = len({run.task for run in job.running})
    cap = max(_LEAST_BACKUPS, _SHARE_OF_SLOTS * sum(view.cluster.slots), _SHARE_OF_RUNNING * tasks)
    return int(cap) - (len(job.running) - tasks)


class Speculating(Policy):
    """Gives the devices that another policy leaves free to backups of slow tasks.

    A task is slow if it has run for `after_s` at a rate one standard deviation below its stage's
    mean. The one with the longest time left goes first.
    """

    def __init__(self, policy: Policy, after_s: float) -> None:
        self._policy, self._after_s = policy, after_s
        self.reads_estimates = True  # a share of a task's work tells its length
        self.obeys_queues = policy.obeys_queues
        self._finished: JobDict[Stage, _Rates] = JobDict()
        self._period_s = max(after_s / 20, 0.05)
        self._check_s = self._changed_s = 0.0

    def decide(self, view: View) -> Iterator[Action]:
        yield from self._policy.decide(view) or ()
        for run in view.finished:
            if rate := _rate(run, view.now):
                self._finished.setdefault(run.task.stage, _Rates()).add(rate)
        if view.changed(self):
            self._changed_s = view.now
            if self._check_s > view.now + self._period_s:
                self._check_s = view.now
        if view.now < self._check_s:
            return
        slow = self._slow_runs(view) if view.free() else []
        left = {job: _backups_left(view, job) for job in {run.task.job for run in slow}}
        for run in slow:
            if left[run.task.job] > 0 and (allocation := view.allocate_backup(run.task)):
                left[run.task.job] -= 1
                yield Start(run.task, allocation, backup=True)
        if view.running:
            # The longer no task has started or ended, the less another check can find.
            quiet_s = view.now - self._changed_s
            self._check_s = view.now + max(self._period_s, quiet_s / _CHECKS_PER_QUIET_SPELL)
            yield Wake(self._check_s)

    def _slow_runs(self, view: View) -> list[Running]:
        by_stage: dict[Stage, list[tuple[Running, float]]] = {}
        for run in view.running:
            if rate := _rate(run, view.now):
                by_stage.setdefault(run.task.stage, []).append((run, rate))
        slow = []
        for stage, runs in by_stage.items():
            if stage.waiting or not stage.parents_done:
                continue
            rates = _Rates(**vars(self._finished.get(stage, _Rates())))
            for _, rate in runs:
                rates.add(rate)
            backed_up = {run.task for run, _ in runs if len(run.task.running) > 1}
            slow += [
                (run.task.remaining_s / run.task.work_s / rate, run)
                for run, rate in runs
                if rate <= rates.slow_below()
                and view.now - run.start_s >= self._after_s
                and run.task not in backed_up
            ]
        return [run for _, run in sorted(slow, key=lambda pair: -pair[0])]
