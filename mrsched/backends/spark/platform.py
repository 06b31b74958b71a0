"""Spark as a platform. PySpark is imported only once a scenario has passed the checks."""

import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrsched.backends.platform import OpenBackend, OutputFolder, Platform
from mrsched.backends.spark.home import site_note, use_its_pyspark
from mrsched.backends.spark.java import require_java_home
from mrsched.backends.spark.limits import FELL_BEHIND, realism_note, refusal
from mrsched.errors import InputError
from mrsched.inputs.scenario.masters import is_local
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.model.setup import Setup

if TYPE_CHECKING:
    from pyspark import SparkContext

    from mrsched.backends.spark.service import SparkService

_NODE_KEYS = ("cluster", "cluster.nodes", "cluster.groups", "cluster.devices")
_LONG_RUN_S = 600


class SparkPlatform(Platform):
    """Keeps one Spark running from run to run."""

    repeatable = False
    provenance = "Run on Spark."

    def __init__(self) -> None:
        self._folder: OutputFolder | None = None

    @cached_property
    def _service(self) -> "SparkService":
        use_its_pyspark()
        from mrsched.backends.spark.service import SparkService

        return SparkService(self._keep)

    def _keep(self, file: Path, name: str) -> None:
        if self._folder:
            shutil.move(file, self._folder.claim(name))

    def fit(self, scenario: Scenario) -> Scenario:
        return scenario.replacing(self.node_settings(scenario))

    def node_settings(self, scenario: Scenario) -> dict[str, Any]:
        """Return the settings that give the scenario a node for each executor, if it needs any."""
        spark, source = scenario.tables.spark, scenario.context.source
        if is_local(spark.master):
            return {}
        for key in scenario.sweep:
            if key in _NODE_KEYS:
                raise InputError(f"{source}: sweep: the executors decide {key} on {spark.master}")
        trial = scenario.trial(next(scenario.points()), scenario.seeds[0])
        _check_trial(scenario, trial)  # before the wait for Spark
        slots = [one.slots for one in self._service.host(spark.master, spark.conf).executors]
        cluster, stated = trial.setup.cluster, {**trial.setup.workload.cluster}
        stated |= {key: v for key, v in scenario.tables.cluster.items() if v is not None}
        fits = len(cluster.slots) == len(slots) and all(map(int.__le__, cluster.slots, slots))
        if fits and stated.keys() & {"devices", "groups"}:
            return {}
        kind, *others = cluster.kinds
        found = f"{len(slots)} executors with {sum(slots)} slots in all"
        if others:
            raise InputError(
                f"{source}: cluster: nodes with several kinds of device need an executor each: "
                f"{len(cluster.slots)}, with up to {max(cluster.slots)} cores. {spark.master} has "
                f"{found}"
            )
        if stated.keys() & {"nodes", "devices", "groups"}:
            scenario.context.note(
                f"The scenario's {len(cluster.slots)} nodes were replaced by Spark's {found}."
            )
        groups = [{"nodes": len(list(run)), "devices": {kind: n}} for n, run in groupby(slots)]
        racks = min(len(cluster.racks), len(slots))
        return {"cluster.nodes": None, "cluster.groups": groups, "cluster.racks": racks}

    def check(self, scenario: Scenario, least_makespan_s: Callable[[Setup], float]) -> None:
        spark = scenario.tables.spark
        trials = [scenario.trial(point, scenario.seeds[0]) for point in scenario.points()]
        for trial in trials:
            _check_trial(scenario, trial)
            note = realism_note(trial.setup, spark.master, spark.pacing, spark.time_scale)
            scenario.context.note(note)
        if (scratch := _scratch(scenario)) and not scratch.is_dir():
            raise InputError(f"{scenario.context.source}: spark.scratch: {scratch} is no folder")
        require_java_home()
        if site := site_note():
            scenario.context.note(site)
        least_s = least_makespan_s(trials[0].setup) * spark.time_scale
        if spark.pacing and least_s > _LONG_RUN_S:
            print(
                f"Each run will take {least_s / 60:,.0f} minutes or more. "
                "A smaller spark.time_scale shortens it.",
                file=sys.stderr,
            )

    @contextmanager
    def open(
        self, scenario: Scenario, trial: Trial, folder: OutputFolder | None, prefix: str
    ) -> Iterator[OpenBackend]:
        self._folder, spark, setup = folder, scenario.tables.spark, trial.setup
        master = f"local[{sum(setup.cluster.slots)}]" if is_local(spark.master) else spark.master
        self._service.host(master, spark.conf)
        # By default in the result folder: the system's temporary one is often small, or in memory.
        scratch = _scratch(scenario) or (folder.scratch if folder else None)
        with self._service.backend(setup, spark.pacing, spark.time_scale, scratch, prefix) as one:
            opened = OpenBackend(one, one.executors_of)
            yield opened
        if not one.kept_pace:
            opened.notes.append(FELL_BEHIND)
        for executor in one.lost:
            opened.notes.append(f"Spark lost {executor}. Its attempts were killed and run again.")

    @contextmanager
    def plain(
        self, master: str, conf: Mapping[str, str], folder: OutputFolder, log: str
    ) -> Iterator["SparkContext"]:
        """Start a Spark that schedules its own jobs. Its event log becomes the folder's `log`."""
        use_its_pyspark()
        from mrsched.backends.spark.context import spark_context

        self._folder = folder
        self.close()
        print(f"Starting Spark on {master}.", file=sys.stderr)
        with spark_context(master, conf, lambda file: self._keep(file, log)) as context:
            yield context

    def close(self) -> None:
        if "_service" in vars(self):
            self._service.close()


def _check_trial(scenario: Scenario, trial: Trial) -> None:
    spark = scenario.tables.spark
    if cause := refusal(trial.setup, spark.master, spark.conf, spark.pacing):
        raise InputError(f"{scenario.context.source}: {cause}")


def _scratch(scenario: Scenario) -> Path | None:
    given = scenario.tables.spark.scratch
    return None if given is None else scenario.context.folder / Path(given).expanduser()
