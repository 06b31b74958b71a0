"""Fits task cost and launch overhead to the attempts of one run on Spark."""

from typing import Any

import pandas as pd

from mrsched.errors import InputError
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.model.setup import Setup

_FREE_READS = {"cluster.bandwidth_mb_s": 1e9, "cluster.cross_rack_mb_s": 1e9}
# So that all of an attempt's overhead is Spark's.
_NOTHING_MODELLED = _FREE_READS | {"cluster.launch_s": 0, "cluster.speculation": False}
_ONE_RUN: dict[str, Any] = {
    "policies": ["fifo"],
    "policy": {},
    "baseline": None,
    "sweep": {},
    "backend": "spark",
}
# With these, a task's modelled work is its share of a whole block, or 1.
_UNIT_COSTS = {"workload.map_s": 1, "workload.map_cv": 0, "workload.reduce_s": 1}


def for_measuring(scenario: Scenario, paced: bool) -> Scenario:
    """Return the scenario's first point and seed as one run, under FIFO, with no modelled overhead.

    A workload without real code is always paced.
    """
    point, seed = next(scenario.points()), scenario.seeds[0]
    changes = {key: v for key, v in point.items() if not key.startswith("policy.")}
    scenario = scenario.replacing(changes | _ONE_RUN | _NOTHING_MODELLED | {"seeds": [seed]})
    generator = scenario.tables.workload.get("generator")
    if paced or generator not in ("files", "campus-card", "functions"):
        return scenario.replacing({"spark.pacing": True})
    costs = {} if generator == "functions" else _UNIT_COSTS
    return scenario.replacing({"spark.pacing": False, "spark.time_scale": 1, **costs})


def fit_settings(scenario: Scenario, attempts: pd.DataFrame) -> tuple[dict[str, Any], str]:
    """Return the dotted settings that fit a run of `for_measuring`, and a sentence on the fit."""
    trial, spark = scenario.trial({}, scenario.seeds[0]), scenario.tables.spark
    setup = trial.setup
    done = attempts.query("outcome == 'done'").drop_duplicates(["job", "stage", "task"])
    slow_start = {s.id for job in setup.workload.jobs for s in job.stages if s.slow_start < 1}
    overheads_s = done["overhead_s"][~done["stage"].isin(slow_start)]  # theirs has a wait in it
    if overheads_s.empty:
        raise InputError(f"{scenario.context.source}: it ran no task that could be measured")
    settings: dict[str, Any] = {"cluster.launch_s": _rounded(overheads_s.mean())}
    if not spark.pacing:
        if scenario.tables.workload["generator"] == "functions":
            settings["workload.work_s"] = task_costs(done, setup, by_size=False)
        else:
            # map_s holds for this block size alone.
            settings["workload.block_mib"] = trial.resolved["workload"]["block_mib"]
            settings |= mapreduce_costs(done, setup)
        settings |= _FREE_READS
    return settings, (
        f"Fitted to {len(done):,} {'paced' if spark.pacing else 'unpaced'} attempts on "
        f"{spark.master}. Their overhead had a standard deviation of "
        f"{overheads_s.std(ddof=0):.2g} s."
    )


def _at_speed_1(done: pd.DataFrame, setup: Setup) -> pd.DataFrame:
    """Add each attempt's `speed`, its `work_s` at speed 1, and its modelled work as `units`."""
    cluster = setup.cluster
    modelled = {
        (job.id, one.id): one.task_work_s() for job in setup.workload.jobs for one in job.stages
    }
    speeds = [
        cluster.nodes[cluster.index_of[node]].speed[kind]
        for node, kind in zip(done["node"], done["device"], strict=True)
    ]
    tasks = zip(done["job"], done["stage"], done["task"], strict=True)
    return done.assign(
        speed=speeds,
        work_s=(done["finish_s"] - done["start_s"] - done["overhead_s"]) * speeds,
        units=[modelled[job, stage][task] for job, stage, task in tasks],
    )


def task_costs(done: pd.DataFrame, setup: Setup, by_size: bool) -> dict[str, float]:
    """Return each stage's mean work at speed 1, per task or, `by_size`, per modelled second."""
    table = _at_speed_1(done, setup)
    table = table if by_size else table.assign(units=1)
    sums = table.groupby("stage", sort=False)[["work_s", "units"]].sum().query("units > 0")
    costs_s = sums["work_s"] / sums["units"]
    return {str(stage): _rounded(cost_s) for stage, cost_s in costs_s.items()}


def mapreduce_costs(done: pd.DataFrame, setup: Setup) -> dict[str, float]:
    """Return the cost settings of two-stage jobs. The maps are the stage that has no parent."""
    first = {stage.id for job in setup.workload.jobs for stage in job.stages if not stage.after}
    costs = {
        "workload.map_s" if stage in first else "workload.reduce_s": cost_s
        for stage, cost_s in task_costs(done, setup, by_size=True).items()
    }
    return costs | {"workload.map_cv": _scatter(done[done["stage"].isin(first)], setup)}


def _scatter(done: pd.DataFrame, setup: Setup) -> float:
    """Return the standard deviation of the attempts' whole times about the fit, over mean work.

    It includes their overhead, since the model's overhead has no scatter of its own.
    """
    maps = _at_speed_1(done, setup).query("units > 0")
    if not maps["work_s"].sum():
        return 0.0
    fitted_s = maps["units"] * maps["work_s"].sum() / maps["units"].sum()
    left_s = maps["work_s"] + maps["overhead_s"] * maps["speed"] - fitted_s
    return _rounded(min(10.0, left_s.std(ddof=0) / fitted_s.mean()))


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.4g}")
