"""The quick way to say which offers a job takes: by how far from its input it may go."""

from collections.abc import Iterable

from mrsched.model.cluster import REMOTE
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View


class OfferRule:
    """An `OfferPlacement` that has one needs no `answer`. Localities are plain numbers here."""

    def __init__(self) -> None:
        pass

    def offers(self, view: View) -> Iterable[int]:
        """Return the nodes to offer at this instant, in turn."""
        return view.offers()

    def farthest(self, job: Job, now: float) -> int:
        """Return the farthest locality at which the job may start a task."""
        return REMOTE

    def on_start(self, job: Job, locality: int, now: float) -> None:
        """Called when the job takes an offer."""

    def is_steady(self, job: Job) -> bool:
        """Return whether declining more offers changes nothing for the job, until a Wake is due.

        Heartbeats that all jobs would decline are then skipped, but a `LocalityClock` counts them.
        """
        return False

    def review(self, view: View, order: Order) -> Iterable[Action]:
        """Return the actions to take after the instant's offers, such as setting a timer."""
        return ()
