"""MDPS that estimates its model's parameters as it goes, and solves again when they change."""

import math
from collections.abc import Iterator, Sequence

from mrsched import Action, Job, Locality, Match, Order, Task, View
from mrsched.policies.mdps.backlog import MOST_TASKS, READ_STEPS, solve
from mrsched.policies.mdps.estimates import Estimates
from mrsched.policies.mdps.offers import TakeOrWait
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.toolbox import rounded
from mrsched.toolkit import JobDict

_MOST_STARTS = 8.0  # in one read; beyond it a state stands for several tasks
_RIVALS = 8  # how many of the jobs ahead are counted


class AdaptiveMdps(TakeOrWait):
    """Takes every node-local offer, and any other if its solved model says so. No settings."""

    def __init__(self) -> None:
        super().__init__()
        self._seen = Estimates()
        self._read_until_s: JobDict[Job, float] = JobDict()
        self._patience_s: JobDict[Job, float] = JobDict()

    def place(self, view: View, order: Order) -> Iterator[Action]:
        self._seen.observe(view)
        yield from super().place(view, order)
        self._seen.note_pressure(view)

    def next_step_s(self, job: Job, waited_s: float) -> float:
        return self._patience_s.get(job, math.inf)

    def accepts(
        self, view: View, job: Job, match: Match, block: Block, ahead: Sequence[Job]
    ) -> bool:
        if match.locality is Locality.NODE:
            return True
        task = match.task
        read_s = self._seen.read_s(view, task, match.node)
        replicas = [node for node in block.replicas if view.is_up(node)]
        if read_s and replicas and not self._goes_remote(view, task, read_s, replicas, ahead):
            return False
        self._read_until_s[job] = view.now + read_s
        return True

    def _goes_remote(
        self, view: View, task: Task, read_s: float, replicas: list[int], ahead: Sequence[Job]
    ) -> bool:
        job, now = task.job, view.now
        starts_per_s = sum(self._seen.frees_per_s(view, node, task) for node in replicas)
        unit = math.ceil(starts_per_s * read_s / _MOST_STARTS) or 1
        counts = [
            sum(view.local_tasks(one, node, min(unit, 8) * MOST_TASKS) for node in replicas)
            for one in (job, *ahead[:_RIVALS])
        ]
        counts[0] = counts[0] or task.stage.waiting  # a parent's output is in no index
        backlog = sum(counts) / len(replicas)
        if heartbeat_s := view.cluster.heartbeat_s:
            # A replica's node with a free slot is no more than a heartbeat away.
            free = [count for node in replicas if (count := view.free(node))]
            if sum(free) >= backlog:
                starts_per_s = backlog * (len(free) + 1) / heartbeat_s
                unit = math.ceil(starts_per_s * read_s / _MOST_STARTS)
            else:
                backlog -= sum(free)
        # Having waited far longer than the estimates allow, the job stops trusting them.
        self._patience_s[job] = patience_s = 2 * (backlog / starts_per_s + read_s)
        if self._clock.waited_s(job, now) >= patience_s:
            return True
        relieved = sum(count > 0 for count in counts)
        price = self._seen.price(view) * unit / relieved
        table = solve(
            rounded(starts_per_s * read_s / unit, 2**-4, _MOST_STARTS, steps_per_doubling=2),
            rounded(price, 2**-8, 2**3, steps_per_doubling=2),
        )
        reading = max(0.0, self._read_until_s.get(job, 0.0) - now) / read_s
        return table[min(MOST_TASKS, max(1, round(backlog / unit)))][
            min(READ_STEPS, round(reading * READ_STEPS))
        ]
