"""How `green-plus` picks a job's width and power cap, from what it has measured of the job."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_FIRST_POWER_SHARE = 0.5  # a hopeful guess at what a second device adds, so that it gets tried


class Mode(NamedTuple):
    """A way to run a job, with the speed to expect, and the power beyond that of idle devices."""

    width: int
    cap_w: float | None
    speed: float
    power_w: float


class Prices(NamedTuple):
    """What a second costs, in one currency."""

    job: float  # that a job stays unfinished
    device: float  # that it holds a device, and so delays others
    watt: float


def best_mode(
    modes: Sequence[Mode], prices: Prices, width: int = 0, restart_share: float = 0.0
) -> Mode:
    """Return the mode in which work costs least.

    A mode of another width than `width` loses `restart_share` of its time.
    """

    def cost(mode: Mode) -> float:
        each_s = prices.job + prices.device * mode.width + prices.watt * mode.power_w
        return each_s / mode.speed / (1 - restart_share * (mode.width != width))

    return min(modes, key=cost)


def next_width(measured: Sequence[Mode], most: int) -> Mode:
    """Guess the mode at twice the greatest width tried, or at `most`.

    Its speed keeps to the power law of the last two widths, and its power to their straight line.
    """
    last = measured[-1]
    width = min(2 * last.width, most)
    exponent, each_w = 1.0, _FIRST_POWER_SHARE * last.power_w / last.width
    if len(measured) > 1:
        before = measured[-2]
        exponent = math.log(last.speed / before.speed, last.width / before.width)
        each_w = (last.power_w - before.power_w) / (last.width - before.width)
    speed = last.speed * (width / last.width) ** exponent
    return Mode(width, None, speed, last.power_w + each_w * (width - last.width))
