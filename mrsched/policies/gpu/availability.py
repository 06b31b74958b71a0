"""How many devices will be free at each time, by the estimates."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from mrsched import Stage, Task, View
from mrsched.toolkit import DeviceList

_LEAST_S = 1e-3  # a task of no length still needs its devices for a moment


class Reservation(NamedTuple):
    """It starts at infinity if too few devices are up."""

    start_s: float
    end_s: float
    kind: str
    width: int


class Profile:
    """The free devices of one kind: `counts[n]` from `times_s[n]` until the next time."""

    def __init__(self, changes: Mapping[float, int]) -> None:
        self.times_s = sorted(changes)
        self.counts = list(accumulate(map(changes.__getitem__, self.times_s)))

    def earliest_s(self, width: int, length_s: float) -> float:
        """Return the first time from which that many devices stay free for that long."""
        start_s = end_s = math.inf
        for at_s, count in zip(self.times_s, self.counts, strict=True):
            if end_s <= at_s:
                break
            if count < width:
                start_s = end_s = math.inf
            elif start_s == math.inf:
                start_s, end_s = at_s, at_s + length_s
        return start_s

    def shortage_s(self, width: int, after_s: float) -> float:
        """Return when the first later step with fewer devices begins."""
        for step in range(bisect_right(self.times_s, after_s), len(self.counts)):
            if self.counts[step] < width:
                return self.times_s[step]
        return math.inf

    def add(self, from_s: float, until_s: float, count: int) -> None:
        if from_s < math.inf:
            counts = self.counts
            for step in range(self._step_at(from_s), self._step_at(until_s)):
                counts[step] += count

    def _step_at(self, at_s: float) -> int:
        """Return the step that begins at this time, splitting one if need be. The past is now."""
        after = bisect_right(self.times_s, at_s)
        if after and self.times_s[after - 1] < at_s:
            self.times_s.insert(after, at_s)
            self.counts.insert(after, self.counts[after - 1])
            return after
        return max(0, after - 1)


class Kinds:
    """Tells which kinds of device a task fits on, and how long it may hold them."""

    def __init__(self, view: View) -> None:
        self._devices, self._nodes = DeviceList(view), view.cluster.nodes
        self._known: dict[tuple[object, ...], dict[str, int]] = {}

    def lengths_s(self, view: View, task: Task) -> dict[str, float]:
        """Return its time on each such kind, on the node where that is slowest."""
        launch_s = view.cluster.launch_s
        return {
            kind: max(launch_s + view.run_s(task, node, kind), _LEAST_S)
            for kind, node in self._slowest_nodes(task.stage).items()
        }

    def _slowest_nodes(self, stage: Stage) -> dict[str, int]:
        need, devices = (stage.kinds, stage.memory_mb, stage.width), self._devices
        if need not in self._known:
            found = [
                (devices.kind_of[one], devices.node_of[one]) for one in devices.eligible(stage)
            ]
            found.sort(key=lambda pair: -self._nodes[pair[1]].speed[pair[0]])
            self._known[need] = dict(found)
        return self._known[need]


class Availability:
    """A profile for each kind. A task that has outlasted its estimate is expected to end now.

    Once `enough` devices of every kind are free, the tasks that end later are left out.
    """

    def __init__(
        self, view: View, kinds: Kinds, taken: Iterable[Reservation] = (), enough: float = math.inf
    ) -> None:
        self._view, self._kinds = view, kinds
        free = {kind: view.free(None, kind) for kind in view.cluster.kinds}
        changes = {kind: defaultdict(int, {view.now: count}) for kind, count in free.items()}
        for run in view.finishing():
            if min(free.values()) >= enough:
                break
            for _, kind, count in run.allocation:
                changes[kind][run.finish_s] += count
                free[kind] += count
        now = view.now
        for start_s, end_s, kind, width in taken:
            if start_s < math.inf:
                changes[kind][max(start_s, now)] -= width
                changes[kind][max(end_s, now)] += width
        self.profiles = {kind: Profile(own) for kind, own in changes.items()}

    def earliest(self, task: Task) -> Reservation:
        """Return the reservation that starts first, and of those the shortest."""
        width, options = task.stage.width, []
        for kind, length_s in self._kinds.lengths_s(self._view, task).items():
            start_s = self.profiles[kind].earliest_s(width, length_s)
            options.append(Reservation(start_s, start_s + length_s, kind, width))
        return min(options)

    def take(self, slot: Reservation) -> None:
        self.profiles[slot.kind].add(slot.start_s, slot.end_s, -slot.width)

    def give_back(self, slot: Reservation) -> None:
        self.profiles[slot.kind].add(slot.start_s, slot.end_s, slot.width)

    def is_overbooked(self) -> bool:
        return any(min(profile.counts) < 0 for profile in self.profiles.values())
