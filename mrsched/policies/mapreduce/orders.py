"""The job orders that need no more than a key."""

from collections.abc import Iterable
from operator import attrgetter

from mrsched import Job, Order, View
from mrsched.toolkit import key_only

_REMAINING = attrgetter("remaining_s")


@key_only
class Fifo(Order):
    """By arrival, as Hadoop's first scheduler. A job too big to fit yet is not passed over."""

    reads_estimates = False
    blocking = True

    def jobs(self, view: View) -> Iterable[Job]:
        return view.ordered()


@key_only
class Shortest(Order):
    """Least remaining work first."""

    def jobs(self, view: View) -> Iterable[Job]:
        return view.ordered(_REMAINING)
