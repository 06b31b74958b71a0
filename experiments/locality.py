"""Compares adaptive MDPS with Delay at six waits, over loads, read costs and block placements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mrsched.study import (
    Claim,
    Interval,
    Study,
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
POLICIES = [*DELAYS, "mdps", ADAPTIVE, SHORTEST]
RESPONSE = "mean_response_s"

NODES, SLOTS, TASK_S, BLOCK_MB = 20, 2, 10.0, 100
SIZES, SHARES = [1, 4, 16, 64], [0.4, 0.3, 0.2, 0.1]
LOADS = {"low": [0.3], "high": [0.75], "changing": [0.3, 0.75, 0.3]}  # if all reads were local
READS_S = {"cheap": 1, "dear": 10}
HOT_SHARES = {"even": 0.0, "hot": 0.4}
CELLS = [
    (load, read, blocks) for load in ("low", "high") for read in READS_S for blocks in HOT_SHARES
]
CELLS.append(("changing", "dear", "hot"))


def scenario(load: str, read: str, blocks: str, jobs: int, seeds: int) -> dict[str, Any]:
    job_s = TASK_S * float(np.dot(SIZES, SHARES))
    return {
        "policies": POLICIES,
        "seeds": seeds,
        "workload": {
            "generator": "poisson",
            "jobs": jobs,
            "jobs_per_s": [share * NODES * SLOTS / job_s for share in LOADS[load]],
            "tasks": SIZES,
            "shares": SHARES,
            "work_s": TASK_S,
            "distribution": "uniform",
            "input_bytes": BLOCK_MB * 10**6,
        },
        "cluster": {
            "nodes": NODES,
            "devices": {"cpu": SLOTS},
            "heartbeat_s": 1,
            "bandwidth_mb_s": BLOCK_MB / READS_S[read],
        },
        "storage": {"hot_blocks": HOT_SHARES[blocks]},
    }


def best_wait(cell: pd.DataFrame) -> str:
    return min(DELAYS, key=lambda policy: by_seed(cell, RESPONSE, policy).mean())


def draw(study: Study, cells: dict[str, pd.DataFrame], caption: str) -> None:
    figure, axes = figures.panels(3, 3, size=(3.5, 2.5), sharex=True)
    for one, (name, cell) in zip(axes, cells.items(), strict=True):
        best_s = by_seed(cell, RESPONSE, best_wait(cell))
        ratios = cell.assign(ratio=cell[RESPONSE] / cell["seed"].map(best_s))
        places = {policy: place for place, policy in enumerate(DELAYS)}
        waits = ratios.assign(x=ratios["policy"].map(places), policy="delay").dropna(subset="x")
        figures.lines(one, waits, "x", "ratio")
        for place, policy in enumerate(POLICIES[len(DELAYS) :], 1):
            mean, low, high = interval(by_seed(ratios, "ratio", policy))
            colour, style = figures.COLOURS[place], (":", "-", "--")[place - 1]
            one.axhline(mean, color=colour, linestyle=style, label=policy)
            one.axhspan(low, high, color=colour, alpha=0.15, linewidth=0)
        one.set_ylim(top=min(one.get_ylim()[1], 2.0), bottom=max(one.get_ylim()[0], 0.7))
        one.set_title(f"{name} (best wait: {best_s.mean():.1f} s)", fontsize=9)
        one.set_xticks(range(len(WAITS_S)), [*map(str, WAITS_S[:-1]), "none"])
    for one in axes[6:]:
        one.set_xlabel("Delay's limit on waiting (s)")
    figure.supylabel("Mean response over the best wait's", fontsize=10)
    figures.legend(figure)
    study.figure("locality-grid", figure, f"Load, remote reads, blocks. Cut off at 2. {caption}")


def claims(cells: dict[str, pd.DataFrame]) -> Iterator[Claim]:
    for name, cell in cells.items():
        above = change(cell, RESPONSE, ADAPTIVE, best_wait(cell)).scaled(100)
        rule = f"the paired mean is at most the target; the best is {best_wait(cell)}"
        text = f"{ADAPTIVE} above the best wait (%): {name}"
        yield target_claim(text, 3, above, above.mean <= 3, rule)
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
            rule = "the paired mean is at most the target"
            yield target_claim(text, -5, above, above.mean <= -5, rule)


def tails(cells: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (name, policy, metric, *interval(by_seed(cell, metric, policy)))
        for name, cell in cells.items()
        for policy in (best_wait(cell), ADAPTIVE, SHORTEST)
        for metric in (RESPONSE, "p99_response_s", "jain_slowdown", "node_local")
    ]
    return pd.DataFrame(rows, columns=["cell", "policy", "metric", "mean", "low", "high"])


def main(study: Study) -> None:
    jobs, seeds = (40, 2) if study.quick else (200, 10)
    cells = {
        ", ".join(cell): study.run(", ".join(cell), scenario(*cell, jobs, seeds)).summary
        for cell in CELLS
    }
    draw(study, cells, f"Simulated: {jobs} jobs, {seeds} seeds, paired 95% intervals.")
    study.table("tails", tails(cells))
    study.claims(claims(cells))


if __name__ == "__main__":
    run_script(__file__)
