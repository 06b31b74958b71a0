"""A simulated run that its caller steps through, one choice of task and device at a time."""

from mrsched.execution.run import build_engine
from mrsched.model.setup import Setup
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.network import Interface
from mrsched.policies.jederl.observer import Observer
from mrsched.scheduler.view import View

LEARNER = "the learner"  # its name in messages


class JobSeconds:
    """Sums the time that jobs have spent in the system. A reward is minus its increase."""

    def __init__(self) -> None:
        self.total = self._now = 0.0
        self._live = 0

    def refresh(self, view: View) -> None:
        """Account for the time up to a new instant."""
        self.total += self._live * (view.now - self._now)
        self._live += len(view.arrived) - len(view.departed)
        self._now = view.now


class Episode:
    """`observation` is that of the next choice, or None once every job has ended."""

    def __init__(self, setup: Setup, interface: Interface) -> None:
        self._engine = build_engine(setup, LEARNER)
        self._observer = Observer(self._engine.view, interface)
        self.job_seconds, self._charged = JobSeconds(), 0.0
        self.observation = self._run_to_next_choice()

    def step(self, candidate: int, device: int) -> float:
        """Make a choice, run to the next one, and return the reward."""
        if action := self._observer.assign(candidate, device):
            self._engine.apply(action)
        self.observation = self._run_to_next_choice()
        reward, self._charged = self._charged - self.job_seconds.total, self.job_seconds.total
        return reward

    def _run_to_next_choice(self) -> Observation | None:
        while (now := self._observer.observe()) is None:
            if not self._engine.advance():
                return None
            self.job_seconds.refresh(self._engine.view)
            self._observer.refresh()
        return now
