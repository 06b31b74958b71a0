"""Formats numbers and labels for a reader."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd


def number(value: float, like: float | None = None) -> str:
    """Format a number with three or more significant digits, and without an exponent.

    With `like`, it gets the decimals that that number would.
    """
    if not math.isfinite(value):
        return "-"
    size = abs(value if like is None else like)
    decimals = min(6, max(0, 2 - math.floor(math.log10(size)))) if size else 0
    return f"{value:,.{max(decimals, 1) if 0 < size < 1000 else decimals}f}"


def label(value: Any) -> str:
    """Format a swept value as it was typed, though pandas may have made a whole number a float."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return str(value).lower()
    return str(value).removesuffix(".0") if pd.api.types.is_float(value) else str(value)


def described(labels: Mapping[Any, Any]) -> str:
    """Format labels as in `cluster.nodes=10, seed=0`."""
    return ", ".join(f"{key}={label(value)}" for key, value in labels.items() if pd.notna(value))
