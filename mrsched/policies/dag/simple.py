"""The baselines of the JEDERL paper (Lü et al. 2021, section 3.2)."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal

from mrsched import Action, Job, Order, Stage, Task, View
from mrsched.policies.dag.lottery import Lottery
from mrsched.policies.dag.smallest import SmallestFirst
from mrsched.toolkit import DeviceList, DevicePolicy, JobDict


def _or_first(devices: DeviceList, task: Task, idle: set[int]) -> Task:
    """Return the task, or its stage's first if this one is wide and its block has not arrived."""
    stage = task.stage
    return (
        task if stage.width == 1 or devices.available(task, idle) else next(stage.waiting_tasks())
    )


class Random(DevicePolicy):
    """A random ready task, on a random idle device that can run it."""

    reads_estimates = False
    _lottery: Lottery | None = None

    def decide(self, view: View) -> Iterator[Action]:
        devices = self.devices(view)
        self._lottery = self._lottery or Lottery(view, devices)
        self._lottery.refresh()
        idle = devices.idle()
        while idle and (stage := self._lottery.draw(idle)):
            while (task := stage.task(view.random.randrange(stage.size))).state != "waiting":
                pass
            task = _or_first(devices, task, idle)
            yield devices.assign(task, view.random.choice(devices.available(task, idle)), idle)


class Roulette(DevicePolicy):
    """Round robin: each task, once ready, queues on the next device in turn that can run it."""

    reads_estimates = False

    def __init__(self) -> None:
        self._last_turn: dict[int, int] = {}
        self._turns = 0

    def decide(self, view: View) -> Iterator[Action]:
        devices = self.devices(view)
        idle: set[int] | None = None  # found only once a wide task needs them
        held = devices.held_by_wide_tasks()
        for task in (task for job in view.waiting_jobs for task in job.ready_tasks()):
            if task.stage.width > 1:
                idle = devices.idle() if idle is None else idle
                candidates = devices.available(task, idle)
            else:
                candidates = [
                    device
                    for device in devices.eligible(task.stage)
                    if view.is_up(devices.node_of[device]) and device not in held
                ]
            if candidates:
                device = min(candidates, key=lambda device: self._last_turn.get(device, 0))
                self._turns = self._last_turn[device] = self._turns + 1
                yield devices.assign(task, device, idle or set())
                if task.stage.width > 1:
                    held = devices.held_by_wide_tasks()


class Sjf(DevicePolicy, Order):
    """The smallest ready task first, on the idle device where it ends earliest.

    With `by=job`, the tasks of the job with the least remaining work go first. As an order, it
    ranks a job by its smallest ready task, and the placement picks the task.
    """

    def __init__(self, by: Literal["task", "job"] = "task") -> None:
        self._by = by
        self._by_size: JobDict[Stage, list[Task]] = JobDict()
        self._queue: SmallestFirst | None = None

    def decide(self, view: View) -> Iterator[Action]:
        devices = self.devices(view)
        self.prepare(view)
        self._queue = self._queue or SmallestFirst(view, devices, self._size_s)
        self._queue.refresh()
        idle = devices.idle()
        while idle and (stage := self._queue.find(idle)):
            task = _or_first(devices, self._smallest(stage), idle)
            costs = devices.costs(task)
            device = min(devices.available(task, idle), key=lambda device: sum(costs[device]))
            yield devices.assign(task, device, idle)

    def prepare(self, view: View) -> Iterable[Action]:
        if view.lost_nodes:
            self._by_size.clear()
        for job in view.interrupted:
            for stage in job.stages:
                self._by_size.pop(stage, None)
        return ()

    def jobs(self, view: View) -> Iterable[Job]:
        return view.ordered(self._job_size_s)

    def _job_size_s(self, job: Job) -> float:
        """Return the size of the job's smallest stage whose parents have finished."""
        stages = [stage for stage in job.ready_stages if stage.parents_done]
        return min(map(self._size_s, stages), default=math.inf)

    def _size_s(self, stage: Stage) -> float:
        return (self._smallest(stage) if self._by == "task" else stage.job).remaining_s

    def _smallest(self, stage: Stage) -> Task:
        if (tasks := self._by_size.get(stage)) is None:
            tasks = sorted(stage.waiting_tasks(), key=lambda task: -task.remaining_s)
            self._by_size[stage] = tasks
        while tasks[-1].state != "waiting":
            tasks.pop()
        return tasks[-1]
