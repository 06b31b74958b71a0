"""Makes the estimates of task lengths wrong, by the scenario's errors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mrsched.model.randomness import stream
from mrsched.model.setup import Setup
from mrsched.scheduler.state import StageState


def misestimate(setup: Setup, job: str, stages: Sequence[StageState]) -> None:
    """Multiply each estimate by a factor for its task, one for its stage and one for its job."""
    by_task, by_stage, by_job = (
        setup.estimate_error,
        setup.stage_estimate_error,
        setup.job_estimate_error,
    )
    if not (by_task or by_stage or by_job):
        return

    def factors(purpose: str, sigma: float, count: int) -> NDArray[np.float64]:
        return stream(setup.seed, purpose, job).lognormal(-sigma * sigma / 2, sigma, count)

    sizes = [stage.spec.tasks for stage in stages]
    own = np.split(factors("estimates", by_task, sum(sizes)), np.cumsum(sizes)[:-1])
    shared = factors("stage estimates", by_stage, len(stages)) * factors("job estimates", by_job, 1)
    for stage, of_tasks, of_stage in zip(stages, own, shared, strict=True):
        stage.work_s = (of_tasks * of_stage * stage.work_s).tolist()
