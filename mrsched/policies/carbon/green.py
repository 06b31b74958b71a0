"""GREEN: carbon-efficient scheduling for machine-learning clusters (Xu et al., NSDI 2025)."""

from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from statistics import fmean, median
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Task, View, WorkloadTraits
from mrsched.policies.carbon.meter import missing_input_notes
from mrsched.policies.carbon.upper_queue import GreenGang, UpperQueue, not_running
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


class Green(RoundOrder[GreenGang]):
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
        self._min_gpus = min_gpus
        self._mu, self._gamma, self._upper_share, self._max_gpus = mu, gamma, upper_share, max_gpus
        self.borrow, self._mirror = borrow, mirror
        self._adaptive, self._progress = adaptive, progress
        self._upper = UpperQueue(rank_upper)
        self._lower: dict[GreenGang, None] = {}  # as ranked in the last round
        self._ranked: list[GreenGang] = []  # kept only while there are batch jobs

    def add_gang(self, view: View, unit: Task | Job) -> GreenGang:
        job = GreenGang(view, unit, self._upper)
        job.target_width = max(job.min_width, min(self._min_gpus, job.max_width))
        self._upper.add(job)
        return job

    def remove_gang(self, gang: GreenGang) -> None:
        if gang in self._lower:
            del self._lower[gang]
        else:
            self._upper.remove(gang)
        if not self.batch_jobs:
            self._ranked = []
        elif gang in self._ranked:
            self._ranked.remove(gang)

    def ranking(self, view: View) -> Iterable[GreenGang]:
        if self.batch_jobs:
            return self._ranked
        first, others = self._upper.split(self._quota(view), waiting_only=False)
        return list(self._in_turn(first, self._lower, others))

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
        within, others = self._upper.split(self._quota(view), waiting_only=False)
        first = list(within)
        if not self.borrow:
            yield from self.stop(view, [job for job in others if job.width])
        yield from self.enforce(view, self._in_turn(first, self._lower, others))

    def between_rounds(self, view: View) -> Iterator[Action]:
        if self.batch_jobs and self._end_waves(view):
            self._rank_lower(view)
        if not self.waiting or not view.free():
            return
        first, others = self._upper.split(self._quota(view), waiting_only=True)
        ranked = self._in_turn(first, not_running(self._lower), others)
        yield from self.fill(view, ranked, lazy=True)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and scales their share of the slots"
        yield from missing_input_notes(workload)

    def _quota(self, view: View) -> float:
        return self._upper_share * sum(view.cluster.slots) + 1e-9

    def _in_turn(
        self, first: Iterable[GreenGang], lower: Iterable[GreenGang], others: Iterable[GreenGang]
    ) -> Iterable[GreenGang]:
        """Join the parts of a ranking, and keep it if the placement has batch jobs to serve."""
        ranked: Iterable[GreenGang] = chain(first, lower, others if self.borrow else ())
        if self.batch_jobs:
            ranked = self._ranked = list(ranked)
        return ranked

    def _gamma_now(self, view: View) -> float:
        if not self._adaptive:
            return self._gamma
        queued = sum(map(attrgetter("target_width"), self.waiting))
        queued -= sum(min(job.target_width, job.devices) for job in self.batch_jobs.values())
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

    def _judge(self, job: GreenGang, gamma: float, room: int) -> None:
        """Grow the job or move it to the lower queue: the paper's efficiency optimiser."""
        if not (efficiency := job.efficiency(self._progress)):
            return
        job.first_efficiency = job.first_efficiency or efficiency
        job.degradation = efficiency / job.first_efficiency
        if job in self._lower:
            return
        self._upper.move(job)
        if job.target_width != job.size:
            return
        if job.degradation >= gamma - 1e-9 and job.size < min(job.max_width, self._max_gpus, room):
            job.target_width += 1
        else:
            self._upper.remove(job)
            self._lower[job] = None

    def _rank_lower(self, view: View) -> None:
        """Sort the lower queue: the paper's footprint optimiser."""
        for job in self.batch_jobs.values():
            if job in self._lower:
                job.read(view)
        powers_w = sorted([job.power_w for job in self._lower]) or [0.0]
        least_w, median_w, most_w = powers_w[0], median(powers_w), powers_w[-1]
        grid = view.grid
        mu = 1.0 if grid is None else self._mu
        clean = grid is not None and grid.now_g_per_kwh < fmean(grid.typical(24))
        shifts = {
            power_w: shifting(
                scaled_power(power_w, least_w, most_w, mu), power_w > median_w, clean, self._mirror
            )
            for power_w in set(powers_w)
        }

        def rank(job: GreenGang) -> float:
            return priority(job.footprint_g, job.degradation, shifts[job.power_w])

        self._lower = dict.fromkeys(sorted(self._lower, key=rank))
