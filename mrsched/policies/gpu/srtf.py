"""Shortest remaining time first: the clairvoyant baseline of Tiresias (Gu et al., NSDI 2019)."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.toolkit import Gang, GangOrder


class _SrtfGang(Gang):
    """Extrapolates its remaining work, since asking the view at every event costs far more."""

    def __init__(self, view: View, unit: Task | Job) -> None:
        super().__init__(view, unit)
        self.left_s = self.remaining_s
        self.finish_s = self.rate = 0.0

    def on_start(self, view: View) -> None:
        run = self.task.running[0]
        run_s = view.run_s(self.task, run.node, self.kind)
        self.finish_s, self.rate = run.finish_s, self.left_s / run_s if run_s else 0.0

    def on_stop(self, view: View) -> None:
        self.left_s = self.remaining_s

    on_change = on_stop


class Srtf(GangOrder[_SrtfGang]):
    """Shortest remaining time first, preempting at every event. Skips a job that does not fit."""

    def __init__(self) -> None:
        super().__init__()
        self._ranked: list[_SrtfGang] = []

    def add_gang(self, view: View, unit: Task | Job) -> _SrtfGang:
        self._ranked.append(_SrtfGang(view, unit))
        return self._ranked[-1]

    def remove_gang(self, gang: _SrtfGang) -> None:
        self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[_SrtfGang]:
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

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and is `shortest`"
