"""Reproduces MDPS (Feng, Wu, Meng, He and Jiang, 2014): Figures 2 and 3, and its seven claims."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mrsched import Results
from mrsched.study import (
    Claim,
    Interval,
    Study,
    Verdict,
    by_seed,
    change,
    difference,
    figures,
    interval,
    run_script,
    target_claim,
)

BACKENDS = ("sim", "spark")
POLICIES = ["fifo", "fair", "delay", "mdps"]
SIZES_MIB = [256, 512, 1024, 2048, 4096]
WEIGHTS = {"migration": 0.3, "locality": 0.6, "load": 0.1}
BLOCK_MB, MAP_S = 67.108864, 8.0
LOCAL, RESPONSE = "Node-local maps (%)", "Mean response (s)"


def on_spark(results: Results) -> str:
    """Return the caption for a figure drawn from these runs on Spark."""
    (settings,) = results.scenarios.values()
    master = settings["spark"]["master"]
    where = (
        "in local mode. The nodes are"
        if master.split("[")[0] == "local"
        else f"({master}). Replicas are"
    )
    return (
        f"One seed on Spark {where} emulated, and attempts are paced to the modelled times. "
        "The search, and Spark's execution of it, are real."
    )


def scenario(
    backend: str, seeds: int, sizes: Sequence[int] | None, **workload: Any
) -> dict[str, Any]:
    """Return the paper's set-up, swept over `sizes`. On Spark every time is cut to a quarter."""
    scale = 0.25 if backend == "spark" else 1.0
    delay = f"delay:wait_s={4.5 * scale}" if backend == "spark" else "delay"
    return {
        "policies": [delay if name == "delay" else name for name in POLICIES],
        "seeds": seeds,
        "backend": backend,
        "workload": {
            "generator": "campus-card",
            "map_s": MAP_S * scale,
            "reduce_s": scale,
            **workload,
        },
        "cluster": {
            "nodes": 10,
            "devices": {"cpu": 2},
            "heartbeat_s": 3 * scale,
            "bandwidth_mb_s": bandwidth_mb_s(1.5) / scale,
        },
        "sweep": {"workload.size_mib": list(sizes)} if sizes else {},
    }


def bandwidth_mb_s(remote_factor: float) -> float:
    """Return the bandwidth at which a remote map takes `remote_factor` times a local one's time."""
    return BLOCK_MB / ((remote_factor - 1) * MAP_S)


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Strip the settings from the policies' names, and rename the sample size to `size`."""
    named = table.assign(policy=table["policy"].str.split(":").str[0])
    return named.rename(columns={"workload.size_mib": "size"})


def by_size(results: Results) -> pd.DataFrame:
    """Return locality and response by sample size, for runs in which all sizes share a queue."""
    keys = ["policy", "seed", "size"]
    jobs, maps = (
        table.assign(size=table["job"].str.extract(r"(\d+)MiB")[0].astype(int))
        for table in (results.jobs, results.attempts.query("stage == 'map'"))
    )
    table = jobs.groupby(keys, sort=False).agg(mean_response_s=("response_s", "mean"))
    table["node_local"] = (
        maps.assign(local=maps["locality"] == "node").groupby(keys)["local"].mean()
    )
    return table.reset_index().sort_values("size", kind="stable")


def draw(
    study: Study, name: str, metric: str, label: str, tables: dict[str, pd.DataFrame], caption: str
) -> None:
    figure, axes = figures.panels(1, len(tables), sharey=metric != "mean_response_s")
    for one, (title, table) in zip(axes, tables.items(), strict=True):
        figures.bars(one, table, "size", metric, 100 if metric == "node_local" else 1)
        one.set(title=title, xlabel="Sample size (MiB)", ylabel=label)
    figures.legend(figure)
    study.figure(name, figure, caption)


def draw_gantt(study: Study, attempts: pd.DataFrame, caption: str) -> None:
    first = attempts[(attempts["seed"] == 0) & (attempts["size"] == SIZES_MIB[0])]
    colours = figures.LOCALITY_COLOURS
    figure, axes = figures.panels(2, 2, size=(5.2, 2.7), sharex=True)
    for one, policy in zip(axes, POLICIES, strict=True):
        figures.gantt(one, first[first["policy"] == policy], "locality", colours)
        one.set(title=policy, ylabel="Node")
    kinds = {"node-local map": "node", "remote map": "rack", "reduce": "none"}
    figures.colour_legend(figure, {label: colours[key] for label, key in kinds.items()})
    study.figure("gantt", figure, f"Ten jobs of {SIZES_MIB[0]} MiB, seed 0. {caption}")


def draw_sensitivity(study: Study, seeds: int, caption: str) -> None:
    """Vary one setting at a time, on the smallest sample, where locality is hardest."""
    varied: dict[str, dict[str, float]] = {}
    for name, default in WEIGHTS.items():
        varied[f"mdps: {name} weight"] = {
            "mdps:"
            + ",".join(
                f"{key}={value if key == name else weight * (1 - value) / (1 - default):.3g}"
                for key, weight in WEIGHTS.items()
            ): value
            for value in (0.0, 0.1, 0.3, 0.6, 0.9)
        }
    varied["delay: wait (s)"] = {f"delay:wait_s={s}": s for s in (0, 1.5, 3, 4.5, 9, 18)}
    names = list(dict.fromkeys(name for values in varied.values() for name in values))
    settings = study.run("settings", scenario("sim", seeds, None) | {"policies": names}).summary
    figure, axes = figures.panels(2, 4, size=(2.7, 2.5), sharey="row")
    for column, (label, values) in enumerate(varied.items()):
        table = settings.assign(x=settings["policy"].map(values), policy="").dropna(subset="x")
        figures.lines(axes[column], table.sort_values("x"), "x", "node_local", 100)
        figures.lines(axes[4 + column], table.sort_values("x"), "x", "mean_response_s")
        axes[4 + column].set_xlabel(label)
    axes[0].set_ylabel(LOCAL)
    axes[4].set_ylabel(RESPONSE)
    study.figure("sensitivity", figure, f"Ten jobs of {SIZES_MIB[0]} MiB. {caption}")

    factors = {bandwidth_mb_s(factor): factor for factor in (1.05, 1.25, 1.5, 2, 3)}
    sweep = {"workload.one_copy": [False, True], "cluster.bandwidth_mb_s": list(factors)}
    setups = study.run("set-up", scenario("sim", seeds, None) | {"sweep": sweep}).summary
    setups = setups.assign(x=setups["cluster.bandwidth_mb_s"].map(factors))
    figure, axes = figures.panels(2, 2, size=(4.4, 2.6), sharey="row")
    for column, title in enumerate(("Each job has its own copy", "All jobs read one copy")):
        table = setups[setups["workload.one_copy"] == bool(column)]
        figures.lines(axes[column], table, "x", "node_local", 100)
        figures.lines(axes[2 + column], table, "x", "mean_response_s")
        axes[column].set(title=title, ylabel=LOCAL)
        axes[2 + column].set(xlabel="Remote map's time over a local one's", ylabel=RESPONSE)
    figures.legend(figure)
    study.figure("set-up", figure, f"Ten jobs of {SIZES_MIB[0]} MiB. {caption}")


def ends(found: Interval) -> tuple[float, float]:
    """Return the interval's ends. A single seed has no interval, so its value serves as both."""
    return (found.mean, found.mean) if np.isnan(found.low) else (found.low, found.high)


def least_lead(table: pd.DataFrame, metric: str, others: Sequence[str]) -> Interval:
    """Return MDPS's change in % from the policy for which the interval's upper end is highest."""
    changes = [change(table, metric, "mdps", other).scaled(100) for other in others]
    return max(changes, key=lambda found: ends(found)[1])


def judge(text: str, found: Interval, whole: bool, part: bool, rule: str) -> Claim:
    verdict: Verdict = "reproduced" if whole else "direction only" if part else "not reproduced"
    return Claim(text, "no figure", *found, verdict, rule)


def locality_claims(table: pd.DataFrame) -> Iterator[Claim]:
    table = table.assign(local=100 * table["node_local"])
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    fifo = table[table["policy"] == "fifo"].pivot(index="seed", columns="size", values="local")
    spread = interval(fifo.max(axis=1) - fifo.min(axis=1))
    varies, steady = ends(spread)[0] > 10, fifo.mean().is_monotonic_increasing
    rule = "its range over sizes is above 10; direction only if it just rises with size"
    yield judge(
        "1. FIFO's locality is erratic (points)", spread, varies and not steady, varies, rule
    )

    below, level = (difference(part, "local", "fair", "fifo") for part in (small, large))
    is_below, is_level = ends(below)[1] < 0, max(map(abs, ends(level))) < 5
    rule = (
        "Fair less FIFO is below 0 on the smallest sample (shown), and within 5 on the largest "
        f"(it is {level.mean:.1f}); direction only if just the first holds"
    )
    text = "2. Fair's is below FIFO's when small, level when large (points)"
    yield judge(text, below, is_below and is_level, is_below, rule)

    cells = table.groupby(["policy", "size"])["local"].agg(interval)
    lowest, others = min(cells[["delay", "mdps"]]), min(cells[["fifo", "fair"]])
    rule = "their lowest at any size is 90 or more; direction only if above the others' lowest"
    text = "3. Delay and MDPS keep locality high (%)"
    yield judge(text, lowest, ends(lowest)[0] >= 90, ends(lowest)[0] > ends(others)[1], rule)


def response_claims(table: pd.DataFrame, runs: pd.DataFrame) -> Iterator[Claim]:
    metric = "mean_response_s"
    small, large = (table[table["size"] == size] for size in table["size"].agg(["min", "max"]))
    times_s, large_s = (
        t.pivot(index="seed", columns="policy", values=metric) for t in (small, large)
    )
    gap = interval(100 * (times_s.div(times_s.mean(axis=1), axis=0) - 1).abs().max(axis=1))
    narrower = np.ptp(times_s.mean()) < np.ptp(large_s.mean())
    rule = (
        "every policy is within 10% of the four's mean; direction only if they are fewer seconds "
        "apart than on the largest sample"
    )
    yield judge("4. Small responses are close (%)", gap, ends(gap)[1] <= 10, narrower, rule)

    worse = min(change(large, metric, "fifo", other) for other in POLICIES[1:]).scaled(100)
    rule = "FIFO is 20% slower than the slowest other; direction only if slower at all"
    low = ends(worse)[0]
    yield judge("5. FIFO is much the worst when large (%)", worse, low > 20, low > 0, rule)

    slower = least_lead(table, metric, ["fair", "delay"])
    rule = "over all jobs MDPS is 2% below the better of the two; direction only if below at all"
    high = ends(slower)[1]
    yield judge(
        "6. MDPS responds faster than Fair and Delay (%)", slower, high < -2, high < 0, rule
    )

    uneven = least_lead(runs, "load_cv", POLICIES[:3])
    rule = "its load CV is 10% below the best other's; direction only if below at all"
    high = ends(uneven)[1]
    yield judge("7. MDPS balances node load (%)", uneven, high < -10, high < 0, rule)


def targets(table: pd.DataFrame) -> Iterator[Claim]:
    sizes = [part for _, part in table.groupby("size")]
    local = min(interval(100 * by_seed(part, "node_local", "mdps")) for part in sizes)
    rule = "the mean at its worst size is at least the target"
    yield target_claim("MDPS's node locality (%)", 90, local, local.mean >= 90, rule)
    slower = max(change(part, "mean_response_s", "mdps", "delay") for part in sizes).scaled(100)
    rule = "the paired mean at its worst size is at most the target"
    yield target_claim("MDPS's response above Delay's (%)", 2, slower, slower.mean <= 2, rule)


def main(study: Study) -> None:
    seeds = 3 if study.quick else 30
    simulated = f"Simulated. Means of {seeds} seeds, with 95% intervals."
    if study.backend == "spark":
        sizes = SIZES_MIB[:2] if study.quick else SIZES_MIB
        alone = study.run("alone", scenario("spark", 1, sizes), show=True)
        caption = on_spark(alone)
    else:
        alone, caption = study.run("alone", scenario("sim", seeds, SIZES_MIB), show=True), simulated
    together = study.run("together", scenario("sim", seeds, None, size_mib=SIZES_MIB))
    each, mixed = plain(alone.summary), by_size(together)
    tables = {"Each size alone": each}
    if study.backend == "sim":
        tables["All fifty jobs in one queue"] = mixed
    draw(study, "figure2-locality", "node_local", LOCAL, tables, caption)
    draw(study, "figure3-response", "mean_response_s", RESPONSE, tables, caption)
    balance = {"Each size alone": each}
    draw(study, "load-balance", "load_cv", "CV of the nodes' busy share", balance, caption)
    draw_gantt(study, plain(alone.attempts), caption if study.backend == "spark" else "Simulated.")
    draw_sensitivity(study, seeds, simulated)
    readings = {
        f"alone, {study.backend}": [
            *locality_claims(each),
            *response_claims(each, each),
            *targets(each),
        ],
        "one queue, sim": [*locality_claims(mixed), *response_claims(mixed, together.summary)],
    }
    study.claims(
        claim._replace(claim=f"{claim.claim} [{reading}]")
        for reading, claims in readings.items()
        for claim in claims
    )


def demo(study: Study) -> None:
    """Run the same comparison on Spark with small samples. This is `mrsched demo`."""
    results = study.run("demo", scenario("spark", 1, [128, 256, 512]), show=True)
    tables = {"Ten text searches at once": plain(results.summary)}
    caption = on_spark(results)
    draw(study, "locality", "node_local", LOCAL, tables, caption)
    draw(study, "response", "mean_response_s", RESPONSE, tables, caption)
    draw_gantt(study, plain(results.attempts), caption)


if __name__ == "__main__":
    run_script(__file__)
