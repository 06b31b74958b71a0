"""JEDERL: Lü, Yang, Ding, Zhang and Zheng, Journal of Xidian University 48(6), 2021."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mrsched import Action, View, WorkloadTraits
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from mrsched.policies.jederl.observer import Observer
from mrsched.toolkit import DevicePolicy


class Jederl(DevicePolicy):
    """A trained graph network picks a ready subtask, and then its device.

    `model` is a file that `mrsched train` wrote. The default is the shipped one.
    """

    _network, _shipped = "jederl", "jederl"

    def __init__(self, model: Path | None = None) -> None:
        path = model or SHIPPED / f"{self._shipped}.safetensors"
        weights, self._interface = read_model(path, self._network)
        self._agent = Agent(weights)
        self._observer: Observer | None = None

    def decide(self, view: View) -> Iterator[Action]:
        self._observer = self._observer or Observer(view, self._interface)
        return self._observer.decide(self._agent.choose)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_edges:
            yield "no job has edges, so its network sees each stage as a graph of one node"
        yield from super().notes_for(workload)


class Derl(Jederl):
    """JEDERL without the embeddings of subtasks and jobs."""

    _network, _shipped = "derl", "derl"


class JederlDdpg(Jederl):
    """JEDERL as its paper trains it: by DDPG, from random weights."""

    _shipped = "jederl-ddpg"


class DerlDdpg(Derl):
    """The paper's ablation: `jederl-ddpg` without the embeddings of subtasks and jobs."""

    _shipped = "derl-ddpg"
