"""MDPS on a DAG: a task's block is the largest output among its parents of one task."""

from collections.abc import Iterator
from typing import NamedTuple

from mrsched import Job, Locality, Match, Stage, Task, View
from mrsched.toolkit import JobDict, could_run, is_mapreduce


class Output(NamedTuple):
    """Stands for a task's block. Its one replica is on the node that made it."""

    replicas: tuple[int, ...]
    input_bytes: float


Block = Task | Output


class Outputs:
    """Remembers where the stages of one task ran, in the DAG jobs that are not MapReduce."""

    def __init__(self) -> None:
        self.made_on: JobDict[Job, dict[Stage, int]] = JobDict()

    def observe(self, view: View) -> None:
        """Take in what happened at this instant. Call it before `matches`."""
        for job in view.arrived:
            # Hadoop places reduces without regard to where the maps ran.
            if len(job.stages) > 1 and not is_mapreduce(job):
                self.made_on[job] = {}
        if not self.made_on:
            return
        for run in view.finished:
            stage = run.task.stage
            if stage.size == 1 and stage.job in self.made_on:
                self.made_on[stage.job][stage] = run.node

    def _output(self, view: View, stage: Stage) -> Output | None:
        """Return the stage's largest input, or None if its node is not worth waiting for."""
        made_on = self.made_on[stage.job]
        size, node = max(
            ((size, made_on[p]) for p, size in stage.parents if p in made_on), default=(0, 0)
        )
        return Output((node,), size / stage.size) if size and could_run(view, stage, node) else None

    def matches(self, view: View, known: Task) -> Iterator[tuple[Match, Block]]:
        """Yield the best offer for each ready task without a block of its own, node-local first.

        `known` is one such task of the job.
        """
        stages = (stage for stage in known.job.ready_stages if stage.parents_done)
        tasks = (known if stage == known.stage else next(stage.waiting_tasks()) for stage in stages)
        outputs = [(task, self._output(view, task.stage)) for task in tasks if not task.replicas]
        for task, output in outputs:
            if output and view.fits(task, output.replicas[0]):
                yield Match(task, output.replicas[0], Locality.NODE), output
        cluster = view.cluster
        offered = sorted(view.offers(), key=lambda node: -view.free(node) / cluster.slots[node])
        for task, output in outputs:
            reads_s = {node: view.read_s(task, node) for node in offered if view.fits(task, node)}
            if not reads_s:
                continue
            node = min(reads_s, key=reads_s.__getitem__)
            if output is None or not reads_s[node]:
                yield Match(task, node, Locality.NONE), task
            elif node != (source := output.replicas[0]):
                near = cluster.rack_of[node] == cluster.rack_of[source]
                yield Match(task, node, Locality.RACK if near else Locality.REMOTE), output
