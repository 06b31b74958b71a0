"""Verdicts on a paper's claims and on the project's own targets."""

from typing import Literal, NamedTuple

from mrsched.results.intervals import Interval

Verdict = Literal["reproduced", "direction only", "not reproduced", "met", "missed"]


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
    if low > 0:
        verdict = "reproduced" if high >= abs(paper) else "direction only"
    rule = (
        f"{what}; reproduced if the interval is clear of 0 and reaches the paper's figure, "
        "direction only if it is merely clear of 0"
    )
    return Claim(text, paper, *measured, verdict, rule)


def target_claim(text: str, target: float | str, measured: Interval, met: bool, rule: str) -> Claim:
    """Record whether a target that is not a paper's was met."""
    return Claim(text, target, *measured, "met" if met else "missed", rule)
