"""What passes between the tracker and a backend."""

from dataclasses import dataclass
from typing import Protocol

from mrsched.scheduler.state import Attempt


@dataclass(slots=True)
class Finished:
    attempt: Attempt


@dataclass(slots=True)
class Failed:
    attempt: Attempt
    cause: str


@dataclass(slots=True)
class NodeDown:
    node: int
    for_good: bool = False


@dataclass(slots=True)
class NodeUp:
    node: int


Event = Finished | Failed | NodeDown | NodeUp


class Backend(Protocol):
    """Runs attempts. One backend serves one run."""

    idle_limit_s: float
    """How long a policy may leave waiting jobs on an idle cluster."""

    def launch(self, attempt: Attempt) -> None:
        """Begin an attempt. An early one is launched only once its parents have finished."""

    def cancel(self, attempt: Attempt) -> None:
        """Drop an attempt. It may be one that was never launched."""

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        """Pass time up to the next events, or else `until_s`. Infinity: nothing will happen."""
