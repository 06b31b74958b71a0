"""What a runner needs in order to run a scenario's trials on Spark."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrsched.backends.spark.java import require_java_home
from mrsched.backends.spark.masters import is_local
from mrsched.backends.spark.scope import FELL_BEHIND, refusal, what_is_real
from mrsched.errors import InputError
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.results.bounds import lower_bounds
from mrsched.results.folder import Folder

if TYPE_CHECKING:
    from pyspark import SparkContext

    from mrsched.backends.spark.backend import SparkBackend
    from mrsched.backends.spark.session import SparkSession

_DISCOVERED = ("cluster", "cluster.nodes", "cluster.groups", "cluster.devices")
_LONG_RUN_S = 600


class OnSpark:
    """Call `fit`, then `vet`, then `backend` for each run, and at last `close`."""

    def __init__(self) -> None:
        self._folder: Folder | None = None

    @cached_property
    def _session(self) -> "SparkSession":
        from mrsched.backends.spark.session import SparkSession

        return SparkSession(self._keep)

    def _keep(self, file: Path, name: str) -> None:
        if self._folder:
            shutil.move(file, self._folder.claim(name))

    def fit(self, scenario: Scenario) -> Scenario:
        """The scenario on the nodes that Spark really has."""
        return scenario.replacing(self.discovered(scenario))

    def discovered(self, scenario: Scenario) -> dict[str, Any]:
        """Settings that give the scenario a node for each executor, unless it has that already."""
        spark, source = scenario.tables.spark, scenario.context.source
        if is_local(spark.master):
            return {}
        for key in scenario.sweep:
            if key in _DISCOVERED:
                raise InputError(f"{source}: sweep: the executors decide {key} on {spark.master}")
        trial = scenario.trial(scenario.points()[0], scenario.seeds[0])
        _refuse_if_need_be(scenario, trial)  # before the wait for Spark
        slots = [one.slots for one in self._session.host(spark.master, spark.conf).executors]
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

    def vet(self, scenario: Scenario, trials: Sequence[Trial]) -> None:
        """Refuse what Spark cannot run, before an earlier result is replaced."""
        spark = scenario.tables.spark
        for trial in trials:
            _refuse_if_need_be(scenario, trial)
            note = what_is_real(trial.setup, spark.master, spark.pacing, spark.time_scale)
            scenario.context.note(note)
        if (scratch := _scratch(scenario)) and not scratch.is_dir():
            raise InputError(f"{scenario.context.source}: spark.scratch: {scratch} is no folder")
        require_java_home()
        least_s = lower_bounds(trials[0].setup).makespan_s * spark.time_scale
        if spark.pacing and least_s > _LONG_RUN_S:
            print(
                f"Each run will take {least_s / 60:,.0f} minutes or more. "
                "A smaller spark.time_scale shortens it.",
                file=sys.stderr,
            )

    @contextmanager
    def backend(
        self, scenario: Scenario, trial: Trial, folder: Folder | None, prefix: str
    ) -> Iterator["SparkBackend"]:
        """A backend for one run. Its jobs' outputs go into the folder, under `prefix`."""
        self._folder, spark, setup = folder, scenario.tables.spark, trial.setup
        master = f"local[{sum(setup.cluster.slots)}]" if is_local(spark.master) else spark.master
        self._session.host(master, spark.conf)
        # By default in the result folder: the system's temporary one is often small, or in memory.
        scratch = _scratch(scenario) or (folder.scratch if folder else None)
        with self._session.backend(setup, spark.pacing, spark.time_scale, scratch, prefix) as one:
            yield one
        if not one.kept_pace:
            scenario.context.note(FELL_BEHIND)
        for executor in one.lost:
            scenario.context.note(f"Spark lost {executor}. Its attempts were killed and run again.")

    @contextmanager
    def plain(
        self, master: str, conf: Mapping[str, str], folder: Folder, log: str
    ) -> Iterator["SparkContext"]:
        """A Spark that schedules its own jobs. Its event log becomes the folder's file `log`."""
        from mrsched.backends.spark.context import spark_context

        self._folder = folder
        self.close()
        print(f"Starting Spark on {master}.", file=sys.stderr)
        with spark_context(master, conf, lambda file: self._keep(file, log)) as context:
            yield context

    def close(self) -> None:
        if "_session" in vars(self):
            self._session.close()


def _refuse_if_need_be(scenario: Scenario, trial: Trial) -> None:
    spark = scenario.tables.spark
    if cause := refusal(trial.setup, spark.master, spark.conf, spark.pacing):
        raise InputError(f"{scenario.context.source}: {cause}")


def _scratch(scenario: Scenario) -> Path | None:
    given = scenario.tables.spark.scratch
    return None if given is None else scenario.context.folder / Path(given).expanduser()
