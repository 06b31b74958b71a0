"""Shortest remaining time first: the clairvoyant baseline of Tiresias (Gu et al., NSDI 2019)."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrsched.policies.parts.gang import Gang, Unit
from mrsched.policies.parts.gangs import GangOrder
from mrsched.scheduler.actions import Action
from mrsched.scheduler.view import View


class _Timed(Gang):
    """Extrapolates its remaining work: asking the view at every event would cost far more."""

    def __init__(self, view: View, unit: Unit) -> None:
        super().__init__(view, unit)
        self.left_s = self.remaining_s
        self.finish_s = self.rate = 0.0

    def began(self, view: View) -> None:
        run = self.task.running[0]
        run_s = view.run_s(self.task, run.node, self.kind)
        self.finish_s, self.rate = run.finish_s, self.left_s / run_s if run_s else 0.0

    def ended(self, view: View) -> None:
        self.left_s = self.remaining_s

    changed = ended


class Srtf(GangOrder[_Timed]):
    """Shortest remaining time first, preempting at every event. Skips a job that does not fit."""

    def __init__(self) -> None:
        super().__init__()
        self._ranked: list[_Timed] = []

    def admit(self, view: View, unit: Unit) -> _Timed:
        self._ranked.append(_Timed(view, unit))
        return self._ranked[-1]

    def forget(self, gang: _Timed) -> None:
        self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[_Timed]:
        return self._ranked

    def prepare(self, view: View) -> Iterator[Action]:
        self.refresh(view)
        if self.all_fit(view):
            yield from self.fill(view, self.waiting)
            return
        now = view.now
        for gang in self.running:
            if (left_s := (gang.finish_s - now) * gang.rate) < gang.left_s:  # not while restarting
                gang.left_s = left_s
        self._ranked.sort(key=attrgetter("left_s"))
        yield from self.enforce(view, self._ranked)
