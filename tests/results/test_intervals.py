import pandas as pd
from pytest import approx

from mrsched.study import change, difference, interval


def test_an_interval_uses_student_s_t():
    # The standard error is 1, and the tables give 2.776 for four degrees of freedom.
    spread = [10 + step * 2**0.5 for step in (-2, -1, 0, 1, 2)]
    assert interval(spread) == approx((10, 7.224, 12.776), abs=1e-3)


def test_differences_are_paired_by_seed():
    summary = pd.DataFrame({"policy": list("aabb"), "seed": [0, 1, 1, 0], "x": [10, 90, 95, 15]})
    assert difference(summary, "x", "b", "a") == (5, 5, 5)
    assert change(summary, "x", "b", "a") == approx((0.1, 0.1, 0.1))
