"""Runs a scenario once on Spark, and saves the settings that make the simulator match that run."""

from pathlib import Path
from typing import Any, NamedTuple

from mrsched.backends.spark.calibration import fit_settings, for_measuring
from mrsched.backends.spark.platform import SparkPlatform
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.calibration import save_calibration
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.results.tables import raise_if_real_jobs_failed

FILE = "calibration.json"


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
    scenario = for_measuring(scenario, paced)
    nodes = runner.platform(SparkPlatform).node_settings(scenario)
    scenario = scenario.replacing(nodes)
    results = runner.run(scenario, part)
    raise_if_real_jobs_failed(results)
    fitted, description = fit_settings(scenario, results.attempts)
    settings = {key: value for key, value in nodes.items() if value is not None} | fitted
    file = runner.folder().claim(FILE if part is None else f"{part}.json")
    save_calibration(file, settings, description)
    return Calibration(settings, file, [*results.notes, description])
