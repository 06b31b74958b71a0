"""A tracker that follows another scheduler, which says what waits, what ends and what is done."""

from collections.abc import Sequence

from mrsched.model.attempt_log import Outcome
from mrsched.model.replicas import replicas_of
from mrsched.model.workload import JobSpec
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.pending import PendingTasks
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import DONE, WAITING
from mrsched.scheduler.tracker import Tracker


class Follower(Tracker):
    """Draws no conclusions: a stage is ready, and a job over, only when it is told so.

    The setup has no jobs. Call `enter` without events at each instant, then say what has changed,
    and then call `admit`.
    """

    def submit(self, spec: JobSpec) -> JobState:
        """Add a job, none of whose stages is ready or has input yet."""
        self._submit(spec)
        job = self.arrived[-1]
        for stage in job.stages:
            self.set_ready(stage, False)
        return job

    def set_ready(self, stage: StageState, ready: bool) -> None:
        stage.add_unfinished_parent((not ready) - stage.unfinished_parents)
        stage.update_runnable()
        self.job_changed(stage.job)

    def set_inputs(
        self, stage: StageState, replicas: list[tuple[int, ...]], sizes: list[int]
    ) -> None:
        stage.replicas, stage.sizes = replicas_of(replicas) if any(replicas) else None, sizes
        stage.pending = PendingTasks(stage.status, stage.replicas, self.devices)

    def set_estimate(self, stage: StageState, work_s: float) -> None:
        """Set what each of the stage's tasks is expected to take."""
        stage.job.remaining_s += (work_s - stage.work_s[0]) * (stage.spec.tasks - stage.done)
        stage.work_s = stage.true_work_s = [work_s] * stage.spec.tasks
        self.job_changed(stage.job)

    def set_status(self, stage: StageState, index: int, status: int) -> None:
        if (old := stage.status[index]) == status:
            return
        newly_done = (status == DONE) - (old == DONE)
        stage.done += newly_done
        stage.job.unfinished -= newly_done
        stage.job.remaining_s -= newly_done * stage.work_s[index]
        if status == WAITING:
            stage.put_back(index)
        else:
            stage.take(index, status)
        self.job_changed(stage.job)

    def adopt(self, stage: StageState, index: int, node: int) -> Attempt | None:
        """Add an attempt that no action started. Returns None if the node has no free device."""
        if not self.devices.free_on[node]:
            return None
        ready = not stage.unfinished_parents
        self.set_ready(stage, True)  # or it would count as a slow start
        self.set_status(stage, index, WAITING)
        self.start(stage, index, self.devices.fastest[node].single)
        self.set_ready(stage, ready)
        return self.outbox.pop()

    def end(self, attempt: Attempt, outcome: Outcome) -> None:
        """End an attempt. Set its task's status next."""
        self._end(attempt, outcome)
        if outcome == "done":
            self.finished.append(attempt)
        else:
            self.interrupted[attempt.stage.job] = None
        self.job_changed(attempt.stage.job)

    def retire(self, job: JobState, failure: str | None) -> None:
        """End a job that has no attempts left."""
        self._retire(job, failure)

    def set_nodes(self, up: Sequence[bool]) -> None:
        """Say which nodes are up. One that goes down must have no attempts left."""
        for node, is_up in enumerate(up):
            if is_up != self.devices.up[node]:
                self.devices.set_up(node, is_up)
                self.lost_nodes += [] if is_up else [node]
