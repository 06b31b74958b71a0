"""GAIA's Carbon-Time rule (Hanafy et al., ASPLOS 2024)."""

from collections.abc import Iterator

import numpy as np

from mrsched import Action, View
from mrsched.policies.carbon.deferral import DeferredGang, DeferringOrder, hourly_forecast
from mrsched.toolkit import HOUR_S, NonNegative, Positive


class Gaia(DeferringOrder):
    """Starts a job at the hour that saves most carbon per unit of completion time.

    A job's length only picks its queue, short or long. It is taken to last as long as the mean of
    that queue's finished jobs, or with `oracle`, as long as it really does.

    It never preempts. On a full cluster, jobs start in the order of their chosen hours.
    """

    on_batch_jobs = None

    def __init__(
        self,
        short_h: Positive = 2,
        short_wait_h: NonNegative = 6,
        long_wait_h: NonNegative = 24,
        oracle: bool = False,
    ) -> None:
        super().__init__(short_h, short_wait_h, long_wait_h)
        self._oracle = oracle
        # For the short and the long queue. The first means are guesses, which one job replaces.
        self._means_s, self._ended = [short_h * HOUR_S / 2, short_h * HOUR_S * 2], [0, 0]

    def remove_gang(self, gang: DeferredGang) -> None:
        super().remove_gang(gang)
        queue = gang.is_long
        self._ended[queue] += 1
        self._means_s[queue] += (gang.length_s - self._means_s[queue]) / self._ended[queue]

    def set_due(self, view: View, gang: DeferredGang) -> None:
        length_s = gang.length_s if self._oracle else self._means_s[gang.is_long]
        forecast, lengths_s = hourly_forecast(view, view.now + gang.wait_s + length_s + HOUR_S)
        edges_s = np.append(0.0, np.cumsum(lengths_s))
        areas = np.append(0.0, np.cumsum(np.multiply(forecast, lengths_s)))
        delays_s = edges_s[edges_s <= gang.wait_s]
        carbon = np.interp(delays_s + length_s, edges_s, areas) - areas[: len(delays_s)]
        savings = (carbon[0] - carbon) / np.maximum(delays_s + length_s, 1.0)
        gang.due_s = view.now + float(delays_s[savings.round(6).argmax()])

    def width_now(self, view: View, gang: DeferredGang) -> int:
        return gang.requested_width if gang.due_s <= view.now + 1e-6 else 0

    def plan_round(self, view: View) -> Iterator[Action]:
        for gang in self.waiting:
            gang.target_width = self.width_now(view, gang)
        return self.between_rounds(view)
