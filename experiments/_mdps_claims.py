"""Judges the seven claims of the MDPS paper, and our own targets, from tables by sample size."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mrsched.study import (
    Claim,
    Interval,
    Verdict,
    by_seed,
    change,
    difference,
    interval,
    target_claim,
)

POLICIES = ["fifo", "fair", "delay", "mdps"]


def ends(found: Interval) -> tuple[float, float]:
    """Return the interval's ends. A single seed has no interval, so its value serves as both."""
    return (found.mean, found.mean) if np.isnan(found.low) else (found.low, found.high)


def least_lead(table: pd.DataFrame, metric: str, others: Sequence[str]) -> Interval:
    """Return MDPS's change in % from the policy for which the interval's upper end is highest."""
    changes = [change(table, metric, "mdps", other).scaled(100) for other in others]
    return max(changes, key=lambda found: ends(found)[1])


def judge(text: str, found: Interval, whole: bool, part: bool, rule: str) -> Claim:
    verdict: Verdict = "reproduced" if whole else "direction only" if part else "not reproduced"
    return Claim(text, "no figure", *found, verdict, rule)


def locality_claims(table: pd.DataFrame) -> Iterator[Claim]:
    table = table.assign(local=100 * table["node_local"])
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    fifo = table[table["policy"] == "fifo"].pivot(index="seed", columns="size", values="local")
    spread = interval(fifo.max(axis=1) - fifo.min(axis=1))
    varies, steady = ends(spread)[0] > 10, fifo.mean().is_monotonic_increasing
    rule = "its range over sizes is above 10; direction only if it just rises with size"
    yield judge(
        "1. FIFO's locality is erratic (points)", spread, varies and not steady, varies, rule
    )

    below, level = (difference(part, "local", "fair", "fifo") for part in (small, large))
    is_below, is_level = ends(below)[1] < 0, max(map(abs, ends(level))) < 5
    rule = (
        "Fair less FIFO is below 0 on the smallest sample (shown), and within 5 on the largest "
        f"(it is {level.mean:.1f}); direction only if just the first holds"
    )
    text = "2. Fair's is below FIFO's when small, level when large (points)"
    yield judge(text, below, is_below and is_level, is_below, rule)

    cells = table.groupby(["policy", "size"])["local"].agg(interval)
    lowest, others = min(cells[["delay", "mdps"]]), min(cells[["fifo", "fair"]])
    rule = "their lowest at any size is 90 or more; direction only if above the others' lowest"
    text = "3. Delay and MDPS keep locality high (%)"
    yield judge(text, lowest, ends(lowest)[0] >= 90, ends(lowest)[0] > ends(others)[1], rule)


def response_claims(table: pd.DataFrame, metric: str) -> Iterator[Claim]:
    """Judge claims 4 to 6, with `metric` as the response time."""
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    times_s, large_s = (
        t.pivot(index="seed", columns="policy", values=metric) for t in (small, large)
    )
    gap = interval(100 * (times_s.div(times_s.mean(axis=1), axis=0) - 1).abs().max(axis=1))
    narrower = np.ptp(times_s.mean()) < np.ptp(large_s.mean())
    rule = (
        "every policy is within 10% of the four's mean; direction only if they are fewer seconds "
        "apart than on the largest sample"
    )
    yield judge("4. Small responses are close (%)", gap, ends(gap)[1] <= 10, narrower, rule)

    worse = min(change(large, metric, "fifo", other) for other in POLICIES[1:]).scaled(100)
    rule = "FIFO is 20% slower than the slowest other; direction only if slower at all"
    low = ends(worse)[0]
    yield judge("5. FIFO is much the worst when large (%)", worse, low > 20, low > 0, rule)

    slower = least_lead(table, metric, ["fair", "delay"])
    rule = "over all jobs MDPS is 2% below the better of the two; direction only if below at all"
    high = ends(slower)[1]
    yield judge(
        "6. MDPS responds faster than Fair and Delay (%)", slower, high < -2, high < 0, rule
    )


def load_claim(runs: pd.DataFrame) -> Claim:
    uneven = least_lead(runs, "load_cv", POLICIES[:3])
    rule = "its load CV is 10% below the best other's; direction only if below at all"
    high = ends(uneven)[1]
    return judge("7. MDPS balances node load (%)", uneven, high < -10, high < 0, rule)


def targets(table: pd.DataFrame) -> Iterator[Claim]:
    sizes = [part for _, part in table.groupby("size")]
    local = min(interval(100 * by_seed(part, "node_local", "mdps")) for part in sizes)
    rule = "the mean at its worst size is at least the target"
    yield target_claim("MDPS's node locality (%)", 90, local, local.mean >= 90, rule)
    slower = max(change(part, "mean_response_s", "mdps", "delay") for part in sizes).scaled(100)
    rule = "the paired mean at its worst size is at most the target"
    yield target_claim("MDPS's response above Delay's (%)", 2, slower, slower.mean <= 2, rule)
