"""GREEN: carbon-efficient scheduling for machine-learning clusters (Xu et al., NSDI 2025)."""

from collections.abc import Iterable, Iterator
from statistics import fmean, median
from typing import Annotated

from pydantic import Field

from mrsched.inputs.settings import Count, Positive, Share
from mrsched.policies.carbon.meter import Metered
from mrsched.policies.parts.gang import Unit
from mrsched.policies.parts.rounds import RoundOrder
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Running
from mrsched.scheduler.view import View


def adapted_gamma(gamma: float, queued: int, capacity: int) -> float:
    """The more GPUs that waiting jobs ask for, the less efficiency a job may lose by growing."""
    return gamma + (1 - gamma) * queued / (queued + capacity)


def scaled_power(power_w: float, least_w: float, most_w: float, mu: float) -> float:
    """P*: a job's power, with the range of all jobs' mapped to [1, mu]."""
    return 1 + (mu - 1) * (power_w - least_w) / (most_w - least_w) if most_w > least_w else 1.0


def shifting(scaled: float, above_median: bool, clean: bool, mirror: bool) -> float:
    """Below 1 it brings a job forward: hungry jobs in clean hours, others in dirty ones."""
    if not above_median and not mirror:
        return 1.0
    return 1 / scaled if clean == above_median else scaled


def priority(footprint_g: float, degradation: float, shift: float) -> float:
    """The lowest runs first."""
    return footprint_g / degradation * shift


class _Job(Metered):
    first_efficiency = 0.0
    degradation = 1.0
    wave = 0  # the tasks that a pooled job has finished since its own last round

    def completed(self, view: View, run: Running) -> None:
        super().completed(view, run)
        self.wave += run.width


class Green(RoundOrder[_Job]):
    """Grows new jobs while they stay energy-efficient, then ranks them by carbon footprint.

    It sees progress and power as they happen, and never a job's length or scaling curve. A job
    of many tasks grows its share of the slots instead, once for each wave of that many tasks.
    """

    reads_estimates = False

    def __init__(
        self,
        mu: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 2.0,
        gamma: Share = 0.9,
        upper_share: Annotated[float, Field(gt=0, le=1)] = 0.3,
        max_gpus: Count = 8,
        round_s: Positive = 1800,
        borrow: bool = True,
        mirror: bool = False,
        adaptive: bool = False,
        progress: bool = True,
    ) -> None:
        super().__init__(round_s)
        self._mu, self._gamma, self._upper_share, self._max_gpus = mu, gamma, upper_share, max_gpus
        self.borrow, self._mirror = borrow, mirror
        self._adaptive, self._progress = adaptive, progress
        self._upper: dict[_Job, None] = {}  # by arrival
        self._lower: dict[_Job, None] = {}  # as ranked in the last round
        self._ranked: list[_Job] = []

    def admit(self, view: View, unit: Unit) -> _Job:
        job = _Job(view, unit)
        self._upper[job] = None
        return job

    def forget(self, gang: _Job) -> None:
        del (self._upper if gang in self._upper else self._lower)[gang]

    def ranking(self, view: View) -> Iterable[_Job]:
        return self._ranked

    def plan(self, view: View) -> Iterator[Action]:
        gamma, room = self._gamma_now(view), self.room(view)
        for job in self.running:
            job.read(view)
            self._judge(job, gamma, room[job.kind])
        if not self.running:  # nodes may have gone, and a size with them
            for job in self.waiting:
                if not job.pooled:
                    job.want = max(job.least, min(job.want, max(room[k] for k in job.kinds)))
        self._end_waves(view)
        self._rank_lower(view)
        first, others = self._split_upper(view, 0, list(self._upper))
        if not self.borrow:
            yield from self.stop(view, others)
        self._ranked = [*first, *self._lower, *(others if self.borrow else ())]
        yield from self.enforce(view, self._ranked)

    def between(self, view: View) -> Iterator[Action]:
        if self.pooled and self._end_waves(view):
            self._rank_lower(view)
        if not self.waiting or not view.free():
            return
        held = sum(job.width for job in self.running if job in self._upper)
        first, others = self._split_upper(view, held, [j for j in self._upper if not j.width])
        self._ranked = [*first, *self._lower, *(others if self.borrow else ())]
        yield from self.fill(view, self._ranked)

    def _gamma_now(self, view: View) -> float:
        if not self._adaptive:
            return self._gamma
        queued = sum(max(0, job.want - job.devices) for job in self.waiting)
        return adapted_gamma(self._gamma, queued, sum(view.cluster.slots))

    def _end_waves(self, view: View) -> bool:
        """Hold the rounds of pooled jobs. True if a task of any has just finished."""
        jobs = dict.fromkeys(run.task.job for run in view.finished)
        pooled = [self.pooled[job] for job in jobs if job in self.pooled]
        for job in pooled:
            if job.wave >= job.want:
                job.wave, job.size = 0, job.want
                self._judge(job, self._gamma_now(view), job.most)
                if job.want > job.size:
                    job.resized(job.want)
        return bool(pooled)

    def _judge(self, job: _Job, gamma: float, room: int) -> None:
        """The efficiency optimiser."""
        if not (efficiency := job.efficiency(self._progress)):
            return
        job.first_efficiency = job.first_efficiency or efficiency
        job.degradation = efficiency / job.first_efficiency
        if job not in self._upper or job.want != job.size:
            return
        if job.degradation >= gamma - 1e-9 and job.size < min(job.most, self._max_gpus, room):
            job.want += 1
        else:
            del self._upper[job]
            self._lower[job] = None

    def _rank_lower(self, view: View) -> None:
        """The footprint optimiser."""
        for job in self.pooled.values():
            job.read(view)
        powers_w = [job.power_w for job in self._lower] or [0.0]
        least_w, median_w, most_w = min(powers_w), median(powers_w), max(powers_w)
        grid = view.grid
        mu = 1.0 if grid is None else self._mu
        clean = grid is not None and grid.now_g_per_kwh < fmean(grid.typical(24))

        def rank(job: _Job) -> float:
            scaled = scaled_power(job.power_w, least_w, most_w, mu)
            shift = shifting(scaled, job.power_w > median_w, clean, self._mirror)
            return priority(job.footprint_g, job.degradation, shift)

        self._lower = dict.fromkeys(sorted(self._lower, key=rank))

    def _split_upper(
        self, view: View, held: int, jobs: list[_Job]
    ) -> tuple[list[_Job], list[_Job]]:
        """The jobs within the upper queue's share, and those beyond it.

        One job is always within it, however wide.
        """
        quota = self._upper_share * sum(view.cluster.slots) + 1e-9
        first, others = [], []
        for place, job in enumerate(jobs):
            if held and held + 1 > quota:
                others += jobs[place:]
                break
            if held and held + job.want > quota:
                others.append(job)
            else:
                first.append(job)
                held += job.want
        return first, others
