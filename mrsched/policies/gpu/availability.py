"""How many devices will be free at each time, by the estimates."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mrsched import Stage, Task, View
from mrsched.policies.gpu.free_devices import Profile
from mrsched.toolkit import DeviceList

_LEAST_S = 1e-3  # a task of no length still needs its devices for a moment


class Reservation(NamedTuple):
    """It starts at infinity if too few devices are up."""

    start_s: float
    end_s: float
    kind: str
    width: int


class Need(NamedTuple):
    """What a task asks for: that many devices, for a time that depends on their kind."""

    width: int
    lengths_s: dict[str, float]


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

    def need(self, view: View, task: Task) -> Need:
        return Need(task.stage.width, self.lengths_s(view, task))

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
                own = changes[kind]  # without `max`, which would double this loop's time
                own[start_s if start_s > now else now] -= width
                own[end_s if end_s > now else now] += width
        self.profiles = {kind: Profile(own) for kind, own in changes.items()}

    def earliest(self, task: Task) -> Reservation:
        """Return the reservation that starts first, and of those the shortest."""
        return self.earliest_for(self._kinds.need(self._view, task))

    def earliest_for(self, need: Need) -> Reservation:
        width, options = need.width, []
        for kind, length_s in need.lengths_s.items():
            start_s = self.profiles[kind].earliest_s(width, length_s)
            options.append(Reservation(start_s, start_s + length_s, kind, width))
        return min(options)

    def move(self, slot: Reservation, need: Need) -> Reservation:
        """Give back a reservation, and take the earliest in its place."""
        if len(self.profiles) > 1:
            self.give_back(slot)
            self.take(moved := self.earliest_for(need))
            return moved
        from_s, until_s, kind, width = slot
        start_s = self.profiles[kind].move(from_s, until_s, width, need.lengths_s[kind])
        end_s = start_s + need.lengths_s[kind]
        is_same = start_s == from_s and end_s == until_s
        return slot if is_same else Reservation(start_s, end_s, kind, width)

    def take(self, slot: Reservation) -> None:
        self.profiles[slot.kind].add(slot.start_s, slot.end_s, -slot.width)

    def give_back(self, slot: Reservation) -> None:
        self.profiles[slot.kind].add(slot.start_s, slot.end_s, slot.width)

    def is_overbooked(self) -> bool:
        return any(min(profile.counts) < 0 for profile in self.profiles.values())
