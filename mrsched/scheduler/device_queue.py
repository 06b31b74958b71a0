"""The tasks that a policy has given to one particular device."""

from collections import deque
from typing import NamedTuple

from mrsched.model.cluster import Device
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.state import StageState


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
