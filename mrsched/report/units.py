"""How metrics are named and written for a reader."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd


class Metric(NamedTuple):
    """`better` is -1 if less is better, 1 if more is, and 0 if that depends."""

    title: str
    better: int = -1
    is_share: bool = False

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1


_METRICS = {
    "mean_response_s": Metric("mean response (s)"),
    "p50_response_s": Metric("median response (s)"),
    "p95_response_s": Metric("p95 response (s)"),
    "p99_response_s": Metric("p99 response (s)"),
    "max_response_s": Metric("longest response (s)"),
    "mean_slowdown": Metric("mean slowdown"),
    "jain_slowdown": Metric("Jain's index", 1),
    "makespan_s": Metric("makespan (s)"),
    "node_local": Metric("node-local (%)", 1, is_share=True),
    "rack_local": Metric("rack-local (%)", 0, is_share=True),
    "load_cv": Metric("load CV"),
    "energy_kwh": Metric("energy (kWh)"),
    "carbon_kg": Metric("carbon (kg)"),
    "peak_power_kw": Metric("peak power (kW)"),
    "cost": Metric("cost"),
    "unfinished": Metric("unfinished jobs"),
}


def metric_of(name: str) -> Metric:
    return _METRICS.get(name, Metric(name, 0))


def number(value: float, like: float | None = None) -> str:
    """Three or more significant digits, without an exponent. `like` lends its decimals."""
    if not math.isfinite(value):
        return "-"
    size = abs(value if like is None else like)
    decimals = min(6, max(0, 2 - math.floor(math.log10(size)))) if size else 0
    return f"{value:,.{max(decimals, 1) if 0 < size < 1000 else decimals}f}"


def label(value: Any) -> str:
    """A swept value as it was typed: joining parts turns a column of whole numbers into floats."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return str(value).lower()
    return str(value).removesuffix(".0") if pd.api.types.is_float(value) else str(value)


def described(labels: Mapping[Any, Any]) -> str:
    """Such as `cluster.nodes=10, seed=0`."""
    return ", ".join(f"{key}={label(value)}" for key, value in labels.items() if pd.notna(value))
