"""The simplest placement that balances load: join the least loaded replica."""

from collections.abc import Iterable, Iterator

from mrsched import Action, Job, Locality, Match, Order, View, WorkloadTraits
from mrsched.toolkit import OfferPlacement, could_run


class LeastLoaded(OfferPlacement):
    """A task takes the node with a replica that has the largest share of its slots free.

    If none of those nodes has room for it, it takes any node.
    """

    def place(self, view: View, order: Order) -> Iterator[Action]:
        # A node that was passed over may be the least loaded once the others have taken tasks.
        free = None
        while free != (free := view.free()):
            yield from super().place(view, order)

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        match = view.pick(job, node)
        if match is None:
            return None
        slots, task = view.cluster.slots, match.task
        most_free = max(
            (view.free(n) / slots[n] for n in task.replicas if could_run(view, task.stage, n)),
            default=0.0,
        )
        free = view.free(node) / slots[node] if match.locality is Locality.NODE else 0.0
        return match if free >= most_free else None

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks:
            yield "no task has an input block, so it takes every offer"
