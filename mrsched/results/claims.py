"""Verdicts on a paper's claims and on the project's own targets.

A verdict holds only if the whole interval supports it, so a wider interval never gets a better one.
A single seed has no interval, and supports nothing.
"""

import math
from typing import Literal, NamedTuple

from mrsched.results.intervals import Interval

Verdict = Literal["reproduced", "far beyond", "direction only", "not reproduced", "met", "missed"]

_CLOSE = 3 / 4  # a figure is close to the paper's if neither is less than this share of the other


class Claim(NamedTuple):
    """A row of `claims.csv`. `rule` says what was measured, and how it was judged."""

    claim: str
    paper: float | str
    measured: float
    low: float
    high: float
    verdict: Verdict
    rule: str


def figure_claim(text: str, paper: float, measured: Interval, what: str) -> Claim:
    """Judge a paper's figure for an effect, where a larger magnitude is a stronger effect."""
    _, low, high = measured if paper > 0 else measured.scaled(-1)
    verdict: Verdict = "not reproduced"
    least, most = abs(paper) * _CLOSE, abs(paper) / _CLOSE
    if low > most:
        verdict = "far beyond"
    elif low > 0:
        verdict = "reproduced" if least <= low and high <= most else "direction only"
    rule = (
        f"{what}; reproduced if the whole interval is within 3/4 to 4/3 of the paper's figure, far "
        "beyond if it is all above that, direction only if it is merely clear of 0"
    )
    return Claim(text, paper, *measured, verdict, rule)


def target_claim(text: str, target: float | str, measured: Interval, met: bool, rule: str) -> Claim:
    """Record whether a target that is not a paper's was met."""
    return Claim(text, target, *measured, "met" if met else "missed", rule)


def bound_claim(
    text: str,
    measured: Interval,
    what: str,
    *,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> Claim:
    """Judge a target that is not a paper's, which is met if the whole interval keeps its bounds."""
    bounds = {"at least": at_least, "at most": at_most}
    stated = {words: bound for words, bound in bounds.items() if math.isfinite(bound)}
    wording = " and ".join(f"{words} {bound:g}" for words, bound in stated.items())
    met = at_least <= measured.low and measured.high <= at_most
    rule = f"{what}; met if the whole interval is {wording}"
    return target_claim(text, max(stated.values()), measured, met, rule)
