"""The times at which each device is free in a plan, and the search for a task's best gap."""

from array import array
from collections.abc import Iterable, Mapping, Sequence

from mrsched.model.arrays import Doubles, Ints, doubles, ints
from mrsched.model.cluster import MB, NEVER_S, Cluster

_ROUNDING: float = 1e-12  # a share of a time, beyond any error in adding to it


class Gaps:
    """The times at which one device is free: some gaps, and all the time from `last_s` on."""

    last_s: float
    _starts_s: list[float]
    _ends_s: list[float]
    _longest_s: float  # no gap is longer

    def __init__(self, from_s: float) -> None:
        self.last_s, self._starts_s, self._ends_s, self._longest_s = from_s, [], [], -1.0

    def _first_ending_from(self, at_s: float) -> int:
        gap = len(self._ends_s)
        while gap:  # most tasks go near the end
            end_s: float = self._ends_s[gap - 1]
            if end_s < at_s:
                break
            gap -= 1
        return gap

    def earliest_s(self, ready_s: float, length_s: float) -> float:
        """Return the earliest start, not before `ready_s`, of a gap that is long enough."""
        if length_s <= self._longest_s:
            for gap in range(self._first_ending_from(ready_s + length_s), len(self._ends_s)):
                start_s: float = self._starts_s[gap]
                end_s: float = self._ends_s[gap]
                if start_s + length_s <= end_s:
                    return start_s if start_s > ready_s else ready_s
        return self.last_s if self.last_s > ready_s else ready_s

    def take(self, start_s: float, finish_s: float) -> None:
        gap = self._first_ending_from(finish_s)
        if gap == len(self._ends_s):
            from_s, self.last_s = self.last_s, finish_s
        else:
            from_s = self._starts_s.pop(gap)
            self._insert(gap, finish_s, self._ends_s.pop(gap))
        self._insert(gap, from_s, start_s)

    def _insert(self, gap: int, from_s: float, until_s: float) -> None:
        if until_s > from_s:
            self._starts_s.insert(gap, from_s)
            self._ends_s.insert(gap, until_s)
            self._longest_s = max(self._longest_s, until_s - from_s + until_s * _ROUNDING)


class Inputs:
    """For each node, when a task could start there and how long it would then read."""

    ready_s: Doubles
    read_s: Doubles

    def __init__(self, ready_s: Sequence[float], read_s: Sequence[float]) -> None:
        self.ready_s, self.read_s = array("d", ready_s), array("d", read_s)

    def on(self, node: int) -> tuple[float, float]:
        return self.ready_s[node], self.read_s[node]

    def add_output(
        self, cluster: Cluster, outputs: dict[int, tuple[int, float]], piece: float
    ) -> None:
        """Add a parent's planned tasks: by node, how many and when the last ends.

        Each has `piece` bytes for the task.
        """
        is_overlapped: bool = cluster.network == "overlapped"
        # As `cluster.transfer_s` has them, which is too slow to call for each pair of nodes
        near_s: float = 1 / (MB * cluster.bandwidth_mb_s)
        far_s: float = 1 / (MB * cluster.cross_rack_mb_s)
        rack_of = cluster.rack_of
        source: int
        count: int
        last_s: float
        node: int
        if not piece:  # then only the last of them all matters
            outputs = {0: (0, max([output[1] for output in outputs.values()]))}
        for source, (count, last_s) in outputs.items():
            rack = rack_of[source]
            for node in range(len(self.ready_s)):
                each_s: float = near_s if rack_of[node] == rack else far_s
                move_s: float = 0.0 if node == source else count * piece * each_s
                if is_overlapped:
                    self.ready_s[node] = max(self.ready_s[node], last_s + move_s)
                else:
                    self.ready_s[node] = max(self.ready_s[node], last_s)
                    self.read_s[node] += move_s


class Timetable:
    """Call `consider` for a task. Then ask for its `best` slot, or `take_best` for each like it."""

    gaps: list[Gaps]  # by device
    _node_of: Sequence[int]
    # The candidate devices, and what the task would take on each
    _count: int
    _devices: Ints
    _ready_s: Doubles
    _start_s: Doubles  # it cannot start before this
    _is_exact: Ints  # whether it can start just then
    _length_s: Doubles
    _cost_s: Doubles  # the length, with any penalty
    _best: int

    def __init__(self, free_s: Iterable[float], node_of: Sequence[int]) -> None:
        self.gaps, self._node_of = [Gaps(from_s) for from_s in free_s], node_of
        size = len(self.gaps)
        self._count = self._best = 0
        self._devices, self._is_exact, self._start_s = ints(size), ints(size), doubles(size)
        self._ready_s, self._length_s, self._cost_s = doubles(size), doubles(size), doubles(size)

    def consider(
        self,
        candidates: Iterable[int],
        run_s: Mapping[int, float],
        inputs: Inputs,
        penalty_s: Mapping[int, float] | None,
    ) -> None:
        self._count = 0
        for device in candidates:
            node: int = self._node_of[device]
            length_s: float = run_s[device]
            length_s += inputs.read_s[node]
            more_s: float = penalty_s[device] if penalty_s else 0.0
            at = self._count
            self._devices[at], self._is_exact[at] = device, 0
            self._start_s[at] = self._ready_s[at] = inputs.ready_s[node]
            self._length_s[at], self._cost_s[at] = length_s, length_s + more_s
            self._count += 1

    def best(self) -> tuple[int, float, float]:
        """Return the device, start and finish with the least finish and penalty."""
        least_s: float = NEVER_S
        for at in range(self._count):
            if self._start_s[at] + self._cost_s[at] >= least_s:
                continue
            if not self._is_exact[at]:
                gaps: Gaps = self.gaps[self._devices[at]]
                self._start_s[at] = gaps.earliest_s(self._ready_s[at], self._length_s[at])
                self._is_exact[at] = 1
            if self._start_s[at] + self._cost_s[at] < least_s:
                least_s, self._best = self._start_s[at] + self._cost_s[at], at
        if least_s == NEVER_S:
            return 0, 0.0, 0.0
        start_s = self._start_s[self._best]
        return self._devices[self._best], start_s, start_s + self._length_s[self._best]

    def take_best(self) -> tuple[int, float, float]:
        device, start_s, finish_s = found = self.best()
        gaps: Gaps = self.gaps[device]
        gaps.take(start_s, finish_s)
        self._is_exact[self._best] = 0  # a booking can only delay the next task, and only there
        return found
