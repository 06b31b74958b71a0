"""The summary's own columns, as against those that users add, and the values that they can take."""

import math

COUNTER = "count_"  # begins the column of a policy's counter

BUILT_IN = frozenset(
    """
    backend slots jobs warmup_jobs unfinished rejected tasks attempts preemptions
    mean_response_s p50_response_s p95_response_s p99_response_s max_response_s
    mean_slowdown p95_slowdown max_slowdown jain_slowdown
    mean_finish_time_fairness max_finish_time_fairness
    makespan_s mean_wait_s deadline_miss utilisation node_local rack_local load_cv fragmentation
    energy_kwh carbon_kg peak_power_kw cost productive_cost wasted_cost productive_device_h
    wasted_device_h wasted_energy_kwh wasted_carbon_kg idle_energy_kwh idle_carbon_kg
    bound_mean_response_s bound_makespan_s bound_energy_kwh bound_carbon_kg bound_cost
    application_s peak_executors executor_h held_device_h device_h reads_estimates is_baseline
    """.split()  # noqa: SIM905, as a list would take a line for each
)
OF_ALL_JOBS = ("unfinished", "rejected", "deadline_miss")
_AT_MOST_ONE = (
    "deadline_miss", "utilisation", "node_local", "rack_local", "fragmentation", "jain_slowdown",
)  # fmt: skip


def range_of(metric: str) -> tuple[float, float]:
    """Return the least and the greatest value of a metric. Those of a user's own are not known."""
    return 0 if metric in BUILT_IN else -math.inf, 1 if metric in _AT_MOST_ONE else math.inf


def counts_unfinished(metric: str) -> bool:
    """Return whether a metric can be compared although jobs failed or were rejected.

    A user's own metric sees those jobs, and so is taken to account for them.
    """
    return metric in OF_ALL_JOBS or metric not in BUILT_IN
