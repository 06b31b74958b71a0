"""How `green-plus` picks a job's width and power cap, from what it has measured of the job."""

from collections.abc import Sequence
from typing import NamedTuple


class Mode(NamedTuple):
    """A way to run a job, with the speed and the power to expect."""

    width: int
    cap_w: float | None
    speed: float
    power_w: float


class Prices(NamedTuple):
    """What a second costs, in one currency."""

    job: float  # that a job stays unfinished
    device: float  # that it holds a device, and so delays others
    watt_now: float
    watt_later: float  # on average, over the time that the job may yet run


def best_mode(modes: Sequence[Mode], prices: Prices) -> Mode | None:
    """Return the mode that gains most now, or None if it is better to hold the job back.

    Work not done now must be done later, so it is worth what it would cost then, at best.
    """
    job, device, now, later = prices
    worth = min((job + device * width + later * watts) / speed for width, _, speed, watts in modes)
    gains = [worth * speed - device * width - now * watts for width, _, speed, watts in modes]
    best = max(gains)
    return modes[gains.index(best)] if best > 0 else None


def next_width(measured: Sequence[Mode]) -> Mode:
    """Guess the mode at one more device than any tried: it adds as much as the last one did."""
    last = measured[-1]
    before = measured[-2] if len(measured) > 1 else Mode(0, None, 0.0, 0.0)
    gain = max(0.0, last.speed - before.speed) / (last.width - before.width)
    return Mode(last.width + 1, None, last.speed + gain, last.power_w * (1 + 1 / last.width))
