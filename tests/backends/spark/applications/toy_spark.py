"""A stand-in for Scheduler.scala in simulated time. It holds each choice to Spark's own rules."""

import heapq
import itertools
import math

from mrsched.backends.spark.applications.estimates import Estimates
from mrsched.backends.spark.applications.records import recorded
from mrsched.backends.spark.applications.run import ApplicationRun
from mrsched.backends.spark.applications.settings import application_scenario
from mrsched.policies.catalog import PolicyMaker, find_policy


def toy_stage(number, tasks, task_s=1, parents=(), name="map", **each):
    """`each` has what Spark says of every task, or a function that says it of one."""
    described = {"id": number, "size": tasks, "parents": list(parents), "name": name, "rdds": []}
    return described | {"task_s": task_s, "each": each}


class ToySpark:
    """A job's stages are submitted one after another. `at` plans anything else."""

    def __init__(self, policy, slots=(1, 1), estimates=None, **settings):
        maker = find_policy(policy) if isinstance(policy, str) else PolicyMaker("Mine", (), policy)
        scenario = application_scenario("app", None, {}, settings)
        self.run = ApplicationRun(scenario, 0, maker, estimates or Estimates())
        self.now, self.ids, self._plan, self._events = 0.0, itertools.count(), [], []
        self.free, self.sets, self.running, self.launches = {}, {}, {}, []
        self.tell("hello", pid=0, master="toy", version="0", notes="")
        for executor, count in enumerate(slots):
            self.add_executor(str(executor), count)

    def tell(self, kind, **fields):
        self._events.append({"kind": kind, "at": 1000 * self.now, **fields})

    def ask(self, question):
        events, self._events = self._events, []
        answer = self.run.answer({"ask": question, "at": 1000 * self.now, "events": events})
        if self.run.error:
            raise self.run.error
        return answer

    def at(self, at_s, step, *arguments):
        heapq.heappush(self._plan, (at_s, next(self.ids), step, arguments))

    def add_executor(self, executor, slots):
        self.free[executor] = slots
        self.tell("executor_added", executor=executor, host="here", slots=slots)

    def lose_executor(self, executor):
        del self.free[executor]
        self.tell("executor_lost", executor=executor)
        for task_id, (set_id, index, on) in list(self.running.items()):
            if on == executor:
                del self.running[task_id]
                self.sets[set_id]["pending"].add(index)
                self.tell("pending", set=set_id, index=index)

    def submit(self, job, stages, pool=None, tasks=None):
        """Submit the first of the stages, or just `tasks` of it."""
        stage, set_id = stages[0], next(self.ids)
        tasks = range(stage["size"]) if tasks is None else tasks
        described = [
            {"task": task, "hosts": [], "executors": []}
            | {key: v(task) if callable(v) else v for key, v in stage["each"].items()}
            for task in tasks
        ]
        ids = {one["id"] for one in stages}
        seen = [one | {"parents": [p for p in one["parents"] if p in ids]} for one in stages]
        self.tell(
            "task_set", set=set_id, job=job, stage=stage["id"], stages=seen, pool=pool,
            description=None, tasks=described, left_as=None,
        )  # fmt: skip
        self.replicas = self.ask("replicas")["replicas"]
        self.sets[set_id] = {"job": job, "stages": stages, "left": len(tasks)}
        self.sets[set_id]["pending"] = set(range(len(tasks)))

    def close(self, set_id):
        del self.sets[set_id]
        self.tell("closed", set=set_id)

    def _finish(self, task_id):
        if task_id not in self.running:
            return
        set_id, _, executor = self.running.pop(task_id)
        self.free[executor] += 1
        self.tell("ended", id=task_id, state="FINISHED")
        if own := self.sets.get(set_id):
            own["left"] -= 1
            if not own["left"]:
                self.close(set_id)
                if own["stages"][1:]:
                    self.submit(own["job"], own["stages"][1:])
                else:
                    self.tell("job_ended", job=own["job"], failure=None)

    def finish(self):
        """Run to the end, and return the recorded run."""
        wake_s = math.inf
        while self._plan or self.sets:
            self.now = min(wake_s, self._plan[0][0] if self._plan else math.inf)
            assert self.now < math.inf, "Spark would wait for ever"
            while self._plan and self._plan[0][0] <= self.now:
                _, _, step, arguments = heapq.heappop(self._plan)
                step(*arguments)
            answer = self.ask("starts")
            wake_s = answer.get("wake_at", math.inf) / 1000
            for set_id, index, executor in answer.get("starts", ()):
                own, task_id = self.sets[set_id], next(self.ids)
                own["pending"].remove(index)
                self.free[executor] -= 1
                assert self.free[executor] >= 0
                self.running[task_id] = set_id, index, executor
                self.launches.append((self.now, own["job"], own["stages"][0]["id"], executor))
                self.tell("started", id=task_id, set=set_id, index=index, executor=executor)
                self.at(self.now + own["stages"][0]["task_s"], self._finish, task_id)
        self.ask("nothing")
        return recorded(self.run, self.run.trial().setup.cluster)
