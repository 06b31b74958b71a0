"""Earliest finish time: the device choice of HEFT, made as tasks become ready."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from mrsched import Action, Job, Order, Placement, Stage, Task, View, WorkloadTraits
from mrsched.toolkit import DeviceList, JobDict, upward_ranks


def _first_on_idle(
    devices: DeviceList, stage: Stage, idle: set[int], free_s: dict[int, float]
) -> tuple[Task, int] | None:
    """Return the stage's first task that ends earliest on an idle device, with that device.

    The tasks before it would rather wait for a busy device, and are added to `free_s`.
    """
    for task in stage.waiting_tasks():
        ends_s = {}
        for device, (ready_s, busy_s) in devices.costs(task).items():
            if device not in free_s:
                free_s[device] = devices.drained_s(device)
            ends_s[device] = max(free_s[device], ready_s) + busy_s
        best = min(ends_s, key=lambda device: (ends_s[device], device not in idle))
        if best in idle:
            return task, best
        free_s[best] = ends_s[best]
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
        while view.waiting_count and (action := self._next(view, devices, order)):
            yield action

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_elastic_tasks:
            yield "it runs elastic tasks at the width that they ask for"

    def _next(self, view: View, devices: DeviceList, order: Order) -> Action | None:
        idle = devices.idle()
        free_s: dict[int, float] = {}
        for job in order.jobs(view) if idle else ():
            for stage in self._by_rank(devices, job):
                if idle.isdisjoint(devices.eligible(stage)):
                    continue
                if stage.width == 1:
                    if found := _first_on_idle(devices, stage, idle, free_s):
                        return devices.assign(*found, idle)
                elif candidates := devices.available(task := next(stage.waiting_tasks()), idle):
                    costs = devices.costs(task)
                    return devices.assign(
                        task, min(candidates, key=lambda device: costs[device][1]), idle
                    )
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
