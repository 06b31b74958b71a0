"""The future instants that neither an arrival nor a backend's event brings about."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.state import StageState

NO_NODE = -1


class Timers:
    """Holds a policy's wakes, and the times at which a node's device queues can go on."""

    next_s: float
    _heap: list[tuple[float, int]]
    _set: set[tuple[float, int]]

    def __init__(self) -> None:
        self.next_s, self._heap, self._set = NEVER_S, [], set()

    def add(self, at_s: float, node: int = NO_NODE) -> bool:
        """Set a timer. Returns False if it was already set."""
        if (timer := (at_s, node)) in self._set:
            return False
        self._set.add(timer)
        heappush(self._heap, timer)
        self.next_s = min(self.next_s, at_s)
        return True

    def pop_due(self, now: float) -> list[int]:
        """Remove the timers that are due, and return their nodes."""
        nodes = []
        while self._heap and self._heap[0][0] <= now + SAME_INSTANT_S:
            self._set.remove(timer := heappop(self._heap))
            nodes.append(timer[1])
        self.next_s = self._heap[0][0] if self._heap else NEVER_S
        return nodes


class DataArrivals:
    """Tells when the input of a waiting task next reaches a node, on the `overlapped` network.

    The task may start there from then on, so the policy must be called.
    """

    _costs: CostModel
    _heap: list[tuple[float, int, StageState]]
    _counter: Iterator[int]
    _to_check: dict[StageState, None]

    def __init__(self, costs: CostModel) -> None:
        self._costs, self._heap, self._counter, self._to_check = costs, [], count(), {}

    def watch(self, stage: StageState) -> None:
        """Note a stage that may just have come to have waiting tasks and finished parents."""
        self._to_check[stage] = None

    def next_s(self, now: float) -> float:
        stage: StageState
        for stage in self._to_check:
            if stage in stage.job.ready and not stage.unfinished_parents:
                for at_s in self._costs.data_arrivals_s(stage):
                    heappush(self._heap, (at_s, next(self._counter), stage))
        self._to_check.clear()
        while self._heap:
            at_s, _, stage = self._heap[0]
            if at_s > now + SAME_INSTANT_S and stage in stage.job.ready:
                return at_s
            heappop(self._heap)
        return NEVER_S
