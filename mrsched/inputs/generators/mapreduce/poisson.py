"""A stream of map-only jobs with Poisson arrivals."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mrsched.inputs.generators.base import Generator
from mrsched.inputs.limits import MAX_GENERATED_STAGES, MAX_TASKS, excess
from mrsched.inputs.settings import Count, NonNegative, Positive, Whole
from mrsched.model.randomness import stream
from mrsched.model.workload import JobSpec, StageSpec, Workload


class PoissonJobs(Generator):
    """Jobs of `tasks` tasks, or of a size drawn from that list by `shares`.

    With a list of rates, the jobs are divided into as many equal phases, each at its own rate.
    """

    jobs: Annotated[int, Field(ge=0, le=MAX_GENERATED_STAGES)] = 100
    jobs_per_s: Positive | Annotated[list[Positive], Field(min_length=1)] = 0.1
    tasks: Count | Annotated[list[Count], Field(min_length=1)] = 1
    shares: list[Positive] | None = None
    work_s: NonNegative = 10.0
    distribution: Literal["constant", "uniform", "exponential"] = "constant"
    input_bytes: Whole = 0

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.shares is not None and len(self.shares) != np.size(self.tasks):
            raise ValueError("shares needs one entry for each entry of tasks")
        sizes = np.atleast_1d(self.tasks).astype(float)
        tasks = max(self.jobs * np.average(sizes, weights=self.shares), sizes.max())
        if cause := excess(round(tasks), MAX_TASKS, "tasks"):
            raise ValueError(cause)
        return self

    def generate(self, seed: int) -> Workload:
        rates = np.atleast_1d(self.jobs_per_s)
        phases = np.arange(self.jobs) * len(rates) // max(1, self.jobs)
        gaps_s = stream(seed, "arrivals").exponential(size=self.jobs) / rates[phases]
        chances = None if self.shares is None else np.array(self.shares) / sum(self.shares)
        sizes = stream(seed, "sizes").choice(np.atleast_1d(self.tasks), self.jobs, p=chances)
        draws, total = stream(seed, "work"), int(sizes.sum())
        factors = np.ones(total)
        if self.distribution == "uniform":
            factors = draws.uniform(0.5, 1.5, total)
        elif self.distribution == "exponential":
            factors = draws.exponential(size=total)
        work_s = (self.work_s * factors).tolist()
        jobs: list[JobSpec] = []
        end = 0
        for submit_s, size in zip(np.cumsum(gaps_s).tolist(), sizes.tolist(), strict=True):
            end += size
            maps = StageSpec("map", work_s[end - size : end], size, input_bytes=self.input_bytes)
            jobs.append(JobSpec(f"j{len(jobs) + 1}", submit_s, [maps]))
        return Workload(jobs)
