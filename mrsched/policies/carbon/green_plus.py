"""GREEN's aim with two more levers: power caps, and holding work back in dirty hours."""

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate
from statistics import fmean
from typing import Annotated

from pydantic import Field

from mrsched import Action, Cap, Job, Task, View, Wake, WorkloadTraits
from mrsched.policies.carbon.meter import missing_input_notes
from mrsched.policies.carbon.profiler import ProfiledGang
from mrsched.policies.carbon.tradeoff import Mode, Prices, best_mode
from mrsched.toolkit import HOUR_S, Count, NonNegative, Positive, RoundOrder

_PROBE_S = 15.0
_HORIZON_H = 24

# These were chosen on GREEN's jobs, with other dates and seeds than those of the experiment.
_MOST_DELAYED = 2.0  # the jobs that a held device is taken to delay, while many queue
_FULL_BACKLOG = 0.45  # the demand beyond the cluster, as a share of it, that counts as many
_SHIFT_S = 200 * HOUR_S  # in the queue, for a device at `busy_w` and twice the day's intensity
_STAY_S = 4 * HOUR_S  # a running job's lead in the queue, which saves restarts
_PATIENCE = 0.01  # each such share of its life spent held back adds to the price of a job's delay


class GreenPlus(RoundOrder[ProfiledGang]):
    """Sizes, caps or holds back each job by weighing its carbon against everyone's waiting.

    `dial` goes from fast (0) to clean. Jobs that have had under `young_h` GPU-hours go first, by
    least footprint, and the others by arrival. Like `green`, it never sees a job's length or curve.
    Jobs of many tasks are only ranked.
    """

    reads_estimates = False

    def __init__(
        self,
        dial: Annotated[float, Field(ge=0, lt=1)] = 0.9,
        caps: bool = True,
        timing: bool = True,
        max_gpus: Count = 8,
        round_s: Positive = 1800,
        young_h: NonNegative = 1,
    ) -> None:
        super().__init__(round_s)
        self._dial, self._caps, self._timing, self._max_gpus = dial, caps, timing, max_gpus
        self._young_s = young_h * HOUR_S
        self._ranked: list[ProfiledGang] = []
        self._probing: dict[ProfiledGang, None] = {}
        self._held_back: dict[ProfiledGang, None] = {}  # in the last round
        self._probe_at_s = 0.0
        self._relative = [1.0] * _HORIZON_H  # the mean intensity of the next 1, 2, ... hours
        self._backlog = 0.0  # from none, to 1 for a full one

    def add_gang(self, view: View, unit: Task | Job) -> ProfiledGang:
        job = ProfiledGang(view, unit, self._max_gpus)
        turn = self._turn(job)
        behind = (n for n, other in enumerate(self._ranked) if self._turn(other) > turn)
        self._ranked.insert(next(behind, len(self._ranked)), job)
        return job

    def remove_gang(self, gang: ProfiledGang) -> None:
        self._ranked.remove(gang)
        self._probing.pop(gang, None)
        self._held_back.pop(gang, None)

    def ranking(self, view: View) -> Iterable[ProfiledGang]:
        return self._ranked

    def plan_round(self, view: View) -> Iterator[Action]:
        for job in self.running:
            job.read(view)
            job.learn_width(view)
        for job in self._held_back:
            job.target_width = job.size
        self._held_back.clear()
        self._look_ahead(view)
        self._rank(view)
        yield from self.run_only(view, self._share_out(view))
        if self._caps:
            self._probing |= {job: None for job in self.running if job.modes and not job.probed}
        yield from self._set_caps(view)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self.batch_jobs and view.free():
            self._rank(view)
        yield from self.fill(view, self._ranked, lazy=True)
        yield from self._set_caps(view)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and only ranks them"
        yield from missing_input_notes(workload)

    def _look_ahead(self, view: View) -> None:
        capacity, asked = sum(view.cluster.slots), 0
        for job in self._ranked:
            asked += job.target_width
            if asked > 2 * capacity * (1 + _FULL_BACKLOG):  # well past a full backlog
                break
        self._backlog = min(1.0, max(0.0, asked / capacity - 1) / _FULL_BACKLOG)
        if self._timing and view.grid and (usual := fmean(forecast := view.grid.forecast(24))):
            totals = accumulate(forecast)
            self._relative = [total / hours / usual for hours, total in enumerate(totals, 1)]

    def _rank(self, view: View) -> None:
        for job in self.batch_jobs.values():
            job.read(view)
        self._ranked.sort(key=self._turn)

    def _turn(self, job: ProfiledGang) -> tuple[float, float]:
        """Return a job's rank. The more an old one draws, the more it yields in dirty hours."""
        if not job.is_old:
            if job.job.served_s < self._young_s:
                return job.footprint_g, job.arrived_s
            job.is_old = True
        turn_s = job.arrived_s + _SHIFT_S * (self._relative[0] - 1) * job.draw
        return math.inf, turn_s - _STAY_S if job.width else turn_s

    def _share_out(self, view: View) -> dict[ProfiledGang, str]:
        """Give each job in turn its best mode, among the widths that are left."""
        room = self.available(view)
        chosen: dict[ProfiledGang, str] = {}
        for job in self._ranked:
            if not any(room.values()):
                break
            if job.is_batch:
                job.reserve(view, room)
                continue
            if not (kind := next((k for k in job.kinds if room[k] >= job.min_width), None)):
                continue
            modes = [mode for mode in job.modes if mode.width <= room[kind] and kind == job.kind]
            mode = self._best(view, job, modes) if modes else None
            if mode and self._should_wait(view, job, mode):
                job.target_width, job.held_back_s = 0, job.held_back_s + self.round_s
                self._held_back[job] = None
                continue
            if mode and job not in self._probing:
                job.wanted_cap_w = mode.cap_w
            job.target_width = mode.width if mode else job.min_width
            chosen[job] = kind
            room[kind] -= job.target_width
        return chosen

    def _best(self, view: View, job: ProfiledGang, modes: list[Mode]) -> Mode:
        delay, watt = 1 - self._dial, self._dial / job.rated_w(view) * self._relative[0]
        prices = Prices(delay, delay * _MOST_DELAYED * self._backlog, watt)
        # With heavy-tailed lengths, twice what a job has had is a fair guess at what it has left.
        left_s = max(self.round_s, 2 * job.job.served_s / job.size)
        return best_mode(modes, prices, job.width, view.cluster.restart_s / left_s)

    def _should_wait(self, view: View, job: ProfiledGang, mode: Mode) -> bool:
        """Return whether cleaner hours are worth the wait. They never are while jobs queue."""
        age_s = max(view.now - job.arrived_s, self.round_s)
        later = self._relative[min(_HORIZON_H - 1, int(age_s / HOUR_S))]
        saving = self._dial * (self._relative[0] - later) * mode.power_w / job.rated_w(view)
        held_share = (job.held_back_s + self.round_s) / age_s
        return not self._backlog and saving > (1 - self._dial) * (1 + held_share / _PATIENCE)

    def _set_caps(self, view: View) -> Iterator[Action]:
        """Take the next step of the probes if it is due, and bring the caps into force."""
        if view.now >= self._probe_at_s - 1e-6:
            for job in [job for job in self._probing if not job.probe(view)]:
                del self._probing[job]
                if job.probed:
                    modes = [mode for mode in job.modes if mode.width == job.width]
                    job.wanted_cap_w = self._best(view, job, modes).cap_w
            if self._probing:
                self._probe_at_s = view.now + _PROBE_S
                yield Wake(self._probe_at_s)
        for job in [job for job in self.running if job.cap_w != job.wanted_cap_w]:
            if job.adjustable:
                job.on_stop(view)
                yield Cap(job.task, job.wanted_cap_w)
                job.on_start(view)
