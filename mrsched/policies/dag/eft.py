"""Earliest finish time: the device choice of HEFT, made as tasks become ready."""

from collections.abc import Iterator

from mrsched.policies.parts.device_pool import Pool, PoolUser
from mrsched.policies.parts.ranks import upward_ranks
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.view import View


def _first_on_idle(
    pool: Pool, stage: Stage, idle: set[int], free_s: dict[int, float]
) -> tuple[Task, int] | None:
    """Pencil the stage's tasks into `free_s`, until one ends earliest on an idle device."""
    for task in stage.waiting_tasks():
        ends_s = {}
        for host, (ready_s, busy_s) in pool.costs(task).items():
            if host not in free_s:
                free_s[host] = pool.drained_s(host)
            ends_s[host] = max(free_s[host], ready_s) + busy_s
        best = min(ends_s, key=lambda host: (ends_s[host], host not in idle))
        if best in idle:
            return task, best
        free_s[best] = ends_s[best]
    return None


class Eft(PoolUser, Placement):
    """Each ready task goes where it ends earliest, even if it must wait for a busy device.

    A wait is only pencilled in, and is thought over at the next instant, so that a job that
    comes first in the order is never stuck behind a queue. Within a job, the task with the
    longest path ahead of it goes first. A wide task does not wait for better devices.
    """

    def __init__(self) -> None:
        self._ranks: dict[Job, dict[Stage, float]] = {}

    def place(self, view: View, order: Order) -> Iterator[Action]:
        pool = self.enter(view)
        for job in view.departed:
            self._ranks.pop(job, None)
        while view.waiting_count and (action := self._next(view, pool, order)):
            yield action

    def _next(self, view: View, pool: Pool, order: Order) -> Action | None:
        idle = pool.idle()
        free_s: dict[int, float] = {}
        for job in order.jobs(view) if idle else ():
            for stage in self._by_rank(pool, job):
                if idle.isdisjoint(pool.hosts(stage)):
                    continue
                if stage.width == 1:
                    if found := _first_on_idle(pool, stage, idle, free_s):
                        return pool.give(*found, idle)
                elif hosts := pool.takers(task := next(stage.waiting_tasks()), idle):
                    costs = pool.costs(task)
                    return pool.give(task, min(hosts, key=lambda host: costs[host][1]), idle)
                elif order.blocking and not pool.roomy(stage, idle):
                    idle.difference_update(pool.hosts(stage))
        return None

    def _by_rank(self, pool: Pool, job: Job) -> list[Stage]:
        if job not in self._ranks:
            stages = job.stages
            self._ranks[job] = upward_ranks(pool, stages, pool.mean_run_s(stages))
        ready = [stage for stage in job.ready_stages if stage.parents_done]
        return sorted(ready, key=self._ranks[job].__getitem__, reverse=True)
