"""The part of the tracker that holds the tasks which a policy has given to particular devices."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mrsched.model.cluster import SAME_INSTANT_S, Device
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.state import StageState
from mrsched.scheduler.status import ASSIGNED

if TYPE_CHECKING:
    from mrsched.scheduler.tracker import Tracker


class QueuedTask(NamedTuple):
    stage: StageState
    task: int
    data_ready_s: float


class DeviceQueue:
    device: Device
    attempt: Attempt | None  # the one that holds the device
    tasks: deque[QueuedTask]

    def __init__(self, device: Device) -> None:
        self.device, self.attempt, self.tasks = device, None, deque()


class DeviceQueues:
    by_node: dict[int, dict[Device, DeviceQueue]]
    to_dispatch: dict[int, None]  # the nodes on which a task's turn may have come
    _tracker: Tracker

    def __init__(self, tracker: Tracker) -> None:
        self.by_node, self.to_dispatch, self._tracker = {}, {}, tracker

    def get(self, device: Device) -> DeviceQueue | None:
        """Return a device's queue, or None if no task was ever given to that device."""
        return self.by_node.get(device.node, {}).get(device)

    def of(self, device: Device) -> DeviceQueue:
        queues = self.by_node.setdefault(device.node, {})
        if device not in queues:
            queues[device] = DeviceQueue(device)
        return queues[device]

    def assign(self, stage: StageState, index: int, device: Device) -> None:
        ready_s = self._tracker.costs.data_ready_s(stage, index, device.node)
        self.of(device).tasks.append(QueuedTask(stage, index, ready_s))
        stage.take(index, ASSIGNED)
        stage.job.count_assigned(stage, 1)
        self._tracker.job_changed(stage.job)
        self.to_dispatch[device.node] = None

    def dispatch(self) -> None:
        """Start the assigned tasks whose turn has come."""
        if not self.to_dispatch:
            return
        tracker, nodes = self._tracker, self.to_dispatch
        now, self.to_dispatch = tracker.clock.now, {}
        queue: DeviceQueue
        stage: StageState
        for node in nodes:
            for device, queue in self.by_node.get(node, {}).items():
                if queue.attempt is not None or not queue.tasks:
                    continue
                stage, index, ready_s = queue.tasks[0]
                if ready_s > now + SAME_INSTANT_S:
                    tracker.timers.add(ready_s, node)
                elif not tracker.devices.room(node, device.kind, stage.memory_mb):
                    continue
                elif not tracker.offers.has(node):
                    tracker.timers.add(tracker.offers.book(node, now), node)
                else:
                    tracker.offers.started(node)
                    queue.tasks.popleft()
                    stage.job.count_assigned(stage, -1)
                    tracker.start(stage, index, ((node, device.kind, 1),), (device,))

    def unassign(self, applies: Callable[[int, StageState], bool]) -> None:
        """Make the queued tasks wait again for which `applies(node, stage)` is true."""
        for node, queues in self.by_node.items():
            for queue in queues.values():
                for queued in [one for one in queue.tasks if applies(node, one.stage)]:
                    queue.tasks.remove(queued)
                    queued.stage.job.count_assigned(queued.stage, -1)
                    self._tracker.requeue(queued.stage, queued.task)
                    self.to_dispatch[node] = None
