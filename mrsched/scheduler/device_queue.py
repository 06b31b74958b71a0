"""The queues of assigned tasks, one for each device that a policy has assigned to."""

from collections import deque

from mrsched.scheduler.state import Attempt, StageState


class Lane:
    __slots__ = ("attempt", "awaited_s", "kind", "node", "queue")

    def __init__(self, node: int, kind: str) -> None:
        self.node, self.kind = node, kind
        self.queue: deque[tuple[StageState, int, float]] = deque()  # and when its data is there
        self.attempt: Attempt | None = None
        self.awaited_s = -1.0  # the data arrival that a timer is already set for
