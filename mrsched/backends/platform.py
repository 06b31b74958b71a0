"""The interface through which the runner uses a backend, and the simulator's side of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from mrsched.backends.simulator.drivers import simulator_for
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.model.attempt_log import AttemptRow
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import Backend


class OutputFolder(Protocol):
    """The part of a result folder that a platform may use."""

    scratch: Path

    def claim(self, name: str) -> Path:
        """Return the path at which to write a file of the result."""


@dataclass
class OpenBackend:
    """The backend of one run, and what it adds to the run's results."""

    backend: Backend
    executors_of: Callable[[Iterable[AttemptRow]], list[str]] | None = None  # an extra column
    notes: list[str] = field(default_factory=list)  # read once the backend is closed


class Platform(ABC):
    """Provides a backend for each run.

    For each scenario the runner calls `fit`, then `check`, then `open` for each run. It calls
    `close` after the last scenario.
    """

    repeatable: ClassVar[bool]
    """Whether a run always gives the same records. Only such runs are cached and run in parallel,
    each process with an instance of its own."""

    provenance: ClassVar[str]
    """The sentence that tells a reader of the results where they were run."""

    def fit(self, scenario: Scenario) -> Scenario:
        """Return the scenario with the settings that the platform decides, such as its nodes."""
        return scenario

    def check(self, scenario: Scenario, least_makespan_s: Callable[[Setup], float]) -> None:
        """Refuse a scenario that cannot run here, and add notes to one that can."""
        return

    @abstractmethod
    def open(
        self, scenario: Scenario, trial: Trial, folder: OutputFolder | None, prefix: str
    ) -> AbstractContextManager[OpenBackend]:
        """Open a backend for one run. The jobs' outputs go into the folder, under `prefix`."""

    def close(self) -> None:
        """Stop whatever was kept running between runs."""
        return


class SimulatorPlatform(Platform):
    repeatable = True
    provenance = "Simulated."

    def open(
        self, scenario: Scenario, trial: Trial, folder: OutputFolder | None, prefix: str
    ) -> AbstractContextManager[OpenBackend]:
        return nullcontext(OpenBackend(simulator_for(trial.setup)))
