"""A cluster-scheduling testbed. The names here and in `mrsched.study` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from mrsched.errors import InputError, MrschedError, PolicyError

if TYPE_CHECKING:
    from mrsched.execution.runner import run
    from mrsched.model.carbon import Grid
    from mrsched.model.cluster import Locality
    from mrsched.results.tables import Results, load
    from mrsched.scheduler.actions import Action, Assign, Cap, Resize, Start, Stop, Wake
    from mrsched.scheduler.handles import Job, Match, Running, Stage, Task
    from mrsched.scheduler.policy import Order, Placement, Policy
    from mrsched.scheduler.view import View

__version__ = "0.1.0"
__all__ = [
    "Action", "Assign", "Cap", "Grid", "InputError", "Job", "Locality", "Match", "MrschedError",
    "Order", "Placement", "Policy", "PolicyError", "Resize", "Results", "Running", "Stage",
    "Start", "Stop", "Task", "View", "Wake", "load", "run",
]  # fmt: skip

_HOMES = (
    "scheduler.actions", "scheduler.handles", "model.carbon", "scheduler.policy", "results.tables",
    "execution.runner",
)  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name):
        # Imported on first use, so that `mrsched --help` does not wait for NumPy and pandas.
        if name in __all__:
            for home in _HOMES:
                module = import_module(f"mrsched.{home}")
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module 'mrsched' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]
