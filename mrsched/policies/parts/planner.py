"""Follows a list scheduler's plan, and makes a new one when it is out of date."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from mrsched.inputs.settings import Count
from mrsched.policies.parts.device_list import DeviceList, DevicePolicy, nodes_up
from mrsched.policies.parts.job_window import JobWindow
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
    by least remaining work or by arrival, or merged into one graph. Of a long queue, only the first
    jobs are planned: those within a `window` of that many stages.
    """

    def __init__(
        self, jobs: Literal["shortest", "fifo", "merged"] = "shortest", window: Count = 512
    ) -> None:
        self._is_merged = jobs == "merged"
        self._window = JobWindow(window, by_work=jobs == "shortest")
        self._up: list[bool] = []
        self._queues: dict[int, deque[Task]] = {}
        self._under_way: dict[int, Task] = {}  # a wide task is under its first device
        self._wide: JobDict[Task, tuple[int, ...]] = JobDict()  # with its booked devices
        self._valid_for, self._was_cut_short = math.inf, False

    @abstractmethod
    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        """Book every task of these stages, which come with parents before children."""

    def decide(self, view: View) -> Iterator[Action]:
        devices = self.devices(view)
        if (is_outdated := self._is_outdated(view) or self._valid_for <= 0) or view.arrived:
            jobs = self._window.jobs(view, [task.job for task in self._under_way.values()])
            if is_outdated or not set(view.arrived).isdisjoint(jobs):
                self._replan(view, devices, jobs)
            else:
                self._plan_for_the_rest()
        for device, queue in self._queues.items():
            if queue and device not in self._under_way and queue[0].stage.parents_done:
                yield from self._hand_out(view, devices, queue[0], device)

    def notes_on_run(self) -> Iterable[str]:
        if self._was_cut_short:
            yield "it planned only the jobs at the head of a long queue; see its setting window"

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
        outdated, self._up = up != self._up, up
        for device, task in list(self._under_way.items()):
            if (state := task.state) in ("waiting", "done") or (
                view.departed and not task.job.live
            ):
                del self._under_way[device]
                outdated = outdated or state != "done"
        return outdated

    def _plan_for_the_rest(self) -> None:
        """Have the plan renewed before it runs low, since some jobs are not in it."""
        self._was_cut_short = True
        planned = sum(map(len, self._queues.values()))
        self._valid_for = min(self._valid_for, min(planned, self._window.stages) // 2)

    def _replan(self, view: View, devices: DeviceList, jobs: list[Job]) -> None:
        plan = Plan(view, devices, jobs, self._under_way)
        for batch in [jobs] if self._is_merged else [[job] for job in jobs]:
            if stages := [stage for job in batch for stage in job.stages if stage in plan.tasks]:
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
        if self._window.is_cut:
            self._plan_for_the_rest()
