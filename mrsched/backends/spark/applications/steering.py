"""Shows the mirror of Spark to a policy through the usual view, and takes its choices."""

import math
from collections.abc import Iterable

from mrsched.backends.spark.applications import mirror
from mrsched.backends.spark.applications.mirror import Changes, Mirror
from mrsched.errors import InputError
from mrsched.model.setup import Setup
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.scheduler.actions import Action, Assign, Cap, Reject, Resize, Start, Stop
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.decider import Decider
from mrsched.scheduler.follower import Follower
from mrsched.scheduler.policy import Policy
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import ASSIGNED, DONE, RUNNING, WAITING

_PATIENCE_S = 10.0  # for which a policy that has set no Wake may leave every executor idle
_IDLE_LIMIT_S = 3600.0  # and one that has


class Steering(Decider):
    """One instance of a policy, on a fixed set of nodes and pools."""

    _tracker: Follower

    def __init__(self, spark: Mirror, setup: Setup, policy: Policy, name: str) -> None:
        super().__init__(Follower(setup, policy.reads_estimates), name, _IDLE_LIMIT_S)
        self._spark, self._policy = spark, policy
        self._jobs: dict[mirror.Job, JobState] = {}
        self._stages: dict[mirror.Stage, StageState] = {}
        self._sources: dict[StageState, mirror.Stage] = {}
        self._attempts: dict[mirror.Attempt, Attempt] = {}
        self._idle_from_s = math.inf
        self.wake_s = math.inf

    def can_show(self, changes: Changes) -> bool:
        """Return whether the changes fit the view, in which nodes, pools and DAGs are fixed."""
        setup = self._tracker.setup
        return len(self._spark.nodes) == len(setup.cluster.nodes) and all(
            len(job.stages) == len(self._jobs[job].stages)
            if job in self._jobs
            else not (job.stages and setup.queues.pools) or job.pool in setup.queues.leaf_of
            for job in changes.jobs
        )

    def step(self, now: float, changes: Changes) -> list[mirror.Attempt]:
        """Take in the changes, and return the attempts that the policy then starts."""
        tracker = self._tracker
        due = tracker.timers.next_s <= now
        tracker.enter(now, [], [])
        self._follow(changes)
        self._actions = self._repeats = 0
        if due or any(vars(changes).values()):
            self.decide(self._policy)
        chosen = []
        for attempt in tracker.outbox:
            stage = self._sources[attempt.stage]
            chosen.append(self._spark.choose(stage, attempt.index, attempt.allocation[0][0]))
            self._attempts[chosen[-1]] = attempt
        tracker.outbox.clear()
        tracker.records.attempts.clear()  # the results come from the mirror
        self.wake_s = min(tracker.timers.next_s, self._give_up_s(now))
        return chosen

    def apply(self, action: Action) -> None:
        name = (
            type(action).__name__
            if isinstance(action, (Assign, Stop, Resize, Cap, Reject))
            else None
        )
        if name or (isinstance(action, Start) and action.backup):
            raise InputError(
                f"it yields {name or 'a backup'}, which Spark's scheduler cannot carry out; only "
                "Start and Wake work there"
            )
        super().apply(action)

    def _give_up_s(self, now: float) -> float:
        """Return when the policy will count as stalled, or raise if it does already."""
        tracker = self._tracker
        if not tracker.index.waiting or not self._spark.node_of or any(self._spark.running()):
            self._idle_from_s = math.inf
            return math.inf
        self._idle_from_s = min(self._idle_from_s, now)
        has_wake = tracker.timers.next_s < math.inf
        limit_s = _IDLE_LIMIT_S if has_wake else _PATIENCE_S
        if now - self._idle_from_s >= limit_s:
            cure = "" if has_wake else "; to wait longer, yield a Wake"
            raise self._watchdog.stalled(f"the executors have been idle for {limit_s:g} s{cure}")
        return self._idle_from_s + limit_s

    def _follow(self, changes: Changes) -> None:
        tracker = self._tracker
        for ended in changes.ended:
            if attempt := self._attempts.pop(ended, None):
                tracker.end(attempt, ended.outcome)
        if changes.nodes:
            tracker.set_nodes([node.executor is not None for node in self._spark.nodes])
        stages = dict(changes.stages)
        for job in changes.jobs:
            if job not in self._jobs and job.stages and job.live:
                self._submit(job)
                stages |= dict.fromkeys(job.stages.values())
        for stage in stages:
            if stage in self._stages:
                self._follow_stage(stage)
        for stage, task in changes.tasks:
            if stage in self._stages and stage not in stages:
                self._follow_tasks(stage, [task])
        for job in changes.jobs:
            if job in self._jobs and job.live:
                self._estimate(job)
            elif job in self._jobs:
                tracker.retire(self._jobs.pop(job), job.failure)
                for stage in job.stages.values():
                    del self._sources[self._stages.pop(stage)]
        tracker.admit()

    def _submit(self, job: mirror.Job) -> None:
        specs = [
            StageSpec(one.name, 0.0, one.size, after={parent.name: 0 for parent in one.parents})
            for one in job.stages.values()
        ]
        submit_s = min(job.submit_s, self._tracker.clock.now)
        state = self._jobs[job] = self._tracker.submit(JobSpec(job.name, submit_s, specs, job.pool))
        for stage, own in zip(job.stages.values(), state.stages, strict=True):
            self._stages[stage], self._sources[own] = own, stage

    def _follow_stage(self, stage: mirror.Stage) -> None:
        own, tasks, node_of = self._stages[stage], range(stage.size), self._spark.node_of
        if stage.task_set:
            preferred = (stage.preferred.get(task, ()) for task in tasks)
            replicas = [tuple(node_of[one] for one in some if one in node_of) for some in preferred]
            self._tracker.set_inputs(own, replicas, [stage.input_bytes.get(n, 0) for n in tasks])
        self._tracker.set_ready(own, stage.task_set is not None)
        self._follow_tasks(stage, tasks)

    def _follow_tasks(self, stage: mirror.Stage, tasks: Iterable[int]) -> None:
        tracker, own, task_set = self._tracker, self._stages[stage], stage.task_set
        for one in [one for one in stage.running if one not in self._attempts]:
            if adopted := tracker.adopt(own, one.task, one.node):
                self._attempts[one] = adopted
        for task in tasks:
            if task in stage.done:
                status = DONE
            elif task in stage.pending and task_set and task_set.steered:
                status = WAITING
            elif own.copies(task):
                status = RUNNING
            else:  # while Spark has the stage, such a task is not the policy's to start
                status = ASSIGNED if task_set else WAITING
            tracker.set_status(own, task, status)

    def _estimate(self, job: mirror.Job) -> None:
        """Update the job's estimates. Each change costs a step for every task, so few are made."""
        for stage in job.stages.values():
            own = self._stages[stage]
            if own.done < stage.size:
                task_s = self._spark.estimates.task_s(stage.keys)
                if not math.isclose(task_s, own.work_s[0], rel_tol=0.05):
                    self._tracker.set_estimate(own, task_s)
