"""Reproduces GREEN (NSDI 2025) on four grids, beside green-plus and eleven baselines."""

from pathlib import Path
from typing import Any

import _green_claims as judge
import _green_figures as draw
import pandas as pd
from _green_claims import MEAN, PLUS, TAIL
from _green_runs import CLASSES, by_region, cut, cuts, rise, totals
from _green_trials import UNSHIFTED, Trials, plan

from mrsched.study import Interval, Study, interval, run_script

RIVALS = ["tiresias", "green", PLUS]
# GAIA and EcoVisor are set as in GREEN's evaluation.
BASELINES = [
    "fifo", "srtf", "optimus", "gavel", "themis", "cics", "gaia:short_wait_h=12,long_wait_h=12",
    "wait-awhile", "ecovisor:percentile=10", "carbon-scaler",
]  # fmt: skip
NO_TIMING, NEITHER = "green-plus:timing=false", "green-plus:caps=false,timing=false"
SWEEPS: dict[str, tuple[str, float, list[float]]] = {
    "mu": ("green", 2, [1, 1.5, 3, 5]),
    "gamma": ("green", 0.9, [0.7, 0.8, 0.95, 1]),
    "dial": (PLUS, 0.9, [0.2, 0.6, 0.8, 0.95]),
}
VARIANTS = ["upper_share=1", "borrow=false", "rank_upper=false", "adaptive=false", "mirror=false"]
NARROW_POWER = ["bert", "deepspeech2", "gpt2", "inception3", "resnet50", "vgg16"]
CHANGES = {"carbon": "kg", "window_carbon": "window_kg", "mean_response": MEAN}
CHANGES |= {"p95_response": TAIL, "makespan": "makespan_s", "peak_power": "peak_power_kw"}


def assumptions(trials: Trials) -> dict[str, dict[str, Any]]:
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
        cases["models of like power"] = {"workload": {"models": NARROW_POWER}}
        cases["half as many jobs"] = {"workload": {"jobs": jobs // 2}}
        cases["short jobs at wasteful widths"] = {"workload": {"models": NARROW_POWER, **asked}}
    return dict(list(cases.items())[: 1 if trials.study.quick else None])


def columns(name: str, found: Interval) -> dict[str, float]:
    return {f"{name}_change": found.mean, f"{name}_margin": found.high - found.mean}


def comparisons(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each policy's changes from tiresias, in %, and its mean costs."""
    found = []
    for region, own in by_region(rows).items():
        for policy, runs in own.groupby("policy", sort=False):
            row: dict[str, Any] = {"region": region, "policy": policy}
            for name, metric in CHANGES.items():
                row |= columns(name, rise(own, metric, str(policy), "tiresias"))
            means = runs[["productive_cost", "wasted_cost", "max_finish_time_fairness"]].mean()
            found.append(row | dict(means.items()))
    return pd.DataFrame(found)


def savings(rows: pd.DataFrame) -> pd.DataFrame:
    """Split each saving into steps that add up, in % of the policy that it is measured against."""
    green = {"sizing": UNSHIFTED, "shifting": "green"}
    plus = {"sizing and order": NEITHER, "caps": NO_TIMING, "timing": PLUS}
    ladders = [(span, kg, "tiresias", green) for span, (kg, _) in judge.SPANS.items()]
    found = []
    for region, own in by_region(rows).items():
        for span, metric, against, steps in [*ladders, ("whole run", "kg", "green", plus)]:
            labels, before = {"against": against, "span": span, "region": region}, against
            for step, policy in steps.items():
                more = cuts(own, metric, policy, against) - cuts(own, metric, before, against)
                found.append(labels | {"step": step} | interval(more)._asdict())
                before = policy
        if "reordering_kg" in own:
            whole_kg = totals(own, "kg", ["tiresias", UNSHIFTED])["tiresias"]
            most = interval(100 * totals(own, "reordering_kg", [UNSHIFTED])[UNSHIFTED] / whole_kg)
            labels = {"against": "tiresias", "span": "whole run", "region": region}
            found.append(labels | {"step": "most by reordering"} | most._asdict())
    return pd.DataFrame(found)


def window(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the carbon in the window beside the work done in it, against tiresias in %."""
    metrics = {"carbon": "window_kg", "work": "window_work_h", "carbon_per_work": "window_kg_per_h"}
    found = []
    for policy, runs in rows.dropna(subset="window_work_h").groupby("policy", sort=False):
        row: dict[str, Any] = {"policy": policy, "work_h": runs["window_work_h"].mean()}
        for name, metric in metrics.items():
            row |= columns(name, rise(rows, metric, str(policy), "tiresias"))
        found.append(row)
    return pd.DataFrame(found)


def lengths(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the mean completion time by class of length, and its change from tiresias in %."""
    return pd.DataFrame(
        {"policy": policy, "length": name, MEAN: rows[name][rows["policy"] == policy].mean()}
        | columns("mean_response", rise(rows, name, policy, "tiresias"))
        for policy in RIVALS
        for name in CLASSES
    )


def effects(case: str, rows: pd.DataFrame, green: str = "green") -> dict[str, Any]:
    """Return the changes in % of a variant of green from tiresias, and of green-plus from it."""
    row: dict[str, Any] = {"case": case}
    for name, metric in (*list(CHANGES.items())[:4], ("window_work", "window_work_h")):
        row |= columns(name, rise(rows, metric, green, "tiresias"))
    if green == "green":
        row |= columns("shifting", cut(rows, "kg", green, UNSHIFTED).scaled(-1))
    for name, metric in (("carbon", "kg"), ("mean_response", MEAN), ("p95_response", TAIL)):
        row |= columns(f"plus_{name}", rise(rows, metric, PLUS, green))
    return row


def main(
    study: Study, carbon: Path | None = None, jobs: Path | None = None, nodes: int | None = None
) -> None:
    """Run the experiment on `nodes` nodes of 2 GPUs.

    `carbon` and `jobs` are files that replace the synthetic intensity curves and jobs.
    """
    trials = plan(study, carbon, jobs, nodes)
    ablated = [policy for policy, _ in judge.ABLATION.values()]
    rows = trials.measure("green", [*RIVALS, *ablated, NO_TIMING, NEITHER], everywhere=True)
    others = trials.measure("baselines", BASELINES, everywhere=not study.quick)
    swept = [f"{p}:{name}={v}" for name, (p, _, values) in SWEEPS.items() for v in values]
    swept.remove(UNSHIFTED)  # it has run already
    variants = [] if study.quick else [f"green:{setting}" for setting in VARIANTS]
    everything = pd.concat([rows, others, trials.measure("sweeps", swept + variants)])
    first = by_region(everything)[trials.regions[0]]
    sensitivity = [effects("none", first)]
    for case, tables in assumptions(trials).items():
        sensitivity.append(effects(case, trials.measure(case, [*RIVALS, UNSHIFTED], **tables)))
    sensitivity += [effects(policy, first, policy) for policy in variants]

    study.table("comparisons", table := comparisons(everything))
    study.table("savings", steps := savings(rows))
    study.table("window", window(pd.concat([rows, others])))
    study.table("lengths", lengths(rows))
    study.table("sensitivity", pd.DataFrame(sensitivity))
    study.claims([
        *judge.carbon_claims(rows),
        *judge.time_claims(rows),
        *(() if jobs else judge.year_claims(trials.measure_year())),
        *judge.plus_claims(rows),
    ])  # fmt: skip

    sources = (
        f"Simulated: {jobs.name if jobs else 'synthetic jobs'} on "
        f"{2 * trials.scenario['cluster']['nodes']} GPUs, with assumed scaling and power; "
        f"{carbon.name if carbon else 'synthetic carbon curves'}."
    )
    caption = f"Means of {len(trials.starts)} trials, with paired 95% intervals. {sources}"
    named = table[table["policy"].isin([*RIVALS, *BASELINES])]
    study.figure("green-tradeoff", draw.tradeoff(named), caption)
    in_first = table[table["region"] == trials.regions[0]]
    study.figure("green-sweeps", draw.sweeps(in_first, SWEEPS), caption)
    study.figure("green-savings", draw.savings(steps), caption)
    trial = len(trials.starts) // 2
    grid = trials.grid(trials.regions[0], trials.starts[trial])
    one = trials.scenario | {"policies": RIVALS, "seeds": [trial], "carbon": grid}
    title = f"{trials.regions[0]}, from {grid['start'][:10]}"
    figure = draw.timeline(study.run("timeline", one).attempts, grid, title)
    study.figure("green-timeline", figure, f"One trial. {sources}")


if __name__ == "__main__":
    run_script(__file__)
