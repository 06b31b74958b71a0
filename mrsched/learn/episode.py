"""A simulated run, taken one choice of task and device at a time."""

from mrsched.backends.simulator.backend import Simulator
from mrsched.model.setup import Setup
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.observer import Observer
from mrsched.scheduler.engine import Engine


class Episode:
    """`observation` is None once every job has ended."""

    def __init__(self, setup: Setup) -> None:
        self.engine = Engine(setup, Simulator(setup), "the learner")
        self._observer = Observer(self.engine.view)
        self._live = 0
        self.job_seconds = 0.0  # spent in the system so far: in the end, the sum of response times
        self._charged = 0.0
        self.observation = self._run_to_next_choice()

    def step(self, candidate: int, host: int) -> float:
        """Returns the reward: minus the job-seconds spent in the system since the last step."""
        self.engine.apply(self._observer.assign(candidate, host))
        self.observation = self._run_to_next_choice()
        reward, self._charged = self._charged - self.job_seconds, self.job_seconds
        return reward

    def _run_to_next_choice(self) -> Observation | None:
        view = self.engine.view
        while (seen := self._observer.look()) is None:
            before_s = view.now
            if not self.engine.advance():
                return None
            self.job_seconds += self._live * (view.now - before_s)
            self._live += len(view.arrived) - len(view.departed)
            self._observer.enter()
        return Observation(seen)
