"""The tasks that chose a busy device, and will choose again once it is free."""

from collections import Counter

import numpy as np

from mrsched import Stage, Task

_MOST_FOR_A_DEVICE = 8  # or a large stage could be chosen for all over again at every instant


class Reservations:
    """`until_s` is, for each device, when it would be done with the tasks that wait for it.

    `counts` has the number of each stage's tasks that wait.
    """

    def __init__(self, devices: int) -> None:
        self.until_s = np.zeros(devices)
        self._by_device: dict[int, list[Task]] = {}
        self._tasks: set[Task] = set()
        self.counts: Counter[Stage] = Counter()

    def add(self, task: Task, device: int, end_s: float) -> bool:
        """Let the task wait for the device. Return False if too many do already."""
        tasks = self._by_device.setdefault(device, [])
        self.until_s[device] = end_s
        if len(tasks) == _MOST_FOR_A_DEVICE:
            return False
        tasks.append(task)
        self._tasks.add(task)
        self.counts[task.stage] += 1
        return True

    def release(self, device: int) -> list[Task]:
        """End the wait of a device's tasks, and return them."""
        if tasks := self._by_device.pop(device, []):
            self.until_s[device] = 0
            self._tasks.difference_update(tasks)
            self.counts -= Counter(task.stage for task in tasks)
        return tasks

    def next_task(self, stage: Stage) -> Task:
        """Return the stage's first waiting task without a reservation."""
        return next(task for task in stage.waiting_tasks() if task not in self._tasks)
