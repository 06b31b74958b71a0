"""The base class of workload generators."""

from abc import abstractmethod

from mrsched.inputs.settings import Settings
from mrsched.model.workload import Workload


class Generator(Settings):
    """A synthetic workload. Its fields are the settings beside `generator` in a scenario."""

    @abstractmethod
    def generate(self, seed: int) -> Workload: ...
