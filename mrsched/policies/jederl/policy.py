"""JEDERL: Lü, Yang, Ding, Zhang and Zheng, Journal of Xidian University 48(6), 2021."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mrsched import Action, View, WorkloadTraits
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from mrsched.policies.jederl.observer import Observer
from mrsched.toolkit import DevicePolicy


class Jederl(DevicePolicy):
    """A trained graph network picks a ready subtask, and then its device.

    `model` is a file that `mrsched train` wrote. The default is the shipped one.
    """

    _name = "jederl"

    def __init__(self, model: Path | None = None) -> None:
        self._agent = Agent(read_model(model or SHIPPED / f"{self._name}.safetensors", self._name))
        self._observer: Observer | None = None

    def decide(self, view: View) -> Iterator[Action]:
        observer = self._observer = self._observer or Observer(view)
        observer.refresh()
        while (snapshot := observer.snapshot()) is not None:
            yield observer.assign(*self._agent.choose(Observation(snapshot)))

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_edges:
            yield "no job has edges, so its network sees each stage as a graph of one node"
        yield from super().notes_for(workload)


class Derl(Jederl):
    """JEDERL without the task embedding: it sees the devices, but not the jobs' graphs."""

    _name = "derl"
