"""Join the shortest queue, serve by MaxWeight (Wang, Zhu, Ying, Tan and Zhang, INFOCOM 2013)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Order, Placement, Stage, Start, Task, View, WorkloadTraits
from mrsched.toolkit import JobDict, could_run

# Two queues belong to no node. Any other queue has its node's number.
_REMOTE, _ANYWHERE = -1, -2


class MaxWeight(Placement):
    """A task joins the shortest of its replicas' queues and one common remote queue.

    A free node serves its own queue unless the remote one is over `slowdown` times as long:
    that is how much longer a remote task is taken to run. The order picks the job in a queue.
    """

    reads_estimates = False

    def __init__(self, slowdown: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 1.5) -> None:
        self._slowdown = slowdown
        self._length: Counter[int] = Counter()
        self._queues: dict[int, dict[Job, dict[Stage, list[Task]]]] = defaultdict(dict)
        self._queued: JobDict[Stage, set[int]] = JobDict()
        self._slow_started: dict[int, JobDict[Task, None]] = defaultdict(JobDict)  # by node

    def place(self, view: View, order: Order) -> Iterator[Action]:
        for job in view.departed:
            if any(map(self._queued.get, job.stages)):  # it failed
                self._empty(job, list(self._queues))
        changed = view.changed(self)
        if lost := view.lost_nodes:
            changed = view.jobs
            for job in changed:
                self._empty(job, lost)
        for job in changed:
            for stage in job.ready_stages:
                if stage.waiting > len(self._queued.get(stage, ())):
                    self._route(view, stage)
        for node in view.offers() if view.waiting_count else ():
            while view.on_offer(node) and (task := self._serve(view, order, node)):
                yield Start(task, node)
            if not view.waiting_count:
                return

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks:
            yield "no task has an input block, so it never waits for locality"

    def _empty(self, job: Job, queues: list[int]) -> None:
        for queue in queues:
            for stage, tasks in self._queues[queue].pop(job, {}).items():
                self._length[queue] -= len(tasks)
                self._queued[stage] -= {task.index for task in tasks}

    def _route(self, view: View, stage: Stage) -> None:
        queued, length = self._queued.setdefault(stage, set()), self._length
        usable: dict[int, bool] = {}
        for task in stage.waiting_tasks():
            if task.index in queued:
                continue
            queue = _ANYWHERE
            if replicas := task.replicas:
                for node in replicas:
                    if node not in usable:
                        usable[node] = could_run(view, stage, node)
                queue = min([*filter(usable.get, replicas), _REMOTE], key=length.__getitem__)
            queued.add(task.index)
            length[queue] += 1
            self._queues[queue].setdefault(stage.job, {}).setdefault(stage, []).append(task)

    def _serve(self, view: View, order: Order, node: int) -> Task | None:
        length = self._length
        local_first = self._slowdown * length[node] >= length[_REMOTE]
        choices = (node, _REMOTE) if local_first else (_REMOTE, node)
        for queue in [queue for queue in choices if length[queue]] or [_ANYWHERE]:
            for job in self._askable(view, order, queue) if length[queue] else ():
                if task := self._take(view, job, queue, node) or self._take(
                    view, job, _ANYWHERE, node
                ):
                    return task
                if order.blocking and view.too_big(job, node):
                    break
        return None

    def _askable(self, view: View, order: Order, queue: int) -> Iterable[Job]:
        """Return the order's jobs, without those that can neither take a node nor block it."""
        jobs, here, anywhere = order.jobs(view), self._queues[queue], self._queues[_ANYWHERE]
        if order.blocking:
            return jobs
        if anywhere:
            return (job for job in jobs if job in here or job in anywhere)
        return filter(here.__contains__, jobs)  # most of a long queue is skipped, so do it in C

    def _take(self, view: View, job: Job, queue: int, node: int) -> Task | None:
        stages = self._queues[queue].get(job, {})
        for stage, tasks in stages.items():
            if not stage.parents_done and not self._may_start_early(view, stage, node):
                continue
            if view.fits(tasks[-1], node):
                task = tasks.pop()
                if not tasks:
                    del stages[stage]
                    if not stages:
                        del self._queues[queue][job]
                self._length[queue] -= 1
                self._queued[stage].remove(task.index)
                if not stage.parents_done:
                    self._slow_started[node][task] = None
                return task
        return None

    def _may_start_early(self, view: View, stage: Stage, node: int) -> bool:
        """Return whether a task may start on the node before its parents have finished.

        Its job must have nothing else to start. Such tasks may not fill the node, or its queue
        would be stuck.
        """
        if stage.width > 1 or any(other.parents_done for other in stage.job.ready_stages):
            return False
        parked = self._slow_started[node]
        for task in [task for task in parked if not task.running or task.stage.parents_done]:
            del parked[task]
        return len(parked) + 1 < min(view.cluster.nodes[node].devices.values())
