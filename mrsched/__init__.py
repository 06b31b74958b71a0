"""A cluster-scheduling testbed. Its public API is here, in `study` and in `toolkit`."""

from importlib import import_module
from typing import TYPE_CHECKING

from mrsched import compiled  # noqa: F401 (it must come before the core's modules)
from mrsched.errors import InputError, MrschedError, PolicyError

if TYPE_CHECKING:
    from mrsched.execution.applications import spark_session
    from mrsched.execution.runner import run
    from mrsched.execution.tuning import Tuning, tune
    from mrsched.model.carbon import Grid
    from mrsched.model.cluster import Device, Locality
    from mrsched.report.results import Results, load
    from mrsched.scheduler.actions import Action, Assign, Cap, Reject, Resize, Start, Stop, Wake
    from mrsched.scheduler.disks import ReadCost
    from mrsched.scheduler.handles import Job, Match, Running, Stage, Task
    from mrsched.scheduler.policy import Order, Placement, Policy, WorkloadTraits
    from mrsched.scheduler.queue_usage import QueueUsage
    from mrsched.scheduler.view import View

__version__ = "0.1.0"
__all__ = [
    "Action", "Assign", "Cap", "Device", "Grid", "InputError", "Job", "Locality", "Match",
    "MrschedError", "Order", "Placement", "Policy", "PolicyError", "QueueUsage", "ReadCost",
    "Reject", "Resize", "Results", "Running", "Stage", "Start", "Stop", "Task", "Tuning", "View",
    "Wake", "WorkloadTraits", "load", "run", "spark_session", "tune",
]  # fmt: skip

_NAMES_BY_MODULE = {
    "execution.applications": ("spark_session",),
    "execution.runner": ("run",),
    "execution.tuning": ("Tuning", "tune"),
    "model.carbon": ("Grid",),
    "model.cluster": ("Device", "Locality"),
    "report.results": ("Results", "load"),
    "scheduler.actions": ("Action", "Assign", "Cap", "Reject", "Resize", "Start", "Stop", "Wake"),
    "scheduler.disks": ("ReadCost",),
    "scheduler.handles": ("Job", "Match", "Running", "Stage", "Task"),
    "scheduler.policy": ("Order", "Placement", "Policy", "WorkloadTraits"),
    "scheduler.queue_usage": ("QueueUsage",),
    "scheduler.view": ("View",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        # Imported on first use, so that `mrsched --help` does not wait for NumPy and pandas.
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"mrsched.{module}"), name)
        raise AttributeError(f"module 'mrsched' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]
