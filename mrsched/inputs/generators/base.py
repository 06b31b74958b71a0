"""What every generator provides."""

from abc import abstractmethod

from mrsched.inputs.settings import Settings
from mrsched.model.workload import Workload


class Generator(Settings):
    """Its fields are the settings that may stand beside `generator` in a scenario."""

    @abstractmethod
    def generate(self, seed: int) -> Workload: ...
