"""GREEN: carbon-efficient scheduling for machine-learning clusters (Xu et al., NSDI 2025)."""

from collections.abc import Iterable, Iterator
from statistics import fmean, median
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Running, Task, View, WorkloadTraits
from mrsched.policies.carbon.meter import MeteredGang, missing_input_notes
from mrsched.toolkit import Count, Positive, RoundOrder, Share


def adapted_gamma(gamma: float, queued: int, capacity: int) -> float:
    """Return gamma, raised towards 1 as the waiting jobs ask for more GPUs."""
    return gamma + (1 - gamma) * queued / (queued + capacity)


def scaled_power(power_w: float, least_w: float, most_w: float, mu: float) -> float:
    """Return P*: a job's power, with the range of all jobs' powers mapped to [1, mu]."""
    return 1 + (mu - 1) * (power_w - least_w) / (most_w - least_w) if most_w > least_w else 1.0


def shifting(scaled: float, above_median: bool, clean: bool, mirror: bool) -> float:
    """Return the shifting factor. Below 1 it brings a job forward.

    That happens to high-power jobs in clean hours and, with `mirror`, to the others in dirty hours.
    """
    if not above_median and not mirror:
        return 1.0
    return 1 / scaled if clean == above_median else scaled


def priority(footprint_g: float, degradation: float, shift: float) -> float:
    """Return a job's priority. The lowest runs first."""
    return footprint_g / degradation * shift


class _GreenGang(MeteredGang):
    first_efficiency = 0.0
    degradation = 1.0
    wave = 0  # the tasks that a batch job has finished since its own last round

    def on_task_done(self, view: View, run: Running) -> None:
        super().on_task_done(view, run)
        self.wave += run.width


class Green(RoundOrder[_GreenGang]):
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
        mirror: bool = True,
        adaptive: bool = True,
        progress: bool = True,
        rank_upper: bool = True,
        min_gpus: Count = 1,
    ) -> None:
        super().__init__(round_s)
        if min_gpus > max_gpus:
            raise ValueError("min_gpus should be at most max_gpus")
        self._rank_upper, self._min_gpus = rank_upper, min_gpus
        self._mu, self._gamma, self._upper_share, self._max_gpus = mu, gamma, upper_share, max_gpus
        self.borrow, self._mirror = borrow, mirror
        self._adaptive, self._progress = adaptive, progress
        self._upper: dict[_GreenGang, None] = {}  # by arrival
        self._lower: dict[_GreenGang, None] = {}  # as ranked in the last round
        self._ranked: list[_GreenGang] = []

    def add_gang(self, view: View, unit: Task | Job) -> _GreenGang:
        job = _GreenGang(view, unit)
        job.target_width = max(job.min_width, min(self._min_gpus, job.max_width))
        self._upper[job] = None
        return job

    def remove_gang(self, gang: _GreenGang) -> None:
        del (self._upper if gang in self._upper else self._lower)[gang]
        if gang in self._ranked:
            self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[_GreenGang]:
        return self._ranked

    def plan_round(self, view: View) -> Iterator[Action]:
        gamma, room = self._gamma_now(view), self.available(view)
        for job in self.running:
            job.read(view)
            self._judge(job, gamma, room[job.kind])
        if not self.running:  # nodes may have gone, and a size with them
            for job in self.waiting:
                if not job.is_batch:
                    job.target_width = max(
                        job.min_width, min(job.target_width, max(room[k] for k in job.kinds))
                    )
        self._end_waves(view)
        self._rank_lower(view)
        first, others = self._split_upper(view, 0, list(self._upper))
        if not self.borrow:
            yield from self.stop(view, others)
        self._ranked = [*first, *self._lower, *(others if self.borrow else ())]
        yield from self.enforce(view, self._ranked)

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self.batch_jobs and self._end_waves(view):
            self._rank_lower(view)
        if not self.waiting or not view.free():
            return
        held = sum(job.width for job in self.running if job in self._upper)
        first, others = self._split_upper(view, held, [j for j in self._upper if not j.width])
        self._ranked = [*first, *self._lower, *(others if self.borrow else ())]
        yield from self.fill(view, self._ranked)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and scales their share of the slots"
        yield from missing_input_notes(workload)

    def _gamma_now(self, view: View) -> float:
        if not self._adaptive:
            return self._gamma
        queued = sum(max(0, job.target_width - job.devices) for job in self.waiting)
        return adapted_gamma(self._gamma, queued, sum(view.cluster.slots))

    def _end_waves(self, view: View) -> bool:
        """Judge the batch jobs that have finished a wave. Return whether any finished a task."""
        jobs = dict.fromkeys(run.task.job for run in view.finished)
        finishing = [self.batch_jobs[job] for job in jobs if job in self.batch_jobs]
        for job in finishing:
            if job.wave >= job.target_width:
                job.wave, job.size = 0, job.target_width
                self._judge(job, self._gamma_now(view), job.max_width)
                if job.target_width > job.size:
                    job.resized(job.target_width)
        return bool(finishing)

    def _judge(self, job: _GreenGang, gamma: float, room: int) -> None:
        """Grow the job or move it to the lower queue: the paper's efficiency optimiser."""
        if not (efficiency := job.efficiency(self._progress)):
            return
        job.first_efficiency = job.first_efficiency or efficiency
        job.degradation = efficiency / job.first_efficiency
        if job not in self._upper or job.target_width != job.size:
            return
        if job.degradation >= gamma - 1e-9 and job.size < min(job.max_width, self._max_gpus, room):
            job.target_width += 1
        else:
            del self._upper[job]
            self._lower[job] = None

    def _rank_lower(self, view: View) -> None:
        """Sort the lower queue: the paper's footprint optimiser."""
        for job in self.batch_jobs.values():
            if job in self._lower:
                job.read(view)
        powers_w = [job.power_w for job in self._lower] or [0.0]
        least_w, median_w, most_w = min(powers_w), median(powers_w), max(powers_w)
        grid = view.grid
        mu = 1.0 if grid is None else self._mu
        clean = grid is not None and grid.now_g_per_kwh < fmean(grid.typical(24))

        def rank(job: _GreenGang) -> float:
            scaled = scaled_power(job.power_w, least_w, most_w, mu)
            shift = shifting(scaled, job.power_w > median_w, clean, self._mirror)
            return priority(job.footprint_g, job.degradation, shift)

        self._lower = dict.fromkeys(sorted(self._lower, key=rank))

    def _split_upper(
        self, view: View, held: int, jobs: list[_GreenGang]
    ) -> tuple[list[_GreenGang], list[_GreenGang]]:
        """Return the jobs within the upper queue's share, and those beyond it.

        One job is always within it, however wide. If not all are, those that have not yet been
        measured go first, and then the least degraded.
        """
        quota = self._upper_share * sum(view.cluster.slots) + 1e-9
        if self._rank_upper and held + sum(job.target_width for job in jobs) > quota:
            jobs.sort(key=lambda job: (job.first_efficiency > 0, -round(job.degradation, 9)))
        first, others = [], []
        for place, job in enumerate(jobs):
            if held and held + 1 > quota:
                others += jobs[place:]
                break
            if held and held + job.target_width > quota:
                others.append(job)
            else:
                first.append(job)
                held += job.target_width
        return first, others
