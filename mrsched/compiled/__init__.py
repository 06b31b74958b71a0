"""Imports the compiled form of the core's modules, if it was built from the present source.

The compiled modules lie in this folder, and not beside their sources. So an edit is never hidden
by an older build: all of the core then runs interpreted, with the same results.
"""

import hashlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

# In these, classes become C structures, and the annotations say what they hold. Bases come first.
TYPED = (
    "model.attempt_log", "model.id_table", "model.placement", "model.records", "model.replicas",
    "model.seeding",
    "scheduler.allocator", "scheduler.arrivals", "scheduler.attempt", "scheduler.clock",
    "scheduler.costs", "scheduler.decider", "scheduler.device_queue", "scheduler.devices",
    "scheduler.engine", "scheduler.handles", "scheduler.job_index", "scheduler.matching",
    "scheduler.messages", "scheduler.offers", "scheduler.heartbeats", "scheduler.outputs",
    "scheduler.pending", "scheduler.ramp_up", "scheduler.state", "scheduler.streams",
    "scheduler.timers", "scheduler.tracker", "scheduler.validator", "scheduler.view",
    "backends.simulator.backend", "backends.simulator.events",
    "policies.parts.locality_clock", "policies.parts.nearest", "policies.parts.offer_board",
    "policies.parts.offer_rule", "policies.parts.offers", "policies.parts.timetable",
    "policies.mapreduce.delay", "policies.mdps.placement",
    "policies.gpu.credits", "policies.gpu.free_devices",
)  # fmt: skip
# These are compiled as they are, so that users can subclass them and pass them anything.
PLAIN = (
    "scheduler.policy", "policies.parts.gang_order", "policies.queues.order",
    "policies.mdps.offers", "policies.mdps.state",
)  # fmt: skip
MODULES = TYPED + PLAIN
SHARED = "compiled._cython"  # the support code that the modules share
FOLDER = Path(__file__).parent
STAMP = f"built{EXTENSION_SUFFIXES[0]}.txt"  # holds the digest, and is written last


def source_of(module: str) -> Path:
    return FOLDER.parent / f"{module.replace('.', '/')}.py"


def built_name(module: str) -> str:
    return module.replace(".", "-") + EXTENSION_SUFFIXES[0]


def source_digest() -> str:
    """Return the hash of all that a build is made from."""
    files = [*map(source_of, MODULES), *sorted(FOLDER.glob("*.py"))]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def is_outdated() -> bool:
    """Return whether this process runs a build whose source has been edited since it began."""
    return not WHY_INTERPRETED and source_digest() != _BUILT_FROM


def _why_interpreted() -> str:
    if os.environ.get("MRSCHED_INTERPRETED"):
        return "MRSCHED_INTERPRETED is set"
    if not _BUILT_FROM:
        return "it was not compiled when it was installed"
    if source_digest() != _BUILT_FROM:
        cause = "its source has changed since it was compiled"
        warnings.warn(f"mrsched runs interpreted: {cause}. Install it again", stacklevel=1)
        return cause
    return ""


class _Finder:
    def __init__(self) -> None:
        self._files = {f"mrsched.{name}": FOLDER / built_name(name) for name in (*MODULES, SHARED)}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return spec_from_file_location(name, self._files[name]) if name in self._files else None


_BUILT_FROM = (FOLDER / STAMP).read_text() if (FOLDER / STAMP).is_file() else ""
WHY_INTERPRETED = _why_interpreted()
CORE = "interpreted" if WHY_INTERPRETED else "compiled"
if not WHY_INTERPRETED:
    sys.meta_path.insert(0, _Finder())
