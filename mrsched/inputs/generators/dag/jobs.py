"""Random DAG jobs on servers with CPUs, GPUs, FPGAs and DSPs: the set-up of the JEDERL paper."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mrsched.inputs.generators.base import Generator
from mrsched.inputs.generators.dag.platforms import KINDS, PLATFORMS
from mrsched.inputs.generators.dag.shapes import SHAPES
from mrsched.inputs.limits import MAX_GENERATED_STAGES
from mrsched.inputs.settings import NonNegative, Positive
from mrsched.model.cluster import MB
from mrsched.model.randomness import stream
from mrsched.model.workload import JobSpec, StageSpec, Workload

_TASKS_PER_JOB = 501 / 25
_BANDWIDTH_MB_S = 125.0
_TASK_SHARES = dict(zip(KINDS, (0.3, 0.3, 0.2, 0.2), strict=True))


class DagJobs(Generator):
    jobs: Annotated[int, Field(ge=1, le=100_000)] = 25
    tasks: Annotated[int, Field(ge=1, le=MAX_GENERATED_STAGES)] | None = None  # in all
    servers: Annotated[int, Field(ge=1, le=10_000)] = 5
    shape: Literal["layered", "fork_join", "chain", "out_tree", "in_tree", "mixed"] = "layered"
    mean_work_s: Positive = 10.0
    transfer_ratio: NonNegative = 0.5  # an edge's mean transfer time over `mean_work_s`
    mean_gap_s: NonNegative = 0.0  # between Poisson arrivals; 0 is one batch
    other_kind_slowdown: Annotated[float, Field(ge=1)] | None = None  # None: own kind only
    platform: Literal["paper", "random", "identical"] = "paper"
    work_sigma: Annotated[NonNegative, Field(le=5)] = 0.0  # of each job's and task's factor
    instances: Annotated[int, Field(ge=1, le=100_000)] = 1  # the most copies of a task

    @model_validator(mode="after")
    def _enough_tasks(self) -> Self:
        if self.tasks is not None and self.tasks < self.jobs:
            raise ValueError(f"{self.jobs} jobs need at least as many tasks, not {self.tasks}")
        return self

    def generate(self, seed: int) -> Workload:
        draws = stream(seed, "dag")
        weights = draws.uniform(0.25, 1.75, self.jobs)
        spare = (self.tasks or round(self.jobs * _TASKS_PER_JOB)) - self.jobs
        sizes = 1 + np.diff(np.rint(weights.cumsum() / weights.sum() * spare), prepend=0)
        gaps_s = draws.exponential(self.mean_gap_s, self.jobs)
        submits_s = gaps_s.cumsum() - gaps_s[0]
        jobs = [
            JobSpec(f"j{place + 1}", submit_s, self._stages(int(size), stream(seed, "dag", place)))
            for place, (size, submit_s) in enumerate(zip(sizes, submits_s.tolist(), strict=True))
        ]
        return Workload(jobs, cluster=self._cluster(stream(seed, "platform")))

    def _stages(self, size: int, draws: np.random.Generator) -> list[StageSpec]:
        shape = str(draws.choice(list(SHAPES))) if self.shape == "mixed" else self.shape
        graph = SHAPES[shape](size, draws)
        kinds = draws.choice(list(_TASK_SHARES), size, p=list(_TASK_SHARES.values())).tolist()
        works_s = self.mean_work_s * draws.uniform(0.1, 1.9, size)
        edge_bytes = self.transfer_ratio * self.mean_work_s * _BANDWIDTH_MB_S * MB
        edges = iter(np.rint(edge_bytes * draws.uniform(0.1, 1.9, sum(map(len, graph)))).tolist())
        factors = draws.lognormal(-(self.work_sigma**2) / 2, self.work_sigma, size + 1)  # mean 1
        works_s *= factors[0] * factors[1:]
        instances = ((self.instances + 1) ** draws.random(size)).astype(int).tolist()
        return [
            StageSpec(
                f"t{task}",
                self._work_by_kind(kinds[task], float(works_s[task])),
                tasks=instances[task],
                after={f"t{parent}": next(edges) for parent in parents},
            )
            for task, parents in enumerate(graph)
        ]

    def _work_by_kind(self, kind: str, work_s: float) -> dict[str, float]:
        if self.other_kind_slowdown is None:
            return {kind: work_s}
        return dict.fromkeys(_TASK_SHARES, work_s * self.other_kind_slowdown) | {kind: work_s}

    def _cluster(self, draws: np.random.Generator) -> dict[str, Any]:
        groups = [
            {
                "devices": {kind: count for kind, (count, _) in server.items()},
                "speed": {kind: speed for kind, (_, speed) in server.items()},
            }
            for server in PLATFORMS[self.platform](self.servers, draws)
        ]
        return {"groups": groups, "network": "overlapped", "bandwidth_mb_s": _BANDWIDTH_MB_S}
