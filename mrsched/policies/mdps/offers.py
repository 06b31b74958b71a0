"""The loop that MDPS and its adaptive form share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from mrsched import (
    Action,
    Job,
    Locality,
    Match,
    Order,
    Placement,
    Start,
    Task,
    View,
    WorkloadTraits,
)
from mrsched.policies.mdps.disks import from_other_disks
from mrsched.policies.mdps.outputs import Block, Outputs
from mrsched.toolkit import LocalityClock

NONE = Locality.NONE  # an enum's members are slow to look up
_RIVALS = 8  # how many of the jobs ahead are counted


def backlogs(
    view: View, task: Task, replicas: Sequence[int], ahead: Sequence[Job], most: int
) -> list[int]:
    """Count the replicas that waiting tasks have on these nodes: for the job, and those ahead."""
    counts, local_tasks = [], view.local_tasks
    for job in (task.job, *ahead[:_RIVALS]):
        count = 0
        for node in replicas:  # a plain loop, since every declined offer comes here
            count += local_tasks(job, node, most)
        counts.append(count)
    counts[0] = counts[0] or task.stage.waiting  # a parent's output is in no index
    return counts


class TakeOrWait(Placement):
    """Serves jobs in order. Each takes its nearest offer, unless it would rather wait."""

    def __init__(self) -> None:
        self._clock = LocalityClock()
        self._outputs = Outputs()

    @abstractmethod
    def accepts(
        self, view: View, job: Job, match: Match, block: Block, ahead: Sequence[Job]
    ) -> bool:
        """Return whether the job takes this match.

        `ahead` are the jobs before this one, none of which has taken an offer.
        """

    @abstractmethod
    def next_step_s(self, job: Job, waited_s: float) -> float:
        """Return the wait at which the job may next accept an offer that it now declines."""

    def ends_wait(self, match: Match) -> bool:
        """Return whether this launch sets the job's wait back to zero."""
        return True

    def place(self, view: View, order: Order) -> Iterator[Action]:
        self._outputs.observe(view)
        while view.waiting_count and view.offer_count and (match := self._next(view, order)):
            if match.locality is not NONE and self.ends_wait(match):
                self._clock.reset(match.task.job, view.now)
            yield Start(match.task, match.node)
        yield from self._clock.update(view, order, self.next_step_s)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks and not workload.has_task_outputs:
            yield (
                "no task has a block or a parent's output to be near, "
                "so it takes a lightly loaded node"
            )

    def _next(self, view: View, order: Order) -> Match | None:
        ahead: list[Job] = []
        graphs = self._outputs.made_on
        for job in order.jobs(view):
            match = view.nearest(job)
            if match is None:
                if order.blocking and any(view.too_big(job, node) for node in view.offers()):
                    break
            elif (
                graphs
                and job in graphs
                and match.locality is NONE
                and match.task.stage.parents_done
            ):
                for near, block in self._outputs.matches(view, match.task):
                    if near.locality is NONE or self.accepts(view, job, near, block, ahead):
                        return near
            elif match.locality is NONE or self.accepts(view, job, match, match.task, ahead):
                return match
            elif view.cluster.has_disks:
                for other in from_other_disks(view, match):
                    if other.locality is NONE or self.accepts(view, job, other, other.task, ahead):
                        return other
            ahead.append(job)
        return None
