"""One run of an application: answers the JVM's questions, under a policy or under Spark's own."""

import math
import time
from collections.abc import Callable

from mrsched.backends.spark.applications.estimates import Estimates
from mrsched.backends.spark.applications.link import Message
from mrsched.backends.spark.applications.mirror import Changes, Event, Mirror
from mrsched.backends.spark.applications.settings import trial_on
from mrsched.backends.spark.applications.steering import Steering
from mrsched.errors import MrschedError
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.model.placement import BlockMap
from mrsched.model.workload import StageSpec
from mrsched.policies.catalog import PolicyMaker

_RESTARTED = (
    "the policy was started anew, with the live jobs, when more executors came, a job named a new "
    "pool, or a skipped stage had to run again"
)


class ApplicationRun:
    """Without a `policy`, Spark's own scheduler decides, and the run is only recorded."""

    def __init__(
        self, scenario: Scenario, seed: int, policy: PolicyMaker | None, estimates: Estimates
    ) -> None:
        self._scenario, self._seed, self.policy = scenario, seed, policy
        self.spark = Mirror(estimates)
        self.error: MrschedError | None = None
        self.on_error: Callable[[], None] = lambda: None
        self.decisions, self.decision_s = 0, 0.0
        self.counters: dict[str, float] = {}
        self.blocks: dict[str, tuple[int, ...]] = {}  # the nodes of each emulated block
        self._steering: Steering | None = None
        self._origin_ms = math.inf  # the clock starts with the first job
        self._now = 0.0

    def trial(self) -> Trial:
        """Return the cluster and the pools as they are known by now."""
        slots = [node.slots for node in self.spark.nodes]
        pools = (job.pool for job in self.spark.jobs.values())
        return trial_on(self._scenario, self._seed, slots, pools)

    def answer(self, request: Message) -> Message:
        """Take in a request's events, and answer its question."""
        try:
            answer = self._answer(request)
        except Exception as error:  # the JVM waits for an answer, whatever has gone wrong
            cause = f"scheduling raised {type(error).__name__}: {error}"
            known = error if isinstance(error, MrschedError) else MrschedError(cause)
            self.error, answer = self.error or known, {}
            self.on_error()
        return {"abort": str(self.error)} if self.error else answer

    def close(self) -> None:
        """End whatever the application has left unfinished."""
        self.spark.close(self._seconds(time.time() * 1000))

    def _seconds(self, at_ms: float) -> float:
        return max(0.0, (at_ms - self._origin_ms) / 1000)

    def _answer(self, request: Message) -> Message:
        events, replicas = request["events"], []
        if self._origin_ms == math.inf:
            self._origin_ms = min((one["at"] for one in events if "job" in one), default=math.inf)
        for event in events:
            if event["kind"] == "task_set":
                replicas = self._place_blocks(event)
            getattr(self.spark, event["kind"])(self._seconds(event["at"]), event)
        self._now = max(self._now, self._seconds(request["at"]))
        if request["ask"] == "starts" and self.spark.nodes and self.spark.jobs and not self.error:
            return self._starts()
        if self.policy is None:
            self.spark.take_changes()  # nothing follows them
        return {"steers": self.policy is not None, "replicas": replicas}

    def _place_blocks(self, task_set: Event) -> list[list[str]]:
        """Give the tasks that read local files their replicas, and return each one's executors."""
        tasks, nodes = task_set["tasks"], self.spark.nodes
        names = {
            index: f"{task['file']} {task['start']}"
            for index, task in enumerate(tasks)
            if task.get("file", "").startswith("file:") and not task["executors"] and nodes
        }
        if new := [name for name in names.values() if name not in self.blocks]:
            setup = self.trial().setup
            blocks = BlockMap(setup.cluster, setup.storage, self._seed)
            placed = [blocks.replicas("", StageSpec("", 0, input_bytes=1, dataset=n)) for n in new]
            self.blocks |= {name: one[0] for name, one in zip(new, placed, strict=True) if one}
        for index, name in names.items():
            tasks[index]["executors"] = [
                *filter(None, (nodes[n].executor for n in self.blocks[name]))
            ]
        return [task["executors"] if index in names else [] for index, task in enumerate(tasks)]

    def _starts(self) -> Message:
        changes = self.spark.take_changes()
        if self._steering is None or not self._steering.can_show(changes):
            self._steering = self._new_steering()
            changes = Changes(dict.fromkeys(self.spark.jobs.values()), nodes=True)
        steering, records = self._steering, self._steering.records
        chosen = steering.step(self._now, changes)
        self.decisions += records.decisions
        self.decision_s += records.decision_s
        records.decisions, records.decision_s = 0, 0.0
        answer: Message = {
            "starts": [(c.task_set.id, c.task_set.index_of[c.task], c.executor) for c in chosen]
        }
        if steering.wake_s < math.inf:
            answer["wake_at"] = math.ceil(self._origin_ms + 1000 * steering.wake_s) + 1
        return answer

    def _new_steering(self) -> Steering:
        assert self.policy is not None
        if self._steering:
            self.spark.notes[_RESTARTED] = None
        steering = Steering(self.spark, self.trial().setup, self.policy.make(), self.policy.name)
        steering.records.counters = self.counters  # they outlast a policy that is started anew
        return steering
