"""Measures the simulator's error: calibrates on one workload, predicts others, then runs them."""

import os
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from _fidelity_spark import JVMS, POOLS, logged_jobs, run_rounds

from mrsched.study import (
    Claim,
    Interval,
    Study,
    bound_claim,
    change,
    figures,
    interval,
    run_script,
    target_claim,
)

BACKENDS = ("spark",)
PACED, UNPACED, NATIVE = "a", "b", "c"
TITLES = {
    PACED: "(a) Our policies, paced",
    UNPACED: "(b) Our policies, unpaced",
    NATIVE: "(c) Spark's own scheduler",
}
TARGETS = {PACED: 5, UNPACED: 10, NATIVE: 10}
SEEDS = {PACED: 5, UNPACED: 10}  # unpaced runs are shorter, and vary far more
CONTROL = "FAIR, own log"
LOCALITY_POINTS = 3
RESPONSE, LOCAL = "mean_response_s", "node_local"
CALIBRATION_SEED = 100
CORES = min(os.cpu_count() or 1, 4)
ONE_A_CORE = f"local-cluster[{CORES},1,1024]"
CAPTION = (
    "Each point is one run on Spark against its prediction; the band is the target for means. In "
    "(a) the pacing is shared with the model, so (a) tests the control loop and not the costs. In "
    "(c) both predictions come from the log of the FIFO run."
)

# The MDPS paper's times, run eight times as fast on five executors. A local map is modelled as
# 8 s, and a remote one as 12 s.
PACED_SETUP: dict[str, Any] = {
    "policies": ["fifo", "fair", "delay", "mdps"],
    "spark": {"master": "local-cluster[5,2,512]", "time_scale": 1 / 8},
    "workload": {"generator": "campus-card", "block_mib": 4},
    "cluster": {"nodes": 5, "devices": {"cpu": 2}, "heartbeat_s": 3, "bandwidth_mb_s": 1.048576},
    "storage": {"replicas": 2},
}
UNPACED_SETUP: dict[str, Any] = {
    "policies": ["fifo", "fair", "delay:wait_s=0.2", "mdps"],
    "spark": {"master": ONE_A_CORE, "pacing": False},
    "workload": {"generator": "campus-card", "block_mib": 64},
    "cluster": {"nodes": CORES, "devices": {"cpu": 1}},
    "storage": {"replicas": 1},
}
# The "calibration" workloads are used only to calibrate, and are never predicted.
PACED_WORKLOADS: dict[str, dict[str, Any]] = {
    "calibration": {"size_mib": 32, "jobs": 6},
    "equal jobs": {"size_mib": 16, "jobs": 10},
    "mixed sizes": {"size_mib": [8, 64], "jobs": 3},
}
UNPACED_WORKLOADS: dict[str, dict[str, Any]] = {
    "calibration": {"size_mib": 384, "jobs": 16},
    "equal jobs": {"size_mib": 256, "jobs": 12},
    "mixed sizes": {"size_mib": [128, 512], "jobs": 5},
}


def our_policies(
    study: Study, part: str, setup: Mapping[str, Any], workloads: Mapping[str, Mapping[str, Any]]
) -> Iterator[pd.DataFrame]:
    """Yield the simulated and real runs of mrsched's policies on each workload.

    Each seed runs once on Spark. Seed 0 is then repeated, to measure how much equal runs differ.
    """
    seeds, repeats = (2, 1) if study.quick else (SEEDS[part], 2)
    scenarios = {
        name: {**setup, "backend": "spark", "workload": setup["workload"] | jobs}
        for name, jobs in workloads.items()
    }
    known = scenarios.pop("calibration") | {"seeds": [CALIBRATION_SEED]}
    study.run(f"{part} warm-up", known)  # a JVM takes many tasks to reach its speed
    measured = {"calibration": {"file": str(study.calibrate(part, known, part == PACED))}}
    for name, scenario in list(scenarios.items())[: 1 if study.quick else None]:
        # An unpaced run uses the calibrated costs only as the policies' estimates. A paced run must
        # not get them, or it would pay the overhead twice.
        real = scenario | (measured if part == UNPACED else {})
        runs = {
            "simulated": scenario | measured | {"backend": "sim", "seeds": seeds},
            "spark": real | {"seeds": seeds},
            **{f"again {count + 1}": real for count in range(repeats)},
        }
        for run, given in runs.items():
            summary = study.run(f"{part} {name}, {run}", given).summary
            summary = summary.assign(policy=summary["policy"].str.split(":").str[0])
            yield summary[["policy", "seed", RESPONSE, LOCAL]].assign(
                part=part, workload=name, run=run
            )


def sparks_scheduler(study: Study) -> Iterator[pd.DataFrame]:
    """Yield the simulated and real runs of Spark's own FIFO and FAIR schedulers.

    A round of jobs takes the place of a seed. The two modes alternate, so that a drift in the
    machine's speed affects both.
    """
    turns, rounds = (1, 2) if study.quick else (4, 6)
    for turn in range(turns):
        logs = {}
        for mode in ("FIFO", "FAIR"):
            conf = JVMS | {"spark.scheduler.mode": mode}
            conf["spark.scheduler.allocation.file"] = POOLS.as_uri()
            with study.plain_spark(f"{mode}-{turn + 1}", ONE_A_CORE, conf) as (context, logs[mode]):
                run_rounds(context, rounds)
        for policy, source, mode in (
            ("FIFO", "FIFO", "FIFO"),
            ("FAIR", "FIFO", "FAIR"),
            (CONTROL, "FAIR", "FAIR"),
        ):
            replay: dict[str, Any] = {
                "policies": ["spark"],
                "workload": {"file": str(logs[source])},
            }
            replay |= {"queues": {"file": str(POOLS)}} if mode == "FAIR" else {}
            times = study.run(f"{NATIVE} {policy}, turn {turn + 1}", replay).jobs
            named = logged_jobs(logs[source]).drop(columns="response_s")
            predicted = named.merge(times[["job", "response_s"]])
            for run, jobs in (("spark", logged_jobs(logs[mode])), ("simulated", predicted)):
                jobs = jobs.assign(seed=jobs["seed"] + turn * rounds)
                means = jobs.groupby(["workload", "seed"])["response_s"].mean().rename(RESPONSE)
                yield means.reset_index().assign(part=NATIVE, policy=policy, run=run)


def pairs(runs: pd.DataFrame) -> pd.DataFrame:
    """Join each seed's first run on Spark to its prediction."""
    keys = ["part", "workload", "policy", "seed"]
    real, predicted = (runs[runs["run"] == run] for run in ("spark", "simulated"))
    return real.merge(predicted, on=keys, suffixes=("", "_predicted"))


def errors(runs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the error of each policy on each workload.

    Response errors are in percent, and locality errors in percentage points. A spread is the
    standard deviation of equal runs.
    """
    rows = []
    for (part, workload, policy), own in runs.groupby(["part", "workload", "policy"], sort=False):
        both = pairs(own)
        alike = own[(own["run"] != "simulated") & ((own["seed"] == 0) | (part == NATIVE))]
        real_s = both[RESPONSE].mean()
        error = interval(100 * (both[f"{RESPONSE}_predicted"] - both[RESPONSE]) / real_s)
        local = interval(100 * (both[f"{LOCAL}_predicted"] - both[LOCAL]))
        rows.append(
            {"part": part, "workload": workload, "policy": policy, "spark_s": real_s}
            | {"simulated_s": both[f"{RESPONSE}_predicted"].mean()}
            | dict(zip(("response_error", "response_low", "response_high"), error, strict=True))
            | {"response_spread": 100 * alike[RESPONSE].std() / alike[RESPONSE].mean()}
            | {"spark_locality": 100 * both[LOCAL].mean()}
            | dict(zip(("locality_error", "locality_low", "locality_high"), local, strict=True))
            | {"locality_spread": 100 * alike[LOCAL].std()}
        )
    return pd.DataFrame(rows)


def rankings(runs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each pair of policies on each workload.

    `apart` says whether the predicted means differ by more than the part's target for the error,
    `agree` whether the means on Spark are in the same order, and `confirmed` whether the whole
    paired interval on Spark is.
    """
    rows = []
    for (part, workload), own in runs.groupby(["part", "workload"], sort=False):
        for names in combinations(own["policy"].unique(), 2):
            real, predicted = (
                change(own[own["run"] == run], RESPONSE, *names).scaled(100)
                for run in ("spark", "simulated")
            )
            sides = [np.sign(value) == np.sign(predicted.mean) for value in real]
            apart = abs(predicted.mean) > TARGETS[str(part)]
            rows.append((part, workload, *names, apart, sides[0], all(sides)))
    columns = ["part", "workload", "policy", "other", "apart", "agree", "confirmed"]
    return pd.DataFrame(rows, columns=columns)


def worst_claim(own: pd.DataFrame, what: str, unit: str, target: float) -> Claim:
    worst = own.iloc[int(own[[f"{what}_low", f"{what}_high"]].abs().max(axis=1).argmax())]
    found = Interval(*(worst[f"{what}_{key}"] for key in ("error", "low", "high")))
    text = (
        f"({worst['part']}) Worst {what} error ({unit}); "
        f"equal real runs spread by {worst[f'{what}_spread']:.1f}"
    )
    which = f"simulated less real, for {worst['policy']} on {worst['workload']}"
    which += f", whose interval reaches furthest of {len(own)}"
    return bound_claim(text, found, which, at_least=-target, at_most=target)


def claims(table: pd.DataFrame, ranks: pd.DataFrame) -> Iterator[Claim]:
    for part, own in table.groupby("part"):
        yield worst_claim(own, "response", "%", TARGETS[str(part)])
        if part != NATIVE:
            yield worst_claim(own, "locality", "points", LOCALITY_POINTS)
    apart = ranks[ranks["apart"]]
    wrong = int((~apart["confirmed"]).sum())
    text = f"Predicted rankings that Spark does not confirm, of {len(apart)}"
    rule = (
        "pairs of policies predicted to differ by more than the target for the error; met if there "
        "are some, and each one's paired interval on Spark is clear of 0 on the predicted side"
    )
    yield target_claim(text, 0, Interval(wrong, np.nan, np.nan), not (apart.empty or wrong), rule)


def draw(study: Study, runs: pd.DataFrame) -> None:
    both = pairs(runs)
    policies = list(both["policy"].unique())
    figure, axes = figures.panels(2, 2, size=(4.2, 3.5))
    panels = [(both[both["part"] == part], RESPONSE, 1, TITLES[part]) for part in TITLES]
    panels.append((both.dropna(subset=LOCAL), LOCAL, 100, "(a) and (b): locality"))
    for one, (table, metric, scale, title) in zip(axes, panels, strict=True):
        values = table[[metric, f"{metric}_predicted"]] * scale
        line = np.array([0.9 * values.min().min(), 1.05 * values.max().max()])
        band = LOCALITY_POINTS if metric == LOCAL else line * TARGETS[table["part"].iloc[0]] / 100
        one.fill_between(line, line - band, line + band, color="#EAEAEA", linewidth=0)
        one.plot(line, line, color="#777777", linewidth=0.7)
        for policy, own in values.groupby(table["policy"], sort=False):
            place = policies.index(policy)
            one.scatter(
                own[metric],
                own[f"{metric}_predicted"],
                s=16,
                color=figures.COLOURS[place],
                marker=figures.MARKERS[place],
                alpha=0.8,
                label=policy,
            )
        what = "node-local (%)" if metric == LOCAL else "mean response (s)"
        one.set(title=title, xlabel=f"Spark: {what}", ylabel=f"Simulated: {what}")
        one.grid(False)
    figures.legend(figure)
    study.figure("fidelity", figure, CAPTION)


def main(study: Study) -> None:
    runs = pd.concat(
        [
            *our_policies(study, PACED, PACED_SETUP, PACED_WORKLOADS),
            *our_policies(study, UNPACED, UNPACED_SETUP, UNPACED_WORKLOADS),
            *sparks_scheduler(study),
        ],
        ignore_index=True,
    )
    study.table("fidelity-runs", runs)
    study.table("errors", errors(runs))
    runs = runs[runs["policy"] != CONTROL]
    study.table("rankings", rankings(runs))
    draw(study, runs)
    study.claims(claims(errors(runs), rankings(runs)))


if __name__ == "__main__":
    run_script(__file__)
