"""Compares MDPS, JEDERL and GREEN with the best baselines, on all their workloads and a mix."""

from collections.abc import Iterator
from typing import Any

import _cross_figures as draw
import pandas as pd

from mrsched import Results
from mrsched.study import Claim, Study, by_seed, change, interval, run_script, target_claim

RESPONSE, CARBON = "mean_response_s", "carbon_kg"
AIMS = {"mdps": RESPONSE, "jederl": RESPONSE, "green": CARBON}  # what each paper aims to lower
OURS = ["green+mdps", "shortest+mdps-adaptive", "green-plus"]
BASELINES = [
    "fifo", "fair", "delay", "shortest+delay", "quincy", "heft", "peft", "srtf",
    "tiresias", "optimus", "carbon-scaler",
]  # fmt: skip
BOUNDED = [RESPONSE, "makespan_s", "energy_kwh", CARBON, "cost"]
METRICS = [*BOUNDED, "p95_response_s", "node_local", "jain_slowdown", "decision_ms"]

# The power and price of each kind of device are assumptions.
BUSY_W = {"cpu": 25, "gpu": 250, "fpga": 40, "dsp": 15}
PRICE_PER_H = {"cpu": 0.05, "gpu": 1, "fpga": 0.5, "dsp": 0.1}
GRID = {"synthetic": "US-CAL-CISO", "start": "2023-06-01T00:00:00Z"}
MIX_S = 3 * 3600
# Philly's lengths, and the mix of requested widths in Tiresias's sample trace.
TRAINING_JOBS = {
    "generator": "green",
    "lengths": "lognormal",
    "widths": [1, 1, 1, 2, 4, 8],
    "models": ["bert", "deepspeech2", "gpt2", "inception3", "resnet50", "vgg16"],
    "static_w": 0,
}


def devices(*kinds: str) -> dict[str, Any]:
    return {
        "busy_w": {kind: BUSY_W[kind] for kind in kinds},
        "price_per_h": {kind: PRICE_PER_H[kind] for kind in kinds},
    }


def workloads(scale: float) -> dict[str, dict[str, Any]]:
    """Return the three papers' set-ups and a mix. `scale` multiplies the numbers of jobs."""

    def jobs(count: int) -> int:
        return round(count * scale)

    maps = {
        "generator": "poisson",
        "jobs": jobs(80),
        "jobs_per_s": 80 / MIX_S,
        "tasks": [1, 4, 16, 64],
        "shares": [0.4, 0.3, 0.2, 0.1],
        "work_s": 100,
        "distribution": "uniform",
        "input_bytes": 10**9,
        "kinds": ["cpu"],
    }
    graphs = {"generator": "dag", "jobs": jobs(20), "mean_gap_s": MIX_S / 20, "mean_work_s": 200}
    training = {**TRAINING_JOBS, "jobs": jobs(24), "over_s": MIX_S * scale, "kinds": ["gpu"]}
    return {
        "mapreduce": {
            "workload": {
                "generator": "campus-card",
                "size_mib": [256, 512, 1024, 2048, 4096],
                "jobs": jobs(10),
            },
            # A remote map of 64 MiB takes 12 s, against 8 s.
            "cluster": {
                "nodes": 10,
                "heartbeat_s": 3,
                "bandwidth_mb_s": 16.777216,
                **devices("cpu"),
            },
        },
        "dag": {"workload": {"generator": "dag", "jobs": jobs(25)}, "cluster": devices(*BUSY_W)},
        "gpu": {
            "workload": {**TRAINING_JOBS, "jobs": jobs(198), "over_s": 86_400 * scale},
            "cluster": {"nodes": 8, **devices("gpu")},
        },
        "mixed": {
            "workload": {
                "mix": {
                    "mapreduce": maps,
                    "dag": graphs | {"transfer_ratio": 0.04},  # 1 GB an edge
                    "gpu": training | {"longest_s": 4 * 3600},
                }
            },
            "cluster": {
                "groups": [
                    {"nodes": 6, "devices": {"cpu": 2, "gpu": 2}},
                    {"nodes": 4, "devices": {"cpu": 2, "gpu": 2, "fpga": 1, "dsp": 1}},
                ],
                "bandwidth_mb_s": 20,
                "restart_s": 30,
                **devices(*BUSY_W),
            },
        },
    }


def measured(results: Results) -> pd.DataFrame:
    """Return the summary, with a column for the decision time per task."""
    summary = results.summary
    return summary.assign(decision_ms=1000 * results.timings["decision_s"] / summary["tasks"])


def best_baseline(runs: pd.DataFrame, metric: str) -> str:
    means = runs.groupby("policy")[metric].mean()[BASELINES]
    return str(means.idxmax() if metric in draw.HIGHER_IS_BETTER else means.idxmin())


def comparisons(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Tabulate each mean, its lower bound, and its paired change from the best baseline in %."""
    rows = []
    for workload, runs in tables.items():
        for metric in (metric for metric in METRICS if runs[metric].notna().any()):
            best = best_baseline(runs, metric)
            bound = runs[f"bound_{metric}"].mean() if metric in BOUNDED else None
            seeds = runs.pivot(index="seed", columns="policy", values=metric)
            for policy in runs["policy"].unique():
                against = interval(seeds[policy] - seeds[best]).scaled(100 / seeds[best].mean())
                own = interval(seeds[policy])
                rows.append((workload, metric, policy, *own, bound, best, *against))
    columns = ["workload", "metric", "policy", "mean", "low", "high", "lower_bound"]
    columns += ["best_baseline", "change_percent", "change_low", "change_high"]
    return pd.DataFrame(rows, columns=columns)


def mixed_parts(jobs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the mean response of each part of the mix, which the overall mean hides."""
    rows = [
        (part, policy, *interval(by_seed(own, "response_s", policy)))
        for part, own in jobs.groupby(jobs["job"].str.split("/").str[0])
        for policy in own["policy"].unique()
    ]
    return pd.DataFrame(rows, columns=["part", "policy", RESPONSE, "low", "high"])


def claims(tables: dict[str, pd.DataFrame]) -> Iterator[Claim]:
    def beats(workload: str, metric: str, policy: str, rival: str, rule: str) -> Claim:
        more = change(tables[workload], metric, policy, rival).scaled(100)
        text = f"{workload}: {metric} of {policy} against {rival} (%)"
        return target_claim(text, "below 0", more, more.high < 0, rule)

    rule = "met if the paired interval lies below 0"
    for policy, metric in AIMS.items():
        for workload, runs in tables.items():
            rival = best_baseline(runs, metric)
            yield beats(workload, metric, policy, rival, f"against the best baseline; {rule}")
    for workload in ("mapreduce", "mixed"):
        yield beats(workload, RESPONSE, "green+mdps", "green", rule)
    runs = pd.concat(tables.values())
    least = min((runs[metric] / runs[f"bound_{metric}"]).min() for metric in BOUNDED)
    met = least >= 1 - 1e-9 and not runs["unfinished"].any()
    rule = "the least ratio over all runs and bounds; met if it is at least 1 and all jobs finish"
    yield target_claim("a result over its lower bound", "at least 1", interval([least]), met, rule)


def main(study: Study) -> None:
    scale, seeds = (0.2, 3) if study.quick else (1, 10)
    common = {"policies": [*AIMS, *OURS, *BASELINES], "seeds": seeds, "carbon": GRID}
    results = {name: study.run(name, common | own) for name, own in workloads(scale).items()}
    tables = {name: measured(found) for name, found in results.items()}
    table = comparisons(tables)
    study.table("comparisons", table)
    study.table("mixed-parts", mixed_parts(results["mixed"].jobs))
    study.claims(claims(tables))
    caption = (
        "Simulated, on synthetic jobs and a synthetic grid, with assumed power and prices. "
        f"Means of {seeds} seeds. Decision times are wall times on the machine that drew this."
    )
    study.figure("heat-map", draw.heat_map(table, [len(AIMS), len(AIMS) + len(OURS)]), caption)
    bars = "Bars are 95% intervals of the difference from the best baseline, paired by seed."
    study.figure("pareto", draw.pareto(table), f"{caption} {bars}")


if __name__ == "__main__":
    run_script(__file__)
