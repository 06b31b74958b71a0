"""Lets one choice of a network stand for several tasks of a stage."""

import math
from dataclasses import dataclass

from mrsched import Assign, Stage, Start, View
from mrsched.policies.jederl.observer import Observer


@dataclass
class _Repeat:
    tasks: int  # that are left
    ends_s: list[float]  # by device: when the chosen task would have ended there, if it was idle
    busy_s: list[float]


class Repeats:
    """Gives the next idle devices to the stages that were chosen last.

    A choice stands for `most` tasks at most, and for no more than half of its stage's waiting ones.
    It lapses when the network may have something new to choose from.
    """

    def __init__(self, view: View, observer: Observer, most: int) -> None:
        self._view, self._observer, self._most = view, observer, most
        self._by_stage: dict[Stage, _Repeat] = {}

    def refresh(self) -> None:
        """Drop all if a job came or went, a stage ended, or something failed at this instant."""
        view = self._view
        if self._by_stage and (
            view.arrived
            or view.departed
            or view.interrupted
            or view.lost_nodes
            or any(run.task.stage.done == run.task.stage.size for run in view.finished)
        ):
            self._by_stage.clear()

    def begin(self, stage: Stage) -> None:
        """Take note of a choice, before its task is assigned."""
        self._by_stage.pop(stage, None)
        others = min(self._most, self._observer.unreserved(stage) // 2) - 1
        # Tasks with input blocks differ in where they run best.
        if others > 0 and stage.width == 1 and not next(stage.waiting_tasks()).replicas:
            ready_s, busy_s = self._observer.costs_of(stage)
            ends_s = ready_s.clip(min=self._view.now) + busy_s
            self._by_stage[stage] = _Repeat(others, ends_s.tolist(), busy_s.tolist())

    def next_action(self) -> Assign | Start | None:
        """Return the action that gives such a task the idle device where it ends earliest."""
        for stage, repeat in self._by_stage.items():
            device = min(self._observer.idle, key=repeat.ends_s.__getitem__)
            if (end_s := repeat.ends_s[device]) < math.inf:
                repeat.tasks -= 1
                if not repeat.tasks:
                    del self._by_stage[stage]
                end_s = max(end_s, self._view.now + repeat.busy_s[device])
                return self._observer.give(stage, device, end_s)
        return None
