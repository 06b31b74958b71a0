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
    Task,
    View,
    WorkloadTraits,
)
from mrsched.policies.mdps.disks import from_other_disks
from mrsched.policies.mdps.outputs import Block, Outputs
from mrsched.toolkit import LocalityClock, serve_nearest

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
        self._clock, self._any_waits = LocalityClock(), False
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
        self._any_waits = self._clock.has_waits()  # a wait begins only at an instant's end
        wakes = self._clock.update(view, order, self.next_step_s)
        return serve_nearest(view, order, self._choose, wakes)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks and not workload.has_task_outputs:
            yield (
                "no task has a block or a parent's output to be near, "
                "so it takes a lightly loaded node"
            )

    def _choose(self, view: View, job: Job, nearest: Match, ahead: Sequence[Job]) -> Match | None:
        task = nearest.task
        if nearest.locality is NONE:
            if job not in self._outputs.made_on or not task.stage.parents_done:
                return nearest
            match = self._first_accepted(view, job, self._outputs.matches(view, task), ahead)
        elif self.accepts(view, job, nearest, task, ahead):
            match = nearest
        elif view.cluster.has_disks:
            match = self._first_accepted(view, job, from_other_disks(view, nearest), ahead)
        else:
            return None
        if self._any_waits and match and match.locality is not NONE and self.ends_wait(match):
            self._clock.reset(job, view.now)
        return match

    def _first_accepted(
        self, view: View, job: Job, matches: Iterable[tuple[Match, Block]], ahead: Sequence[Job]
    ) -> Match | None:
        for match, block in matches:
            if match.locality is NONE or self.accepts(view, job, match, block, ahead):
                return match
        return None
