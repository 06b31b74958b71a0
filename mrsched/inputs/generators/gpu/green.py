"""Training jobs in the shape of GREEN's evaluation (Xu et al., NSDI 2025)."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from mrsched.errors import suggest
from mrsched.inputs.generators.base import Generator
from mrsched.inputs.generators.gpu.models import MODELS, NOTE
from mrsched.inputs.limits import MAX_GENERATED_STAGES
from mrsched.inputs.settings import Count, NonNegative, Positive
from mrsched.model.randomness import stream
from mrsched.model.workload import JobSpec, StageSpec, Workload, at_efficient_width

_CLUSTER = {"nodes": 32, "devices": {"gpu": 2}, "restart_s": 30, "idle_w": 40, "price_per_h": 1}
_CLASS_LIMITS_S = (600.0, 3600.0, 36_000.0)
_SHORTEST_S, _LONGEST_S = 60.0, 37 * 3600.0
# The paper's percentages of jobs in each class, on its testbed and in its simulated year.
_CLASS_SHARES = {"testbed": (22, 30, 30, 18), "year": (16, 38, 36, 8)}


class GreenJobs(Generator):
    """The paper gives the count, the day and four classes of length; its trace is not public.

    The log-normal lengths have the Philly trace's median and 90th percentile.
    """

    jobs: Annotated[int, Field(ge=1, le=MAX_GENERATED_STAGES)] = 791
    over_s: NonNegative = 86_400.0
    median_s: Positive = 1144.0
    sigma: Positive = 1.8
    shortest_s: Positive = _SHORTEST_S
    longest_s: Positive = _LONGEST_S
    widths: Annotated[list[Count], Field(min_length=1)] | Literal["efficient"] = "efficient"
    lengths: Literal["testbed", "year", "lognormal"] = "testbed"
    models: Annotated[list[str], Field(min_length=1)] = Field(default=list(MODELS))
    static_w: NonNegative = 150.0

    @model_validator(mode="before")
    @classmethod
    def _lognormal_if_shaped(cls, given: Any) -> Any:
        shaped = isinstance(given, dict) and given.keys() & {"median_s", "sigma"}
        return {"lengths": "lognormal", **given} if shaped else given

    @field_validator("models")
    @classmethod
    def _built_in(cls, given: list[str]) -> list[str]:
        for name in given:
            if name not in MODELS:
                raise ValueError(f"{name!r} is unknown; {suggest(name, MODELS)}")
        return given

    @model_validator(mode="after")
    def _lengths_in_range(self) -> Self:
        if self.lengths == "lognormal" and not self.shortest_s <= self.median_s <= self.longest_s:
            raise ValueError("median_s should lie between shortest_s and longest_s")
        if self.shortest_s > self.longest_s:
            raise ValueError("shortest_s should be at most longest_s")
        return self

    def generate(self, seed: int) -> Workload:
        def draws(purpose: str) -> np.random.Generator:
            return stream(seed, "green", purpose)

        lengths_s = self._lengths_s(draws("lengths")).tolist()
        submits_s = np.sort(draws("arrivals").uniform(0, self.over_s, self.jobs)).tolist()
        asked = [1] if isinstance(self.widths, str) else self.widths
        widths = draws("widths").choice(asked, self.jobs).tolist()
        profiles = {name: replace(MODELS[name], static_w=self.static_w) for name in self.models}
        models = draws("models").choice(self.models, self.jobs).tolist()
        stages = [
            StageSpec("train", work_s, 1, width, profile=profiles[model])
            for work_s, width, model in zip(lengths_s, widths, models, strict=True)
        ]
        if self.widths == "efficient":
            stages = [at_efficient_width(stage) for stage in stages]
        jobs = [JobSpec(f"j{n}", submits_s[n], (stage,)) for n, stage in enumerate(stages)]
        notes = ["the jobs are synthetic: GREEN's trace is not public", NOTE]
        return Workload(jobs, notes=notes, cluster=_CLUSTER)

    def _lengths_s(self, draws: np.random.Generator) -> NDArray[np.float64]:
        """Draw lengths between the limits. Within each of the classes they are log-uniform."""
        limits_s = np.array([self.shortest_s, self.longest_s])
        if self.lengths == "lognormal":
            from scipy.special import ndtr, ndtri

            low, high = ndtr(np.log(limits_s / self.median_s) / self.sigma)
            shares = draws.uniform(low, high, self.jobs)
            return np.asarray(self.median_s * np.exp(self.sigma * ndtri(shares)))
        ends_s = min(self.shortest_s, _SHORTEST_S), max(self.longest_s, _LONGEST_S)
        edges = np.log([ends_s[0], *_CLASS_LIMITS_S, ends_s[1]])
        below = np.cumsum([0, *_CLASS_SHARES[self.lengths]])
        low, high = np.interp(np.log(limits_s), edges, below)
        return np.exp(np.interp(draws.uniform(low, high, self.jobs), below, edges))
