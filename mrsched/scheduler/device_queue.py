"""The tasks that a policy has given to one particular device."""

from collections import deque
from typing import NamedTuple

from mrsched.model.cluster import Device
from mrsched.scheduler.state import Attempt, StageState


class QueuedTask(NamedTuple):
    stage: StageState
    task: int
    data_ready_s: float


class DeviceQueue:
    __slots__ = ("attempt", "device", "tasks")

    def __init__(self, device: Device) -> None:
        self.device = device
        self.attempt: Attempt | None = None  # the one that holds the device
        self.tasks: deque[QueuedTask] = deque()
