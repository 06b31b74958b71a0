"""A result folder's manifest, and the indexes that list its runs."""

import json
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from mrsched import __version__
from mrsched.compiled import CORE
from mrsched.errors import InputError

FORMAT = "mrsched-results/1"
MANIFEST = "manifest.json"
QUICK_NOTE = (
    "this is a quick run, with fewer seeds and smaller workloads: its figures and verdicts only "
    "show that the experiment works"
)
_PACKAGES = ("numpy", "scipy", "pandas", "pyarrow", "matplotlib", "pymdptoolbox", "pyspark")
_INDEX_KEYS = ("run", "cell", "labels", "is_baseline", "reused")  # an IndexEntry's, as stored
_LISTS = ("files", "indexes", "notes", "failures")


class IndexEntry(NamedTuple):
    """A line of an index, which becomes a row of the summary. Several may refer to one run."""

    run: str  # its id in the store
    trial: str  # the runs of one trial share the window for idle draw
    labels: dict[str, Any]
    is_baseline: bool
    reused: bool = False


class RunFailure(NamedTuple):
    """A run that raised an error, and so has no row in the tables."""

    labels: dict[str, Any]
    cause: str
    bad_input: bool


@cache
def versions() -> dict[str, str]:
    found = {"mrsched": __version__, "core": CORE, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def new_manifest() -> dict[str, Any]:
    head = {"format": FORMAT, "complete": False, "versions": versions(), "inputs": {}}
    return head | {key: [] for key in _LISTS}


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not JSON: {error}") from None


def read_manifest(root: Path) -> dict[str, Any]:
    path = root / MANIFEST
    if not path.is_file():
        raise InputError(f"{root}: this is not a result folder: it has no {MANIFEST}")
    manifest = _read(path)
    found = manifest.get("format") if isinstance(manifest, dict) else None
    if found != FORMAT:
        raise InputError(f"{path}: format: this mrsched reads {FORMAT!r}, not {found!r}")
    for key in _LISTS:
        if not isinstance(manifest.get(key), list):
            raise InputError(f"{path}: {key}: the list is missing")
    inside = root.resolve()
    for name in manifest["files"] + manifest["indexes"] + list(manifest.get("experiments", ())):
        if not isinstance(name, str) or not (root / name).resolve().is_relative_to(inside):
            raise InputError(f"{path}: {name!r} lies outside the folder")
    return dict(manifest)


def index_text(entries: list[IndexEntry]) -> str:
    return (
        "[\n"
        + ",\n".join(json.dumps(dict(zip(_INDEX_KEYS, entry, strict=True))) for entry in entries)
        + "\n]\n"
    )


def read_index(path: Path) -> list[IndexEntry]:
    try:
        return [IndexEntry(*(row[key] for key in _INDEX_KEYS)) for row in _read(path)]
    except (KeyError, TypeError):
        raise InputError(f"{path}: this is not an index of runs") from None
