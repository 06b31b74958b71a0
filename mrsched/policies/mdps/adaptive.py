"""MDPS that estimates its model's parameters as it goes, and solves again when they change."""

import math
from collections.abc import Iterator, Sequence

from mrsched import Action, Job, Locality, Match, Order, Task, View
from mrsched.policies.mdps.backlog import MOST_TASKS, READ_STEPS, solve
from mrsched.policies.mdps.disks import disk_want, room
from mrsched.policies.mdps.estimates import Estimates
from mrsched.policies.mdps.offers import TakeOrWait, backlogs
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.toolbox import rounded
from mrsched.toolkit import JobDict, could_run

_MOST_STARTS = 8.0  # in one read; beyond it a state stands for several tasks


def _stream_costs_s(view: View, match: Match) -> tuple[float, float]:
    """Return what a start costs beyond one on an idle holder: the task, and other jobs."""
    task, node, level = match
    own_s, idle_s, others_s, disk = view.read_cost(task, node)
    if level is not Locality.NODE and disk is not None:
        idle_s = view.read_cost(task, disk).idle_s
    # A few tasks that slow the other readers are soon gone. A long backlog keeps them slowed.
    lasting = min(1.0, task.job.waiting / MOST_TASKS)
    return max(0.0, own_s - idle_s) or others_s, others_s * lasting


class AdaptiveMdps(TakeOrWait):
    """Takes every offer whose read costs nothing, and any other if its solved model says so."""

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
        task, node, level = match
        want = disk_want(view, task, block)
        if level is Locality.NODE and not want:
            return True
        replicas = [replica for replica in block.replicas if view.is_up(replica)]
        if want:
            if level is not Locality.NODE and any(
                room(view, replica, want) and could_run(view, task.stage, replica)
                for replica in replicas
            ):
                return False  # that node will be on offer within a heartbeat
            read_s, others_s = _stream_costs_s(view, match)
        else:
            read_s, others_s = self._seen.read_s(view, task, node), 0.0
        if not read_s:
            return True
        if replicas and not self._starts_now(view, task, read_s, others_s, want, replicas, ahead):
            return False
        self._read_until_s[job] = view.now + read_s
        return True

    def _starts_now(
        self,
        view: View,
        task: Task,
        read_s: float,
        others_s: float,
        want: float,
        replicas: list[int],
        ahead: Sequence[Job],
    ) -> bool:
        """Return whether a start is worth `read_s` to the task and `others_s` to other jobs."""
        job, now = task.job, view.now
        starts_per_s = sum(self._seen.frees_per_s(view, node, task, want) for node in replicas)
        unit = math.ceil(starts_per_s * read_s / _MOST_STARTS) or 1
        counts = backlogs(view, task, replicas, ahead, min(unit, 8) * MOST_TASKS)
        backlog = sum(counts) / len(replicas)
        if heartbeat_s := view.cluster.heartbeat_s:
            # A replica's node with room for the task is no more than a heartbeat away.
            free = [count for node in replicas if (count := room(view, node, want))]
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
        price = (self._seen.price(view) / relieved + others_s / read_s) * unit
        table = solve(
            rounded(starts_per_s * read_s / unit, 2**-4, _MOST_STARTS, steps_per_doubling=2),
            rounded(price, 2**-8, 2**3, steps_per_doubling=2),
        )
        reading = max(0.0, self._read_until_s.get(job, 0.0) - now) / read_s
        return table[min(MOST_TASKS, max(1, round(backlog / unit)))][
            min(READ_STEPS, round(reading * READ_STEPS))
        ]
