"""Fitting task cost and launch overhead to one run on Spark."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mrsched.errors import InputError
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.calibration import save_calibration
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.model.setup import Setup
from mrsched.results.tables import fail_if_real_jobs_did

FILE = "calibration.json"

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


class Calibration(NamedTuple):
    settings: dict[str, Any]  # by dotted key
    file: Path
    notes: list[str]


def calibrate(
    runner: Runner, scenario: Scenario, part: str | None = None, paced: bool = False
) -> Calibration:
    """Run the scenario's first point and seed under FIFO, and save what it cost.

    If `paced`, or if it has no real code, tasks take their modelled times and only the overhead is
    measured.
    """
    point, seed = scenario.points()[0], scenario.seeds[0]
    changes = {key: v for key, v in point.items() if not key.startswith("policy.")}
    scenario = scenario.replacing(changes | _ONE_RUN | _NOTHING_MODELLED | {"seeds": [seed]})
    generator = scenario.tables.workload.get("generator")
    paced = paced or generator not in ("files", "campus-card", "functions")
    changes = {"spark.pacing": paced}
    if not paced:
        changes |= {"spark.time_scale": 1} | ({} if generator == "functions" else _UNIT_COSTS)
    scenario = scenario.replacing(changes)
    nodes = runner.spark.discovered(scenario)
    scenario = scenario.replacing(nodes)
    results = runner.run(scenario, part)
    fail_if_real_jobs_did(results)
    done = results.attempts.query("outcome == 'done'")
    done = done.drop_duplicates(["job", "stage", "task"])
    trial = scenario.trial({}, seed)
    setup = trial.setup
    early = {one.id for job in setup.workload.jobs for one in job.stages if one.slow_start < 1}
    overheads_s = done["overhead_s"][~done["stage"].isin(early)]  # theirs has a wait in it
    if overheads_s.empty:
        raise InputError(f"{scenario.context.source}: it ran no task that could be measured")
    settings = {key: v for key, v in nodes.items() if v is not None}
    settings["cluster.launch_s"] = _rounded(overheads_s.mean())
    if not paced:
        costs = task_costs(done, setup, by_size=generator != "functions")
        if generator == "functions":
            settings["workload.work_s"] = costs
        else:
            block_mib = trial.resolved["workload"]["block_mib"]
            settings["workload.block_mib"] = block_mib  # map_s holds for this size alone
            settings |= {f"workload.{stage}_s": cost for stage, cost in costs.items()}
            settings["workload.map_cv"] = map_scatter(done, setup)
        settings |= _FREE_READS
    folder = runner.folder()
    assert folder is not None
    file = folder.claim(FILE if part is None else f"{part}.json")
    measured = (
        f"Fitted to {len(done):,} {'paced' if paced else 'unpaced'} attempts on "
        f"{scenario.tables.spark.master}. Their overhead had a standard deviation of "
        f"{overheads_s.std(ddof=0):.2g} s."
    )
    save_calibration(file, settings, measured)
    return Calibration(settings, file, [*results.notes, measured])


def _at_speed_1(done: pd.DataFrame, setup: Setup) -> pd.DataFrame:
    """With each attempt's `speed`, its `work_s` at speed 1, and its modelled work as `units`."""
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
    """Each stage's mean work at speed 1: for a task or, `by_size`, for a unit of modelled work."""
    table = _at_speed_1(done, setup)
    table = table if by_size else table.assign(units=1)
    sums = table.groupby("stage", sort=False)[["work_s", "units"]].sum().query("units > 0")
    costs_s = sums["work_s"] / sums["units"]
    return {str(stage): _rounded(cost_s) for stage, cost_s in costs_s.items()}


def map_scatter(done: pd.DataFrame, setup: Setup) -> float:
    """The scatter of maps' whole times, over their mean work: the model's overhead has none."""
    maps = _at_speed_1(done, setup).query("stage == 'map' and units > 0")
    if not maps["work_s"].sum():
        return 0.0
    fitted_s = maps["units"] * maps["work_s"].sum() / maps["units"].sum()
    left_s = maps["work_s"] + maps["overhead_s"] * maps["speed"] - fitted_s
    return _rounded(min(10.0, left_s.std(ddof=0) / fitted_s.mean()))


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.4g}")
