"""A cluster that applications share, as under YARN. The policy's tasks are their executors.

An application's job has a stage for each size of executor. A task of it waits while the
application asks for it, runs from its grant to its release, and otherwise counts as done.
"""

from mrsched.model.setup import Setup
from mrsched.model.workload import JobSpec
from mrsched.scheduler.engine import Engine
from mrsched.scheduler.messages import ApplicationEnded, DriverBackend, Event, ExecutorsWanted
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import DONE, WAITING
from mrsched.scheduler.tracker import Tracker


class ContainerTracker(Tracker):
    def __init__(self, setup: Setup, clairvoyant: bool) -> None:
        super().__init__(setup, clairvoyant)
        self._applications: dict[str, JobState] = {}
        self.unstarted: list[JobState] = []  # the applications whose drivers do not run yet

    def _submit(self, spec: JobSpec) -> None:
        super()._submit(spec)
        if spec.application is not None:
            job = self._applications[spec.id] = self.arrived[-1]
            job.unfinished += 1  # the driver, so that the job outlives its executors
            job.remaining_s = spec.application.work_s
            for stage in job.stages:
                self._set_wanted(stage, 0)
            self.unstarted.append(job)

    def _handle(self, event: Event) -> None:
        if not isinstance(event, (ExecutorsWanted, ApplicationEnded)):
            super()._handle(event)
        elif not (job := self._applications[event.job]).live:
            return  # it failed for want of nodes
        elif isinstance(event, ExecutorsWanted):
            self._set_wanted(next(s for s in job.stages if s.spec.id == event.stage), event.count)
        else:
            del self._applications[event.job]
            for attempt in job.attempts():
                self._end(attempt, "done")
                self.finished.append(attempt)
            self.device_queues.unassign(lambda _, stage: stage.job is job)
            self._retire(job, None)

    def _set_wanted(self, stage: StageState, count: int) -> None:
        """Make as many tasks wait as bring the stage to `count` executors."""
        job, status = stage.job, stage.status
        more = max(count - (stage.spec.tasks - stage.done), -stage.waiting)
        for _ in range(more):
            stage.put_back(status.find(DONE))
        for _ in range(-more):
            stage.take(status.rfind(WAITING), DONE)
        stage.done -= more
        job.unfinished += more
        self.job_changed(job)


class SharedClusterEngine(Engine):
    """Starts an application's driver as soon as its queue's limits admit it."""

    _tracker: ContainerTracker
    _backend: DriverBackend

    def _new_tracker(self, setup: Setup, clairvoyant: bool) -> Tracker:
        return ContainerTracker(setup, clairvoyant)

    def _plan(self) -> float | None:
        tracker = self._tracker
        if tracker.unstarted:
            for job in tracker.unstarted:
                if job.admitted and job.live:
                    self._backend.start_driver(job.spec, tracker.clock.now)
            tracker.unstarted = [job for job in tracker.unstarted if job.live and not job.admitted]
        return super()._plan()
