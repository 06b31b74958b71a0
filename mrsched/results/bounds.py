"""Lower bounds that no simulated schedule can beat, if it finishes every job.

They relax the problem: data moves for free, nothing fails, every node is there from the start,
and a task may be split, moved and resized at no cost.
"""

import math
from heapq import heappop, heappush, heapreplace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrsched.model.carbon import HOUR_S, Intensity
from mrsched.model.critical_path import earliest_submits_s
from mrsched.model.setup import Setup
from mrsched.results.energy import J_PER_KWH
from mrsched.results.relaxation import Relaxation

_Floats = NDArray[np.float64]


class Bounds(NamedTuple):
    """`ideal_s` bounds each job's response, by its id. The numbers bound the summary's columns."""

    ideal_s: dict[str, float]
    nominal_s: dict[str, float]  # as `ideal_s`, but at the widths asked for and with no power cap
    drain_s: dict[str, float]  # how long its work, at those widths, would fill the cluster
    mean_response_s: float
    makespan_s: float
    energy_kwh: float
    carbon_kg: float
    cost: float


def _shortest_first(arrivals_s: _Floats, lengths_s: _Floats) -> tuple[float, float]:
    """Return the total response and the last finish of jobs on one server.

    Shortest remaining time first makes both as small as they can be.
    """
    order = np.lexsort((lengths_s, arrivals_s))
    jobs = zip(
        [*arrivals_s[order].tolist(), math.inf], [*lengths_s[order].tolist(), 0.0], strict=True
    )
    left_s: list[float] = []
    now = total_s = end_s = 0.0
    for arrival_s, length_s in jobs:
        while left_s and now + left_s[0] <= arrival_s:
            total_s += left_s[0] * len(left_s)
            now = end_s = now + heappop(left_s)
        if left_s:
            total_s += (arrival_s - now) * len(left_s)
            heapreplace(left_s, left_s[0] - (arrival_s - now))
        now = arrival_s
        heappush(left_s, length_s)
    return total_s, end_s


def _cleanest_g_per_kwh(intensity: Intensity | None) -> float:
    """Return the least intensity from time 0 on, counting the day repeated after the series."""
    if intensity is None:
        return math.nan
    from_s = min(0.0, intensity.end_s - 24 * HOUR_S)
    ends_s = [*intensity.times_s[1:], math.inf]
    return min(g for g, end_s in zip(intensity.g_per_kwh, ends_s, strict=True) if end_s > from_s)


def lower_bounds(setup: Setup) -> Bounds:
    """Return the bounds, which depend only on the workload, the cluster and the grid."""
    jobs = setup.workload.jobs
    if not jobs:
        carbon_kg = 0 * _cleanest_g_per_kwh(setup.intensity)
        return Bounds({}, {}, {}, math.nan, math.nan, 0.0, carbon_kg, 0.0)
    relaxed, ids = Relaxation(jobs, setup.cluster), [job.id for job in jobs]
    least = relaxed.needs()
    as_asked = relaxed.needs(elastic=False) if relaxed.has_profiles else least

    def by_id(values: _Floats) -> dict[str, float]:
        return dict(zip(ids, values.tolist(), strict=True))

    ideal_s = by_id(least.ideal_s)
    submits_s = np.array([*earliest_submits_s(jobs, lambda job: ideal_s[job.id]).values()], float)
    follows = np.array([bool(job.after) for job in jobs])
    total_s, end_s = sum(ideal_s.values()), float((submits_s + least.ideal_s).max())
    for lengths_s in least.drain_by_kinds_s.values():
        loads = lengths_s > 0
        queues = loads & ~follows  # a follower may well arrive later, and then need not queue
        queued_s, drained_s = _shortest_first(submits_s[queues], lengths_s[queues])
        if (loads & follows).any():
            drained_s = _shortest_first(submits_s[loads], lengths_s[loads])[1]
        others_s = sum(least.ideal_s[~queues].tolist())
        total_s, end_s = max(total_s, queued_s + others_s), max(end_s, drained_s)
    energy_kwh = sum(least.energy_j.tolist()) / J_PER_KWH
    return Bounds(
        ideal_s=ideal_s,
        nominal_s=by_id(as_asked.ideal_s),
        drain_s=by_id(as_asked.drain_s),
        mean_response_s=total_s / len(jobs),
        makespan_s=end_s - float(submits_s.min()),
        energy_kwh=energy_kwh,
        carbon_kg=energy_kwh * _cleanest_g_per_kwh(setup.intensity) / 1000,
        cost=sum(least.cost.tolist()),
    )
