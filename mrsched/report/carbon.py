"""The carbon intensity and the clock of a point's runs, for the page's power chart.

Runs do not store these. They are built from the scenario when a page is first written, and kept in
the folder, since the carbon file may later move or change.
"""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mrsched.errors import InputError
from mrsched.inputs.scenario.carbon import CarbonSettings
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.settings import validate
from mrsched.model.carbon import DAY_S, Intensity
from mrsched.results.comparison import PART_KEYS
from mrsched.results.energy import kwh_and_kg
from mrsched.results.folder import ResultFolder
from mrsched.results.manifest import read_manifest
from mrsched.results.metrics import MeasuredRun
from mrsched.results.store import RUNS
from mrsched.results.tables import ResultTables


def _carbon_table(scenario: Mapping[str, Any], run: "pd.Series[Any]") -> dict[str, Any]:
    """Return the `[carbon]` table at the point of `run`, a row of the summary."""
    table = dict(scenario.get("carbon", {}))
    for key, values in scenario.get("sweep", {}).items():
        name, _, setting = key.partition(".")
        for value in values if name == "carbon" else ():
            if run[key] == json.dumps(value) or (np.isscalar(value) and run[key] == value):
                table = table | {setting: value} if setting else dict(value)
    return table


def _located(table: Mapping[str, Any], inputs: Mapping[str, str]) -> Iterator[Mapping[str, Any]]:
    """Yield the table with each input that its `file` may be. The scenario's folder is not kept."""
    if "file" not in table:
        yield table
        return
    for path in inputs:
        if Path(path).name == Path(table["file"]).name:
            yield {**table, "file": path}


def _gives_its_carbon(intensity: Intensity, run: MeasuredRun) -> bool:
    batches = run.attempts.batches(["power_w", "start_s", "finish_s"])
    kg = sum(kwh_and_kg(intensity, *map(np.asarray, batch.columns))[1] for batch in batches)
    return bool(np.isclose(kg, run.summary["carbon_kg"], rtol=1e-6, atol=0))


def _clock(settings: CarbonSettings) -> dict[str, Any] | None:
    """Return the clock at time 0, in the zone or at the offset in which the start was given."""
    start, zone = settings.start, ZoneInfo(settings.timezone)
    if start is None and settings.file is None:
        # A synthetic day begins at midnight UTC, on no date. A constant has no clock.
        return settings.synthetic and {"start": 0, "zone": "UTC", "offset": 0, "dated": False}
    clock = {"zone": settings.timezone, "offset": 0, "dated": True}
    if start is None:
        return clock | {"start": settings.read(Path(settings.file or "")).times_s[0]}
    start = start.replace(tzinfo=start.tzinfo or zone)
    if settings.timezone == "UTC":
        clock["offset"] = (start.utcoffset() or timedelta()).total_seconds()
    return clock | {"start": start.timestamp()}


def _trimmed(intensity: Intensity, until_s: float) -> Intensity:
    """Return the steps from time 0 to `until_s`, and the last day, which a longer run repeats."""
    times_s = [*intensity.times_s, intensity.end_s]
    first = max(0, bisect_right(times_s, min(0.0, intensity.end_s - DAY_S)) - 1)
    last = min(len(times_s) - 1, bisect_right(times_s, until_s))
    values = intensity.g_per_kwh[first:last]
    return replace(intensity, times_s=times_s[first:last], g_per_kwh=values, end_s=times_s[last])


class CarbonData:
    def __init__(self, folder: ResultFolder, results: ResultTables) -> None:
        self._folder, self._results = folder, results
        self._context = Context("carbon", Path())  # so that a file is read once for all points

    def over(self, row: int, edges_s: NDArray[np.float64]) -> dict[str, Any] | None:
        """Return a run's clock and its mean intensity between the edges, or the file it lacks.

        Returns None if the run had no `[carbon]` table.
        """
        run = self._results.summary.iloc[row]
        part = "/".join(run[key] for key in PART_KEYS if pd.notna(run.get(key)))
        table = _carbon_table(self._results.scenarios.get(part or None, {}), run)
        if not table:
            return None
        if (found := self._series(table, run, self._results.runs[row])) is None:
            return {"lacking": table.get("file", "the [carbon] table")}
        areas = Intensity(**found["intensity"]).integral(edges_s)
        means = (np.diff(areas) / np.diff(edges_s)).round(2)
        return {"clock": found["clock"], "g_per_kwh": means.tolist()}

    def _series(
        self, table: Mapping[str, Any], run: "pd.Series[Any]", measured: MeasuredRun
    ) -> Any:
        root = self._folder.root / run.get("experiment", "")
        own = root == self._folder.root
        manifest = self._folder.manifest if own else read_manifest(root)
        key = json.dumps([run.get("part"), table], sort_keys=True).encode()
        name = f"{RUNS}/carbon-{hashlib.sha256(key).hexdigest()[:16]}.json"
        if name in manifest["files"]:
            with suppress(OSError, ValueError):  # a lost copy is made again
                return json.loads((root / name).read_bytes())
        for located in _located(table, manifest["inputs"]):
            if found := self._built(located, measured):
                if own:
                    self._folder.write(name, json.dumps(found) + "\n")
                return found
        return None

    def _built(self, table: Mapping[str, Any], run: MeasuredRun) -> dict[str, Any] | None:
        """Return the intensity and the clock, or None if they are not what the run had."""
        try:
            settings = validate(CarbonSettings, table, "carbon")
            intensity = settings.build(self._context)
        except InputError:
            return None
        if not _gives_its_carbon(intensity, run):
            return None
        until_s = max(one.idle.end_s for one in self._results.runs)
        return {"intensity": asdict(_trimmed(intensity, until_s)), "clock": _clock(settings)}
