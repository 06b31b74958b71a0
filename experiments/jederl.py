"""Reproduces JEDERL (Lü et al. 2021): Figures 3 and 4 and its twelve percentages.

They are judged on the model that DDPG trained. Our best model, `jederl`, is compared apart with
list schedulers that are stronger than the paper's baselines, and all are held to the optimum.
"""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import _jederl_figures as draw
import _jederl_models as models
import _jederl_real as real
import pandas as pd
from _jederl_gaps import gaps

from mrsched.study import Claim, Study, bound_claim, by_seed, change, figure_claim, run_script

# All jobs arrive at time 0, so the makespan is the maximum completion time.
MEAN, MAXIMUM = "mean_response_s", "makespan_s"
LEARNER = "jederl-ddpg"
# The paper's cuts in the mean and in the maximum completion time, in percent.
PAPER = {
    "random": (27.8, 26.9),
    "fifo": (12.6, 35.8),
    "roulette": (28.6, 49.3),
    "sjf": (21.9, 15.9),
    "derl-ddpg": (5.3, 30.2),
}
PAPER_SWEEP = {"random": 25.9, "derl-ddpg": 6.4}
RULES = ["random", "fifo", "roulette", "sjf"]
RIVALS = ["heft", "peft", "shortest+eft"]
OTHERS = ["derl", "sjf:by=job", "minmin", "cpop", "heft:jobs=fifo", "heft:jobs=merged"]
CHANGES: dict[str, dict[str, Any]] = {
    "4x the transfer": {"transfer_ratio": 2},
    "any kind at 1/4 speed": {"other_kind_slowdown": 4},
    "a stream": {"mean_gap_s": 8},
    "mixed shapes": {"shape": "mixed"},
    "30% estimate error": {"estimate_error": 0.3},
    "random servers": {"platform": "random"},
    "10 jobs, 15 servers": {"jobs": 10, "servers": 15},
    "100 jobs, 10 servers": {"jobs": 100, "servers": 10},
}
LEAST_LEAD, MOST_BEHIND = 7, 2  # our targets for `jederl` against the best rival, in percent
SIX_NODES = {"network": "overlapped", "groups": [{"nodes": 2, "speed": 2}, {"nodes": 4}]}
VALIDATION_SEEDS = [2**40 + number for number in range(12)]  # those of `mrsched train`


def scenario(
    policies: list[str], seeds: int | list[int], estimate_error: float = 0, **jobs: Any
) -> dict[str, Any]:
    return {
        "policies": policies,
        "seeds": seeds,
        "estimate_error": estimate_error,
        "workload": {"generator": "dag", **jobs},
    }


def main(study: Study, workflows: Path | None = None, alibaba: Path | None = None) -> None:
    """`workflows` is a folder of WfCommons or DAX files, and `alibaba` a batch_task table."""
    seeds, fewer = (3, 2) if study.quick else (30, 10)
    samples = {"workflows": real.workflows(workflows)} if workflows else {}
    samples |= {"Alibaba": real.alibaba_batches(alibaba, fewer)} if alibaba else {}

    shown = [LEARNER, "jederl", *RIVALS] + ([] if study.quick else [*OTHERS])
    names = {} if study.quick else {models.policy_of(model): model for model in models.ALL}
    batch = study.run("paper", scenario([*dict.fromkeys([*PAPER, *shown, *names])], seeds))
    summary = batch.summary.replace({"policy": names})
    jobs, servers = ([10, 25], [5]) if study.quick else ([10, 25, 40], [5, 10, 15])
    swept = {"sweep": {"workload.jobs": jobs, "workload.servers": servers}}
    sweep = study.run("sweep", scenario([*PAPER_SWEEP, LEARNER], fewer) | swept).summary
    changed = {
        name: study.run(name, scenario(["jederl", *RIVALS], fewer, **settings)).summary
        for name, settings in list(CHANGES.items())[: 1 if study.quick else None]
    }
    clusters = {"5 servers": batch.scenarios["paper"]["cluster"], "6 nodes": SIX_NODES}
    on_real = real.compare(study, samples, clusters, RIVALS)

    draw.jobs(study, batch, [*PAPER, LEARNER])
    draw.sweep(study, sweep)
    draw.gantt(study, batch)
    study.table("policies", table := against_best_rival(summary))
    draw.policies(study, table[table["policy"].isin([*PAPER, *shown])], seeds)
    study.table("other-workloads", pd.concat(
        against_best_rival(one).assign(workload=name) for name, one in changed.items()
    ))  # fmt: skip
    report_training(study, summary)
    if samples:
        study.table("real", on_real)
    if find_spec("ortools"):
        study.table("gaps", gaps(study))
    else:
        print("The gaps to the optimum need: pip install 'mrsched[exact]'", file=sys.stderr)
    study.claims([
        *paper_claims(summary, sweep),
        *learning_claims(summary),
        rival_claim("the paper's workload", summary, -LEAST_LEAD),
        *(rival_claim(name, one, MOST_BEHIND) for name, one in changed.items()),
        *real.claims(on_real, MOST_BEHIND),
    ])  # fmt: skip


def paper_claims(summary: pd.DataFrame, sweep: pd.DataFrame) -> list[Claim]:
    def claim(text: str, table: pd.DataFrame, metric: str, other: str, paper: float) -> Claim:
        cut = change(table, metric, LEARNER, other).scaled(-100)
        what = f"paired cut in {metric} by {LEARNER}"
        return figure_claim(f"{text} against {other} (%)", paper, cut, what)

    return [
        *(claim("Cut in the mean", summary, MEAN, p, cuts[0]) for p, cuts in PAPER.items()),
        *(claim("Cut in the maximum", summary, MAXIMUM, p, cuts[1]) for p, cuts in PAPER.items()),
        *(claim("Cut over the sweep", sweep, MEAN, p, cut) for p, cut in PAPER_SWEEP.items()),
    ]


def learning_claims(summary: pd.DataFrame) -> Iterator[Claim]:
    """Judge whether DDPG beats all of the paper's rules, with each training seed."""
    what = f"the paired cut in the mean whose interval is lowest, among {', '.join(RULES)}"
    for model in filter(set(summary["policy"]).__contains__, models.DDPG_SEEDS):
        cuts = {rule: change(summary, MEAN, model, rule).scaled(-100) for rule in RULES}
        rule = min(cuts, key=lambda rule: cuts[rule].low)
        yield bound_claim(f"{model} beats every rule; {rule} by (%)", cuts[rule], what, at_least=0)


def report_training(study: Study, summary: pd.DataFrame) -> None:
    """Tabulate and draw how each model was trained, and what that led to."""
    rows = [
        (model, by_seed(summary, MEAN, model).mean(),
         *change(summary, MEAN, model, "fifo").scaled(-100),
         *change(summary, MEAN, model, LEARNER).scaled(100))
        for model in filter(set(summary["policy"]).__contains__, models.ALL)
    ]  # fmt: skip
    columns = ["model", MEAN, "cut_against_fifo", "cut_low", "cut_high"]
    columns += ["change_against_jederl_ddpg", "change_low", "change_high"]
    study.table("models", pd.DataFrame(rows, columns=columns).merge(models.trainings()))
    study.table("curves", points := models.curves())
    rules = study.run("validation", scenario(["fifo", "peft"], VALIDATION_SEEDS)).summary
    rules_s = {rule: by_seed(rules, MEAN, rule).mean() for rule in ("fifo", "peft")}
    groups = {
        "Three training seeds": [*models.DDPG_SEEDS, *models.DERL_SEEDS],
        "Parts of the learner": [LEARNER, *models.STEPS[::-1], *models.PLAIN],
    }
    draw.curves(study, points, groups, rules_s)


def best_rival(summary: pd.DataFrame) -> str:
    return min(RIVALS, key=lambda rival: by_seed(summary, MEAN, rival).mean())


def rival_claim(where: str, summary: pd.DataFrame, most: float) -> Claim:
    rival = best_rival(summary)
    more = change(summary, MEAN, "jederl", rival).scaled(100)
    what = f"paired change in the mean against the best of {', '.join(RIVALS)}"
    return bound_claim(f"jederl against {rival}: {where} (%)", more, what, at_most=most)


def against_best_rival(summary: pd.DataFrame) -> pd.DataFrame:
    rival = best_rival(summary)
    rows = [
        (policy, *(by_seed(summary, metric, policy).mean() for metric in (MEAN, MAXIMUM)), rival,
         *change(summary, MEAN, policy, rival).scaled(100))
        for policy in summary["policy"].unique()
    ]  # fmt: skip
    columns = ["policy", MEAN, MAXIMUM, "best_rival", "change_percent", "low", "high"]
    return pd.DataFrame(rows, columns=columns).sort_values(MEAN)


if __name__ == "__main__":
    run_script(__file__)
