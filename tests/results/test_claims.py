"""Verdicts: a wider interval never gets a better one."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched.study import Interval, bound_claim, figure_claim

RANKS = ["not reproduced", "direction only", "far beyond", "reproduced"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (22, 38, "reproduced"),
        (21, 30, "direction only"),
        (1, 5, "direction only"),
        (1, 60, "direction only"),
        (30, 40, "direction only"),
        (52, 54, "far beyond"),
        (-1, 60, "not reproduced"),
        (math.nan, math.nan, "not reproduced"),
    ],
)
def test_a_figure_of_29_is_reproduced_between_21_75_and_38_67(low, high, verdict, sign):
    measured = Interval(29 if math.isnan(low) else (low + high) / 2, low, high).scaled(sign)
    assert figure_claim("a cut", 29 * sign, measured, "the cut").verdict == verdict


def test_a_target_is_met_only_by_the_whole_interval():
    def verdict(low, high, **bounds):
        return bound_claim("x", Interval(1, low, high), "x", **bounds).verdict

    assert verdict(0, 2, at_most=2) == verdict(0, 2, at_least=0) == "met"
    assert verdict(-2.4, 4.4, at_most=2) == verdict(-2.4, 4.4, at_least=0) == "missed"
    assert (
        verdict(-3, 5, at_least=-4, at_most=4) == verdict(math.nan, math.nan, at_most=2) == "missed"
    )


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(*[st.integers(-40, 40)] * 2, st.integers(0, 12), st.integers(0, 12))
def test_noise_never_helps(stated, mean, half, more):
    narrow, wide = (Interval(mean, mean - width, mean + width) for width in (half, half + more))
    before, after = (figure_claim("x", stated, one, "x").verdict for one in (narrow, wide))
    assert RANKS.index(after) <= RANKS.index(before)
    assert after != "far beyond" or before == after
    for bound in ({"at_least": stated}, {"at_most": stated}):
        verdicts = [bound_claim("x", one, "x", **bound).verdict for one in (narrow, wide)]
        assert verdicts != ["missed", "met"]
