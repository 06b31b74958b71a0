"""JEDERL: Lü, Yang, Ding, Zhang and Zheng, Journal of Xidian University 48(6), 2021."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mrsched import Action, View, WorkloadTraits
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from mrsched.policies.jederl.observer import Observer
from mrsched.policies.jederl.repeats import Repeats
from mrsched.toolkit import Count, DevicePolicy

_LARGE_CLUSTER = 100  # devices


class Jederl(DevicePolicy):
    """A trained graph network picks a ready subtask, and then its device.

    `model` is a file that `mrsched train` wrote. The default is the shipped one. With more than
    `most_jobs` live jobs, the network sees only a third of that number. One choice stands for up
    to `tasks_per_choice` tasks: by default 1, or on over 100 devices a quarter of their number.
    """

    _network, _shipped = "jederl", "jederl"

    def __init__(
        self,
        model: Path | None = None,
        most_jobs: Count = 100,
        tasks_per_choice: Count | None = None,
    ) -> None:
        path = model or SHIPPED / f"{self._shipped}.safetensors"
        weights, self._interface = read_model(path, self._network)
        self._agent = Agent(weights)
        self._most_jobs, self._tasks_per_choice = most_jobs, tasks_per_choice
        self._observer: Observer | None = None
        self._repeated = self._unseen = 0  # the tasks that the network did not place

    def decide(self, view: View) -> Iterator[Action]:
        if (observer := self._observer) is None:
            observer = self._observer = Observer(view, self._interface, self._most_jobs)
            devices = len(view.cluster.devices)
            most = self._tasks_per_choice or (devices // 4 if devices > _LARGE_CLUSTER else 1)
            self._repeats = Repeats(view, observer, most)
        observer.refresh()
        self._repeats.refresh()
        while observer.idle:
            if action := self._repeats.next_action():
                self._repeated += 1
            elif (now := observer.observe()) is not None:
                candidate, device = self._agent.choose(now)
                self._repeats.begin(observer.candidates[candidate])
                action = observer.assign(candidate, device)
            elif (stage := observer.stage_outside()) is None:
                return
            elif not observer.refill():
                self._unseen += 1
                self._repeats.begin(stage)
                action = observer.give_earliest(stage)
            if action:
                yield action

    def notes_on_run(self) -> Iterable[str]:
        if self._repeated:
            yield f"tasks that shared a choice (see tasks_per_choice): {self._repeated:,}"
        if self._unseen:
            yield f"tasks of jobs that the network did not see (see most_jobs): {self._unseen:,}"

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
