"""Reproduces JEDERL (Lü et al. 2021): Figures 3 and 4 and its twelve percentages.

It also compares JEDERL with list schedulers that are stronger than the paper's baselines.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from mrsched import Results
from mrsched.study import (
    Claim,
    Study,
    bound_claim,
    by_seed,
    change,
    figure_claim,
    figures,
    run_script,
)

# All jobs arrive at time 0, so the makespan is the maximum completion time.
MEAN, MAXIMUM = "mean_response_s", "makespan_s"
# The paper's cuts in the mean and in the maximum completion time, in percent.
PAPER = {
    "random": (27.8, 26.9),
    "fifo": (12.6, 35.8),
    "roulette": (28.6, 49.3),
    "sjf": (21.9, 15.9),
    "derl": (5.3, 30.2),
}
PAPER_SWEEP = {"random": 25.9, "derl": 6.4}
RIVALS = ["heft", "peft", "shortest+eft"]
OTHERS = ["sjf:by=job", "minmin", "cpop", "heft:jobs=fifo", "heft:jobs=merged"]
MODELS = Path(__file__).parent.parent / "datasets" / "dag-models"
TRAININGS = {
    f"jederl:model={MODELS / name}.safetensors": f"jederl, {name}"
    for name in ("untrained", "paper-settings", "imitation", "ddpg", "seed-1", "seed-2")
}
UNTRAINED_FOR: dict[str, dict[str, Any]] = {
    "100 jobs, 10 servers": {"jobs": 100, "servers": 10},
    "a stream": {"mean_gap_s": 8},
    "mixed shapes": {"shape": "mixed"},
    "4x the transfer": {"transfer_ratio": 2},
    "any kind at 1/4 speed": {"other_kind_slowdown": 4},
    "30% estimate error": {"estimate_error": 0.3},
}


def scenario(
    policies: list[str], seeds: int, estimate_error: float = 0, **jobs: Any
) -> dict[str, Any]:
    workload = {"generator": "dag", **jobs}
    return {
        "policies": policies,
        "seeds": seeds,
        "estimate_error": estimate_error,
        "workload": workload,
    }


def main(study: Study) -> None:
    seeds, fewer = (3, 2) if study.quick else (30, 10)
    grid = (
        {"jobs": [10, 25], "servers": [5]}
        if study.quick
        else {"jobs": [10, 25, 40], "servers": [5, 10, 15]}
    )
    swept = {"sweep": {f"workload.{key}": values for key, values in grid.items()}}
    sweep = study.run("sweep", scenario([*PAPER_SWEEP, "jederl"], fewer) | swept).summary
    changed = {
        name: study.run(name, scenario(["jederl", *RIVALS], fewer, **settings)).summary
        for name, settings in list(UNTRAINED_FOR.items())[: 1 if study.quick else None]
    }
    policies = [*PAPER, "jederl", *RIVALS, *([] if study.quick else [*OTHERS, *TRAININGS])]
    batch = study.run("paper", scenario(policies, seeds))

    draw_jobs(study, batch)
    draw_sweep(study, sweep, fewer)
    draw_gantt(study, batch)
    summary = batch.summary.replace({"policy": TRAININGS})
    study.table("policies", against_best_rival(summary))
    study.table("untrained-for", pd.concat(
        against_best_rival(one).assign(workload=name) for name, one in changed.items()
    ))  # fmt: skip
    draw_policies(study, summary, seeds)
    large = changed["100 jobs, 10 servers"]
    study.claims([*paper_claims(summary, sweep), rival_claim("25 jobs, 5 servers", summary, 3),
                  rival_claim("100 jobs, 10 servers", large, -3)])  # fmt: skip


def paper_claims(summary: pd.DataFrame, sweep: pd.DataFrame) -> list[Claim]:
    def claim(text: str, table: pd.DataFrame, metric: str, other: str, paper: float) -> Claim:
        cut = change(table, metric, "jederl", other).scaled(-100)
        return figure_claim(f"{text} against {other} (%)", paper, cut, f"paired cut in {metric}")

    return [
        *(claim("Cut in the mean", summary, MEAN, p, cuts[0]) for p, cuts in PAPER.items()),
        *(claim("Cut in the maximum", summary, MAXIMUM, p, cuts[1]) for p, cuts in PAPER.items()),
        *(claim("Cut over the sweep", sweep, MEAN, p, cut) for p, cut in PAPER_SWEEP.items()),
    ]


def best_rival(summary: pd.DataFrame) -> str:
    return min(RIVALS, key=lambda rival: by_seed(summary, MEAN, rival).mean())


def rival_claim(where: str, summary: pd.DataFrame, target: float) -> Claim:
    rival = best_rival(summary)
    cut = change(summary, MEAN, "jederl", rival).scaled(-100)
    text = f"Cut in the mean against the best rival, {rival}, at {where} (%)"
    what = f"paired cut against the best of {', '.join(RIVALS)}"
    return bound_claim(text, cut, what, at_least=target)


def against_best_rival(summary: pd.DataFrame) -> pd.DataFrame:
    rival = best_rival(summary)
    rows = [
        (policy, *(by_seed(summary, metric, policy).mean() for metric in (MEAN, MAXIMUM)), rival,
         *change(summary, MEAN, policy, rival).scaled(100))
        for policy in summary["policy"].unique()
    ]  # fmt: skip
    columns = ["policy", MEAN, MAXIMUM, "best_rival", "change_percent", "low", "high"]
    return pd.DataFrame(rows, columns=columns).sort_values(MEAN)


def draw_jobs(study: Study, batch: Results) -> None:
    figure, panels = figures.panels(2, 3, (3.6, 2.6), sharex=True, sharey=True)
    first = batch.jobs[batch.jobs["seed"] == 0]
    for axes, policy in zip(panels, [*PAPER, "jederl"], strict=True):
        times_s = first[first["policy"] == policy]["response_s"]
        axes.bar(range(1, len(times_s) + 1), times_s, color=figures.COLOURS[5])
        axes.axhline(times_s.mean(), color="black", linestyle="--", linewidth=1, label="mean")
        axes.axhline(times_s.max(), color=figures.COLOURS[3], linewidth=1, label="maximum")
        axes.set(title=policy, xlabel="Job", ylabel="Completion time (s)")
        axes.label_outer()
    figures.legend(figure)
    study.figure("figure-3", figure, "Simulated. 25 jobs, 501 subtasks, 5 servers; seed 0.")


def draw_sweep(study: Study, sweep: pd.DataFrame, seeds: int) -> None:
    by_servers = sweep.groupby("workload.servers")
    figure, panels = figures.panels(1, len(by_servers), (3.6, 3.2), sharey=True)
    for axes, (servers, rows) in zip(panels, by_servers, strict=True):
        figures.bars(axes, rows, "workload.jobs", MEAN)
        axes.set(title=f"{servers} servers", xlabel="Jobs", ylabel="Mean completion time (s)")
        axes.label_outer()
    figures.legend(figure)
    study.figure("figure-4", figure, f"Simulated. {seeds} seeds, 95% intervals.")


def draw_gantt(study: Study, batch: Results) -> None:
    figure, panels = figures.panels(2, 1, (10, 3.8), sharex=True)
    colours = dict(enumerate(figures.COLOURS[:5]))
    for axes, policy in zip(panels, ["jederl", "heft"], strict=True):
        run = f"seed == 0 and policy == '{policy}'"
        jobs, rows = batch.jobs.query(run), batch.attempts.query(run).copy()
        rows["node"] = rows["device"].str.upper().str.ljust(5) + rows["node"]
        rows["fifth"] = rows["job"].map((jobs.set_index("job")["finish_s"].rank() - 1) // 5)
        figures.gantt(axes, rows, "fifth", colours)
        axes.tick_params(axis="y", labelsize=7)
        axes.set_title(f"{policy}: mean completion time {jobs['response_s'].mean():.1f} s")
        axes.label_outer()
    figures.colour_legend(figure, {f"jobs {5 * n + 1}-{5 * n + 5}": c for n, c in colours.items()})
    caption = "Simulated; seed 0. A line for each device. Jobs are numbered in the order they end."
    study.figure("gantt", figure, caption)


def draw_policies(study: Study, summary: pd.DataFrame, seeds: int) -> None:
    table = against_best_rival(summary)
    figure, (axes,) = figures.panels(size=(7, 1.4 + 0.22 * len(table)))
    colours = [figures.COLOURS[0 if "derl" in policy else 1] for policy in table["policy"]]
    errors = table["high"] - table["change_percent"]
    axes.barh(table["policy"], table["change_percent"], xerr=errors, color=colours)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xscale("symlog", linthresh=10, linscale=1.5)
    axes.set_xticks(ticks := [-10, -5, 0, 5, 10, 20, 50, 100, 200], map(str, ticks))
    axes.invert_yaxis()
    axes.grid(False)
    axes.set_xlabel(f"Mean completion time against {best_rival(summary)} (%; log above 10)")
    figures.colour_legend(figure, {"a network": figures.COLOURS[0], "a rule": figures.COLOURS[1]})
    study.figure("policies", figure, f"Simulated. {seeds} unseen workloads, paired 95% intervals.")


if __name__ == "__main__":
    run_script(__file__)
