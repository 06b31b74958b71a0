"""Reads the runs of a result folder."""

from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import InputError
from mrsched.results.manifest import IndexEntry, RunFailure, read_index, read_manifest
from mrsched.results.metrics import MeasuredRun
from mrsched.results.store import RUNS, RunStore


class FolderContents(NamedTuple):
    rows: list[tuple[IndexEntry, MeasuredRun]]
    notes: list[str]
    failures: list[RunFailure]
    scenarios: dict[str | None, Any]  # by part


def read_results(root: Path) -> FolderContents:
    """Read a result folder. That of `reproduce all` has a subfolder for each experiment."""
    manifest = read_manifest(root)
    if "experiments" not in manifest:
        return _read_one(root, manifest)
    whole = FolderContents([], [], [], {})
    for name in manifest["experiments"]:
        found = _read_one(root / name, read_manifest(root / name))
        for entry, run in found.rows:
            labels = {"experiment": name} | entry.labels
            whole.rows.append((entry._replace(trial=f"{name}/{entry.trial}", labels=labels), run))
        whole.notes.extend([*found.notes, *(note for _, run in found.rows for note in run.notes)])
        whole.failures.extend(found.failures)
        whole.scenarios.update({f"{name}/{part}": one for part, one in found.scenarios.items()})
    return whole


def _read_one(root: Path, manifest: dict[str, Any]) -> FolderContents:
    store = RunStore(root)
    entries = [entry for index in manifest["indexes"] for entry in read_index(root / index)]
    found = {run: store.get(run) for run in {entry.run for entry in entries}}
    rows = [(entry, run) for entry in entries if (run := found[entry.run])]
    notes = manifest["notes"]
    if not manifest.get("complete"):
        count = f"{len(rows):,} of its {len(entries):,} runs"
        notes = [*notes, f"the command that wrote this result did not complete; {count} are here"]
    elif len(rows) < len(entries):
        run_id = next(entry.run for entry in entries if not found[entry.run])
        raise InputError(f"{root / RUNS / str(run_id)}.json: it is missing or damaged")
    failures = [
        RunFailure(*map(failure.get, RunFailure._fields)) for failure in manifest["failures"]
    ]
    scenarios = {None: manifest["scenario"]} if "scenario" in manifest else manifest.get("parts")
    return FolderContents(rows, notes, failures, scenarios or {})
