"""GREEN's aim with two more levers: power caps, and holding work back in dirty hours."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import attrgetter
from statistics import fmean
from typing import Annotated, NamedTuple

from pydantic import Field

from mrsched import Action, Cap, Job, Task, View, Wake, WorkloadTraits
from mrsched.policies.carbon.meter import MeteredGang, missing_input_notes
from mrsched.policies.carbon.tradeoff import Mode, Prices, best_mode, next_width
from mrsched.toolkit import HOUR_S, Count, Positive, RoundOrder

_CAP_SHARES = (0.9, 0.8, 0.7, 0.6)  # of the device's busy_w
_PROBE_S = 15.0
_HORIZON_H = 24


class _Relative(NamedTuple):
    """Speed and power under a cap, as shares of those without one."""

    speed: float
    power: float


class _ProfiledGang(MeteredGang):
    """Learns the speed and power of each width and cap by running under it."""

    def __init__(self, view: View, unit: Task | Job) -> None:
        super().__init__(view, unit)
        self.target_width = self.max_width if self.is_batch else self.min_width
        self.held_back = False
        self.cap_w: float | None = None  # in force
        self.wanted_cap_w: float | None = None
        self.probed = False
        self.trials: list[Mode] = []
        self.modes: list[Mode] = []
        self._widths: dict[int, Mode] = {}  # without a cap
        self._caps: dict[float | None, _Relative] = {None: _Relative(1.0, 1.0)}
        self._learnt_on = ""

    def on_start(self, view: View) -> None:
        super().on_start(view)
        self.cap_w = self.task.running[0].cap_w
        if self.kind != self._learnt_on:
            self._learnt_on, self.probed, self.wanted_cap_w = self.kind, False, None
            self.modes, self._widths, self._caps = [], {}, {None: _Relative(1.0, 1.0)}

    def observe(self, view: View) -> Mode | None:
        """Return how it has run since its last change, or None if it has barely begun."""
        run = self.task.running[0]
        working_s = view.now - run.start_s - run.overhead_s
        if working_s < 1.0 or (gained_s := run.gained_s) <= 0:
            return None
        return Mode(self.width, self.cap_w, gained_s / working_s, self.power_w)

    def learn_width(self, view: View, most: int) -> None:
        shares = self._caps.get(self.cap_w)
        if shares and self.width not in self._widths and (seen := self.observe(view)):
            speed, power_w = seen.speed / shares.speed, seen.power_w / shares.power
            self._widths[self.width] = Mode(self.width, None, speed, power_w)
            self._list_modes(most)

    def learn_caps(self, most: int) -> None:
        full = self._widths[self.width] = self.trials[0]
        for _, cap_w, speed, power_w in self.trials:
            self._caps[cap_w] = _Relative(speed / full.speed, power_w / full.power_w)
        self.probed = True
        self._list_modes(most)

    def _list_modes(self, most: int) -> None:
        widths = sorted(self._widths.values())
        if widths[-1].width < min(most, self.max_width):
            widths.append(next_width(widths))
        self.modes = [
            Mode(width, cap_w, speed * shares.speed, power_w * shares.power)
            for width, _, speed, power_w in widths
            for cap_w, shares in self._caps.items()
        ]


class GreenPlus(RoundOrder[_ProfiledGang]):
    """Sizes, caps or holds back each job by weighing its carbon against everyone's waiting.

    `dial` goes from fast (0) to clean. Like `green`, it never sees a job's length or curve.
    Jobs of many tasks are only ranked, by least footprint.
    """

    reads_estimates = False

    def __init__(
        self,
        dial: Annotated[float, Field(ge=0, lt=1)] = 0.9,
        caps: bool = True,
        timing: bool = True,
        max_gpus: Count = 8,
        round_s: Positive = 900,
    ) -> None:
        super().__init__(round_s)
        self._dial, self._caps, self._timing, self._max_gpus = dial, caps, timing, max_gpus
        self._ranked: list[_ProfiledGang] = []
        self._probing: list[_ProfiledGang] = []
        self._probe_at_s = 0.0
        self._relative = [1.0] * _HORIZON_H  # the mean intensity of the next 1, 2, ... hours
        self._queued = 0.0  # waiting jobs for each device

    def add_gang(self, view: View, unit: Task | Job) -> _ProfiledGang:
        job = _ProfiledGang(view, unit)
        place = next((n for n, other in enumerate(self._ranked) if other.footprint_g), None)
        self._ranked.insert(len(self._ranked) if place is None else place, job)
        return job

    def remove_gang(self, gang: _ProfiledGang) -> None:
        self._ranked.remove(gang)
        if gang in self._probing:
            self._probing.remove(gang)

    def ranking(self, view: View) -> Iterable[_ProfiledGang]:
        return self._ranked

    def _rank(self, view: View) -> None:
        for job in self.batch_jobs.values():
            job.read(view)
        self._ranked.sort(key=attrgetter("footprint_g"))

    def plan_round(self, view: View) -> Iterator[Action]:
        for job in self.running:
            job.read(view)
            job.learn_width(view, self._max_gpus)
        self._rank(view)
        self._look_ahead(view)
        yield from self.run_only(view, self._share_out(view))
        self._probing = [job for job in self.running if self._caps and job.modes and not job.probed]
        for job in self._probing:
            job.trials, job.wanted_cap_w = [], None
        yield from self._set_caps(view)
        yield from self._await_probe(view)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self._probing and view.now >= self._probe_at_s - 1e-6:
            self._probing = [job for job in self._probing if self._probe(view, job)]
            yield from self._await_probe(view)
        if self.batch_jobs and view.free():
            self._rank(view)
        yield from self.fill(view, self._ranked)
        yield from self._set_caps(view)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield (
                "on jobs of many tasks it preempts nothing, and only ranks them by least footprint"
            )
        yield from missing_input_notes(workload)

    def _look_ahead(self, view: View) -> None:
        capacity = sum(view.cluster.slots)
        asked = sum(job.min_width for job in self._ranked if not job.held_back)
        self._queued = max(0.0, 1 - capacity / max(asked, 1)) * len(self._ranked) / capacity
        if self._timing and view.grid and (usual := fmean(view.grid.typical(24))):
            totals = accumulate(view.grid.forecast(_HORIZON_H))
            self._relative = [total / hours / usual for hours, total in enumerate(totals, 1)]

    def _prices(self, view: View, job: _ProfiledGang) -> Prices:
        # With heavy-tailed lengths, a job's age is a fair guess at the time it has left.
        hours = min(_HORIZON_H - 1, int((view.now - job.arrived_s) / HOUR_S))
        watt = self._dial / (view.cluster.kinds[job.kind].busy_w or 1.0)
        delay = 1 - self._dial
        now, later = self._relative[0], self._relative[hours]
        return Prices(delay, delay * self._queued, watt * now, watt * later)

    def _share_out(self, view: View) -> dict[_ProfiledGang, str]:
        """Give each job its least width, lowest footprint first, and then share out the rest."""
        room = self.available(view)
        chosen: dict[_ProfiledGang, str] = {}
        wishes: dict[_ProfiledGang, int] = {}
        for job in self._ranked:
            if job.is_batch:
                job.reserve(view, room)
                continue
            job.target_width, job.held_back = job.min_width, False
            kind = next((kind for kind in job.kinds if room[kind] >= job.min_width), None)
            if kind is None:
                continue
            if job.modes and kind == job.kind:
                mode = best_mode(job.modes, self._prices(view, job))
                if mode is None:
                    job.target_width, job.held_back = 0, True
                    continue
                job.wanted_cap_w, wishes[job] = mode.cap_w, mode.width
            chosen[job] = kind
            room[kind] -= job.min_width
        for job, width in wishes.items():
            more = min(width - job.min_width, room[job.kind])
            room[job.kind] -= more
            job.target_width += more
        return chosen

    def _probe(self, view: View, job: _ProfiledGang) -> bool:
        """Note one cap's effect and ask for the next. Return False once the probing is over."""
        if not job.width or not job.adjustable or any(t.width != job.width for t in job.trials):
            job.wanted_cap_w = None
            return False
        if (seen := job.observe(view)) and seen.cap_w == job.wanted_cap_w:
            job.trials.append(seen)
            rated_w = view.cluster.kinds[job.kind].busy_w
            if not rated_w or len(job.trials) > len(_CAP_SHARES):
                job.learn_caps(self._max_gpus)
                modes = [mode for mode in job.modes if mode.width == job.width]
                mode = best_mode(modes, self._prices(view, job))
                job.wanted_cap_w = mode.cap_w if mode else None
                return False
            job.wanted_cap_w = rated_w * _CAP_SHARES[len(job.trials) - 1]
        return True

    def _await_probe(self, view: View) -> Iterator[Action]:
        if self._probing:
            self._probe_at_s = view.now + _PROBE_S
            yield Wake(self._probe_at_s)

    def _set_caps(self, view: View) -> Iterator[Action]:
        for job in [job for job in self.running if job.cap_w != job.wanted_cap_w]:
            if job.adjustable:
                job.on_stop(view)
                yield Cap(job.task, job.wanted_cap_w)
                job.on_start(view)
