"""Judges the seven claims of the MDPS paper, and our own targets, from tables by sample size."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from operator import attrgetter

import pandas as pd

from mrsched.study import (
    Claim,
    Interval,
    Verdict,
    bound_claim,
    by_seed,
    change,
    difference,
    interval,
)

POLICIES = ["fifo", "fair", "delay", "mdps"]
LOW, HIGH = attrgetter("low"), attrgetter("high")
LEAST_LOCAL = 90


def least_lead(table: pd.DataFrame, metric: str, others: Sequence[str]) -> Interval:
    """Return MDPS's change in % from the policy for which the interval's upper end is highest."""
    changes = [change(table, metric, "mdps", other).scaled(100) for other in others]
    return max(changes, key=HIGH)


def judge(text: str, found: Interval, whole: bool, part: bool, rule: str) -> Claim:
    verdict: Verdict = "reproduced" if whole else "direction only" if part else "not reproduced"
    return Claim(text, "no figure", *found, verdict, f"by whole intervals: {rule}")


def locality_claims(table: pd.DataFrame) -> Iterator[Claim]:
    table = table.assign(local=100 * table["node_local"])
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    fifo = table[table["policy"] == "fifo"].pivot(index="seed", columns="size", values="local")
    rises = [interval(fifo[larger] - fifo[size]) for size, larger in combinations(fifo.columns, 2)]
    spread = max([*rises, *(rise.scaled(-1) for rise in rises)], key=lambda gap: gap.mean)
    varies, falls = spread.low > 10, any(rise.high < 0 for rise in rises)
    rule = (
        "its range over sizes is above 10, and it is lower on some sample than on a smaller one; "
        "direction only if just the first holds"
    )
    yield judge("1. FIFO's locality is erratic (points)", spread, varies and falls, varies, rule)

    below, level = (difference(part, "local", "fair", "fifo") for part in (small, large))
    is_below, is_level = below.high < 0, level.low > -5 and level.high < 5
    rule = (
        "Fair less FIFO is below 0 on the smallest sample (shown), and within 5 on the largest "
        f"(it is {level.mean:.1f}); direction only if just the first holds"
    )
    text = "2. Fair's is below FIFO's when small, level when large (points)"
    yield judge(text, below, is_below and is_level, is_below, rule)

    cells = table.groupby(["policy", "size"])["local"].agg(interval)
    lowest, others = min(cells[["delay", "mdps"]], key=LOW), min(cells[["fifo", "fair"]], key=HIGH)
    rule = "their lowest at any size is 90 or more; direction only if above the others' lowest"
    text = "3. Delay and MDPS keep locality high (%)"
    yield judge(
        text, lowest.within(0, 100), lowest.low >= LEAST_LOCAL, lowest.low > others.high, rule
    )


def spread_s(times_s: pd.DataFrame) -> "pd.Series[float]":
    """Return, for each seed, the gap between the policies that are slowest and fastest overall."""
    return times_s[times_s.mean().idxmax()] - times_s[times_s.mean().idxmin()]


def response_claims(table: pd.DataFrame, metric: str) -> Iterator[Claim]:
    """Judge claims 4 to 6, with `metric` as the response time."""
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    times_s, large_s = (
        t.pivot(index="seed", columns="policy", values=metric) for t in (small, large)
    )
    gap = interval(100 * (times_s.div(times_s.mean(axis=1), axis=0) - 1).abs().max(axis=1))
    narrower = interval(spread_s(large_s) - spread_s(times_s)).low > 0
    rule = (
        "every policy is within 10% of the four's mean; direction only if they are fewer seconds "
        "apart than on the largest sample"
    )
    yield judge("4. Small responses are close (%)", gap, gap.high <= 10, narrower, rule)

    worse = min((change(large, metric, "fifo", other) for other in POLICIES[1:]), key=LOW)
    worse = worse.scaled(100)
    rule = "FIFO is 20% slower than the slowest other; direction only if slower at all"
    yield judge(
        "5. FIFO is much the worst when large (%)", worse, worse.low > 20, worse.low > 0, rule
    )

    slower = least_lead(table, metric, ["fair", "delay"])
    rule = "over all jobs MDPS is 2% below the better of the two; direction only if below at all"
    high = slower.high
    yield judge(
        "6. MDPS responds faster than Fair and Delay (%)", slower, high < -2, high < 0, rule
    )


def load_claim(runs: pd.DataFrame) -> Claim:
    uneven = least_lead(runs, "load_cv", POLICIES[:3])
    rule = "its load CV is 10% below the best other's; direction only if below at all"
    high = uneven.high
    return judge("7. MDPS balances node load (%)", uneven, high < -10, high < 0, rule)


def targets(table: pd.DataFrame) -> Iterator[Claim]:
    sizes = [part for _, part in table.groupby("size")]
    local = min((interval(100 * by_seed(part, "node_local", "mdps")) for part in sizes), key=LOW)
    local = local.within(0, 100)
    yield bound_claim("MDPS's node locality (%)", local, "at its worst size", at_least=LEAST_LOCAL)
    slower = max((change(part, "mean_response_s", "mdps", "delay") for part in sizes), key=HIGH)
    text, what = "MDPS's response above Delay's (%)", "paired, at its worst size"
    yield bound_claim(text, slower.scaled(100), what, at_most=2)
