"""Judges GREEN's claims, and our targets for green-plus."""

from collections.abc import Iterator

import pandas as pd
from _green_runs import CLASSES, WINDOW_H, by_region, cut, cuts, rise
from _green_trials import UNSHIFTED, Trials

from mrsched.study import Claim, Interval, Verdict, bound_claim, figure_claim, interval

PLUS, MEAN, TAIL = "green-plus", "mean_response_s", "p95_response_s"
# The carbon of each variant in the paper's ablation, where that of the whole is 15.88 kg.
ABLATION = {
    "no shifting": (UNSHIFTED, 18.93),
    "one GPU each": ("green:max_gpus=1", 18.38),
    "two GPUs each": ("green:min_gpus=2,max_gpus=2", 16.71),
}
SPANS = {"whole run": ("kg", "kwh"), f"first {WINDOW_H} h": ("window_kg", "window_kwh")}
_RISES_BY_LENGTH = dict(zip(CLASSES, (-0.5, 1.7, 4.4, 6.9), strict=True))


def _cost_claim(text: str, most: float, measured: Interval) -> Claim:
    verdict: Verdict = "reproduced" if measured.high <= most else "not reproduced"
    rule = "green against tiresias; reproduced if the whole interval is at most the paper's figure"
    return Claim(text, most, *measured, verdict, rule)


def _britain(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the runs in the region of the paper's power figures, or all if it is not there."""
    return by_region(rows).get("GB", rows)


def carbon_claims(rows: pd.DataFrame) -> Iterator[Claim]:
    for span, (kg, kwh) in SPANS.items():
        whole, sizing = (cuts(rows, kg, policy, "tiresias") for policy in ("green", UNSHIFTED))
        best = max(cut(own, kg, "green", "tiresias") for own in by_region(rows).values())
        found = [
            ("carbon falls by up to (%)", 41.2, best),
            ("carbon falls on average by (%)", 32.2, interval(whole)),
            ("and with shifting off by (%)", 21, interval(sizing)),
            ("so shifting adds (points)", 11.2, interval(whole - sizing)),
            ("energy falls by (%)", 25, cut(_britain(rows), kwh, "green", "tiresias")),
        ]
        for text, paper, measured in found:
            what = "against tiresias, with idle draw"
            yield figure_claim(f"{span}: {text}", paper, measured, what)
        for name, (policy, paper_kg) in ABLATION.items():
            paper, less = round(100 * (1 - 15.88 / paper_kg), 1), cut(rows, kg, "green", policy)
            text = f"{span}: carbon is below that with {name} by (%)"
            yield figure_claim(text, paper, less, f"green against {policy}, with idle draw")
    work = rise(rows, "window_work_h", "green", "tiresias")
    verdict: Verdict = "reproduced" if work.low >= -2 and work.high <= 2 else "not reproduced"
    rule = "green against tiresias; reproduced if the whole interval is within 2 of 0"
    yield Claim(f"first {WINDOW_H} h: the work done changes by (%)", 0, *work, verdict, rule)
    peak = cut(_britain(rows), "peak_power_kw", "green", "tiresias")
    yield figure_claim("peak power falls by (%)", 12, peak, "green against tiresias")


def time_claims(rows: pd.DataFrame) -> Iterator[Claim]:
    bounds = {"mean completion time": (MEAN, 5.9), "its 95th percentile": (TAIL, 7.1)}
    for name, most in _RISES_BY_LENGTH.items():
        if rows[name].notna().any():
            bounds[f"the mean of jobs {name}"] = name, most
    for text, (metric, most) in bounds.items():
        more = rise(rows, metric, "green", "tiresias")
        yield _cost_claim(f"{text} rises by at most (%)", most, more)


def year_claims(blocks: pd.DataFrame) -> Iterator[Claim]:
    less, what = cut(blocks, "block_kg", "green", "tiresias"), "by twelfths of the year"
    yield figure_claim("a year: carbon falls by (%)", 31.6, less, f"against tiresias, {what}")
    more = rise(blocks, MEAN, "green", "tiresias")
    yield _cost_claim("a year: mean completion time rises by at most (%)", 5.1, more)


def paper_claims(rows: pd.DataFrame, trials: Trials) -> list[Claim]:
    """Return all of GREEN's claims. Those on the year need generated jobs, and run it."""
    generated = "generator" in trials.scenario["workload"]
    of_year = year_claims(trials.measure_year()) if generated else ()
    return [*carbon_claims(rows), *time_claims(rows), *of_year]


def plus_claims(rows: pd.DataFrame) -> Iterator[Claim]:
    for region, own in by_region(rows).items():
        text = f"{region}: green-plus emits less than green (%)"
        less = cut(own, "kg", PLUS, "green")
        yield bound_claim(text, less, "paired, for all the work, with idle draw", at_least=10)
        for name, metric in (("mean", MEAN), ("95th-percentile", TAIL)):
            text = f"{region}: its {name} completion time against green's (%)"
            yield bound_claim(text, rise(own, metric, PLUS, "green"), "paired", at_most=5)
