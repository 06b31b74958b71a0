"""Google's Carbon-Intelligent Computing System (Radovanovic et al., IEEE TPWRS 2023)."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mrsched.inputs.settings import Share
from mrsched.model.carbon import DAY_S, HOUR_S
from mrsched.policies.parts.gang import Gang, Unit
from mrsched.policies.parts.rounds import RoundOrder
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.view import View


def hourly_caps(
    forecast: Sequence[float], demand: float, capacity: int, flexible: float
) -> list[int]:
    """Caps that hold a mean of `demand` devices, with its flexible share in the cleanest hours.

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

    def admit(self, view: View, unit: Unit) -> Gang:
        gang = Gang(view, unit)
        self._ranked[gang] = None
        self._asked += 0 if gang.pooled else gang.asked
        return gang

    def forget(self, gang: Gang) -> None:
        del self._ranked[gang]
        self._asked -= 0 if gang.pooled else gang.asked

    def prepare(self, view: View) -> Iterator[Action]:
        # While any job is live there is a round at midnight, so no interval spans two days.
        day, devices = int(self._counted_s // DAY_S), min(self._wanted, sum(view.cluster.slots))
        self._demand_s[day] = self._demand_s.get(day, 0.0) + devices * (view.now - self._counted_s)
        self._counted_s = view.now
        return super().prepare(view)

    def review(self, view: View) -> Iterable[Action]:
        self._wanted = self._asked + sum(job.devices + job.waiting for job in self.pooled)
        return super().review(view)

    def jobs(self, view: View) -> Iterator[Job]:
        left = self._cap(view) - self.busy() if self.pooled else 0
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

    def plan(self, view: View) -> Iterator[Action]:
        return self.enforce(view, self._ranked, self._cap(view))

    def between(self, view: View) -> Iterator[Action]:
        return self.fill(view, self._ranked, self._cap(view))
