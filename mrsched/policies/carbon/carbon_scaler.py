"""CarbonScaler (Hanafy et al., SIGMETRICS 2024)."""

from collections.abc import Iterable

import numpy as np

from mrsched import View, WorkloadTraits
from mrsched.policies.carbon.deferral import DeferredGang, hourly_forecast
from mrsched.policies.carbon.wait_awhile import WaitAwhile

_MOST_GPUS = 8  # or what the job asked for, if that is more


class CarbonScaler(WaitAwhile):
    """Adds (hour, GPU) pairs by marginal work per unit of carbon, until the deadline is met.

    On a full cluster the earliest deadline goes first. A job that can no longer meet its deadline
    runs at the width that it asked for.
    """

    on_batch_jobs = "is `wait-awhile`"

    def width_now(self, view: View, gang: DeferredGang) -> int:
        if view.now >= gang.due_s:
            return gang.requested_width
        if gang.is_batch:  # every slot adds as much as the first, so it takes all or none
            return super().width_now(view, gang)
        forecast, lengths_s = hourly_forecast(view, gang.due_s)
        widths = range(
            gang.min_width, min(gang.max_width, max(gang.requested_width, _MOST_GPUS)) + 1
        )
        gains = np.diff([0.0, *map(gang.task.stage.speedup, widths)]).clip(min=0.0)
        # A GPU can be added only after those before it, so it is worth no more than they are.
        per_gpu = np.minimum.accumulate(gains / [gang.min_width, *[1] * (len(widths) - 1)])
        worth = np.outer(1 / np.maximum(forecast, 1e-9), per_gpu)
        work_s, left_s = np.outer(lengths_s, gains), max(gang.task.remaining_s, 1e-3)
        if work_s.sum() < left_s:
            return gang.requested_width
        order = np.argsort(-worth, axis=None, kind="stable")
        pairs = order[: np.searchsorted(work_s.ravel()[order].cumsum(), left_s - 1e-6) + 1]
        steps = int((pairs < len(widths)).sum())  # those in the present hour
        return widths[steps - 1] if steps else 0

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        yield from super().notes_for(workload)
        if workload.has_training_jobs and not workload.has_elastic_tasks:
            yield "no training job has a scaling curve, so it resizes none"
