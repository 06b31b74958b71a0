"""Reproduces MDPS (Feng, Wu, Meng, He and Jiang, 2014): Figures 2 and 3, and its seven claims."""

from collections.abc import Iterator, Sequence
from typing import Any

import _mdps_claims as judge
import pandas as pd
from _mdps_claims import POLICIES
from _mdps_policy import draw_decisions, draw_weights
from _names import NAMES

from mrsched import Results
from mrsched.study import Claim, Study, figures, run_script

BACKENDS = ("sim", "spark")
SIZES_MIB = [256, 512, 1024, 2048, 4096]
BLOCK_MB, MAP_S = 67.108864, 8.0
LOCAL, RESPONSE = "Node-local maps (%)", "Mean response (s)"
FIRST_SERVICE = "Time to first service (s)"
GIGABIT = {"bandwidth_mb_s": 125}
# The paper's 16 cores and 1 Gbit/s. The disk's rate is assumed: one 7,200 rpm drive of its day.
HARDWARE = GIGABIT | {"devices": {"cpu": 16}, "network": "shared", "disk_mb_s": 100}


def on_spark(results: Results, seeds: int = 1) -> str:
    """Return the caption for a figure drawn from `seeds` seeds of these runs on Spark."""
    (settings,) = results.scenarios.values()
    master = settings["spark"]["master"]
    where = (
        "in local mode. The nodes are"
        if master.split("[")[0] == "local"
        else f"({master}). Replicas are"
    )
    runs = "One seed" if seeds == 1 else f"Means of {seeds} seeds, with 95% intervals,"
    return (
        f"{runs} on Spark {where} emulated, and attempts are paced to the modelled times. "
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


def on(cluster: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return given | {"cluster": given["cluster"] | cluster}


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Strip the settings from the policies' names, and rename the sample size to `size`."""
    named = table.assign(policy=table["policy"].str.split(":").str[0])
    return named.rename(columns={"workload.size_mib": "size"})


def by_size(results: Results) -> pd.DataFrame:
    """Return locality and both meanings of response time, by policy, seed and sample size."""
    keys = ["policy", "seed", "size"]
    jobs, maps = (
        plain(table).assign(size=table["job"].str.extract(r"(\d+)MiB")[0].astype(int))
        for table in (results.jobs, results.attempts.query("stage == 'map'"))
    )
    jobs["waited_s"] = jobs["start_s"] - jobs["submit_s"]
    table = jobs.groupby(keys, sort=False).agg(
        mean_response_s=("response_s", "mean"), first_service_s=("waited_s", "mean")
    )
    table["node_local"] = (
        maps.assign(local=maps["locality"] == "node").groupby(keys)["local"].mean()
    )
    return table.reset_index().sort_values("size", kind="stable")


def draw(
    study: Study, name: str, metric: str, label: str, tables: dict[str, pd.DataFrame], caption: str
) -> None:
    columns = min(2, len(tables))
    size = "two-column" if columns > 1 else "one-column"
    rows = len(tables) // columns  # one for each cluster
    figure, axes = figures.panels(rows, columns, size, height_in=1.9, sharey="row")
    for one, (title, table) in zip(axes, tables.items(), strict=True):
        figures.bars(one, table, "size", metric, 100 if metric == "node_local" else 1)
        one.set(title=title, xlabel="Sample size (MiB)", ylabel=label)
        one.label_outer()
    figures.legend(figure, names=NAMES)
    study.figure(name, figure, caption)


def draw_gantt(study: Study, attempts: pd.DataFrame, caption: str) -> None:
    first = attempts[(attempts["seed"] == 0) & (attempts["size"] == SIZES_MIB[0])]
    colours = figures.LOCALITY_COLOURS
    figure, axes = figures.panels(2, 2, "two-column", height_in=1.7, sharex=True)
    for one, policy in zip(axes, POLICIES, strict=True):
        figures.gantt(one, first[first["policy"] == policy], "locality", colours)
        one.set(title=NAMES[policy], ylabel="Node")
        one.label_outer()
    kinds = {"node-local map": "node", "remote map": "rack", "reduce": "none"}
    figures.colour_legend(figure, {label: colours[key] for label, key in kinds.items()})
    study.figure("gantt", figure, f"Ten jobs of {SIZES_MIB[0]} MiB, seed 0. {caption}")


def draw_set_up(study: Study, seeds: int, caption: str) -> None:
    """Vary the cost of a remote read on the smallest sample, where locality is hardest."""
    factors = {bandwidth_mb_s(factor): factor for factor in (1.05, 1.25, 1.5, 2, 3)}
    sweep = {"workload.one_copy": [False, True], "cluster.bandwidth_mb_s": list(factors)}
    setups = study.run("set-up", scenario("sim", seeds, None) | {"sweep": sweep}).summary
    setups = setups.assign(x=setups["cluster.bandwidth_mb_s"].map(factors))
    figure, axes = figures.panels(2, 2, "two-column", height_in=1.7, sharex=True, sharey="row")
    for column, title in enumerate(("Each job has its own copy", "All jobs read one copy")):
        table = setups[setups["workload.one_copy"] == bool(column)]
        figures.lines(axes[column], table, "x", "node_local", 100)
        figures.lines(axes[2 + column], table, "x", "mean_response_s")
        axes[column].set(title=title, ylabel=LOCAL)
        axes[2 + column].set(xlabel="Remote map's time over a local one's", ylabel=RESPONSE)
    for one in axes:
        one.label_outer()
    figures.legend(figure, names=NAMES)
    study.figure("set-up", figure, f"Ten jobs of {SIZES_MIB[0]} MiB. {caption}")


def verdicts(reading: str, table: pd.DataFrame, runs: pd.DataFrame) -> Iterator[Claim]:
    """Judge the seven claims on one reading of the experiment, and 4 to 6 a second time."""
    yield from named(reading, *judge.locality_claims(table))
    yield from named(reading, *judge.response_claims(table, "mean_response_s"))
    yield from named(reading, judge.load_claim(runs))
    yield from named(f"first service, {reading}", *judge.response_claims(table, "first_service_s"))


def named(reading: str, *claims: Claim) -> list[Claim]:
    return [claim._replace(claim=f"{claim.claim} [{reading}]") for claim in claims]


def main(study: Study) -> None:
    seeds = 3 if study.quick else 30
    caption = simulated = f"Simulated. Means of {seeds} seeds, with 95% intervals."
    each, queue = (
        scenario("sim", seeds, SIZES_MIB),
        scenario("sim", seeds, None, size_mib=SIZES_MIB),
    )
    if study.backend == "spark":
        real = (
            scenario("spark", 1, SIZES_MIB[:2]) if study.quick else scenario("spark", 3, SIZES_MIB)
        )
        alone = study.run("alone", real, show=True)
        caption = on_spark(alone, real["seeds"])
    else:
        alone = study.run("alone", each, show=True)
    together = study.run("together", queue)
    readings = [
        (f"alone, {study.backend}", "Two slots, 17 MB/s: each size alone", alone),
        ("one queue, sim", "Two slots, 17 MB/s: one queue", together),
    ]
    if study.backend == "sim":
        for name, given in (("each size alone", each), ("one queue", queue)):
            results = study.run(f"hardware, {name}", on(HARDWARE, given))
            readings.append((f"hardware, {name}", f"The paper's hardware: {name}", results))
    tables = {title: by_size(results) for _, title, results in readings}
    claims = [
        claim
        for reading, title, results in readings
        for claim in verdicts(reading, tables[title], plain(results.summary))
    ]
    claims += named(readings[0][0], *judge.targets(tables[readings[0][1]]))
    if study.backend == "sim":
        gigabit = by_size(study.run("125 MB/s", on(GIGABIT, each)))
        claims += named("two slots, 125 MB/s", *judge.targets(gigabit))
        claims += named(readings[2][0], *judge.targets(tables[readings[2][1]]))
    else:
        tables = {"Each size alone": tables[readings[0][1]]}
    draw(study, "figure2-locality", "node_local", LOCAL, tables, caption)
    draw(study, "figure3-response", "mean_response_s", RESPONSE, tables, caption)
    draw(study, "first-service", "first_service_s", FIRST_SERVICE, tables, caption)
    balance = {title: plain(results.summary) for _, title, results in readings[::2]}
    draw(study, "load-balance", "load_cv", "CV of the nodes' load", balance, caption)
    one_run = on_spark(alone) if study.backend == "spark" else "Simulated."
    draw_gantt(study, plain(alone.attempts), one_run)
    draw_decisions(study)
    draw_weights(study)
    draw_set_up(study, seeds, simulated)
    study.claims(claims)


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
