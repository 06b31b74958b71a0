"""How a task's speed and power depend on its width, its device kind and a power cap."""

from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Shares(NamedTuple):
    """Speed and power, each as a multiple of the profile's own."""

    speed: float
    power: float


def between(points: Mapping[Any, float], at: float) -> float:
    """Interpolate linearly between points. Beyond the outer ones the value stays level."""
    if at in points:
        return points[at]
    known: list[float] = sorted(points)
    after = bisect(known, at)
    low, high = known[max(0, after - 1)], known[min(after, len(known) - 1)]
    share = (at - low) / (high - low) if high > low else 0.0
    return points[low] + share * (points[high] - points[low])


@dataclass(frozen=True, slots=True)
class Profile:
    """A training model. Each table holds measured points, to be interpolated."""

    scaling: Mapping[int, float] = field(default_factory=dict)  # throughput by width
    power_w: float | None = None  # of one device; None: the cluster's busy_w
    power_by_width: Mapping[int, float] = field(default_factory=dict)  # multiples of power_w
    caps: Mapping[float, Shares] = field(default_factory=dict)  # by the limit in watts
    kinds: Mapping[str, Shares] = field(default_factory=dict)  # by lower-case name
    host_w: float = 0.0  # CPU power for each busy device; caps do not touch it
    name: str = ""
    static_w: float = 0.0  # for the whole task, whatever its width
    cross_node_slowdown: float | None = None  # None: the cluster's
    cross_rack_slowdown: float | None = None

    def widths(self, stated: int) -> tuple[int, int]:
        """Return the least and the greatest width. A task off the measured curve is rigid."""
        if self.scaling and (least := min(self.scaling)) <= stated <= (most := max(self.scaling)):
            return least, most
        return stated, stated

    def speedup(self, width: int, stated: int) -> float:
        """Return the throughput at `width` over throughput at the stated width."""
        if width == stated or not self.scaling:
            return 1.0
        return between(self.scaling, width) / between(self.scaling, stated)

    def slowdowns(self, nodes: float, racks: float | None) -> tuple[float, float | None]:
        """Return its slowdowns across nodes and across racks, given the cluster's."""
        if racks and self.cross_node_slowdown:  # a further rack never makes it faster
            racks = max(racks, self.cross_node_slowdown)
        return self.cross_node_slowdown or nodes, self.cross_rack_slowdown or racks

    def draw(
        self, kind: str, width: int, cap_w: float | None, default_w: float
    ) -> tuple[float, float]:
        """Return the share of its full speed and the watts for each device, under a cap.

        A cap below the lowest measured acts as the lowest, as on a real GPU. With none measured,
        speed falls in step with power, so a cap saves nothing.
        """
        full_w = default_w
        if self.power_w is not None:
            full_w = self.power_w * self.kinds.get(kind.lower(), _SAME).power
        if self.power_by_width:
            full_w *= between(self.power_by_width, width)
        beside_w = self.host_w + self.static_w / width
        if cap_w is None:
            return 1.0, full_w + beside_w
        if self.caps:
            speed = between({limit: at.speed for limit, at in self.caps.items()}, cap_w)
            power = between({limit: at.power for limit, at in self.caps.items()}, cap_w)
        else:
            speed = power = cap_w / full_w if cap_w < full_w else 1.0
        return speed, power * full_w + beside_w


_SAME = Shares(1.0, 1.0)
RIGID = Profile()
