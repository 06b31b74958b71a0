"""Hashes settings, files and code, to tell whether a cached run or a checkpoint is still valid."""

import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import mrsched
from mrsched import compiled
from mrsched.inputs.loading import shipped
from mrsched.results.manifest import versions

_PACKAGE = Path(mrsched.__file__).parent
_NOT_IN_A_RUN = ("__pycache__", "cli", "datasets", "experiments", "jobs", "learn", "report")
_NUMERIC = ("numpy", "scipy", "pymdptoolbox")
# Generators' settings that came after the first checkpoints, with defaults that change no job.
_LATER_DEFAULTS = {"dag": {"platform": "paper", "work_sigma": 0.0, "instances": 1}}
_first_seen: dict[str, str] = {}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)  # str cuts an array short


def digest(*values: Any) -> str:
    """Return a short hash of values that JSON can hold."""
    text = json.dumps(values, default=_plain, skipkeys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    """Return the hash of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        lines = (f"{sha256(file)} {file.relative_to(path)}\n" for file in files)
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _without_later_defaults(table: Any) -> Any:
    if not isinstance(table, Mapping):
        return table
    later = _LATER_DEFAULTS.get(str(table.get("generator")), {}).items()
    return {k: _without_later_defaults(v) for k, v in table.items() if (k, v) not in later}


def scenario_digest(resolved: Mapping[str, Any], inputs: Iterable[Path]) -> str:
    """Return the hash of a resolved scenario and its files, but not of the code.

    Checkpoints store it, so it must stay the same from one release to the next.
    """
    text = json.dumps(_without_later_defaults(resolved), sort_keys=True, default=str)
    found = hashlib.sha256(text.encode())
    for path in filter(Path.is_file, inputs):
        found.update(bytes.fromhex(sha256(path)))
    return found.hexdigest()


def _as_imported(name: str, now: str) -> str:
    """Return the hash `now`, or a random one if the code has changed since it was first seen.

    Code that was edited after its import may be running in either form, so it must match nothing.
    """
    return now if _first_seen.setdefault(name, now) == now else uuid.uuid4().hex


def source_digests(files: Iterable[Path], reread: Iterable[Path]) -> list[str]:
    """Return the hashes of a policy's Python files. Those in `reread` are read at each load."""
    anew = {file.resolve() for file in reread}
    return [
        sha256(file) if file in anew else _as_imported(str(file), sha256(file))
        for file in map(Path.resolve, files)
    ]


def _own_files() -> Iterator[tuple[str, int]]:
    for root in (_PACKAGE, shipped("jobs")):
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders).difference(_NOT_IN_A_RUN))
            for name in sorted(names):
                if name.endswith((".py", ".safetensors")):
                    path = f"{folder}/{name}"
                    yield path, os.stat(path).st_mtime_ns  # noqa: PTH116 (Path takes twice as long)


@lru_cache(maxsize=1)
def _contents(files: tuple[tuple[str, int], ...]) -> str:
    return digest([sha256(Path(path)) for path, _ in files])


def environment() -> dict[str, str]:
    """Return the versions of the code that every run depends on."""
    found = {"mrsched": _as_imported("mrsched", _contents(tuple(_own_files())))}
    if compiled.is_outdated():  # the edit may have come before this module first saw the source
        found["mrsched"] = uuid.uuid4().hex
    found["Python"] = "{}.{}".format(*sys.version_info)
    return found | {name: versions().get(name, "none") for name in _NUMERIC}


ON_IMPORT = environment()
