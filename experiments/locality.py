"""Compares both forms of MDPS with Delay, over loads, read costs, block placements and disks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from _mixed_jobs import HOT_SHARES, disk_bound, slot_bound
from _names import NAMES, name_of

from mrsched.study import (
    Claim,
    Interval,
    Study,
    bound_claim,
    by_seed,
    change,
    figures,
    interval,
    run_script,
    target_claim,
)

WAITS_S = (0, 1, 3, 10, 30, "inf")
DELAYS = [f"delay:wait_s={wait}" for wait in WAITS_S]
ADAPTIVE, SHORTEST = "mdps-adaptive", "shortest+mdps-adaptive"
BLIND, ONE_START = "mdps:load=0", "delay, one start a heartbeat"
RESPONSE = "mean_response_s"

LOADS = {"low": [0.3], "high": [0.75], "changing": [0.3, 0.75, 0.3]}  # if all reads were local
READS_S = {"cheap": 1, "dear": 10}
GRID = [
    (load, read, blocks) for load in ("low", "high") for read in READS_S for blocks in HOT_SHARES
]
GRID.append(("changing", "dear", "hot"))
HALF_LOAD = "disks, half load"
# The load, a node's slots, the tasks that its disk serves at full speed, and the blocks.
DISKS = {
    "disks, quarter load": (0.25, 8, 2, "even"),
    HALF_LOAD: (0.5, 8, 2, "even"),
    "disks, three quarters load": (0.75, 8, 2, "even"),
    "disks, quarter load, hot": (0.25, 8, 2, "hot"),
    "disks, half load, 4 slots": (0.5, 4, 2, "even"),
    "disks, half load, 2 slots": (0.5, 2, 1, "even"),
}
Cells = dict[str, pd.DataFrame]


def best_wait(cell: pd.DataFrame) -> str:
    return min(DELAYS, key=lambda policy: by_seed(cell, RESPONSE, policy).mean())


def draw(study: Study, cells: Cells, caption: str) -> None:
    figure, axes = figures.panels(3, 3, "two-column", height_in=1.65, sharex=True, sharey=True)
    for one, (name, cell) in zip(axes, cells.items(), strict=True):
        best_s = by_seed(cell, RESPONSE, best_wait(cell))
        ratios = cell.assign(ratio=cell[RESPONSE] / cell["seed"].map(best_s))
        places = {policy: place for place, policy in enumerate(DELAYS)}
        waits = ratios.assign(x=ratios["policy"].map(places), policy="delay").dropna(subset="x")
        figures.lines(one, waits, "x", "ratio")
        for place, policy in enumerate(("mdps", ADAPTIVE, SHORTEST), 1):
            mean, low, high = interval(by_seed(ratios, "ratio", policy))
            colour, style = figures.COLOURS[place], (":", "-", "--")[place - 1]
            one.axhline(mean, color=colour, linestyle=style, linewidth=1.1, label=policy)
            one.axhspan(low, high, color=colour, alpha=0.15, linewidth=0)
        one.set_title(f"{name} (best wait: {best_s.mean():.1f} s)", fontsize=7)
        one.set_xticks(range(len(WAITS_S)), [*map(str, WAITS_S[:-1]), "none"])
    for one in axes[6:]:
        one.set_xlabel("Delay's limit on waiting (s)")
    axes[0].set_ylim(0.7, 2)
    figure.supylabel("Mean response over the best wait's", fontsize=8)
    figures.legend(figure, names=NAMES)
    study.figure("locality-grid", figure, f"Load, remote reads, blocks. Cut off at 2. {caption}")


def draw_disks(study: Study, cells: Cells, caption: str) -> None:
    figure, axes = figures.panels(2, 3, "two-column", height_in=1.5, sharex=True, sharey=True)
    labels = ["delay", "Delay, best wait", ONE_START, "least-loaded", BLIND, "mdps", ADAPTIVE]
    names = [name_of(label).replace("delay", "Delay") for label in labels]
    for one, (name, cell) in zip(axes, cells.items(), strict=True):
        policies = [best_wait(cell) if "best" in label else label for label in labels]
        delay_s = by_seed(cell, RESPONSE, "delay")
        ratios = [interval(by_seed(cell, RESPONSE, policy) / delay_s) for policy in policies]
        errors = [ratio.high - ratio.mean for ratio in ratios]
        colours = [figures.COLOURS[0 if "mdps" in label else 1] for label in labels]
        means = [ratio.mean for ratio in ratios]
        one.barh(names, means, xerr=errors, color=colours, error_kw={"linewidth": 0.7})
        one.set_title(f"{name.removeprefix('disks, ')} (Delay: {delay_s.mean():.1f} s)", fontsize=7)
        one.grid(False)
    axes[0].invert_yaxis()
    for one in axes[3:]:
        one.set_xlabel("Mean response over Delay's")
    study.figure("locality-disks", figure, f"Contended disks. {caption}")


def cell_claims(cells: Cells) -> Iterator[Claim]:
    for name, cell in cells.items():
        best, contended = best_wait(cell), name == HALF_LOAD
        above = change(cell, RESPONSE, ADAPTIVE, best).scaled(100)
        text = f"{ADAPTIVE} above the best wait (%): {name}"
        yield bound_claim(text, above, f"paired, against {best}", at_most=-10 if contended else 3)
        above = change(cell, RESPONSE, "mdps", "delay").scaled(100)
        text = f"mdps above delay (%): {name}"
        yield bound_claim(text, above, "paired", at_most=-5 if contended else 3)
    for metric in ("load_cv", RESPONSE):
        moved = change(cells[HALF_LOAD], metric, "mdps", BLIND).scaled(100)
        text = f"the load weight's change to {metric} (%): {HALF_LOAD}"
        rule = f"the paired interval of mdps against {BLIND} is below the target"
        yield target_claim(text, 0, moved, moved.high < 0, rule)


def grid_claims(cells: Cells) -> Iterator[Claim]:
    grid = pd.concat(cells.values())
    logs = grid.assign(log=np.log(grid[RESPONSE]))
    for delay in DELAYS:
        gap = interval(by_seed(logs, "log", ADAPTIVE) - by_seed(logs, "log", delay))
        ratio = Interval(*np.exp(gap))
        rule = "the geometric mean of the ratios over the grid has an interval below 1"
        yield target_claim(f"{ADAPTIVE} over {delay}", 1, ratio, ratio.high < 1, rule)
    for name, cell in cells.items():
        if name.startswith("high"):
            above = change(cell, RESPONSE, SHORTEST, best_wait(cell)).scaled(100)
            text = f"{SHORTEST} against the best wait (%): {name}"
            yield bound_claim(text, above, "paired", at_most=-5)


def tails(cells: Cells) -> pd.DataFrame:
    rows = [
        (name, policy, metric, *interval(by_seed(cell, metric, policy)))
        for name, cell in cells.items()
        for policy in (best_wait(cell), ADAPTIVE, SHORTEST)
        for metric in (RESPONSE, "p99_response_s", "jain_slowdown", "node_local")
    ]
    return pd.DataFrame(rows, columns=["cell", "policy", "metric", "mean", "low", "high"])


def main(study: Study) -> None:
    jobs, seeds = (20, 2) if study.quick else (200, 10)

    def run(name: str, cell: dict[str, Any], *more: str) -> pd.DataFrame:
        policies = [*DELAYS, "delay", "mdps", ADAPTIVE, *more]
        return study.run(name, cell | {"policies": policies, "seeds": seeds}).summary

    grid, mixed, disks = Cells(), Cells(), Cells()
    for load, read, blocks in GRID:
        name = f"{load}, {read}, {blocks}"
        grid[name] = run(name, slot_bound(jobs, LOADS[load], READS_S[read], blocks), SHORTEST)
    for blocks in HOT_SHARES:
        name = f"3 s heartbeats, {blocks}"
        mixed[name] = run(name, slot_bound(jobs, [0.7], 5, blocks, heartbeat_s=3))
    for name, values in DISKS.items():
        cell = disk_bound(jobs, *values)
        everyone = run(name, cell, "least-loaded", BLIND)
        cluster = cell["cluster"] | {"starts_per_heartbeat": 1}
        paced = cell | {"cluster": cluster, "policies": ["delay"], "seeds": seeds}
        one_start = study.run(f"{name}, one start", paced).summary.assign(policy=ONE_START)
        disks[name] = pd.concat([everyone, one_start])
    caption = f"Simulated: {jobs} jobs, {seeds} seeds, paired 95% intervals."
    draw(study, grid, caption)
    draw_disks(study, disks, caption)
    study.table("tails", tails(grid))
    study.claims([*cell_claims(grid | mixed | disks), *grid_claims(grid)])


if __name__ == "__main__":
    run_script(__file__)
