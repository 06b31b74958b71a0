"""The state machine at the centre: events in, attempts to launch and cancel out."""

import math
from collections.abc import Callable
from heapq import heappop, heappush

from mrsched.model.cluster import NODE, SAME_INSTANT_S, Allocation
from mrsched.model.randomness import stream
from mrsched.model.records import JobRow, Outcome, Records
from mrsched.model.setup import Room, Setup
from mrsched.model.storage import BlockMap
from mrsched.model.workload import JobSpec
from mrsched.scheduler import costs
from mrsched.scheduler.device_queue import Lane
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.job_index import JobIndex
from mrsched.scheduler.messages import Event, Failed, Finished, NodeDown
from mrsched.scheduler.offers import HeartbeatOffers, Offers
from mrsched.scheduler.ramp_up import EarlyRoom
from mrsched.scheduler.state import ASSIGNED, DONE, RUNNING, Attempt, Clock, JobState, StageState


class Tracker:
    """Keeps the books. Its methods trust their caller: `Referee` checks a policy's actions.

    `outbox` lists the attempts that the backend must hear of: live ones to launch, others to drop.
    """

    def __init__(self, setup: Setup, blind: bool) -> None:
        self.setup = setup
        self.cluster = cluster = setup.cluster
        self.clock = Clock(blind)
        node_at = stream(setup.seed, "ranks").permutation(len(cluster.nodes)).tolist()
        self.devices = Devices(cluster, node_at)
        self.offers = (
            HeartbeatOffers(self.devices, setup.seed, cluster)
            if cluster.heartbeat_s
            else Offers(self.devices, setup.seed)
        )
        for node, spec in enumerate(cluster.nodes):
            if not spec.joins_s:
                self.devices.set_up(node, True)
        self.jobs: dict[JobState, None] = {}
        self.index = JobIndex()
        self._touch = self.index.touch
        self.running: dict[Attempt, None] = {}
        self.lanes: dict[int, dict[tuple[str, int], Lane]] = {}
        self.timers: list[tuple[float, int]] = []  # with the node whose lanes to look at, or -1
        self._awaited_s: set[float] = set()
        self.outbox: list[Attempt] = []
        self.records = Records()
        self.arrived: list[JobState] = []  # these five: in this instant
        self.finished: list[Attempt] = []
        self.departed: list[JobState] = []
        self.interrupted: dict[JobState, None] = {}
        self.lost_nodes: list[int] = []
        self.gone: set[int] = set()  # the nodes that are down for good
        self._holders = BlockMap(cluster, setup.storage, setup.seed).holders(
            (job.id, stage) for job in setup.arrivals() for stage in job.stages
        )
        self._arrivals = 0
        self._nodes_to_pump: dict[int, None] = {}
        self.early = EarlyRoom(setup)

    def enter(self, now: float, events: list[Event], arrivals: list[JobSpec]) -> None:
        """Take in all that happened at one instant."""
        self.clock.now = now
        self.arrived, self.finished, self.departed = [], [], []
        self.interrupted.clear()
        self.lost_nodes.clear()
        for event in events:
            if type(event) is Finished:
                if event.attempt.live:
                    self._finish(event.attempt)
            elif isinstance(event, Failed):
                if event.attempt.live:
                    self._fail(event.attempt, event.cause)
            elif isinstance(event, NodeDown):
                self._lose_node(event.node, event.for_good)
            elif not isinstance(event, Finished):
                self.devices.set_up(event.node, True)
        for spec in arrivals:
            self._admit(spec)
        if self.gone and (arrivals or self.lost_nodes):
            self._fail_stranded()
        timers = self.timers
        while timers and timers[0][0] <= now + SAME_INSTANT_S:
            at_s, node = heappop(timers)
            self._awaited_s.discard(at_s)
            self._nodes_to_pump[node] = None
        self.offers.begin(now)
        if self._nodes_to_pump:
            self.pump()

    def wake(self, at_s: float, node: int = -1) -> None:
        heappush(self.timers, (at_s, node))

    def wake_once(self, at_s: float) -> None:
        if at_s not in self._awaited_s:
            self._awaited_s.add(at_s)
            self.wake(at_s)

    def start(self, stage: StageState, index: int, allocation: Allocation) -> Attempt:
        now, number = self.clock.now, stage.attempts[index]
        stage.attempts[index] = number + 1
        attempt = Attempt(stage, index, number, allocation, now)
        attempt.ready_s = now + self.cluster.launch_s
        if index in stage.banked_s:
            attempt.ready_s += self.cluster.restart_s
        stage.take(index, RUNNING)
        if stage.job.start_s is None:
            stage.job.start_s = now
        self._begin(attempt, True)
        return attempt

    def stop(self, stage: StageState, index: int, keep_progress: bool) -> None:
        attempts = list(stage.running[index])
        progress_s = max(attempt.progress_s(self.clock.now) for attempt in attempts)
        for attempt in attempts:
            self._drop(attempt, "preempted" if keep_progress else "killed")
        self._bank(stage, index, progress_s if keep_progress else None)
        self._requeue(stage, index)

    def alter(self, old: Attempt, allocation: Allocation, cap_w: float | None) -> None:
        """Go on with an attempt on other devices or under another cap."""
        now, stage = self.clock.now, old.stage
        moved = allocation != old.allocation
        if moved:
            self._bank(stage, old.index, old.progress_s(now))
        self._drop(old, "continued")
        attempt = Attempt(stage, old.index, old.number, allocation, now)
        attempt.banked_s, attempt.cap_w = old.progress_s(now), cap_w
        attempt.ready_s = max(now, old.ready_s)
        if moved and attempt.banked_s:
            attempt.ready_s = now + self.cluster.restart_s
        if old.lane and not moved:
            attempt.lane, old.lane.attempt = old.lane, attempt
        # A read that was cut short begins again.
        unread = old.read_s > 0 and now < old.work_from_s
        self._begin(attempt, reads=unread or allocation[0][0] != old.allocation[0][0])

    def assign(self, stage: StageState, index: int, node: int, kind: str, slot: int) -> None:
        lanes = self.lanes.setdefault(node, {})
        if (kind, slot) not in lanes:
            lanes[kind, slot] = Lane(node, kind)
        ready_s = costs.data_ready_s(self.cluster, stage, index, node)
        lanes[kind, slot].queue.append((stage, index, ready_s))
        stage.take(index, ASSIGNED)
        self._touch(stage.job)
        self._nodes_to_pump[node] = None

    def pump(self) -> None:
        """Start the assigned tasks whose turn has come."""
        nodes, self._nodes_to_pump = self._nodes_to_pump, {}
        for node in nodes:
            for lane in self.lanes.get(node, {}).values():
                if lane.attempt is not None or not lane.queue:
                    continue
                stage, index, ready_s = lane.queue[0]
                now = self.clock.now
                if ready_s > now + SAME_INSTANT_S:
                    if lane.awaited_s != ready_s:
                        lane.awaited_s = ready_s
                        self.wake(ready_s, node)
                elif not self.devices.room(node, lane.kind, stage.spec.memory_mb):
                    continue
                elif not self.offers.has(node):
                    self.wake(self.offers.book(node, now), node)
                else:
                    self.offers.started(node)
                    lane.queue.popleft()
                    lane.attempt = self.start(stage, index, ((node, lane.kind, 1),))
                    lane.attempt.lane = lane

    def _admit(self, spec: JobSpec) -> None:
        job = JobState(spec, self._arrivals, self.clock)
        self._arrivals += 1
        stages = [StageState(job, one, next(self._holders), self.devices) for one in spec.stages]
        if error := self.setup.estimate_error:
            draws = stream(self.setup.seed, "estimates", spec.id)
            for stage in stages:
                factors = draws.lognormal(-error * error / 2, error, stage.spec.tasks)
                stage.work_s = (factors * stage.true_work_s).tolist()
        job.link(stages)
        self.jobs[job] = None
        self.arrived.append(job)
        self._touch(job)

    def _begin(self, attempt: Attempt, reads: bool) -> None:
        stage, index, cluster = attempt.stage, attempt.index, self.cluster
        job, node, memory_mb = stage.job, attempt.allocation[0][0], stage.spec.memory_mb
        for part_node, kind, count in attempt.allocation:
            self.devices.change(part_node, kind, -count, memory_mb)
        attempt.locality = level = costs.locality(cluster, stage, index, node)
        if reads and (level > NODE or stage.parents):
            attempt.read_s = costs.read_s(cluster, stage, index, node, level)
        else:
            attempt.read_s = 0.0
        costs.set_pace(cluster, attempt)
        if attempt.early:
            attempt.work_from_s = math.inf
            self.early.change(attempt, -1)
        else:
            attempt.work_from_s = attempt.ready_s + attempt.read_s
            self.outbox.append(attempt)
        if index in stage.running:
            stage.running[index].append(attempt)
        else:
            stage.running[index] = [attempt]
        self.running[attempt] = job.attempts[attempt] = None
        job.devices += attempt.width
        if memory_mb:
            job.memory_mb += attempt.width * memory_mb
        self._touch(job)

    def _release(self, attempt: Attempt) -> None:
        """Let an early attempt go on. It has been reading while its parents ran."""
        attempt.early = False
        self.early.change(attempt, 1)
        node = attempt.allocation[0][0]
        attempt.read_s = costs.read_s(
            self.cluster, attempt.stage, attempt.index, node, attempt.locality
        )
        attempt.work_from_s = max(self.clock.now, attempt.ready_s + attempt.read_s)
        self.outbox.append(attempt)

    def _end(self, attempt: Attempt, outcome: Outcome) -> None:
        now, stage, index = self.clock.now, attempt.stage, attempt.index
        job, start_s, memory_mb = stage.job, attempt.start_s, stage.spec.memory_mb
        attempt.live = False
        overhead_s = (now if now < attempt.work_from_s else attempt.work_from_s) - start_s
        for part, (node, kind, count) in enumerate(attempt.allocation):
            self.devices.change(node, kind, count, memory_mb)
            if self.lanes:
                self._nodes_to_pump[node] = None
            if now > start_s or outcome != "continued":
                self.records.attempts.append((
                    job.spec.id, stage.spec.id, index, attempt.number, node, kind, count,
                    start_s, now, overhead_s, attempt.watts[part], int(attempt.locality), outcome,
                ))  # fmt: skip
        if attempt.early:
            self.early.change(attempt, 1)
        if attempt.lane:
            attempt.lane.attempt = None
        copies = stage.running[index]
        if len(copies) == 1:
            del stage.running[index]
        else:
            copies.remove(attempt)
        del self.running[attempt], job.attempts[attempt]
        job.devices -= attempt.width
        if memory_mb:
            job.memory_mb -= attempt.width * memory_mb
        job.served_s += (now - start_s) * attempt.width

    def _drop(self, attempt: Attempt, outcome: Outcome) -> None:
        self._end(attempt, outcome)
        self.outbox.append(attempt)

    def _bank(self, stage: StageState, index: int, progress_s: float | None) -> None:
        """Set the progress that a task resumes from. None: it begins again."""
        work_s = stage.work_s[index]
        stage.job.remaining_s += min(work_s, stage.banked_s.pop(index, 0.0))
        if progress_s is not None:
            stage.banked_s[index] = progress_s
            stage.job.remaining_s -= min(work_s, progress_s)

    def _requeue(self, stage: StageState, index: int) -> None:
        if index not in stage.running:
            stage.put_back(index)
        self._touch(stage.job)

    def _finish(self, attempt: Attempt) -> None:
        stage, index = attempt.stage, attempt.index
        job = stage.job
        self._end(attempt, "done")
        self.finished.append(attempt)
        while index in stage.running:
            self._drop(stage.running[index][0], "killed")
        if stage.banked_s:
            self._bank(stage, index, None)
        job.remaining_s -= stage.work_s[index]
        job.unfinished -= 1
        stage.status[index] = DONE
        stage.done += 1
        if stage.children:
            rack = self.devices.rack_of[attempt.allocation[0][0]]
            stage.keep_output(attempt, rack, self.clock.now)
        if stage.done == stage.spec.tasks:
            for child, _ in stage.children:
                if child.running and not child.unfinished_parents:
                    for copies in child.running.values():
                        for early in copies:
                            if early.early:
                                self._release(early)
        if job.unfinished:
            self._touch(job)
        else:
            self._retire(job, None)

    def _fail(self, attempt: Attempt, cause: str) -> None:
        stage, index = attempt.stage, attempt.index
        self._end(attempt, "failed")
        self.interrupted[stage.job] = None
        stage.failures[index] = failures = stage.failures.get(index, 0) + 1
        if failures < self.cluster.max_attempts:
            self._requeue(stage, index)
            return
        self._abort(
            stage.job, f"task {index} of {stage.spec.id!r} failed {failures} times: {cause}"
        )

    def _fail_stranded(self) -> None:
        """Fail the jobs that need a node which will not come back."""
        room = Room([node for at, node in enumerate(self.cluster.nodes) if at not in self.gone])
        for job in list(self.jobs):
            for stage in job.stages:
                if stage.done < stage.spec.tasks and (lack := room.lacks(stage.spec)):
                    self._abort(job, f"nodes are down for good; stage {stage.spec.id!r}: {lack}")
                    break
        # A policy never hears of a job that failed on arrival.
        unseen = {job for job in self.arrived if not job.live}
        self.arrived = [job for job in self.arrived if job.live]
        self.departed = [job for job in self.departed if job not in unseen]

    def _abort(self, job: JobState, failure: str) -> None:
        for attempt in list(job.attempts):
            self._drop(attempt, "killed")
        self._unassign(lambda _, queued: queued.job is job)
        self._retire(job, failure)

    def _retire(self, job: JobState, failure: str | None) -> None:
        spec = job.spec
        job.live = False
        job.ready.clear()
        del self.jobs[job]
        self.departed.append(job)
        self.index.retire(job)
        for stage in job.stages:
            stage.stacks.clear()
            stage.done_on.clear()
        finish_s = None if failure else self.clock.now
        tasks = sum(stage.tasks for stage in spec.stages)
        self.records.jobs.append(
            JobRow(spec.id, spec.queue, spec.submit_s, job.start_s, finish_s, tasks, failure)
        )

    def _unassign(self, doomed: Callable[[int, StageState], bool]) -> None:
        for node, lanes in self.lanes.items():
            for lane in lanes.values():
                for entry in [entry for entry in lane.queue if doomed(node, entry[0])]:
                    lane.queue.remove(entry)
                    self._requeue(entry[0], entry[1])
                    self._nodes_to_pump[node] = None

    def _lose_node(self, node: int, for_good: bool) -> None:
        if for_good:
            self.gone.add(node)
        for attempt in list(self.running):
            if any(part[0] == node for part in attempt.allocation):
                self._drop(attempt, "killed")  # as in Hadoop, not held against the task
                self.interrupted[attempt.stage.job] = None
                self._requeue(attempt.stage, attempt.index)
        if self.devices.up[node]:
            self.devices.set_up(node, False)
        self.lost_nodes.append(node)
        for job in self.jobs:
            self._redo_lost_output(job, node)
        self._unassign(lambda on, stage: on == node or stage.unfinished_parents > 0)

    def _redo_lost_output(self, job: JobState, node: int) -> None:
        # Children first: a stage that must run again needs its own parents' output.
        for stage in reversed(job.stages):
            if node in stage.done_by_node:
                stage.lost |= {task: None for task, on in stage.done_on.items() if on[0] == node}
            if stage.lost and any(
                size and child.done < child.spec.tasks for child, size in stage.children
            ):
                for index in stage.lost:
                    number = stage.undo(index, self.cluster.rack_of)
                    self.records.lost[job.spec.id, stage.spec.id, index, number] = self.clock.now
                stage.lost.clear()
                self.interrupted[job] = None
                self._touch(job)
