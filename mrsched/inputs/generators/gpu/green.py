"""A day of training jobs in the shape of GREEN's evaluation (Xu et al., NSDI 2025)."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mrsched.inputs.generators.base import Generator
from mrsched.inputs.generators.gpu.models import MODELS, NOTE
from mrsched.inputs.limits import MAX_GENERATED_STAGES
from mrsched.inputs.settings import Count, NonNegative, Positive
from mrsched.model.randomness import stream
from mrsched.model.workload import JobSpec, StageSpec, Workload

_CLUSTER = {"nodes": 32, "devices": {"gpu": 2}, "restart_s": 30, "idle_w": 40, "price_per_h": 1}


class GreenJobs(Generator):
    """The paper gives the count, the day and the range of lengths; its trace is not public.

    Lengths are log-normal, with the Philly trace's median and 90th percentile. Widths are drawn
    evenly from a list, which is the mix of the Tiresias simulator's sample trace.
    """

    jobs: Annotated[int, Field(ge=1, le=MAX_GENERATED_STAGES)] = 791
    over_s: NonNegative = 86_400.0
    median_s: Positive = 1144.0
    sigma: Positive = 1.8
    shortest_s: Positive = 60.0
    longest_s: Positive = 37 * 3600.0
    widths: Annotated[list[Count], Field(min_length=1)] = Field(default=[1, 1, 1, 2, 4, 8])

    @model_validator(mode="after")
    def _median_in_range(self) -> Self:
        if not self.shortest_s <= self.median_s <= self.longest_s:
            raise ValueError("median_s should lie between shortest_s and longest_s")
        return self

    def generate(self, seed: int) -> Workload:
        from scipy.special import ndtr, ndtri

        def draws(purpose: str) -> np.random.Generator:
            return stream(seed, "green", purpose)

        bounds = np.array([self.shortest_s, self.longest_s])
        low, high = ndtr(np.log(bounds / self.median_s) / self.sigma)
        shares = draws("lengths").uniform(low, high, self.jobs)
        lengths_s = (self.median_s * np.exp(self.sigma * ndtri(shares))).tolist()
        submits_s = np.sort(draws("arrivals").uniform(0, self.over_s, self.jobs)).tolist()
        widths = draws("widths").choice(self.widths, self.jobs).tolist()
        models = draws("models").choice(list(MODELS), self.jobs).tolist()
        jobs = [
            JobSpec(
                f"j{n}", submit_s, (StageSpec("train", work_s, 1, width, profile=MODELS[model]),)
            )
            for n, (submit_s, work_s, width, model) in enumerate(
                zip(submits_s, lengths_s, widths, models, strict=True)
            )
        ]
        notes = ["the jobs are synthetic: GREEN's trace is not public", NOTE]
        return Workload(jobs, notes=notes, cluster=_CLUSTER)
