"""Follows a list scheduler's plan, and makes a new one when it is out of date."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Literal

from mrsched.policies.parts.device_list import DeviceList, DevicePolicy, nodes_up
from mrsched.policies.parts.plan import Plan
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.job_dict import JobDict
from mrsched.scheduler.view import View


class Planner(DevicePolicy):
    """The base of list schedulers such as HEFT. A subclass fills in the plan.

    Each device keeps to the planned order, not to the planned times, so estimates may be wrong. The
    plan is made anew when a job arrives, a task fails, a node comes or goes, or it runs low.

    The algorithms are published for one graph. `jobs` says how to take several: one after another,
    by least remaining work or by arrival, or merged into one graph.
    """

    def __init__(self, jobs: Literal["shortest", "fifo", "merged"] = "shortest") -> None:
        self._jobs = jobs
        self._up: list[bool] = []
        self._queues: dict[int, deque[Task]] = {}
        self._under_way: dict[int, Task] = {}  # a wide task is under its first device
        self._wide: JobDict[Task, tuple[int, ...]] = JobDict()  # with its booked devices
        self._valid_for = math.inf

    @abstractmethod
    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        """Book every task of these stages, which come with parents before children."""

    def decide(self, view: View) -> Iterator[Action]:
        devices = self.devices(view)
        if self._is_outdated(view) or self._valid_for <= 0:
            self._replan(view, devices)
        for device, queue in self._queues.items():
            if queue and device not in self._under_way and queue[0].stage.parents_done:
                yield from self._hand_out(view, devices, queue[0], device)

    def _hand_out(
        self, view: View, devices: DeviceList, task: Task, device: int
    ) -> Iterator[Action]:
        """Give the task its device. A wide task goes once it is next on all of its devices."""
        booked = self._wide.get(task, (device,))
        for one in booked:
            if view.assigned(*view.cluster.devices[one]) or self._queues[one][0] != task:
                return
        if len(booked) == 1:
            action = devices.assign(task, device, set())
        elif devices.with_room(task.stage, booked) and view.fits(task, devices.node_of[booked[0]]):
            action = devices._start(task, booked)
        else:
            return
        for one in booked:
            self._queues[one].popleft()
        self._under_way[booked[0]] = task
        self._valid_for -= 1
        yield action

    def _is_outdated(self, view: View) -> bool:
        up = nodes_up(view)
        outdated, self._up = bool(view.arrived) or up != self._up, up
        for device, task in list(self._under_way.items()):
            if (state := task.state) in ("waiting", "done") or (
                view.departed and not task.job.live
            ):
                del self._under_way[device]
                outdated = outdated or state != "done"
        return outdated

    def _replan(self, view: View, devices: DeviceList) -> None:
        batches = self._batches(view.jobs)
        plan = Plan(view, devices, [job for jobs in batches for job in jobs], self._under_way)
        for jobs in batches:
            if stages := [stage for job in jobs for stage in job.stages if stage in plan.tasks]:
                self.schedule(plan, stages)
        self._queues, self._valid_for = {}, plan._valid_for
        self._wide.clear()
        # The sort is stable, so tasks of no length stay behind their parents.
        for task, slot in sorted(
            plan._bookings, key=lambda pair: (pair[1].start_s, pair[1].finish_s)
        ):
            if slot.other_devices:
                self._wide[task] = (slot.device, *slot.other_devices)
            for device in (slot.device, *slot.other_devices):
                self._queues.setdefault(device, deque()).append(task)

    def _batches(self, jobs: list[Job]) -> list[list[Job]]:
        if self._jobs == "merged":
            return [jobs]
        if self._jobs == "shortest":
            jobs.sort(key=lambda job: job.remaining_s)
        return [[job] for job in jobs]
