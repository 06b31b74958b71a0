"""Reads the view into arrays, whenever a learned policy has a choice to make."""

import math
from collections.abc import Callable, Iterator
from itertools import compress
from operator import ne

import numpy as np

from mrsched import Assign, Job, Stage, Start, View
from mrsched.policies.jederl.features import Observation, Snapshot
from mrsched.policies.jederl.graphs import TINY_S, Floats, Indexes, Layout
from mrsched.policies.jederl.lookahead import Lookahead
from mrsched.policies.jederl.network import Interface
from mrsched.policies.jederl.overrun import Overrun
from mrsched.policies.jederl.reservations import Reservations
from mrsched.policies.jederl.rows import StageRows
from mrsched.policies.jederl.window import Window
from mrsched.toolkit import DeviceList

Choice = tuple[int, int]  # a candidate task and a device
Chooser = Callable[[Observation], Choice]


class Observer:
    """Turns the view into observations, and choices into actions.

    At each instant call `refresh`, then `observe` and `assign` in turn until no choice is left.
    Observations hold `most_jobs` jobs at most. `idle` is the set of idle devices.
    """

    def __init__(self, view: View, interface: Interface, most_jobs: float = math.inf) -> None:
        self._view, self._devices, self._interface = view, DeviceList(view), interface
        devices, nodes = self._devices, view.cluster.nodes
        kinds = list(view.cluster.kinds)
        kind = np.array([kinds.index(name) for name in devices.kind_of])
        speed = np.array(
            [nodes[n].speed[k] for n, k in zip(devices.node_of, devices.kind_of, strict=True)]
        )
        mean_speed = (np.bincount(kind, speed) / np.bincount(kind))[kind]
        self._layout = Layout(np.array(devices.node_of), kind, speed, speed / mean_speed)
        self._on_node = [np.flatnonzero(self._layout.node == n).tolist() for n in range(len(nodes))]
        self._up: list[bool] = []
        self._free_seen = [-1] * len(nodes)
        self.idle: set[int] = set()
        self._drained_s = np.zeros(len(devices))
        self._window = Window(view, devices, most_jobs)
        self._rows = StageRows(view, devices, self._layout, interface.version)
        self._costs: dict[Stage, Floats] = {}
        self.candidates: list[Stage] = []
        self._reserved = Reservations(len(devices))

    def decide(self, choose: Chooser) -> Iterator[Assign | Start]:
        """Yield the actions of one whole instant."""
        self.refresh()
        while (now := self.observe()) is not None:
            if action := self.assign(*choose(now)):
                yield action

    def refresh(self) -> None:
        """Take in what happened at this instant."""
        view = self._view
        nodes, finished = range(len(self._on_node)), view.finished
        up = list(map(view.is_up, nodes))
        if disturbed := up != self._up or bool(view.interrupted):
            self._up = up
            self._costs.clear()
        if self._window.refresh():
            self._show_window()
        for job in view.departed:
            self._forget(job)
        # Reading every device at every instant would cost as much as the network does.
        stale = {attempt.node for attempt in finished}
        stale.update(compress(nodes, map(ne, map(view.free, nodes), self._free_seen)))
        if disturbed or view.departed or any(run.width > 1 for run in finished):
            self._end_reservations()
            stale.update(nodes)
        for node in stale:
            self._read_devices(node, self._on_node[node])

    def _forget(self, job: Job) -> None:
        self._window.jobs.pop(job, None)
        self._rows.forget(job)
        self.candidates = []
        for stage in job.stages:
            self._costs.pop(stage, None)

    def _show_window(self) -> None:
        self._rows.show(self._window.jobs)
        if self._window.is_partial:  # a job that has left the window must not hold a device
            self._end_reservations()

    def _end_reservations(self) -> None:
        for stage in self._reserved.counts:
            self._forget_costs(stage)
        self._reserved = Reservations(len(self._devices))

    def _read_devices(self, node: int, devices: list[int]) -> None:
        view = self._view
        self._free_seen[node] = view.free(node)
        for device in devices:
            named = view.cluster.devices[device]
            self._drained_s[device] = drained_s = view.drained_s(*named)
            if drained_s <= view.now and self._up[node] and not view.assigned(*named):
                self.idle.add(device)
                for task in self._reserved.release(device):
                    self._forget_costs(task.stage)
            else:
                self.idle.discard(device)

    def observe(self) -> Observation | None:
        """Return an observation, or None if there is nothing to choose."""
        view, state = self._view, self._rows
        if not self.idle:
            return None
        rows = startable = state.startable(self.idle)
        if len(rows) and self._reserved.counts:
            unreserved = state.waiting.copy()
            for stage, count in self._reserved.counts.items():
                unreserved[state.row_of(stage)] -= count
            rows = rows[unreserved[rows] > 0]
        if not len(rows):
            return None
        self.candidates = [state.stages[row] for row in rows.tolist()]
        costs = np.array([self.costs_of(stage) for stage in self.candidates])
        self._rule_out(rows, costs[:, 0])
        is_idle = np.zeros(len(self._drained_s), bool)
        is_idle[list(self.idle)] = True
        due_s, least_due_s = np.maximum(state.due_s - view.now, 0.0).T
        snapshot = Snapshot(
            graphs=state.graphs,
            layout=self._layout,
            waiting=state.waiting.copy(),
            due_s=due_s,
            least_due_s=least_due_s,
            idle=is_idle,
            free_s=np.maximum(self._free_at_s() - view.now, 0.0),
            ready_rows=startable,
            rows=rows,
            ready_s=np.maximum(costs[:, 0] - view.now, 0.0),
            busy_s=costs[:, 1],
        )
        if self._interface.version == 1:
            return Observation(snapshot)
        return Overrun(snapshot) if self._interface.reserves else Lookahead(snapshot)

    def unreserved(self, stage: Stage) -> int:
        """Count the stage's waiting tasks that have no reservation."""
        return stage.waiting - self._reserved.counts[stage]

    def _free_at_s(self) -> Floats:
        return np.maximum(self._drained_s, self._reserved.until_s)

    def _rule_out(self, rows: Indexes, ready_s: Floats) -> None:
        """Forbid queueing behind a wide task, and queueing a wide task."""
        if held := self._devices.held_by_wide_tasks():
            ready_s[:, list(held)] = math.inf
        for row in self._rows.wide(rows):
            task = self._reserved.next_task(self._rows.stages[row])
            barred = np.ones(len(self._drained_s), bool)
            barred[self._devices.available(task, self.idle)] = False
            ready_s[np.flatnonzero(rows == row)[0], barred] = math.inf

    def costs_of(self, stage: Stage) -> Floats:
        """Return, by device, when the next task's data is there, and how long it then takes."""
        costs = self._costs.get(stage)
        if costs is None:
            self._costs[stage] = costs = np.zeros((2, len(self._drained_s)))
            costs[0] = math.inf
            task = self._reserved.next_task(stage)
            found = self._devices.costs(task)
            costs[:, list(found)] = list(zip(*found.values(), strict=True))
            costs[1, list(found)] += TINY_S
        return costs

    def _forget_costs(self, stage: Stage) -> None:
        """Drop the costs of a stage whose next task may have changed."""
        if stage.size > 1:
            self._costs.pop(stage, None)

    def assign(self, candidate: int, device: int) -> Assign | Start | None:
        """Return the action, if any, for a choice in the last observation. It must be applied."""
        stage, now = self.candidates[candidate], self._view.now
        task, (ready_s, busy_s) = self._reserved.next_task(stage), self._costs[stage][:, device]
        if self._interface.reserves and device not in self.idle:
            end_s = max(now, self._free_at_s()[device], ready_s) + busy_s
            if self._reserved.add(task, device, end_s):
                self._forget_costs(stage)
                return None
        return self.give(stage, device, max(now, self._drained_s[device], ready_s) + busy_s)

    def give(self, stage: Stage, device: int, end_s: float) -> Assign | Start:
        """Return the action that gives the stage's next task a device, where it ends at `end_s`."""
        self._costs.pop(stage, None)
        idle = set(self.idle) if stage.width > 1 else None
        action = self._devices.assign(self._reserved.next_task(stage), device, self.idle)
        for taken in idle - self.idle if idle else (device,):
            self._drained_s[taken] = end_s
            self._free_seen[self._devices.node_of[taken]] = -1
        if (row := self._rows.row_of(stage)) is not None:
            graphs, node = self._rows.graphs, self._devices.node_of[device]
            due_s, stages = self._rows.due_s[graphs.job_of[row]], graphs.stages
            due_s[0] = max(due_s[0], end_s + stages.rank_s[row] - stages.run_s[row])
            due_s[1] = max(due_s[1], end_s + stages.tail_s[row, node])
        return action

    def stage_outside(self) -> Stage | None:
        """Return a stage that idle devices can run, of a job that the observations leave out."""
        return self._window.stage_outside(self.idle)

    def refill(self) -> bool:
        """Take further jobs into the observations if there is room. Return whether there was."""
        if changed := self._window.refill():
            self._show_window()
        return changed

    def give_earliest(self, stage: Stage) -> Assign | Start:
        """Return the action that gives the next task the idle device where it ends earliest."""
        ready_s, busy_s = self.costs_of(stage)
        ends_s = ready_s.clip(min=self._view.now) + busy_s
        devices = self._devices.available(self._reserved.next_task(stage), self.idle)
        device = devices[ends_s[devices].argmin()]
        return self.give(stage, device, ends_s[device])
