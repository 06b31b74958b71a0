"""Lays one run's attempts out on lanes, one for each device, for Gantt charts and traces.

Records name a node and a kind of device, not the device, so an attempt takes the first free lanes.
"""

import re
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mrsched.model.cluster import SAME_INSTANT_S

_NEEDED = ("node", "device", "width", "start_s", "finish_s")


class DeviceLane(NamedTuple):
    node: str
    device: str
    number: int


class Layout(NamedTuple):
    """A box for each device that a row held: the row's position, and its place in `lanes`.

    The boxes of a lane come in order of time.
    """

    lanes: list[DeviceLane]
    row: NDArray[np.int64]
    lane: NDArray[np.int64]


def _natural_order(name: str) -> list[str]:
    """Return a sort key under which n2 comes before n10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def lay_out(attempts: pd.DataFrame) -> Layout:
    order = np.lexsort((attempts["finish_s"], attempts["start_s"]))
    columns = [attempts[name].to_numpy()[order].tolist() for name in _NEEDED]
    by_device: dict[tuple[str, str], list[tuple[int, int, float, float]]] = {}
    for row, node, device, width, start_s, finish_s in zip(order.tolist(), *columns, strict=True):
        by_device.setdefault((node, device), []).append((row, width, start_s, finish_s))
    lanes: list[DeviceLane] = []
    rows, places = [], []
    for node, device in sorted(by_device, key=lambda key: (_natural_order(key[0]), key)):
        first = len(lanes)
        free: list[int] = []
        busy: list[tuple[float, int]] = []
        for row, width, start_s, finish_s in by_device[node, device]:
            while busy and busy[0][0] <= start_s + SAME_INSTANT_S:
                heappush(free, heappop(busy)[1])
            for _ in range(width):
                if not free:
                    free.append(len(lanes))
                    lanes.append(DeviceLane(node, device, len(lanes) - first))
                place = heappop(free)
                heappush(busy, (finish_s, place))
                rows.append(row)
                places.append(place)
    return Layout(lanes, np.array(rows, np.int64), np.array(places, np.int64))
