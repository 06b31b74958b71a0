"""Checks each action of a policy, and hands the legal ones to the tracker."""

import math
from collections import Counter
from collections.abc import Sequence
from operator import index as as_integer
from typing import Any

from mrsched.model.cluster import SAME_INSTANT_S, Allocation, Cluster, Device
from mrsched.scheduler.actions import (
    Action,
    Assign,
    Cap,
    IllegalActionError,
    Reject,
    Resize,
    Start,
    Stop,
    Wake,
)
from mrsched.scheduler.allocator import Allocator
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.devices import DeviceGroup, Devices
from mrsched.scheduler.handles import Job, Task
from mrsched.scheduler.offers import Offers
from mrsched.scheduler.state import StageState
from mrsched.scheduler.status import RUNNING, WAITING
from mrsched.scheduler.tracker import Tracker


class ActionValidator:
    _tracker: Tracker
    _allocator: Allocator
    _cluster: Cluster
    _devices: Devices
    _offers: Offers
    starts: int  # by `try_start`, since the decider last counted them
    is_direct: bool  # whether no other code stands between the decider and a policy's streams

    def __init__(self, tracker: Tracker, allocator: Allocator) -> None:
        self._tracker, self._allocator, self._cluster = tracker, allocator, tracker.cluster
        self._devices, self._offers = tracker.devices, tracker.offers
        self.starts, self.is_direct = 0, False

    def apply(self, action: Action) -> bool:
        """Carry out an action, or raise IllegalActionError and change nothing.

        Returns False for a Wake that was already set.
        """
        if isinstance(action, Start):
            self._start(action)
            return True
        tracker = self._tracker
        if isinstance(action, Wake):
            at_s = action.at_s
            if not isinstance(at_s, (int, float)) or not tracker.clock.now < at_s < math.inf:
                raise IllegalActionError("the time must be a finite number, later than now")
            return tracker.timers.add(at_s)
        if isinstance(action, Assign):
            self._assign(action)
        elif isinstance(action, Stop):
            task = self._task(action.task, RUNNING)
            for attempt in task._stage.copies(task._index):
                self._reclaim(attempt)
            tracker.stop(task._stage, task._index, action.keep_progress)
        elif isinstance(action, Resize):
            self._resize(action)
        elif isinstance(action, Cap):
            self._cap(action)
        elif isinstance(action, Reject):
            self._reject(action)
        else:
            raise IllegalActionError("it is not a Start, Assign, Stop, Resize, Cap, Wake or Reject")
        tracker.device_queues.dispatch()
        return True

    def try_start(self, stage: StageState, index: int, node: int) -> bool:
        """Start a task on a node if that is plainly legal, and it takes any one device.

        Otherwise do nothing and return False: a Start will then get all the checks.
        """
        tracker = self._tracker
        if not stage.simple or stage.unfinished_parents or tracker.costs.is_overlapped:
            return False
        if not stage.job.live or stage.job.clock is not tracker.clock:
            return False
        if stage.status[index] != WAITING or not 0 <= node < len(self._devices.free_on):
            return False
        group: DeviceGroup | None = self._devices.fastest[node]
        while group is not None and not group.free:
            group = group.slower
        if group is None or not self._offers.has(node):
            return False
        self.starts += 1
        self._offers.started(node)
        tracker.start_in(group, stage, index, group.single, None)
        return True

    def _task(self, given: object, status: int) -> Task:
        if not isinstance(given, Task):
            raise IllegalActionError("its first argument must be a task from the view")
        task: Task = given
        stage = task._stage
        if not stage.job.live or stage.job.clock is not self._tracker.clock:
            raise IllegalActionError("the job has ended")
        if stage.status[task._index] != status:
            raise IllegalActionError(f"the task is {task.state}")
        return task

    def _node(self, node: Any) -> int:
        nodes = len(self._devices.up)
        try:
            number: int = node if type(node) is int else as_integer(node)
            if 0 <= number < nodes:
                return number
        except (TypeError, OverflowError):
            pass
        raise IllegalActionError(f"{node!r} is not a node; nodes are the numbers 0 to {nodes - 1}")

    def _name(self, node: int) -> str:
        return self._cluster.nodes[node].name

    def _start(self, action: Start) -> None:
        on, backup = action.on, action.backup
        task = self._task(action.task, RUNNING if backup else WAITING)
        stage, index = task._stage, task._index
        if not stage.runnable:
            raise IllegalActionError("its parents have not finished")
        allocation: Allocation | None
        node: int
        devices: Sequence[Device] | None = None
        if type(on) is not int and isinstance(on, (list, tuple)):
            if _names_devices(on):
                devices = self._idle_devices(stage, on)
                counts = Counter([(one.node, one.kind) for one in devices])
                on = [(*group, count) for group, count in counts.items()]
            allocation = self._allocation(stage, on)
        else:
            node = self._node(on)
            allocation = self._allocator.allocate(stage, node, stage.width)
            if allocation is None:
                raise IllegalActionError(f"{self._name(node)} has no free device that fits it")
        node = allocation[0][0]
        if not backup and not self._offers.has(node):
            raise IllegalActionError(f"{self._name(node)} is not on offer until its heartbeat")
        ready_s = self._tracker.costs.data_ready_s(stage, index, node)
        if ready_s > self._tracker.clock.now + SAME_INSTANT_S:
            raise IllegalActionError(f"its data arrives at {ready_s:g} s; use Assign to queue it")
        if not backup:
            self._offers.started(node)
        self._tracker.start(stage, index, allocation, devices)

    def _idle_devices(self, stage: StageState, given: Sequence[object]) -> list[Device]:
        named = [one for one in given if isinstance(one, Device)]
        devices = [self._device(stage, node, kind, slot) for node, kind, slot in named]
        if len(set(devices)) < len(given):
            raise IllegalActionError("a list of Devices must hold nothing else, and each only once")
        for device in devices:
            if (queue := self._tracker.device_queues.get(device)) and queue.attempt:
                node, kind, slot = device
                raise IllegalActionError(f"{kind} slot {slot} of {self._name(node)} is busy")
        return devices

    def _device(self, stage: StageState, node: Any, kind: str, slot: Any) -> Device:
        node = self._node(node)
        self._check_kind(stage, node, kind)
        if slot not in range(self._cluster.nodes[node].devices[kind]):
            raise IllegalActionError(f"{self._name(node)} has no {kind} slot {slot!r}")
        return Device(node, kind, slot)

    def _allocation(
        self, stage: StageState, parts: Sequence[tuple[int, str, int]], held: Allocation = ()
    ) -> Allocation:
        try:
            allocation = tuple([(self._node(n), str(kind), as_integer(c)) for n, kind, c in parts])
        except (TypeError, ValueError):
            raise IllegalActionError("devices must be a list of (node, kind, count)") from None
        if len(allocation) > 1:
            if len({part[:2] for part in allocation}) < len(allocation):
                raise IllegalActionError("it names one node's devices twice")
            if stage.spec.one_node:
                raise IllegalActionError("the task's devices must all be on one node")
        if (width := sum([part[2] for part in allocation])) != stage.width:
            least, most = stage.widths()
            if not least <= width <= most:
                wanted = f"{least}" if least == most else f"{least} to {most}"
                raise IllegalActionError(f"it gives {width} devices to a task that takes {wanted}")
        own = {(node, kind): count for node, kind, count in held}
        for node, kind, count in allocation:
            self._check_kind(stage, node, kind)
            free = self._devices.free(node, kind) + own.get((node, kind), 0)
            if not 0 < count <= free:
                raise IllegalActionError(f"{self._name(node)} has {free} {kind} free, not {count}")
        if stage.unfinished_parents and not self._tracker.ramp_up.admits(stage, allocation):
            raise IllegalActionError("slow-start tasks already hold all that they may")
        if stage.memory_mb:
            self._check_memory(stage, allocation, held)
        return allocation

    def _check_memory(self, stage: StageState, allocation: Allocation, held: Allocation) -> None:
        gained: dict[int, int] = {}
        for node, _, count in allocation:
            gained[node] = gained.get(node, 0) + count
        for node, count in gained.items():
            own = sum([part[2] for part in held if part[0] == node])
            if (count - own) * stage.memory_mb > self._devices.memory_mb[node] + 1e-6:
                raise IllegalActionError(f"{self._name(node)} has too little memory free")

    def _check_kind(self, stage: StageState, node: int, kind: str) -> None:
        if kind not in self._cluster.nodes[node].devices:
            raise IllegalActionError(f"{self._name(node)} has no {kind!r} device")
        if stage.work_by_kind is not None and kind not in stage.work_by_kind:
            raise IllegalActionError(
                f"the task runs on {', '.join(stage.work_by_kind)}, not on {kind}"
            )
        if not self._devices.up[node]:
            raise IllegalActionError(f"{self._name(node)} is down")

    def _assign(self, action: Assign) -> None:
        task = self._task(action.task, WAITING)
        stage, index = task._stage, task._index
        device = self._device(stage, action.node, action.kind, action.slot)
        spec = self._cluster.nodes[device.node]
        if stage.unfinished_parents:
            raise IllegalActionError("its parents have not finished")
        if stage.width != 1:
            raise IllegalActionError("only a task of width 1 can be queued on a device")
        if stage.memory_mb > spec.memory_mb:
            raise IllegalActionError(f"{spec.name} has too little memory")
        self._tracker.device_queues.assign(stage, index, device)

    def _sole_attempt(self, given: object) -> Attempt:
        task = self._task(given, RUNNING)
        stage, index = task._stage, task._index
        attempt, *backups = stage.copies(index)
        if backups or stage.unfinished_parents:
            raise IllegalActionError("the task has a backup, or is waiting for its parents")
        return attempt

    def _reclaim(self, attempt: Attempt) -> None:
        for node, _, _ in attempt.allocation:
            self._offers.reclaimed(node)

    def _reject(self, action: Reject) -> None:
        if not isinstance(action.job, Job):
            raise IllegalActionError("its first argument must be a job from the view")
        if (job := action.job._state) not in self._tracker.jobs:
            raise IllegalActionError("the job has ended")
        for attempt in job.attempts():
            self._reclaim(attempt)
        self._tracker.reject(job, str(action.reason))

    def _resize(self, action: Resize) -> None:
        attempt = self._sole_attempt(action.task)
        if isinstance(action.on, Sequence) and _names_devices(action.on):
            raise IllegalActionError("it takes a list of (node, kind, count), not of Devices")
        allocation = self._allocation(attempt.stage, action.on, attempt.allocation)
        if set(allocation) != set(attempt.allocation):
            self._reclaim(attempt)
            self._tracker.alter(attempt, allocation, attempt.cap_w)

    def _cap(self, action: Cap) -> None:
        attempt, watts = self._sole_attempt(action.task), action.watts
        if watts is not None and not (isinstance(watts, (int, float)) and watts > 0):
            raise IllegalActionError("a cap must be more than 0 W")
        if watts != attempt.cap_w:
            self._tracker.alter(attempt, attempt.allocation, watts)


def _names_devices(parts: Sequence[object]) -> bool:
    return True in [isinstance(part, Device) for part in parts]
