"""Reproduces GREEN (NSDI 2025) on four grids, beside green-plus and eleven baselines."""

from pathlib import Path
from typing import Any

import _green_claims as judge
import _green_figures as draw
import pandas as pd
from _green_claims import MEAN, PLUS, TAIL
from _green_runs import CLASSES, by_region, columns, cuts, rise, totals
from _green_sensitivity import sensitivity
from _green_trials import UNSHIFTED, plan

from mrsched.study import Study, interval, run_script

RIVALS = ["tiresias", "green", PLUS]
# GAIA and EcoVisor are set as in GREEN's evaluation. Gavel has GREEN's rounds, since restarts
# would take a third of each of its own.
BASELINES = [
    "fifo", "srtf", "optimus", "gavel:round_s=1800", "themis", "cics",
    "gaia:short_wait_h=12,long_wait_h=12", "wait-awhile", "ecovisor:percentile=10", "carbon-scaler",
]  # fmt: skip
NO_TIMING, NEITHER = "green-plus:timing=false", "green-plus:caps=false,timing=false"
SWEEPS: dict[str, tuple[str, float, list[float]]] = {
    "mu": ("green", 2, [1, 1.5, 3, 5]),
    "gamma": ("green", 0.9, [0.7, 0.8, 0.95, 1]),
    "dial": (PLUS, 0.9, [0.2, 0.6, 0.8, 0.95]),
}
CHANGES = {"carbon": "kg", "window_carbon": "window_kg", "mean_response": MEAN}
CHANGES |= {"p95_response": TAIL, "makespan": "makespan_s", "peak_power": "peak_power_kw"}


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
    everything = pd.concat([rows, others, trials.measure("sweeps", swept)])
    effects, moved = sensitivity(trials, [*RIVALS, *ablated])

    study.table("comparisons", table := comparisons(everything))
    study.table("savings", steps := savings(rows))
    study.table("window", window(pd.concat([rows, others])))
    study.table("lengths", lengths(rows))
    study.table("sensitivity", effects)
    study.table("assumptions", moved)
    study.claims([*judge.paper_claims(rows, trials), *judge.plus_claims(rows)])

    sources = (
        f"Simulated: {jobs.name if jobs else 'synthetic jobs'} on "
        f"{2 * trials.scenario['cluster']['nodes']} GPUs, with assumed scaling and power; "
        f"{carbon.name if carbon else 'synthetic carbon curves'}."
    )
    caption = f"Means of {len(trials.starts)} trials, with paired 95% intervals. {sources}"
    named = table[table["policy"].isin([*RIVALS, *BASELINES])]
    study.figure("green-tradeoff", draw.tradeoff(named), caption)
    in_first = table[table["region"] == trials.regions[0]]
    study.figure("green-sweeps", draw.sweeps(in_first, SWEEPS), f"{trials.regions[0]}. {caption}")
    study.figure("green-savings", draw.savings(steps), caption)
    trial = len(trials.starts) // 2
    grid = trials.grid(trials.regions[0], trials.starts[trial])
    one = trials.scenario | {"policies": RIVALS, "seeds": [trial], "carbon": grid}
    title = f"{trials.regions[0]}, from {grid['start'][:10]}"
    figure = draw.timeline(study.run("timeline", one).attempts, grid, title)
    study.figure("green-timeline", figure, f"One trial. {sources}")


if __name__ == "__main__":
    run_script(__file__)
