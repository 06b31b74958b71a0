"""A copy of what Spark's scheduler knows of an application, kept up to date by its events."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mrsched.backends.spark.applications.estimates import Estimates, stage_keys
from mrsched.backends.spark.causes import cause_line
from mrsched.model.attempt_log import Outcome

Event = dict[str, Any]

_OUTCOMES: dict[str, Outcome] = {"FINISHED": "done", "FAILED": "failed"}


@dataclass
class Node:
    """A place for an executor. It is vacant from the loss of one until the next comes."""

    slots: int
    executor: str | None
    host: str


@dataclass(eq=False)
class Job:
    name: str
    submit_s: float
    pool: str | None
    stages: dict[int, "Stage"] = field(default_factory=dict)  # parents first
    end_s: float | None = None
    failure: str | None = None

    @property
    def live(self) -> bool:
        """Whether it has tasks to come or running. A cancelled job's stage may serve another."""
        stages = self.stages.values()
        return self.end_s is None or any(stage.task_set or stage.running for stage in stages)


@dataclass(eq=False)
class Stage:
    job: Job
    name: str
    size: int
    parents: list["Stage"]
    keys: list[str]  # under which its tasks' times are kept
    task_set: "TaskSet | None" = None  # while Spark would launch its tasks
    pending: set[int] = field(default_factory=set)
    done: set[int] = field(default_factory=set)
    running: dict["Attempt", None] = field(default_factory=dict)
    preferred: dict[int, list[str]] = field(default_factory=dict)  # executors, by task
    input_bytes: dict[int, int] = field(default_factory=dict)
    attempts: Counter[int] = field(default_factory=Counter)
    finished: dict[int, "Attempt"] = field(default_factory=dict)


@dataclass(eq=False)
class TaskSet:
    """One attempt of a stage. Spark knows its tasks by their index in `tasks`."""

    id: int
    stage: Stage
    tasks: list[int]
    steered: bool
    index_of: dict[int, int]


@dataclass(eq=False)
class Attempt:
    """It holds a slot from the policy's choice on, and has a `start_s` once Spark launches it."""

    task_set: TaskSet
    task: int
    node: int
    executor: str
    id: int = -1  # Spark's
    number: int = 0
    start_s: float | None = None
    finish_s: float = 0.0
    outcome: Outcome = "killed"
    lost_s: float | None = None  # when Spark found that its output was gone


@dataclass
class Changes:
    """What has changed since it was last taken."""

    jobs: dict[Job, None] = field(default_factory=dict)
    stages: dict[Stage, None] = field(default_factory=dict)  # in all their tasks
    tasks: dict[tuple[Stage, int], None] = field(default_factory=dict)
    ended: list[Attempt] = field(default_factory=list)
    nodes: bool = False


class Mirror:
    """Has a method for each kind of event in Scheduler.scala. Times are seconds of the run."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates
        self.nodes: list[Node] = []
        self.node_of: dict[str, int] = {}  # of the live executors
        self.jobs: dict[str, Job] = {}
        self.history: list[Attempt] = []  # those that Spark launched, as they ended
        self.changes = Changes()
        self.notes: dict[str, None] = {}
        self.master = self.version = ""
        self.jvms: list[int] = []
        self._sets: dict[int, TaskSet] = {}
        self._chosen: dict[tuple[int, int], Attempt] = {}  # by set and index
        self._launched: dict[int, Attempt] = {}  # by Spark's id

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes

    def running(self) -> Iterator[Attempt]:
        yield from self._chosen.values()
        yield from self._launched.values()

    def choose(self, stage: Stage, task: int, node: int) -> Attempt:
        """Note that the policy has chosen a task for a node."""
        task_set, executor = stage.task_set, self.nodes[node].executor
        assert task_set and executor
        attempt = Attempt(task_set, task, node, executor)
        self._chosen[task_set.id, task_set.index_of[task]] = attempt
        stage.pending.discard(task)
        stage.running[attempt] = None
        return attempt

    def close(self, now: float) -> None:
        """End all that a SparkContext has left unfinished."""
        for attempt in list(self.running()):
            self._end(attempt, now)
        for task_set in list(self._sets):
            self.closed(now, {"set": task_set})
        for job in self.jobs.values():
            if job.end_s is None:
                job.end_s, job.failure = now, "the application ended before it"
                self.changes.jobs[job] = None
        for node in self.nodes:
            node.executor = None
        self.node_of, self._sets, self._chosen, self._launched = {}, {}, {}, {}
        self.changes.nodes = True

    # Events

    def hello(self, now: float, event: Event) -> None:
        self.close(now)  # a script may stop one context and start another
        self.master, self.version = event["master"], event["version"]
        self.notes |= dict.fromkeys(event["notes"].splitlines())
        self.jvms.append(event["pid"])

    def executor_added(self, now: float, event: Event) -> None:
        new = Node(event["slots"], event["executor"], event["host"])
        vacant = (
            n for n, one in enumerate(self.nodes) if not one.executor and one.slots == new.slots
        )
        node = self.node_of[event["executor"]] = next(vacant, len(self.nodes))
        self.nodes[node : node + 1] = [new]
        self.changes.nodes = True

    def executor_lost(self, now: float, event: Event) -> None:
        if (node := self.node_of.pop(event["executor"], None)) is None:
            return
        self.nodes[node].executor, self.changes.nodes = None, True
        lost = [attempt for attempt in self.running() if attempt.node == node]
        for attempt in lost:
            self._end(attempt, now)
            if attempt.start_s is None:  # else Spark says whether it is to run again
                self._make_pending(attempt.task_set, attempt.task, now)
        if lost:
            self.notes[f"Spark lost executor {event['executor']} while it had tasks."] = None

    def job_submitted(self, now: float, event: Event) -> None:
        job = self._job(now, event)
        job.submit_s = min(job.submit_s, now)

    def job_ended(self, now: float, event: Event) -> None:
        job = self._job(now, event)
        job.end_s, job.failure = now, event["failure"] and cause_line(event["failure"])
        self.changes.jobs[job] = None

    def task_set(self, now: float, event: Event) -> None:
        job = self._job(now, event)
        for one in event["stages"]:
            if one["id"] not in job.stages:
                parents = [job.stages[parent] for parent in one["parents"]]
                keys = stage_keys(event["description"], one["name"], one["rdds"], one["size"])
                name = f"stage{one['id']}"
                keys.insert(0, f"{job.name} {name}")  # its own tasks tell the most
                job.stages[one["id"]] = Stage(job, name, one["size"], parents, keys)
        stage, tasks = job.stages[event["stage"]], [one["task"] for one in event["tasks"]]
        index_of = {task: index for index, task in enumerate(tasks)}
        task_set = TaskSet(event["set"], stage, tasks, not event["left_as"], index_of)
        if stage.task_set:
            self.closed(now, {"set": stage.task_set.id})
        self._sets[task_set.id] = stage.task_set = task_set
        if event["left_as"]:
            self.notes[f"{event['left_as']} were left to Spark's own scheduler"] = None
        stage.done = set(range(stage.size))
        for one in event["tasks"]:
            stage.preferred[one["task"]] = one["executors"] or self._on_hosts(one["hosts"])
            stage.input_bytes[one["task"]] = one.get("bytes", 0)
            self._make_pending(task_set, one["task"], now)
        self._settle_ancestors(stage)
        self.changes.jobs[job] = self.changes.stages[stage] = None

    def pending(self, now: float, event: Event) -> None:
        if task_set := self._sets.get(event["set"]):
            self._make_pending(task_set, task_set.tasks[event["index"]], now)

    def unneeded(self, now: float, event: Event) -> None:
        if attempt := self._chosen.get((event["set"], event["index"])):
            self._end(attempt, now)
            attempt.task_set.stage.done.add(attempt.task)

    def closed(self, now: float, event: Event) -> None:
        if (task_set := self._sets.pop(event["set"], None)) is None:
            return
        stage = task_set.stage
        for attempt in [one for one in stage.running if one.start_s is None]:
            self._end(attempt, now)
        stage.task_set, stage.pending = None, set()
        self.changes.jobs[stage.job] = self.changes.stages[stage] = None

    def started(self, now: float, event: Event) -> None:
        if (task_set := self._sets.get(event["set"])) is None:
            return
        stage, task = task_set.stage, task_set.tasks[event["index"]]
        if (attempt := self._chosen.pop((task_set.id, event["index"]), None)) is None:
            attempt = Attempt(task_set, task, self.node_of[event["executor"]], event["executor"])
            stage.pending.discard(task)
            stage.running[attempt] = self.changes.tasks[stage, task] = None
        attempt.id, attempt.start_s, attempt.number = event["id"], now, stage.attempts[task]
        stage.attempts[task] += 1
        self._launched[event["id"]] = attempt

    def ended(self, now: float, event: Event) -> None:
        if attempt := self._launched.get(event["id"]):
            attempt.outcome = _OUTCOMES.get(event["state"], "killed")
            self._end(attempt, now)

    # Their common steps

    def _end(self, attempt: Attempt, now: float) -> None:
        task_set, task, stage = attempt.task_set, attempt.task, attempt.task_set.stage
        del stage.running[attempt]
        self.changes.ended.append(attempt)
        self.changes.tasks[stage, task] = self.changes.jobs[stage.job] = None
        if attempt.start_s is None:
            del self._chosen[task_set.id, task_set.index_of[task]]
            return
        del self._launched[attempt.id]
        attempt.finish_s = now
        self.history.append(attempt)
        if attempt.outcome == "done" and task in stage.done:
            attempt.outcome = "killed"  # it lost to another copy
        elif attempt.outcome == "done":
            stage.done.add(task)
            stage.finished[task] = attempt
            self.estimates.add(stage.keys, now - attempt.start_s)

    def _make_pending(self, task_set: TaskSet, task: int, now: float) -> None:
        stage = task_set.stage
        stage.pending.add(task)
        stage.done.discard(task)
        if earlier := stage.finished.pop(task, None):
            earlier.lost_s = now
        self.changes.tasks[stage, task] = None

    def _settle_ancestors(self, stage: Stage) -> None:
        """Take a submitted stage's ancestors as done: a cache or another job made their output."""
        for parent in stage.parents:
            if not parent.task_set and len(parent.done) < parent.size:
                parent.done = set(range(parent.size))
                self.changes.stages[parent] = None
                self._settle_ancestors(parent)

    def _on_hosts(self, hosts: list[str]) -> list[str]:
        """Return the executors on these hosts, or none if that would be all of them."""
        found = [one for one, node in self.node_of.items() if self.nodes[node].host in hosts]
        return found if len(found) < len(self.node_of) else []

    def _job(self, now: float, event: Event) -> Job:
        name = f"job{event['job']}" + (f"-{len(self.jvms)}" if len(self.jvms) > 1 else "")
        return self.jobs.setdefault(name, Job(name, now, event.get("pool")))
