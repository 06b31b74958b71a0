"""Weighted max-min fair shares with guarantees, as Hadoop's Fair Scheduler defines them."""

from collections.abc import Sequence


def fair_shares(
    total: float, demands: Sequence[float], floors: Sequence[float], weights: Sequence[float]
) -> list[float]:
    """Return each share: its weight times one common level, but between its floor and demand.

    Floors that add up to more than `total` are scaled down to fit.
    """
    floors = [min(floor, demand) for floor, demand in zip(floors, demands, strict=True)]
    if sum(floors) >= total:
        return [floor * total / sum(floors) if floor else 0.0 for floor in floors]
    claims = list(zip(demands, floors, weights, strict=True))
    # The sum of the shares is piecewise linear in the level. These are its corners.
    corners = sorted(
        corner
        for demand, floor, weight in claims
        if weight
        for corner in ((floor / weight, weight), (demand / weight, -weight))
    )
    level, given, slope = 0.0, sum(floors), 0.0
    for corner, change in corners:
        gain = slope * (corner - level)
        if given + gain >= total:
            level += (total - given) / slope
            break
        level, given, slope = corner, given + gain, slope + change
    return [min(demand, max(floor, weight * level)) for demand, floor, weight in claims]
