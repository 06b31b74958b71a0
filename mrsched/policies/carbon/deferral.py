"""What the policies that put jobs off to cleaner hours share."""

from abc import abstractmethod
from bisect import insort
from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrsched.inputs.settings import NonNegative, Positive
from mrsched.model.carbon import HOUR_S
from mrsched.policies.parts.gang import Gang, Unit
from mrsched.policies.parts.rounds import RoundOrder
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.view import View

HORIZON_H = 24 * 60  # no plan looks further ahead


def forecast_of(view: View, hours: int) -> list[float]:
    """Without a carbon series, every hour is alike."""
    return [1.0] * hours if view.grid is None else view.grid.forecast(hours)


def hourly_slots(view: View, until_s: float) -> tuple[list[float], list[float]]:
    """The forecast for each hour from now until then, and how many seconds of it lie between."""
    now, hour = view.now, int(view.now // HOUR_S)
    hours = max(1, min(HORIZON_H, int(-(-until_s // HOUR_S)) - hour))
    lengths_s = [HOUR_S] * hours
    lengths_s[-1] = max(0.0, min(until_s - (hour + hours - 1) * HOUR_S, HOUR_S))
    lengths_s[0] = max(0.0, lengths_s[0] - (now - hour * HOUR_S))
    return forecast_of(view, hours), lengths_s


def _parallelism(job: Job, slots: int) -> float:
    """The job's work over its time alone: its longest path, or its work spread over all slots."""
    ends_s: dict[Stage, float] = {}
    device_s = 0.0
    for stage in job.stages:
        works_s = [stage.task(index).work_s for index in range(stage.size)]
        device_s += sum(works_s) * stage.width
        ends_s[stage] = max(works_s) + max((ends_s[p] for p, _ in stage.parents), default=0.0)
    alone_s = max(*ends_s.values(), device_s / slots)
    return job.remaining_s / alone_s if alone_s else 1.0


class Deferred(Gang):
    """`waits_s` are the waits allowed to a job shorter than `short_s`, and to any other."""

    def __init__(
        self, view: View, unit: Unit, short_s: float, waits_s: tuple[float, float]
    ) -> None:
        super().__init__(view, unit)
        self._pace = _parallelism(self.job, self.most) if self.pooled else 1.0
        self.length_s = self.left_s
        self.wait_s = waits_s[self.length_s >= short_s]
        # A full cluster serves the earliest first.
        self.due_s = view.now + self.length_s + self.wait_s
        self._holds = False
        self._held_s = self._since_s = 0.0

    @property
    def left_s(self) -> float:
        """Its time to finish, on the devices that it asked for."""
        return self.remaining_s / self._pace

    def began(self, view: View) -> None:
        self._since_s, self._holds = view.now, True

    def ended(self, view: View) -> None:
        self._held_s, self._holds = self.held_s(view.now), False

    def changed(self, view: View) -> None:
        self.ended(view)
        if self.devices:
            self.began(view)

    def held_s(self, now: float) -> float:
        """How long it has had devices."""
        return self._held_s + (now - self._since_s if self._holds else 0.0)


class Deferring(RoundOrder[Deferred]):
    """Decides for each job on its own, on arrival and every hour, as if capacity had no limit."""

    def __init__(
        self, short_h: Positive = 2, short_wait_h: NonNegative = 6, long_wait_h: NonNegative = 24
    ) -> None:
        super().__init__(HOUR_S)
        self._short_s = short_h * HOUR_S
        self._waits_s = (short_wait_h * HOUR_S, long_wait_h * HOUR_S)
        self.ranked: list[Deferred] = []

    @abstractmethod
    def width_now(self, view: View, gang: Deferred) -> int:
        """The devices that the job should have until the next round."""

    def set_due(self, view: View, gang: Deferred) -> None:
        """Told of a new job before it is ranked."""

    def admit(self, view: View, unit: Unit) -> Deferred:
        gang = Deferred(view, unit, self._short_s, self._waits_s)
        self.set_due(view, gang)
        gang.want = self.width_now(view, gang)
        insort(self.ranked, gang, key=attrgetter("due_s"))
        return gang

    def forget(self, gang: Deferred) -> None:
        self.ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[Deferred]:
        return self.ranked

    def plan(self, view: View) -> Iterator[Action]:
        for gang in self.ranked:
            gang.want = self.width_now(view, gang)
        return self.enforce(view, self.ranked)

    def between(self, view: View) -> Iterator[Action]:
        return self.fill(view, self.ranked)
