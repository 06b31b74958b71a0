"""The suspend-and-resume rule that was run on Ecovisor (Souza et al., ASPLOS 2023)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from mrsched import View
from mrsched.policies.carbon.deferral import DeferredGang, DeferringOrder, forecast_of
from mrsched.toolkit import NonNegative, Positive


class Ecovisor(DeferringOrder):
    """Runs jobs while intensity is under a percentile of the next day's, or once their wait is up.

    A job's length sets only its allowed wait. On a full cluster, jobs are served by the time at
    which that would run out, and time spent queueing counts as waiting.
    """

    def __init__(
        self,
        short_h: Positive = 2,
        short_wait_h: NonNegative = 6,
        long_wait_h: NonNegative = 24,
        percentile: Annotated[float, Field(ge=0, le=100)] = 30,
    ) -> None:
        super().__init__(short_h, short_wait_h, long_wait_h)
        self._percentile = percentile
        self._judged = (-1.0, False)

    def set_due(self, view: View, gang: DeferredGang) -> None:
        gang.due_s = view.now + gang.wait_s

    def width_now(self, view: View, gang: DeferredGang) -> int:
        now = view.now
        left_s = gang.due_s + gang.held_s(now) - now
        if left_s < 1e-3 or self._is_clean(view):
            return gang.requested_width
        self.next_round_by(now + left_s)
        return 0

    def _is_clean(self, view: View) -> bool:
        if self._judged[0] != view.now:
            forecast = forecast_of(view, 24)
            self._judged = (
                view.now,
                bool(forecast[0] <= np.percentile(forecast, self._percentile)),
            )
        return self._judged[1]
