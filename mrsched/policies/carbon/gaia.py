"""GAIA's Carbon-Time rule (Hanafy et al., ASPLOS 2024)."""

from collections.abc import Iterator

import numpy as np

from mrsched import Action, View
from mrsched.policies.carbon.deferral import DeferredGang, DeferringOrder, hourly_forecast
from mrsched.toolkit import HOUR_S


class Gaia(DeferringOrder):
    """Starts a job at the hour that saves most carbon per unit of completion time.

    It never preempts. On a full cluster, jobs start in the order of their chosen hours.
    """

    on_batch_jobs = None

    def set_due(self, view: View, gang: DeferredGang) -> None:
        forecast, lengths_s = hourly_forecast(view, view.now + gang.wait_s + gang.length_s + HOUR_S)
        edges_s = np.append(0.0, np.cumsum(lengths_s))
        areas = np.append(0.0, np.cumsum(np.multiply(forecast, lengths_s)))
        delays_s = edges_s[edges_s <= gang.wait_s]
        carbon = np.interp(delays_s + gang.length_s, edges_s, areas) - areas[: len(delays_s)]
        savings = (carbon[0] - carbon) / np.maximum(delays_s + gang.length_s, 1.0)
        gang.due_s = view.now + float(delays_s[savings.round(6).argmax()])

    def width_now(self, view: View, gang: DeferredGang) -> int:
        return gang.requested_width if gang.due_s <= view.now + 1e-6 else 0

    def plan_round(self, view: View) -> Iterator[Action]:
        for gang in self.waiting:
            gang.target_width = self.width_now(view, gang)
        return self.between_rounds(view)
