"""The metrics' titles, and which of them the tables show unless others are asked for."""

from enum import IntEnum
from typing import Literal, NamedTuple, get_args

import pandas as pd

from mrsched.errors import InputError
from mrsched.results.columns import BUILT_IN
from mrsched.results.comparison import metric_names

Best = Literal["lowest", "highest"]


class Shown(IntEnum):
    """Where a metric is shown. Each level includes those below it."""

    ON_REQUEST = 0
    IN_REPORTS = 1
    IN_TERMINAL = 2
    WITH_CHANGE = 3  # even brief tables give its change from the baseline


class Metric(NamedTuple):
    title: str
    shown: Shown = Shown.ON_REQUEST
    better: int = -1  # -1 if less is better, 1 if more is, and 0 if that depends
    is_share: bool = False
    shown_at_zero: bool = False  # otherwise it is left out if it is 0 in every run

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1


_METRICS = {
    "mean_response_s": Metric("mean response (s)", Shown.WITH_CHANGE, shown_at_zero=True),
    "p50_response_s": Metric("median response (s)"),
    "p95_response_s": Metric("p95 response (s)", Shown.WITH_CHANGE),
    "p99_response_s": Metric("p99 response (s)", Shown.IN_REPORTS),
    "max_response_s": Metric("longest response (s)"),
    "deadline_miss": Metric(
        "missed deadlines (%)", Shown.WITH_CHANGE, is_share=True, shown_at_zero=True
    ),
    "mean_wait_s": Metric("mean wait (s)", Shown.IN_REPORTS),
    "mean_slowdown": Metric("mean slowdown", Shown.IN_REPORTS),
    "jain_slowdown": Metric("Jain's index", Shown.IN_REPORTS, better=1),
    "mean_finish_time_fairness": Metric("mean finish-time fairness"),
    "max_finish_time_fairness": Metric("worst finish-time fairness", Shown.IN_REPORTS),
    "makespan_s": Metric("makespan (s)", Shown.IN_TERMINAL, shown_at_zero=True),
    "application_s": Metric("application (s)", Shown.WITH_CHANGE),
    "executor_h": Metric("executor-hours", Shown.WITH_CHANGE),
    "node_local": Metric(
        "node-local (%)", Shown.IN_TERMINAL, better=1, is_share=True, shown_at_zero=True
    ),
    "rack_local": Metric("rack-local (%)", better=0, is_share=True),
    "utilisation": Metric("utilisation (%)", Shown.IN_REPORTS, better=0, is_share=True),
    "preemptions": Metric("preemptions", Shown.IN_REPORTS),
    "load_cv": Metric("load CV", Shown.IN_TERMINAL),
    "fragmentation": Metric("fragmentation (%)", Shown.IN_REPORTS, is_share=True),
    "energy_kwh": Metric("energy (kWh)", Shown.IN_TERMINAL),
    "carbon_kg": Metric("carbon (kg)", Shown.WITH_CHANGE),
    "peak_power_kw": Metric("peak power (kW)", Shown.IN_REPORTS),
    "cost": Metric("cost", Shown.IN_TERMINAL),
    "unfinished": Metric("unfinished jobs", Shown.IN_TERMINAL),
    "rejected": Metric("rejected jobs", Shown.IN_TERMINAL),
}
# Without a carbon series, a study of locality has no use for energy, which only follows busy time.
_FOR_LOCALITY = {
    "mean_slowdown": Shown.IN_TERMINAL,
    "energy_kwh": Shown.ON_REQUEST,
    "peak_power_kw": Shown.ON_REQUEST,
}


def metric_of(name: str) -> Metric:
    """Return how to show a column of the summary. One that is not listed goes by its name."""
    return _METRICS.get(
        name, Metric(name, Shown.ON_REQUEST if name in BUILT_IN else Shown.WITH_CHANGE, better=0)
    )


def best_of(metric: str, given: str | None) -> Best | None:
    """Return which value of a metric is the best: as given, or else as known, or else None."""
    if given not in (None, *get_args(Best)):
        raise InputError(f"best: it should be 'lowest' or 'highest', not {given!r}")
    better = metric_of(metric).better if given is None else 1 if given == "highest" else -1
    return None if not better else "highest" if better > 0 else "lowest"


def default_metrics(summary: pd.DataFrame, level: Shown = Shown.IN_REPORTS) -> list[str]:
    """Return the metrics of this level or above that suit these runs, and the user's own."""
    known = metric_names(summary)
    levels = _FOR_LOCALITY if "node_local" in known and "carbon_kg" not in known else {}
    usual = [
        name
        for name, metric in _METRICS.items()
        if levels.get(name, metric.shown) >= level
        if name in known and (metric.shown_at_zero or summary[name].any())
    ]
    return [*usual, *(name for name in known if name not in BUILT_IN)] or ["jobs"]
