"""How the Capacity Scheduler divides one resource among a parent's children."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mrsched.inputs.readers.hadoop.resources import Term


class Maximum(NamedTuple):
    """A queue's limit on one resource: the lesser of a percentage of the cluster and a size."""

    percent: float = 100.0
    size: float = math.inf

    def of_child(self, term: Term) -> "Maximum":
        """Return the limit of a child that states `term`. A percentage is of this limit."""
        if not term.unit:
            return Maximum(self.percent, min(self.size, term.size))
        part = term.size / 100
        return Maximum(self.percent * part, self.size * part if part else 0.0)

    def on_cluster(self, whole: float) -> float:
        return min(self.size, self.percent / 100 * whole) if self.percent else 0.0


def divided(total: float, terms: Sequence[Term], maxima: Sequence[float]) -> list[float]:
    """Return each child's capacity, out of the parent's `total`.

    Absolute amounts come first, and are scaled down if they do not fit. Percentages are of what
    those leave, and weights share the rest. No child gets more than its maximum, or than is left.
    """
    given, left = [0.0] * len(terms), total
    for unit in ("", "%", "w"):
        sizes = {at: term.size for at, term in enumerate(terms) if term.unit == unit and term.size}
        if not sizes:
            continue
        asked = sum(sizes.values())
        scale = {"": min(1.0, left / asked), "%": left / 100, "w": left / asked}[unit]
        for at, size in sizes.items():
            given[at] = min(size * scale, maxima[at], left)
            left -= given[at]
        if left < total * 1e-9:  # rounding must not turn a capacity of zero into a tiny one
            break
    return given
