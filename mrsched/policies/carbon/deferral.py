"""The base of the policies that put jobs off to cleaner hours."""

from abc import abstractmethod
from bisect import insort
from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrsched import Action, Job, Stage, Task, View, WorkloadTraits
from mrsched.toolkit import HOUR_S, Gang, NonNegative, Positive, RoundOrder

HORIZON_H = 24 * 60  # no plan looks further ahead


def forecast_of(view: View, hours: int) -> list[float]:
    """Return the forecast. Without a carbon series, every hour is alike."""
    return [1.0] * hours if view.grid is None else view.grid.forecast(hours)


def hourly_forecast(view: View, until_s: float) -> tuple[list[float], list[float]]:
    """Return the forecast for each hour from now until then, and its seconds in that span."""
    now, hour = view.now, int(view.now // HOUR_S)
    hours = max(1, min(HORIZON_H, int(-(-until_s // HOUR_S)) - hour))
    lengths_s = [HOUR_S] * hours
    lengths_s[-1] = max(0.0, min(until_s - (hour + hours - 1) * HOUR_S, HOUR_S))
    lengths_s[0] = max(0.0, lengths_s[0] - (now - hour * HOUR_S))
    return forecast_of(view, hours), lengths_s


def _parallelism(job: Job, slots: int) -> float:
    """Return the job's work over its time on an idle cluster.

    That time is its longest path, or its work spread over all slots if that takes longer.
    """
    ends_s: dict[Stage, float] = {}
    device_s = 0.0
    for stage in job.stages:
        works_s = [stage.task(index).work_s for index in range(stage.size)]
        device_s += sum(works_s) * stage.width
        ends_s[stage] = max(works_s) + max((ends_s[p] for p, _ in stage.parents), default=0.0)
    alone_s = max(*ends_s.values(), device_s / slots)
    return job.remaining_s / alone_s if alone_s else 1.0


class DeferredGang(Gang):
    """A gang with a length and an allowed wait.

    `waits_s` are the waits allowed to a job shorter than `short_s`, and to any other.
    """

    def __init__(
        self, view: View, unit: Task | Job, short_s: float, waits_s: tuple[float, float]
    ) -> None:
        super().__init__(view, unit)
        self._pace = _parallelism(self.job, self.max_width) if self.is_batch else 1.0
        self.length_s = self.left_s
        self.is_long = self.length_s >= short_s
        self.wait_s = waits_s[self.is_long]
        # A full cluster serves the earliest first.
        self.due_s = view.now + self.length_s + self.wait_s
        self._holds = False
        self._held_s = self._since_s = 0.0

    @property
    def left_s(self) -> float:
        """Estimate its time to finish, on the devices that it asked for."""
        return self.remaining_s / self._pace

    def on_start(self, view: View) -> None:
        self._since_s, self._holds = view.now, True

    def on_stop(self, view: View) -> None:
        self._held_s, self._holds = self.held_s(view.now), False

    def on_change(self, view: View) -> None:
        self.on_stop(view)
        if self.devices:
            self.on_start(view)

    def held_s(self, now: float) -> float:
        """Return how long it has had devices."""
        return self._held_s + (now - self._since_s if self._holds else 0.0)


class DeferringOrder(RoundOrder[DeferredGang]):
    """Decides for each job on its own, on arrival and every hour, as if capacity had no limit."""

    on_batch_jobs: str | None = "holds back only tasks that have not started"
    """The end of the note on a workload with batch jobs, if it needs one."""

    def __init__(
        self, short_h: Positive = 2, short_wait_h: NonNegative = 6, long_wait_h: NonNegative = 24
    ) -> None:
        super().__init__(HOUR_S)
        self._short_s = short_h * HOUR_S
        self._waits_s = (short_wait_h * HOUR_S, long_wait_h * HOUR_S)
        self.ranked: list[DeferredGang] = []

    @abstractmethod
    def width_now(self, view: View, gang: DeferredGang) -> int:
        """Return how many devices the job should have until the next round."""

    def set_due(self, view: View, gang: DeferredGang) -> None:
        """Change a new job's `due_s`, by which it is then ranked."""

    def add_gang(self, view: View, unit: Task | Job) -> DeferredGang:
        gang = DeferredGang(view, unit, self._short_s, self._waits_s)
        self.set_due(view, gang)
        gang.target_width = self.width_now(view, gang)
        insort(self.ranked, gang, key=attrgetter("due_s"))
        return gang

    def remove_gang(self, gang: DeferredGang) -> None:
        self.ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[DeferredGang]:
        return self.ranked

    def plan_round(self, view: View) -> Iterator[Action]:
        for gang in self.ranked:
            gang.target_width = self.width_now(view, gang)
        return self.enforce(view, self.ranked)

    def between_rounds(self, view: View) -> Iterator[Action]:
        return self.fill(view, self.ranked, lazy=True)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs and self.on_batch_jobs:
            yield f"on jobs of many tasks it preempts nothing, and {self.on_batch_jobs}"
        if not workload.has_carbon:
            yield (
                "there is no [carbon] table, "
                "so no hour is cleaner than another and it puts nothing off"
            )
