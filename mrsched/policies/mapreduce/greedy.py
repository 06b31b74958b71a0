"""The default placement, which never waits for a better node."""

from mrsched.toolkit import OfferPlacement


class Greedy(OfferPlacement):
    """The first job that can use an offered node takes it, with its nearest task."""
