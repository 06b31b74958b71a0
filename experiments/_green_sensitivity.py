"""Measures GREEN's claims again, with one assumption changed at a time."""

from typing import Any

import pandas as pd
from _green_claims import MEAN, PLUS, TAIL, paper_claims
from _green_runs import columns, cut, rise
from _green_trials import UNSHIFTED, Trials

_SETTINGS = ["upper_share=1", "borrow=false", "rank_upper=false", "adaptive=false", "mirror=false"]
_NARROW_POWER = ["bert", "deepspeech2", "gpt2", "inception3", "resnet50", "vgg16"]


def _assumptions(trials: Trials) -> dict[str, dict[str, Any]]:
    """Return the changes to the scenario whose effect is measured, by name."""
    preset = {"efficient_widths": True}
    cases: dict[str, dict[str, Any]] = {
        "no static power": {"profiles": {"static_w": 0, **preset}},
        "300 W of static power": {"profiles": {"static_w": 300, **preset}},
        "half power while stalled": {"profiles": {"stalled_power": 0.5, **preset}},
        "restarts of 30 s": {"cluster": {"restart_s": 30}},
        "scattered jobs 1.5 times as long": {"cluster": {"cross_node_slowdown": 1.5}},
    }
    if jobs := trials.scenario["workload"].get("jobs"):
        asked = {"lengths": "lognormal", "widths": [1, 1, 1, 2, 4, 8], "static_w": 0}
        cases["baselines on one GPU"] = {"workload": {"widths": [1]}}
        cases["models of like power"] = {"workload": {"models": _NARROW_POWER}}
        cases["half as many jobs"] = {"workload": {"jobs": jobs // 2}}
        cases["short jobs at wasteful widths"] = {"workload": {"models": _NARROW_POWER, **asked}}
    return cases


def _effects(rows: pd.DataFrame) -> dict[str, float]:
    """Return the changes in % of green from tiresias, and of green-plus from green."""
    both = {"carbon": "kg", "mean_response": MEAN, "p95_response": TAIL}
    window = {"window_carbon": "window_kg", "window_work": "window_work_h"}
    row = columns("shifting", cut(rows, "kg", "green", UNSHIFTED).scaled(-1))
    for name, metric in (both | window).items():
        row |= columns(name, rise(rows, metric, "green", "tiresias"))
    for name, metric in both.items():
        row |= columns(f"plus_{name}", rise(rows, metric, PLUS, "green"))
    return row


def sensitivity(trials: Trials, policies: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of the main effects in each case, and one of each claim's figure in each."""
    cases = [trials.varied("none", {})]
    cases += [trials.varied(case, tables) for case, tables in _assumptions(trials).items()]
    cases += [trials.varied(f"green:{setting}", {}, setting) for setting in _SETTINGS]
    effects, figures = [], {}
    for varied in [*cases[:2], cases[-1]] if trials.study.quick else cases:
        rows = varied.measure("day", policies)
        effects.append({"case": varied.case, **_effects(rows)})
        figures[varied.case] = {one.claim: one.measured for one in paper_claims(rows, varied)}
    moved = pd.DataFrame(figures).rename_axis("claim")
    moved.insert(
        0, "moved_most_by", moved.sub(moved["none"], axis=0).abs().fillna(0).idxmax(axis=1)
    )
    return pd.DataFrame(effects), moved.reset_index()
