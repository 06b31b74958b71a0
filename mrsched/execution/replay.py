"""Simulates a real cluster's log with its own settings, and then with other ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mrsched.errors import InputError
from mrsched.execution.runner import Runner
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.hadoop.history import History, HistoryReader
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.inputs.settings import validate
from mrsched.policies.catalog import find_policy
from mrsched.report.results import Results
from mrsched.results.spreadsheet import write_csv

TOLERANCE = 0.1
TOLERANCE_S = 0.5
ALL_QUEUES = "(all)"

_UNCHANGED, _WHAT_IF, _SCATTERED = "unchanged", "what-if", ", scattered blocks"
_FILES = ("errors.csv", "what_if.csv")
_NOT_SETTINGS = ("workload.file", "policies", "seeds", "sweep", "backend")


@dataclass(frozen=True)
class Replay:
    """`errors` has a row for each job with a real time; `what_if` one for each run and queue.

    In `what_if`, a column and its twin that ends in `_scattered` are the two ends of a range.
    """

    errors: pd.DataFrame
    what_if: pd.DataFrame
    notes: list[str]


def replay(
    log: Path,
    policies: Sequence[str] = (),
    changes: Mapping[str, Any] | None = None,
    seeds: int = 1,
    out: Path | None = None,
) -> Replay:
    """Simulate the log unchanged, and again with any other `policies` and `changes`.

    `changes` are dotted settings. Those under `workload` say how all runs read the log.
    """
    changes = dict(changes or {})
    for key in changes:
        if key in _NOT_SETTINGS or key.split(".")[0] in _NOT_SETTINGS:
            raise InputError(f"--set {key}: a replay does not take this setting")
    reading = {key: changes.pop(key) for key in list(changes) if key.startswith("workload.")}
    history = _history(log, reading)
    real = {**history.scenario, **reading, "seeds": seeds}
    parts = {_UNCHANGED: real}
    if policies or changes:
        parts[_WHAT_IF] = _changed(real, changes, history)
        parts[_WHAT_IF]["policies"] = list(policies) or real["policies"]
        if history.blocks_unknown and "workload.blocks" not in reading:
            scattered = {"workload.blocks": "scattered", "storage.replicas": 1}
            parts |= {part + _SCATTERED: scattered | given for part, given in parts.items()}
    context = Context(f"replay of {log}", Path())
    context.note(f"the real scheduler is taken to be {_described(history.scenario)}")
    if _WHAT_IF in parts:
        context.note("jobs arrive when they really did, however long the earlier ones now take")
    scenarios = {part: _scenario(log, given, context) for part, given in parts.items()}
    for name in policies:
        find_policy(name).make()
    with Runner(out, wanted=_FILES) as runner:
        folder = runner.folder([*context.inputs]) if out else None
        jobs = {part: _job_times(runner.run(one, part)) for part, one in scenarios.items()}
        errors = _errors(jobs[_UNCHANGED], history)
        found = Replay(errors, _by_queue(jobs), list(context.notes))
        if folder:
            for name, table in zip(_FILES, (found.errors, found.what_if), strict=True):
                write_csv(table, folder.claim(name))
    return found


def _history(log: Path, reading: Mapping[str, Any]) -> History:
    options = {key.removeprefix("workload."): value for key, value in reading.items()}
    kind = reader_for(log, options.pop("format", None))
    if not issubclass(kind, HistoryReader):
        raise InputError(
            f"{log}: a {kind.name} file does not say how jobs really ran; replay takes a Spark "
            "event log, a Rumen trace or an SLS trace"
        )
    history = validate(kind, options, "--set", "workload").history(log)
    if not history.workload.jobs:
        raise InputError(f"{log}: no job in it ran a task, so there is nothing to replay")
    return history


def _described(scenario: Mapping[str, Any]) -> str:
    settings = (f"{key} = {v}" for key, v in scenario.items() if not isinstance(v, list))
    return ", ".join([*scenario["policies"], *settings])


def _changed(real: Mapping[str, Any], changes: Mapping[str, Any], log: History) -> dict[str, Any]:
    """Return the real settings with the changes, less those that the changes make meaningless."""
    kept = dict(real)
    if "cluster.nodes" in changes or "cluster.groups" in changes:
        kept.pop("faults.outages", None)
        kept |= log.on_other_nodes
    if changes.get("cluster.heartbeat_s") == 0:
        kept.pop("cluster.starts_per_heartbeat", None)
    if "queues.file" in changes:
        kept = {key: value for key, value in kept.items() if not key.startswith("queues.")}
    return kept | dict(changes)


def _scenario(log: Path, settings: Mapping[str, Any], context: Context) -> Scenario:
    scenario = Scenario({"workload": {"file": str(log)}}, settings, context.source)
    scenario.context = context  # so that the log is not read again for each part
    scenario.trial({}, 0)  # bad input should stop us before an earlier result is replaced
    return scenario


def _job_times(results: Results) -> pd.DataFrame:
    """Return a row for each job of each run. A failed job's time runs until its failure."""
    keys = ["policy", "seed", "job"]
    attempts = results.attempts
    done = attempts[attempts["outcome"] == "done"].drop_duplicates([*keys, "stage", "task"])
    counts = done.assign(located=done["locality"] != "none", local=done["locality"] == "node")
    jobs = results.jobs.join(attempts.groupby(keys)["finish_s"].max().rename("end_s"), on=keys)
    jobs = jobs.join(counts.groupby(keys)[["located", "local"]].sum(), on=keys)
    return jobs.assign(
        time_s=jobs["end_s"] - jobs["submit_s"],
        failed=jobs["failure"].notna(),
        queue=jobs["queue"].fillna("default"),
    )


def _errors(jobs: pd.DataFrame, history: History) -> pd.DataFrame:
    means = jobs.groupby(["job", "queue"], sort=False)["time_s"].mean()
    errors = means.rename("simulated_s").reset_index()
    errors.insert(2, "real_s", errors["job"].map(history.real_s).astype(float))
    errors = errors.dropna(subset="real_s")
    errors["error_s"] = errors["simulated_s"] - errors["real_s"]
    allowed_s = np.maximum(TOLERANCE * errors["real_s"], TOLERANCE_S)
    return errors.assign(within_tolerance=errors["error_s"].abs() <= allowed_s)


def _queue_rows(jobs: pd.DataFrame) -> pd.DataFrame:
    if jobs["queue"].nunique() > 1:
        jobs = pd.concat([jobs.assign(queue=ALL_QUEUES), jobs.sort_values("queue", kind="stable")])
    runs = jobs.groupby(["queue", "policy", "seed"], sort=False)
    table = pd.DataFrame(
        {
            "jobs": runs.size(),
            "failed": runs["failed"].sum(),
            "mean_s": runs["time_s"].mean(),
            "p95_s": runs["time_s"].quantile(0.95),
            "node_local": runs["local"].sum() / runs["located"].sum().replace(0, np.nan),
        }
    )
    return table.groupby(["queue", "policy"], sort=False).mean()


def _by_queue(jobs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    ends = {"": ""} | ({_SCATTERED: "_scattered"} if _UNCHANGED + _SCATTERED in jobs else {})
    parts = [part for part in (_UNCHANGED, _WHAT_IF) if part in jobs]
    tables = []
    for end, suffix in ends.items():
        table = pd.concat({part: _queue_rows(jobs[part + end]) for part in parts}, names=["part"])
        before_s = table["mean_s"][_UNCHANGED].droplevel("policy").replace(0, np.nan)
        queues = table.index.get_level_values("queue")
        table["change"] = table["mean_s"] / before_s[queues].to_numpy() - 1
        tables.append(table.drop(columns="jobs" if suffix else []).add_suffix(suffix))
    joined = pd.concat(tables, axis="columns").reset_index().astype({"jobs": int})
    place = {queue: at for at, queue in enumerate(joined["queue"].unique())}
    return joined.sort_values("queue", key=lambda names: names.map(place), kind="stable")
