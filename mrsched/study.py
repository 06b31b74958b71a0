"""What an experiment script needs: a Study to run in, intervals, verdicts and figures."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from mrsched.backends.spark.platform import SparkPlatform
from mrsched.errors import InputError, MrschedError
from mrsched.execution.applications import Application
from mrsched.execution.calibration import calibrate
from mrsched.execution.replay import Replay, run_plan
from mrsched.execution.replay.plan import ReplayPlan
from mrsched.execution.runner import Runner
from mrsched.inputs.readers.native import native_job
from mrsched.inputs.scenario.carbon import carbon_series, mean_intensity
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource
from mrsched.inputs.scenario.workload import build_workload
from mrsched.model.profile import RIGID
from mrsched.policies.mdps.decisions import mdps_launches
from mrsched.report import canvas, figures
from mrsched.report.results import Results
from mrsched.results.claims import Claim, Verdict, bound_claim, figure_claim, target_claim
from mrsched.results.energy import mean_power_kw
from mrsched.results.intervals import Interval, by_seed, change, difference, interval
from mrsched.results.spreadsheet import write_csv
from mrsched.results.tables import raise_if_real_jobs_failed

if TYPE_CHECKING:
    from pyspark import SparkContext

__all__ = [
    "Claim", "Interval", "Replay", "Study", "Submitted", "Verdict", "bound_claim", "by_seed",
    "carbon_series", "change", "difference", "figure_claim", "figures", "interval", "mdps_launches",
    "mean_intensity", "mean_power_kw", "read_jobs", "run_script", "scaling_curves",
    "target_claim",
]  # fmt: skip

_MOST_PARTS_NAMED = 3


@dataclass
class StudyLog:
    """What a study leaves for the command to print."""

    written: list[Path] = field(default_factory=list)
    notes: dict[str, list[str]] = field(default_factory=dict)  # by part
    verdicts: list[Claim] = field(default_factory=list)
    shown: list[Results] = field(default_factory=list)

    def worded_notes(self) -> Iterator[str]:
        """Yield each note once. One that holds for just a few of the parts names them.

        Of many notes that differ only in their numbers, the first stands for all.
        """
        alike: dict[str, list[str]] = {}
        for note in dict.fromkeys(note for own in self.notes.values() for note in own):
            alike.setdefault(re.sub(r"\d+", "", note), []).append(note)
        for notes in alike.values():
            if len(notes) > _MOST_PARTS_NAMED:
                yield f"{self._with_parts(notes[0])} (and {len(notes) - 1} notes like it)"
            else:
                yield from map(self._with_parts, notes)

    def _with_parts(self, note: str) -> str:
        parts = [part for part, own in self.notes.items() if note in own]
        few = len(parts) < min(len(self.notes), _MOST_PARTS_NAMED + 1)
        return f"({'; '.join(parts)}) {note}" if few else note


class Submitted(NamedTuple):
    """The runs of an application. What it printed, and its event log, are by policy."""

    results: Results
    outputs: dict[str, str]
    logs: dict[str, Path]


class Study:
    """Several scenarios, their figures and their claims, in one result folder.

    An experiment is a file with a function `main(study, ...)`. Its further arguments, which need
    annotations, become options of `mrsched reproduce`; one without a default must be given. Its
    `BACKENDS` are those that it runs on, the default first.
    """

    def __init__(
        self,
        runner: Runner,
        quick: bool,
        backend: str,
        overrides: Mapping[str, Any],
        log: StudyLog,
    ) -> None:
        """`overrides` are dotted keys of a backend's own table, such as `spark.master`."""
        self._runner, self._overrides, self._log = runner, overrides, log
        self.quick, self.backend = quick, backend

    def run(self, part: str, scenario: ScenarioSource, show: bool = False) -> Results:
        """Run a scenario, on the backend that it names. Its rows get a column `part`.

        With `show`, its summary is printed at the end.
        """
        results = self._runner.run(self._scenario(scenario), part)
        raise_if_real_jobs_failed(results)
        if show:
            self._log.shown.append(results)
        self._log.notes[part] = results.notes
        return results

    def calibrate(self, name: str, scenario: ScenarioSource, paced: bool = False) -> Path:
        """Do what `mrsched calibrate` does, and return the file for `[calibration]`.

        If `paced`, even real code takes its modelled time, and only the overhead is measured.
        """
        on_spark = Scenario(scenario).replacing(self._overrides)
        found = calibrate(self._runner, on_spark, f"calibration {name}", paced)
        self._log.notes[f"calibration {name}"] = list(found.notes)
        return found.file

    @contextmanager
    def plain_spark(
        self, name: str, master: str, conf: Mapping[str, str]
    ) -> Iterator[tuple["SparkContext", Path]]:
        """Yield a Spark that schedules its own jobs, and the path that its event log will have."""
        given = {"workload": {}, "spark": {"master": master, "conf": conf}}
        spark = Scenario(given, self._overrides).tables.spark
        folder, log = self._runner.folder(), f"spark-events/{name}"
        platform = self._runner.platform(SparkPlatform)
        with platform.plain(spark.master, spark.conf, folder, log) as context:
            yield context, folder.root / log
        folder.replace_earlier()

    def submit(
        self,
        part: str,
        script: Path,
        arguments: Sequence[str],
        policies: Sequence[str],
        master: str,
        *,
        conf: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> Submitted:
        """Do what `mrsched submit` does, for one seed, which also picks the policy to run first."""
        given = {"workload": {}, "spark": {"master": master, "conf": conf or {}}}
        spark, outputs = Scenario(given, self._overrides).tables.spark, {}
        self._runner.platform(SparkPlatform).close()  # its executors would disturb the times
        application = Application(
            self._runner, script, policies, spark.master, spark.conf, settings
        )
        for spec in application.plan([seed], arguments, part):
            print(f"{part}: running under {spec.policy}.", file=sys.stderr)
            with tempfile.TemporaryFile() as output:
                if code := application.run_script(spec, arguments, output):
                    raise MrschedError(f"{script}: under {spec.policy} it exited with {code}")
                output.seek(0)
                outputs[spec.policy] = output.read().decode(errors="replace")
            self._runner.raise_failures()
        results = application.results()
        self._log.notes[part] = results.notes
        return Submitted(results, outputs, application.logs)

    def replay(
        self,
        part: str,
        logs: Sequence[Path],
        settings: Mapping[str, Any] | None = None,
        *,
        policies: Sequence[str] = (),
        executors: Sequence[int] = (),
    ) -> Replay:
        """Do what `mrsched replay` does. `settings` are the what-if's, by dotted key."""
        plan = ReplayPlan(logs, policies, settings, executors=executors)
        found = run_plan(plan, self._runner, f"{part}, ")
        self._log.notes[part] = found.notes
        return found

    def _scenario(self, given: ScenarioSource) -> Scenario:
        """Return the scenario with the overrides that are meant for its backend."""
        scenario = Scenario(given)
        table = f"{scenario.tables.backend}."
        return scenario.replacing({k: v for k, v in self._overrides.items() if k.startswith(table)})

    def _claim(self, name: str) -> Path:
        folder = self._runner.folder()
        folder.replace_earlier()
        return folder.claim(name)

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Save `figures/NAME.png` and `.pdf`, and in `.txt` a caption on how it was made."""
        caption = caption or getattr(figure, "caption", "")
        if caption := f"Quick run. {caption}".strip() if self.quick else caption:
            self._claim(f"figures/{name}.txt").write_text(f"{caption}\n", "utf-8")
        for suffix in ("pdf", "png"):
            path = self._claim(f"figures/{name}.{suffix}")
            canvas.save(figure, path, caption)
        self._log.written.append(path)

    def table(self, name: str, frame: pd.DataFrame) -> None:
        """Save `NAME.csv`."""
        self._log.written.append(self._claim(f"{name}.csv"))
        write_csv(frame, self._log.written[-1])

    def claims(self, claims: Iterable[Claim]) -> None:
        """Save `claims.csv`. Call it once."""
        self._log.verdicts = list(claims)
        self.table("claims", pd.DataFrame(self._log.verdicts, columns=Claim._fields))


def read_jobs(file: str | os.PathLike[str], **settings: Any) -> list[dict[str, Any]]:
    """Return a file's jobs by arrival, as native jobs for a scenario's `workload.jobs`.

    `settings` are those of the file's format. What the reader skipped or assumed goes to stderr.
    """
    context = Context("read_jobs", Path())
    workload, _ = build_workload({"file": os.fspath(file), **settings}, 0, context)
    for note in (*context.notes, *workload.notes):
        print(f"note: {note}", file=sys.stderr)
    try:
        return [native_job(job) for job in sorted(workload.jobs, key=lambda job: job.submit_s)]
    except ValueError as error:
        raise InputError(f"{file}: {error}, which native jobs cannot have") from None


def scaling_curves(scenario: ScenarioSource, seed: int = 0) -> pd.DataFrame:
    """Return the columns `job`, `width` and `length_s`, for each width that a job can run at.

    It covers the jobs of one task, packed and uncapped at speed 1, at the first point of a sweep.
    """
    given = Scenario(scenario)
    setup = given.trial(next(given.points()), seed).setup
    rows, devices = [], sum(setup.cluster.slots)
    for job in setup.workload.jobs:
        stage, *others = job.stages
        if not others and stage.tasks == 1:
            profile, (work_s,) = stage.profile or RIGID, stage.task_work_s()
            least, most = profile.widths(stage.width)
            widths = range(least, min(most, devices) + 1)
            rows += [(job.id, n, work_s / profile.speedup(n, stage.width)) for n in widths]
    return pd.DataFrame(rows, columns=["job", "width", "length_s"])


def run_script(file: str) -> None:
    """Make `python experiments/NAME.py` do what `mrsched reproduce NAME` does."""
    os.execv(sys.executable, [sys.executable, "-m", "mrsched", "reproduce", file, *sys.argv[1:]])
