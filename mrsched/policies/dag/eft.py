"""Earliest finish time: the device choice of HEFT, made as tasks become ready."""

import math
from collections.abc import Iterable, Iterator
from statistics import fmean

from mrsched import Action, Job, Order, Placement, Stage, Task, View, WorkloadTraits
from mrsched.toolkit import DeviceList, JobDict, upward_ranks


class _Instant:
    """What is known of the devices and the tasks' costs while one instant's tasks are given out."""

    def __init__(self, devices: DeviceList) -> None:
        self.devices, self.idle = devices, devices.idle()
        self._drained_s: list[float] = []
        self._costs: dict[object, dict[int, tuple[float, float]]] = {}

    def drained_s(self) -> list[float]:
        """Return a copy of the times at which the devices will be free."""
        if not self._drained_s:
            self._drained_s = list(map(self.devices.drained_s, range(len(self.devices))))
        return self._drained_s[:]

    def costs(self, task: Task) -> dict[int, tuple[float, float]]:
        alike = task if task.replicas else (task.stage, task.remaining_s)
        if alike not in self._costs:
            self._costs[alike] = self.devices.costs(task)
        return self._costs[alike]

    def give(self, task: Task, device: int, usable: set[int]) -> Iterator[Action]:
        """Yield the action that gives the task its device, and note what that took."""
        before = set(usable)
        yield self.devices.assign(task, device, usable)
        for taken in before - usable:
            self.idle.remove(taken)
            self._drained_s[taken] = self.devices.drained_s(taken)


def _first_on_idle(
    now: _Instant, stage: Stage, idle: set[int], free_s: list[float]
) -> tuple[Task, int] | None:
    """Return the stage's first task that ends earliest on an idle device, with that device.

    The tasks before it would rather wait for a busy device, and are added to `free_s`.
    """
    for task in stage.waiting_tasks():
        least_s, best = math.inf, -1
        for device, (ready_s, busy_s) in now.costs(task).items():
            end_s = (ready_s if ready_s > free_s[device] else free_s[device]) + busy_s
            if end_s < least_s or (end_s == least_s and best not in idle and device in idle):
                least_s, best = end_s, device
        if best in idle:
            return task, best
        free_s[best] = least_s
    return None


class Eft(Placement):
    """Each ready task goes where it ends earliest, even if it must wait for a busy device.

    A task that waits is not queued, and chooses again at the next instant, so a job that comes
    first in the order is never stuck behind a queue. Within a job, the task with the longest path
    ahead of it goes first. A wide task does not wait for better devices.
    """

    def __init__(self) -> None:
        self._devices: DeviceList | None = None
        self._ranks: JobDict[Job, dict[Stage, float]] = JobDict()

    def place(self, view: View, order: Order) -> Iterator[Action]:
        devices = self._devices = self._devices or DeviceList(view)
        if not view.waiting_count:
            return
        now = _Instant(devices)
        while view.waiting_count and (usable := set(now.idle)):
            if not (found := self._next(view, order, now, usable)):
                return
            yield from now.give(*found, usable)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_elastic_tasks:
            yield "it runs elastic tasks at the width that they ask for"

    def _next(
        self, view: View, order: Order, now: _Instant, idle: set[int]
    ) -> tuple[Task, int] | None:
        """Return the next task and its device. What a blocked task holds back leaves `idle`."""
        devices, free_s = now.devices, now.drained_s()
        for job in order.jobs(view):
            for stage in self._by_rank(devices, job):
                if idle.isdisjoint(devices.eligible(stage)):
                    continue
                if stage.width == 1:
                    if found := _first_on_idle(now, stage, idle, free_s):
                        return found
                elif candidates := devices.available(task := next(stage.waiting_tasks()), idle):
                    costs = now.costs(task)
                    return task, min(candidates, key=lambda device: costs[device][1])
                elif order.blocking and not devices.with_room(stage, idle):
                    idle.difference_update(devices.eligible(stage))
        return None

    def _by_rank(self, devices: DeviceList, job: Job) -> list[Stage]:
        if job not in self._ranks:
            stages = job.stages
            mean_s = {stage: fmean(devices.stage_run_s(stage).values()) for stage in stages}
            self._ranks[job] = upward_ranks(devices, stages, mean_s)
        ready = [stage for stage in job.ready_stages if stage.parents_done]
        return sorted(ready, key=self._ranks[job].__getitem__, reverse=True)
