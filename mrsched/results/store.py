"""The finished runs of a result folder: three files each, under the run's id.

An id is `SETTINGS-VERSION`: a hash of the run's settings, and a hash of the code and the input
files that it ran with. Several processes may add runs at once.
"""

import json
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mrsched.results.batches import BatchedTable
from mrsched.results.energy import Idle
from mrsched.results.metrics import MeasuredRun

RUNS = "runs"
_SCRATCH = ".mrsched-scratch"
REAL = "spark"  # in place of SETTINGS for a run that is not repeatable, and so is never reused

_ID = re.compile(rf"([0-9a-f]{{16}}|{REAL})-[0-9a-f]{{16}}")
_FILE = re.compile(rf"(?P<id>{_ID.pattern})\.(json|jobs\.parquet|attempts\.parquet)")
_TABLES = ("jobs", "attempts")

Stamp = tuple[int, int]  # tells a file from a later one of the same name


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _without_nan(values: dict[str, Any]) -> dict[str, Any]:
    return {key: None if value != value else value for key, value in values.items()}


def _with_nan(values: dict[str, Any]) -> dict[str, Any]:
    return {key: math.nan if value is None else value for key, value in values.items()}


class RunStore:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.scratch = self.root / _SCRATCH

    def _path(self, run: str, suffix: str) -> Path:
        return self.root / RUNS / f"{run}.{suffix}"

    def draft(self, run: str, suffix: str) -> Path:
        """Return the path at which to write a file of the run until it is complete."""
        return self.scratch / f"{run}.{os.getpid()}.{suffix}"

    def put(self, run: str, measured: MeasuredRun) -> MeasuredRun:
        """Store a run, and return it with its tables on disk.

        An earlier copy is touched only once all is written. The JSON file is put in place last, and
        marks the run as complete.
        """
        paths = {name: self._path(run, f"{name}.parquet") for name in _TABLES}
        drafts = {name: self.draft(run, f"{name}.parquet") for name in _TABLES}
        for name, path in drafts.items():
            getattr(measured, name).save(path)
        record = {
            "summary": _without_nan(measured.summary),
            "idle": _without_nan(measured.idle._asdict()),
            "timings": measured.timings,
            "notes": measured.notes,
            "bytes": {name: path.stat().st_size for name, path in drafts.items()},
        }
        draft = self.draft(run, "json")
        draft.write_text(json.dumps(record) + "\n", encoding="utf-8")
        self._path(run, "json").unlink(missing_ok=True)
        for name, path in paths.items():
            drafts[name].replace(path)
        draft.replace(self._path(run, "json"))
        return replace(
            measured, jobs=BatchedTable(paths["jobs"]), attempts=BatchedTable(paths["attempts"])
        )

    def get(self, run: str, with_tables: bool = False) -> MeasuredRun | None:
        """Return a stored run, or None if it is missing or damaged.

        The sizes of its Parquet files are checked only if `with_tables`.
        """
        if not _ID.fullmatch(str(run)):
            return None
        paths = {name: self._path(run, f"{name}.parquet") for name in _TABLES}
        try:
            record = json.loads(self._path(run, "json").read_bytes())
            if with_tables and record["bytes"] != {n: p.stat().st_size for n, p in paths.items()}:
                return None
            idle = _with_nan(record["idle"])
            return MeasuredRun(
                _with_nan(record["summary"]),
                Idle(*(idle[key] for key in Idle._fields)),
                record["timings"],
                record["notes"],
                jobs=BatchedTable(paths["jobs"]),
                attempts=BatchedTable(paths["attempts"]),
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Yield each file of a run, with the run's id."""
        for path in (self.root / RUNS).glob("*"):
            if found := _FILE.fullmatch(path.name):
                yield found["id"], path

    def ids(self) -> set[str]:
        """Return the runs that have files here, whole or not."""
        return {run for run, _ in self._files()}

    def not_reusable(self, fresh: bool) -> dict[Path, Stamp]:
        """Return the files of the real runs, or with `fresh`, of all."""
        return {path: _stamp(path) for run, path in self._files() if fresh or run.startswith(REAL)}

    def remove_unchanged(self, files: Mapping[Path, Stamp]) -> None:
        """Remove these files, apart from those that a run has written anew."""
        aside = self.scratch / "aside"
        for path, stamp in files.items():
            # It is moved before it is looked at, since a worker may replace it at any moment.
            with suppress(FileNotFoundError):
                path.replace(aside)
                if _stamp(aside) != stamp:
                    aside.replace(path)

    def remove_outdated(self, current: Collection[str]) -> None:
        """Remove other versions of these runs."""
        settings = {run.partition("-")[0] for run in current}
        for run, path in self._files():
            if run not in current and run.partition("-")[0] in settings:
                path.unlink(missing_ok=True)
