"""Reading the view into arrays, whenever a learned policy has a choice to make."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrsched.policies.jederl.graphs import TINY_S, Floats, Graphs, Indexes, JobGraph
from mrsched.policies.parts.device_pool import Pool
from mrsched.scheduler.actions import Assign, Start
from mrsched.scheduler.handles import Job, Stage, Task
from mrsched.scheduler.view import View


class Layout(NamedTuple):
    """For each device."""

    node: Indexes
    kind: Indexes
    speed: Floats  # over the mean of its kind


class Snapshot(NamedTuple):
    """Times are estimates, from now. Candidates are the ready tasks that an idle device can run."""

    graphs: Graphs
    layout: Layout
    waiting: Floats  # for each stage: how many of its tasks are not assigned yet
    due_s: Floats  # for each job: its end, as far as its assigned tasks tell
    idle: NDArray[np.bool_]  # for each device
    free_s: Floats
    rows: Indexes  # for each candidate: its stage
    ready_s: Floats  # for each candidate and device; infinite where it can't run
    busy_s: Floats


class Observer:
    """Call `enter` at each instant, then `look` and `assign` in turn until `look` gives None."""

    def __init__(self, view: View) -> None:
        self._view, self._pool = view, Pool(view)
        devices, nodes = self._pool.devices, view.cluster.nodes
        kind = np.array(self._pool.kind_of)
        speed = np.array([nodes[device.node].speed[device.kind] for device in devices])
        speed /= (np.bincount(kind, speed) / np.bincount(kind))[kind]
        self._layout = Layout(np.array([device.node for device in devices]), kind, speed)
        self._on_node = [np.flatnonzero(self._layout.node == n).tolist() for n in range(len(nodes))]
        self._up: list[bool] = []
        self._free_seen = [-1] * len(nodes)
        self._idle: set[int] = set()
        self._drained_s = np.zeros(len(devices))
        self._jobs: dict[Job, JobGraph] = {}
        self._due_s = np.zeros(0)
        self._row_of: dict[Stage, int] = {}
        self._costs: dict[Stage, Floats] = {}
        self._candidates: list[Stage] = []

    def enter(self) -> None:
        view, up = self._view, self._pool.up()
        upset = self._pool.enter() or up != self._up or bool(view.departed or view.interrupted)
        if view.arrived:
            self._take_in_jobs()
        if upset:
            self._up = up
            self._costs.clear()
            self._waiting = self._count_waiting()
        # Asking after every device at every instant would cost as much as the network does.
        stale = {attempt.node for attempt in view.finished}
        for node, seen in enumerate(self._free_seen):
            if upset or node in stale or view.free(node) != seen:
                self._read_devices(node, self._on_node[node])

    def _take_in_jobs(self) -> None:
        due_s = dict(zip(self._jobs, self._due_s, strict=True))
        self._jobs = {
            job: self._jobs.get(job) or JobGraph(job, self._pool) for job in self._view.jobs
        }
        self._due_s = np.array([due_s.get(job, 0.0) for job in self._jobs])
        self._graphs = Graphs.of(list(self._jobs.values()))
        stages = [stage for graph in self._jobs.values() for stage in graph.stages]
        self._row_of = {stage: row for row, stage in enumerate(stages)}
        self._waiting = self._count_waiting()

    def _count_waiting(self) -> Floats:
        return np.array([stage.waiting * stage.job.live for stage in self._row_of], float)

    def _read_devices(self, node: int, hosts: list[int]) -> None:
        view = self._view
        self._free_seen[node] = view.free(node)
        for host in hosts:
            device = self._pool.devices[host]
            self._drained_s[host] = drained_s = self._pool.drained_s(host)
            vacant = drained_s <= view.now and self._up[node] and host not in self._pool.held
            if vacant and not view.assigned(*device):
                self._idle.add(host)
            else:
                self._idle.discard(host)

    def look(self) -> Snapshot | None:
        view, idle = self._view, self._idle
        self._candidates = candidates = self._pool.startable(idle)
        if not candidates:
            return None
        rows = np.array([self._row_of[stage] for stage in candidates])
        self._waiting[rows] = [stage.waiting for stage in candidates]  # failed tasks come back
        costs = np.array([self._costs_of(stage) for stage in candidates])
        self._rule_out(costs[:, 0])
        is_idle = np.zeros(len(self._drained_s), bool)
        is_idle[list(idle)] = True
        return Snapshot(
            graphs=self._graphs,
            layout=self._layout,
            waiting=self._waiting.copy(),
            due_s=np.maximum(self._due_s - view.now, 0.0),
            idle=is_idle,
            free_s=np.maximum(self._drained_s - view.now, 0.0),
            rows=rows,
            ready_s=np.maximum(costs[:, 0] - view.now, 0.0),
            busy_s=costs[:, 1],
        )

    def _rule_out(self, ready_s: Floats) -> None:
        """Nothing queues behind a wide task, and a wide task queues nowhere."""
        if self._pool.held:
            ready_s[:, list(self._pool.held)] = math.inf
        for row, stage in enumerate(self._candidates):
            if stage.width > 1:
                barred = np.ones(len(self._drained_s), bool)
                barred[self._pool.takers(_next_task(stage), self._idle)] = False
                ready_s[row, barred] = math.inf

    def _costs_of(self, stage: Stage) -> Floats:
        costs = self._costs.get(stage)
        if costs is None:
            self._costs[stage] = costs = np.zeros((2, len(self._drained_s)))
            costs[0] = math.inf
            for host, (ready_s, busy_s) in self._pool.costs(_next_task(stage)).items():
                costs[0, host], costs[1, host] = ready_s, busy_s + TINY_S
        return costs

    def assign(self, candidate: int, host: int) -> Assign | Start:
        """The action for a choice among the last snapshot's candidates. It must be applied."""
        stage, graphs = self._candidates[candidate], self._graphs
        row = self._row_of[stage]
        ready_s, busy_s = self._costs.pop(stage)[:, host]
        end_s = max(self._view.now, self._drained_s[host], ready_s) + busy_s
        task = _next_task(stage)
        action = self._pool.give(task, host, self._idle)
        for taken in self._pool.wide.get(task, (host,)):
            self._drained_s[taken] = end_s
            self._free_seen[self._pool.devices[taken].node] = -1
        self._waiting[row] -= 1
        job = graphs.job_of[row]
        self._due_s[job] = max(self._due_s[job], end_s + graphs.rank_s[row] - graphs.run_s[row])
        return action


def _next_task(stage: Stage) -> Task:
    return next(stage.waiting_tasks())
