"""Google's Carbon-Intelligent Computing System (Radovanovic et al., IEEE TPWRS 2023)."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.toolkit import HOUR_S, Gang, RoundOrder, Share

DAY_S = 24 * HOUR_S


def hourly_caps(
    forecast: Sequence[float], demand: float, capacity: int, flexible: float
) -> list[int]:
    """Return caps that allow a mean of `demand` devices, its flexible share in the cleanest hours.

    The cleanest hour is never capped, so that the widest job can run.
    """
    floor = (1 - flexible) * demand
    left = flexible * demand * len(forecast)
    caps = [0] * len(forecast)
    for rank, hour in enumerate(sorted(range(len(forecast)), key=forecast.__getitem__)):
        extra = min(capacity - floor, max(left, 0.0)) if rank else capacity - floor
        caps[hour] = math.ceil(floor + extra - 1e-9)
        left -= extra
    return caps


class Cics(RoundOrder[Gang]):
    """Hourly caps on capacity that keep the day's total and favour clean hours. Serves by arrival.

    A day's total is the day before's demand, so the first day has no caps, and neither has a
    cluster that is always full.
    """

    reads_estimates = False

    def __init__(self, flexible: Share = 0.5) -> None:
        super().__init__(HOUR_S)
        self._flexible = flexible
        self._ranked: dict[Gang, None] = {}
        self._asked = 0  # by training tasks
        self._wanted = 0  # by all, since `_counted_s`
        self._demand_s: dict[int, float] = {}  # device-seconds asked for, by day
        self._counted_s = 0.0
        self._caps: dict[int, int] = {}  # by hour

    def add_gang(self, view: View, unit: Task | Job) -> Gang:
        gang = Gang(view, unit)
        self._ranked[gang] = None
        self._asked += 0 if gang.is_batch else gang.requested_width
        return gang

    def remove_gang(self, gang: Gang) -> None:
        del self._ranked[gang]
        self._asked -= 0 if gang.is_batch else gang.requested_width

    def prepare(self, view: View) -> Iterator[Action]:
        # While any job is live there is a round at midnight, so no interval spans two days.
        day, devices = int(self._counted_s // DAY_S), min(self._wanted, sum(view.cluster.slots))
        self._demand_s[day] = self._demand_s.get(day, 0.0) + devices * (view.now - self._counted_s)
        self._counted_s = view.now
        return super().prepare(view)

    def review(self, view: View) -> Iterable[Action]:
        self._wanted = self._asked + sum(job.devices + job.waiting for job in self.batch_jobs)
        return super().review(view)

    def jobs(self, view: View) -> Iterator[Job]:
        left = self._cap(view) - self.busy_devices() if self.batch_jobs else 0
        for job in super().jobs(view) if left > 0 else ():
            if any(stage.width <= left for stage in job.ready_stages):
                yield job

    def _cap(self, view: View) -> int:
        capacity = sum(view.cluster.slots)
        if view.grid is None:
            return capacity
        hour = int(view.now // HOUR_S)
        if hour not in self._caps:
            demand = self._demand_s.get(hour // 24 - 1, 0.0) / DAY_S or capacity
            forecast = view.grid.forecast(24 - hour % 24)
            caps = hourly_caps(forecast, demand, capacity, self._flexible)
            self._caps = dict(enumerate(caps, hour))
        return self._caps[hour]

    def plan_round(self, view: View) -> Iterator[Action]:
        return self.enforce(view, self._ranked, self._cap(view))

    def between_rounds(self, view: View) -> Iterator[Action]:
        return self.fill(view, self._ranked, self._cap(view), lazy=True)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield (
                "on jobs of many tasks it preempts nothing, "
                "and holds back only tasks that have not started"
            )
        if not workload.has_carbon:
            yield (
                "there is no [carbon] table, "
                "so no hour is cleaner than another and it puts nothing off"
            )
