"""What the list schedulers share: following a plan, and making a new one when it is overtaken."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Literal

from mrsched.policies.parts.device_pool import Pool, PoolUser
from mrsched.policies.parts.plan import Plan
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.policy import Policy
from mrsched.scheduler.view import View


class Planner(PoolUser, Policy):
    """Each device keeps to the planned order, not to the planned times, so estimates may be wrong.

    The plan is made anew when a job arrives, a task fails, a node comes or goes, or it runs low.
    The algorithms are published for one graph. `jobs` says how to take several: one after another,
    by least remaining work or by arrival, or merged into one graph.
    """

    def __init__(self, jobs: Literal["shortest", "fifo", "merged"] = "shortest") -> None:
        self._jobs = jobs
        self._up: list[bool] = []
        self._queues: dict[int, deque[Task]] = {}
        self._under_way: dict[int, Task] = {}  # a wide task is under its first device
        self._wide: dict[Task, tuple[int, ...]] = {}
        self._lasts = math.inf

    @abstractmethod
    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        """Book every task of these stages, which come with parents before children."""

    def decide(self, view: View) -> Iterator[Action]:
        pool = self.enter(view)
        if self._overtaken(view, pool) or self._lasts <= 0:
            self._replan(view, pool)
        for host, queue in self._queues.items():
            if queue and host not in self._under_way and queue[0].stage.parents_done:
                yield from self._hand_out(pool, queue[0], host)

    def _hand_out(self, pool: Pool, task: Task, host: int) -> Iterator[Action]:
        """A wide task goes once it is next on all of its devices."""
        hosts = self._wide.get(task, (host,))
        if any(h in self._under_way or h in pool.held or self._queues[h][0] != task for h in hosts):
            return
        action = pool.start_on(task, hosts) if len(hosts) > 1 else pool.give(task, host, set())
        if action:
            for one in hosts:
                self._queues[one].popleft()
            self._under_way[hosts[0]] = task
            self._lasts -= 1
            yield action

    def _overtaken(self, view: View, pool: Pool) -> bool:
        up = pool.up()
        overtaken, self._up = bool(view.arrived) or up != self._up, up
        for host, task in list(self._under_way.items()):
            if (state := task.state) in ("waiting", "done") or (
                view.departed and not task.job.live
            ):
                del self._under_way[host]
                overtaken = overtaken or state != "done"
        return overtaken

    def _replan(self, view: View, pool: Pool) -> None:
        batches = self._batches(view.jobs)
        plan = Plan(view, pool, [job for jobs in batches for job in jobs], self._under_way)
        for jobs in batches:
            if stages := [stage for job in jobs for stage in job.stages if stage in plan.tasks]:
                self.schedule(plan, stages)
        self._queues, self._wide, self._lasts = {}, {}, plan.lasts
        # The sort is stable, so tasks of no length stay behind their parents.
        for task, slot in sorted(plan.booked, key=lambda booked: booked[1][1:3]):
            if slot.others:
                self._wide[task] = (slot.host, *slot.others)
            for host in (slot.host, *slot.others):
                self._queues.setdefault(host, deque()).append(task)

    def _batches(self, jobs: list[Job]) -> list[list[Job]]:
        if self._jobs == "merged":
            return [jobs]
        if self._jobs == "shortest":
            jobs.sort(key=lambda job: job.remaining_s)
        return [[job] for job in jobs]
