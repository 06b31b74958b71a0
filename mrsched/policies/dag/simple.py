"""The baselines of the JEDERL paper (Lü et al. 2021, section 3.2)."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal

from mrsched.policies.parts.device_pool import PoolUser
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.policy import Order, Policy
from mrsched.scheduler.view import View


class Random(PoolUser, Policy):
    """A random ready task, on a random idle device that can run it."""

    reads_estimates = False

    def decide(self, view: View) -> Iterator[Action]:
        pool = self.enter(view)
        idle = pool.idle()
        while stages := pool.startable(idle):
            (stage,) = view.random.choices(stages, [stage.waiting for stage in stages])
            while (task := stage.task(view.random.randrange(stage.size))).state != "waiting":
                pass
            task = pool.able(task, idle)
            yield pool.give(task, view.random.choice(pool.takers(task, idle)), idle)


class Roulette(PoolUser, Policy):
    """Round robin: each task, once ready, queues on the next device in turn that can run it."""

    reads_estimates = False

    def __init__(self) -> None:
        self._last_turn: dict[int, int] = {}
        self._turns = 0

    def decide(self, view: View) -> Iterator[Action]:
        pool = self.enter(view)
        idle: set[int] | None = None  # found only once a wide task needs them
        for task in (task for job in view.waiting_jobs for task in job.ready_tasks()):
            if task.stage.width > 1:
                idle = pool.idle() if idle is None else idle
                hosts = pool.takers(task, idle)
            else:
                hosts = [
                    host
                    for host in pool.hosts(task.stage)
                    if view.is_up(pool.devices[host].node) and host not in pool.held
                ]
            if hosts:
                host = min(hosts, key=lambda host: self._last_turn.get(host, 0))
                self._turns = self._last_turn[host] = self._turns + 1
                yield pool.give(task, host, idle or set())


class Sjf(PoolUser, Policy, Order):
    """The smallest ready task first, on the idle device where it ends earliest.

    With `by=job`, the tasks of the job with the least remaining work go first. As an order, it
    ranks a job by its smallest ready task, and the placement picks the task.
    """

    def __init__(self, by: Literal["task", "job"] = "task") -> None:
        self._by = by
        self._by_size: dict[Stage, list[Task]] = {}

    def decide(self, view: View) -> Iterator[Action]:
        pool = self.enter(view)
        self.prepare(view)
        idle = pool.idle()
        while stages := pool.startable(idle):
            stage = min(stages, key=self._size_s)
            task = pool.able(self._smallest(stage), idle)
            costs = pool.costs(task)
            host = min(pool.takers(task, idle), key=lambda host: sum(costs[host]))
            yield pool.give(task, host, idle)

    def prepare(self, view: View) -> Iterable[Action]:
        if view.lost_nodes:
            self._by_size.clear()
        for job in (*view.departed, *view.interrupted):
            for stage in job.stages:
                self._by_size.pop(stage, None)
        return ()

    def jobs(self, view: View) -> Iterable[Job]:
        return view.ordered(self._job_size_s)

    def _job_size_s(self, job: Job) -> float:
        """Stages that could only wait for their parents count last."""
        stages = [stage for stage in job.ready_stages if stage.parents_done]
        return min(map(self._size_s, stages), default=math.inf)

    def _size_s(self, stage: Stage) -> float:
        return (self._smallest(stage) if self._by == "task" else stage.job).remaining_s

    def _smallest(self, stage: Stage) -> Task:
        if stage not in self._by_size:
            self._by_size[stage] = sorted(stage.waiting_tasks(), key=lambda task: -task.remaining_s)
        tasks = self._by_size[stage]
        while tasks[-1].state != "waiting":
            tasks.pop()
        return tasks[-1]
