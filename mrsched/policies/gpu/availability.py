"""How many devices will be free at each time, by the estimates."""

import math
from bisect import bisect_right
from collections import Counter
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

    def __init__(self, changes: Counter[float]) -> None:
        self.times_s = sorted(changes)
        self.counts = list(accumulate(changes[at_s] for at_s in self.times_s))

    def earliest_s(self, width: int, length_s: float) -> float:
        """Return the first time from which that many devices stay free for that long."""
        start_s = math.inf
        for at_s, count in zip(self.times_s, self.counts, strict=True):
            if start_s + length_s <= at_s:
                break
            if count < width:
                start_s = math.inf
            elif start_s == math.inf:
                start_s = at_s
        return start_s

    def add(self, from_s: float, until_s: float, count: int) -> None:
        if from_s < math.inf:
            for step in range(self._step_at(from_s), self._step_at(until_s)):
                self.counts[step] += count

    def _step_at(self, at_s: float) -> int:
        """Return the step that begins at this time, splitting one if need be. The past is now."""
        after = bisect_right(self.times_s, at_s)
        if after and self.times_s[after - 1] < at_s:
            self.times_s.insert(after, at_s)
            self.counts.insert(after, self.counts[after - 1])
            return after
        return max(0, after - 1)


class Kinds:
    """Tells which kinds of device a stage fits on."""

    def __init__(self, view: View) -> None:
        self._devices, self._nodes = DeviceList(view), view.cluster.nodes
        self._known: dict[tuple[object, ...], dict[str, int]] = {}

    def slowest_nodes(self, stage: Stage) -> dict[str, int]:
        """Return, for each such kind, the node where it is slowest."""
        need, devices = (stage.kinds, stage.memory_mb, stage.width), self._devices
        if need not in self._known:
            found = [
                (devices.kind_of[one], devices.node_of[one]) for one in devices.eligible(stage)
            ]
            found.sort(key=lambda pair: -self._nodes[pair[1]].speed[pair[0]])
            self._known[need] = dict(found)
        return self._known[need]


class Availability:
    """A profile for each kind. A task that has outlasted its estimate is expected to end now."""

    def __init__(self, view: View, kinds: Kinds) -> None:
        self._view, self._kinds = view, kinds
        changes = {kind: Counter({view.now: view.free(None, kind)}) for kind in view.cluster.kinds}
        for run in view.running:
            for _, kind, count in run.allocation:
                changes[kind][run.finish_s] += count
        self._profiles = {kind: Profile(own) for kind, own in changes.items()}

    def earliest(self, task: Task) -> Reservation:
        """Return the reservation that starts first, and of those the shortest."""
        view, stage, options = self._view, task.stage, []
        for kind, node in self._kinds.slowest_nodes(stage).items():
            length_s = max(view.cluster.launch_s + view.run_s(task, node, kind), _LEAST_S)
            start_s = self._profiles[kind].earliest_s(stage.width, length_s)
            options.append(Reservation(start_s, start_s + length_s, kind, stage.width))
        return min(options)

    def take(self, slot: Reservation) -> None:
        self._profiles[slot.kind].add(slot.start_s, slot.end_s, -slot.width)

    def give_back(self, slot: Reservation) -> None:
        self._profiles[slot.kind].add(slot.start_s, slot.end_s, slot.width)

    def is_overbooked(self) -> bool:
        return any(min(profile.counts) < 0 for profile in self._profiles.values())
