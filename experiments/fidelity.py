"""Measures the simulator's error: calibrates on one workload, predicts others, then runs them."""

import os
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import _fidelity_sizes as sizes
import numpy as np
import pandas as pd
from _fidelity_applications import LOCAL, OURS, OWN_LOG, RESPONSE, locality_waits, predicted_queries
from _fidelity_spark import JVMS, POOLS, logged_jobs, run_rounds
from _names import name_of

from mrsched import InputError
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
PACED, UNPACED, NATIVE, QUERIES, WAITS = "abcde"
PARTS = "abcdefg"
TITLES = {
    PACED: "(a) Our policies, paced",
    UNPACED: "(b) Our policies, unpaced",
    NATIVE: "(c) Spark's own pools",
    QUERIES: "(d) SQL queries, from FIFO's log",
    WAITS: "(e) Spark's own delay scheduling",
}
TARGETS = {PACED: 5, UNPACED: 10, NATIVE: 10, QUERIES: 10, WAITS: 10}
SEEDS = {PACED: 5, UNPACED: 20}  # unpaced runs are shorter, and vary far more
LOCALITY_POINTS = 3
CALIBRATION_SEED = 100
CORES = min(os.cpu_count() or 1, 4)
ONE_A_CORE = f"local-cluster[{CORES},1,1024]"
CAPTION = (
    "Each point is one run on Spark against its prediction; the band is the target for means. In "
    "(a) the pacing is shared with the model, so (a) tests the control loop and not the costs. In "
    "(c) and (d) every prediction comes from the log of the FIFO run."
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
    A machine's speed drifts, and one calibration would put its own luck into every prediction. So
    each unpaced seed has a calibration just before it, and the policies take turns to run first.
    """
    seeds, repeats = (2, 1) if study.quick else (SEEDS[part], 2)
    scenarios = {
        name: {**setup, "backend": "spark", "workload": setup["workload"] | jobs}
        for name, jobs in workloads.items()
    }
    known, policies = scenarios.pop("calibration"), setup["policies"]
    study.run(f"{part} warm-up", known)  # a JVM takes many tasks to reach its speed
    turns = [
        *((seed, "spark") for seed in range(seeds)),
        *((0, f"again {n + 1}") for n in range(repeats)),
    ]
    measured: dict[str, Any] = {}
    for seed, run in turns:
        for name, scenario in list(scenarios.items())[: 1 if study.quick else None]:
            label = f"{part} {name}, seed {seed}"
            if run == "spark" and (part == UNPACED or not measured):
                fresh = known | {"seeds": [CALIBRATION_SEED + seed]}
                measured = {
                    "calibration": {"file": str(study.calibrate(label, fresh, part == PACED))}
                }
            first = seed % len(policies)
            scenario = scenario | {"seeds": [seed], "policies": policies[first:] + policies[:first]}
            # An unpaced run uses the calibrated costs only as the policies' estimates. A paced run
            # must not get them, or it would pay the overhead twice.
            runs = {run: scenario | (measured if part == UNPACED else {})}
            if run == "spark":
                runs["simulated"] = scenario | measured | {"backend": "sim"}
            for kind, given in runs.items():
                summary = study.run(f"{label}, {kind}", given).summary
                summary = summary.assign(policy=summary["policy"].str.split(":").str[0])
                yield summary[["policy", "seed", RESPONSE, LOCAL]].assign(
                    part=part, workload=name, run=kind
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
            ("FAIR" + OWN_LOG, "FAIR", "FAIR"),
        ):
            replay: dict[str, Any] = {
                "policies": ["spark"],
                "workload": {"file": str(logs[source]), "arrivals": "logged"},
            }
            replay |= {"queues": {"file": str(POOLS)}} if mode == "FAIR" else {}
            times = study.run(f"{NATIVE} {policy}, turn {turn + 1}", replay).jobs
            named = logged_jobs(logs[source]).drop(columns="response_s")
            predicted = named.merge(times[["job", "response_s"]])
            for run, jobs in (("spark", logged_jobs(logs[mode])), ("simulated", predicted)):
                jobs = jobs.assign(
                    seed=jobs["seed"] + turn * rounds, workload=jobs["queue"] + " pool"
                )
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
    text = f"({worst['part']}) Worst {what} error ({unit})"
    if np.isfinite(spread := worst[f"{what}_spread"]):
        text += f"; equal real runs spread by {spread:.1f}"
    which = f"simulated less real, for {worst['policy']} on {worst['workload']}"
    which += f", whose interval reaches furthest of {len(own)}"
    return bound_claim(text, found, which, at_least=-target, at_most=target)


def claims(table: pd.DataFrame, ranks: pd.DataFrame) -> Iterator[Claim]:
    for part, own in table.groupby("part"):
        yield worst_claim(own, "response", "%", TARGETS[str(part)])
        if own["spark_locality"].notna().any():
            yield worst_claim(own, "locality", "points", LOCALITY_POINTS)
    apart = ranks[ranks["apart"]]
    wrong = int((~apart["confirmed"]).sum())
    text = f"Predicted rankings that Spark does not confirm, of {len(apart)}"
    rule = (
        "pairs of policies predicted to differ by more than the target for the error; met if there "
        "are some, and each one's paired interval on Spark is clear of 0 on the predicted side"
    )
    yield target_claim(text, 0, Interval(wrong, np.nan, np.nan), not (apart.empty or wrong), rule)


def margin_claims(runs: pd.DataFrame) -> Iterator[Claim]:
    """Judge whether our policy answers the queries sooner than each of Spark's modes."""
    own = runs[runs["part"] == QUERIES]
    for other in ("FIFO", "FAIR") if len(own) else ():
        real, predicted = (
            change(own[own["run"] == run], RESPONSE, OURS, other).scaled(100)
            for run in ("spark", "simulated")
        )
        text = f"(d) Mean query time of {OURS} against {other} (%); predicted {predicted.mean:+.1f}"
        yield bound_claim(text, real, "on Spark, paired by seed", at_most=0)


def draw(study: Study, runs: pd.DataFrame) -> None:
    both = pairs(runs)
    policies = list(both["policy"].unique())
    panels = [(own, RESPONSE, 1, TITLES[str(part)]) for part, own in both.groupby("part")]
    if len(located := both.dropna(subset=LOCAL)):
        parts = ", ".join(f"({part})" for part in located["part"].unique())
        panels.append((located, LOCAL, 100, f"{parts}: locality"))
    figure, axes = figures.panels((len(panels) + 2) // 3, 3, "two-column", height_in=2.3)
    for spare in axes[len(panels) :]:
        spare.remove()
    for one, (table, metric, scale, title) in zip(axes, panels, strict=False):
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
                s=8,
                color=figures.COLOURS[place % 6],  # the seventh is too pale for dots
                marker=figures.MARKERS[place],
                alpha=0.8,
                label=name_of(str(policy)),
            )
        what = "node-local (%)" if metric == LOCAL else "mean response (s)"
        one.set(title=title, xlabel=f"Spark: {what}", ylabel=f"Simulated: {what}")
        one.grid(False)
        one.legend(handlelength=0.8)
    study.figure("fidelity", figure, CAPTION)


def other_policies(study: Study, parts: str) -> list[Claim]:
    tables = {
        PACED: our_policies(study, PACED, PACED_SETUP, PACED_WORKLOADS),
        UNPACED: our_policies(study, UNPACED, UNPACED_SETUP, UNPACED_WORKLOADS),
        NATIVE: sparks_scheduler(study),
        QUERIES: predicted_queries(study, QUERIES, ONE_A_CORE),
        WAITS: locality_waits(study, WAITS),
    }
    runs = pd.concat([one for part in tables if part in parts for one in tables[part]])
    runs = runs.reindex(columns=["part", "workload", "policy", "seed", "run", RESPONSE, LOCAL])
    study.table("fidelity-runs", runs)
    study.table("errors", errors(runs))
    runs = runs[~runs["policy"].str.endswith(OWN_LOG)]
    study.table("rankings", rankings(runs))
    draw(study, runs)
    return [*claims(errors(runs), rankings(runs)), *margin_claims(runs)]


def other_sizes(study: Study, parts: str) -> list[Claim]:
    chosen = (part for part in (sizes.CORES, sizes.DYNAMIC) if part in parts)
    rows = pd.DataFrame([row for part in chosen for row in sizes.predictions(study, part)])
    study.table("size-runs", rows)
    study.table("size-errors", sizes.errors(rows))
    sizes.draw(study, rows)
    return list(sizes.claims(sizes.errors(rows)))


def main(study: Study, parts: str = PARTS) -> None:
    """`--parts` names the parts to run, by their letters."""
    if not parts or set(parts) - set(PARTS):
        raise InputError(f"--parts: {parts!r} should be some of the letters {PARTS}")
    found = other_policies(study, parts) if set(parts) & TITLES.keys() else []
    found += other_sizes(study, parts) if set(parts) - TITLES.keys() else []
    study.claims(found)


if __name__ == "__main__":
    run_script(__file__)
