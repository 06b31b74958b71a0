"""Simulates the drivers of applications that share a cluster, each with a run of its own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from mrsched.backends.simulator.backend import IDLE_LIMIT_S, Simulator
from mrsched.model.cluster import SAME_INSTANT_S, Cluster, DeviceKind, Node
from mrsched.model.queues import Queue, Queues
from mrsched.model.setup import Faults, Setup
from mrsched.model.workload import Application, JobSpec
from mrsched.policies.queues.spark import LocalityWait, SparkPools
from mrsched.scheduler.application_engine import ApplicationEngine
from mrsched.scheduler.messages import (
    ApplicationEnded,
    DriverBackend,
    Event,
    ExecutorsWanted,
    Finished,
    Launch,
)
from mrsched.scheduler.policy import Composed


def _executors_as_cluster(job: JobSpec, application: Application) -> Cluster:
    """Return a node for each executor that the application may hold, in the order of its tasks."""
    nodes: list[Node] = []
    for stage in job.stages:
        devices = {stage.id: application.sizes[stage.id].slots}
        nodes += [Node(stage.id, 0, devices, {stage.id: 1.0}, math.inf, 0.0)] * stage.tasks
    return Cluster(
        nodes=tuple(nodes),
        kinds=dict.fromkeys(application.sizes, DeviceKind(0.0, 0.0, 0.0)),
        heartbeat_s=0.0,
        starts_per_heartbeat=None,
        network="fixed",
        bandwidth_mb_s=math.inf,
        cross_rack_mb_s=math.inf,
        oversubscription=1.0,
        launch_s=0.0,
        restart_s=0.0,
        max_attempts=application.max_attempts,
    )


def _own_setup(job: JobSpec, shared: Setup, begin_s: float) -> Setup:
    application = job.application
    assert application is not None
    workload, queues = application.workload, Queues()
    if order := application.pool_order:
        leaf_of = {one.queue: one.queue or "default" for one in workload.jobs}
        pools = (Queue(name, order=order) for name in dict.fromkeys(leaf_of.values()))
        queues = Queues(tuple(pools), leaf_of)
    # With its id in theirs, its jobs draw other faults than another application's do.
    jobs = [one.within(job.id, begin_s + workload.lead_s) for one in workload.jobs]
    faults = shared.faults
    return Setup(
        replace(workload, jobs=jobs),
        _executors_as_cluster(job, application),
        shared.seed,
        faults=Faults(faults.task_failure_rate, faults.straggler_rate, faults.straggler_slowdown),
        queues=queues,
        executors=application.rules,
    )


class Driver(ApplicationEngine):
    """One application under Spark's own scheduler. The shared cluster grants its executors."""

    def __init__(self, job: JobSpec, shared: Setup, begin_s: float) -> None:
        setup = _own_setup(job, shared, begin_s)
        self._simulator = Simulator(setup)
        super().__init__(setup, self._simulator, "spark", False, begin_s)
        self._job, self._policy = job.id, Composed(SparkPools(), LocalityWait())
        self._containers: dict[int, int] = {}  # by node, the shared cluster's attempt
        self._asked = dict.fromkeys(self._executors.groups, 0)
        self.next_s = begin_s

    def _request(self) -> None:
        """Leave the request to `step`, which tells the shared cluster."""

    def grant(self, launch: Launch) -> None:
        node = self._executors.groups[launch.stage.id].nodes[launch.task]
        if node not in self._containers:  # else it is a backup, which an executor cannot have
            self._containers[node] = launch.id
            self._executors.grant(node, launch.ready_s)
            self.next_s = min(self.next_s, self._executors.next_s())

    def revoke(self, attempt: int, now: float) -> None:
        for node in [node for node, held in self._containers.items() if held == attempt]:
            del self._containers[node]
            self._executors.revoke(node)
        # The cluster takes a killed executor to be wanted again, so it must hear the targets anew.
        self._asked, self.next_s = dict.fromkeys(self._asked, -1), now

    def step(self) -> Iterator[Event]:
        """Go through the next instant, and yield what the shared cluster must hear of it."""
        self._enter(*self._simulator.advance(self.next_s))
        self.decide(self._policy)
        until_s, records = self._plan(), self.records
        if until_s is None:
            self.next_s = math.inf
            yield ApplicationEnded(self._job)
            return
        self.next_s = min(until_s, self._simulator.next_s())
        yield from (Finished(self._containers.pop(row.node)) for row in records.executors)
        records.executors.clear()
        records.attempts.clear()
        for kind, group in self._executors.groups.items():
            if group.target != self._asked[kind]:
                self._asked[kind] = group.target
                yield ExecutorsWanted(self._job, kind, group.target)


class SharedCluster(DriverBackend):
    """The backend of a run with applications. Tasks of other jobs go to the usual simulator."""

    def __init__(self, setup: Setup) -> None:
        self.idle_limit_s = IDLE_LIMIT_S
        self._setup, self._simulator, self._now = setup, Simulator(setup), 0.0
        self._drivers: dict[str, Driver] = {}
        self._holders: dict[int, str] = {}  # by attempt
        self._heap: list[tuple[float, int, str]] = []
        self._counter = count()

    def _plan(self, job: str) -> None:
        if (at_s := self._drivers[job].next_s) < math.inf:
            heappush(self._heap, (at_s, next(self._counter), job))

    def start_driver(self, job: JobSpec, at_s: float) -> None:
        self._drivers[job.id] = Driver(job, self._setup, at_s)
        self._plan(job.id)

    def launch(self, launch: Launch) -> None:
        if launch.job.application is None:
            self._simulator.launch(launch)
        else:
            self._holders[launch.id] = launch.job.id
            self._drivers[launch.job.id].grant(launch)
            self._plan(launch.job.id)

    def cancel(self, attempt: int) -> None:
        if (job := self._holders.pop(attempt, None)) in self._drivers:
            self._drivers[job].revoke(attempt, self._now)
            self._plan(job)
        else:
            self._simulator.cancel(attempt)

    def _next_s(self) -> float:
        """Return the first driver's time, after dropping the entries that are out of date."""
        while self._heap:
            at_s, _, job = self._heap[0]
            if job in self._drivers and self._drivers[job].next_s == at_s:
                return at_s
            heappop(self._heap)
        return math.inf

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        while True:
            self._now, others = self._simulator.advance(
                max(self._now, min(until_s, self._next_s()))
            )
            events: list[Event] = []
            while self._next_s() <= self._now + SAME_INSTANT_S < math.inf:
                job = heappop(self._heap)[2]
                events += self._drivers[job].step()
                self._plan(job)
                if events and events[-1] == ApplicationEnded(job):
                    del self._drivers[job]
            if events or others or self._now >= until_s:
                return self._now, events + others


def simulator_for(setup: Setup) -> Simulator | SharedCluster:
    return SharedCluster(setup) if setup.workload.has_applications else Simulator(setup)
