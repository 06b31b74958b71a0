"""The `[calibration]` table, which names a file of settings measured on Spark."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from mrsched.inputs.readers.json_text import json_source, read_json
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.settings import Settings, validate


class CalibrationSettings(Settings):
    file: str


class _File(Settings):
    format: Literal["mrsched-calibration/1"]
    measured: str = ""
    settings: dict[Annotated[str, Field(pattern=r"^(cluster|workload)\.\w+$")], Any]


def save_calibration(path: Path, settings: Mapping[str, Any], measured: str) -> None:
    """Write a calibration file. `settings` has dotted keys; `measured` describes the cluster."""
    content = _File(format="mrsched-calibration/1", measured=measured, settings=dict(settings))
    path.write_text(json.dumps(content.model_dump(), indent=1) + "\n", encoding="utf-8")


def calibrated(given: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """Return the dotted settings that a scenario's calibration replaces."""
    if given.get("calibration") is None:
        return {}
    table = validate(CalibrationSettings, given["calibration"], context.source, "calibration")
    path = context.input(table.file, "calibration.file")
    settings = validate(_File, read_json(path), json_source(path)).settings
    context.note(f"{path.name} sets {', '.join(settings)}")
    return settings | ({"cluster.nodes": None} if "cluster.groups" in settings else {})
