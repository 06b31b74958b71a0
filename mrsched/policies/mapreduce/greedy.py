"""The default placement, which never waits for a better node."""

from mrsched import Job, Match, View
from mrsched.toolkit import OfferPlacement


class Greedy(OfferPlacement):
    """The first job that can use an offered node takes it, with its nearest task."""

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        return view.pick(job, node)
