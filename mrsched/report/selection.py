"""Selects rows of the summary. They keep their index, which is their place in `Results.runs`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mrsched.errors import InputError, suggest
from mrsched.report.display import JOB_TITLES
from mrsched.report.units import described, label
from mrsched.results.comparison import part_rows, point_keys, points


def _matching(column: "pd.Series[str]", values: Sequence[str], place: str) -> "pd.Series[bool]":
    texts = column.map(label)
    known = set(texts) - {""}
    wanted = []
    for value in values:
        if value not in known and pd.api.types.is_any_real_numeric_dtype(column):
            value = label(pd.to_numeric(value, errors="coerce")) or value
        if value not in known:
            raise InputError(f"{place}={value}: no run has that; {suggest(value, known)}")
        wanted.append(value)
    return texts.isin(wanted)


def _filtered(summary: pd.DataFrame, wanted: Mapping[str, list[str]], flag: str) -> pd.DataFrame:
    keys = ["policy", "seed", *point_keys(summary)]
    for key, values in wanted.items():
        if key not in keys:
            cause = f"runs are not told apart by that; {suggest(key, keys)}"
            raise InputError(f"{flag} {key}={values[0]}: {cause}")
        summary = summary[_matching(summary[key], values, f"{flag} {key}")]
    return summary


def select(summary: pd.DataFrame, where: Sequence[str]) -> pd.DataFrame:
    """Return the runs that match these `KEY=VALUE` pairs. A repeated key admits each value."""
    wanted: dict[str, list[str]] = {}
    for pair in where:
        key, equals, value = (piece.strip() for piece in pair.partition("="))
        if not equals:
            raise InputError(f"--where {pair}: write it as KEY=VALUE")
        wanted.setdefault(key, []).append(value)
    return _filtered(summary, wanted, "--where")


def matching(summary: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    """Return the runs that have each key's value, or one of its list. Policies take its order."""
    wanted = {}
    for key, given in where.items():
        values = list(given) if pd.api.types.is_list_like(given) else [given]
        wanted[key] = [label(getattr(value, "__name__", value)) for value in values]
        if not values:
            raise InputError(f"where {key}: the list is empty")
    summary = _filtered(summary, wanted, "where")
    if order := wanted.get("policy"):
        return summary.sort_values("policy", key=lambda own: own.map(order.index), kind="stable")
    return summary


def display_names(summary: pd.DataFrame, pairs: Sequence[str]) -> dict[str, str]:
    """Parse `--name KEY=TEXT` pairs. The key is the longest that fits, as either may hold a `=`."""
    keys = point_keys(summary)
    known = {*summary["policy"], *summary.columns, *JOB_TITLES}
    known |= {label(value) for key in keys for value in summary[key].dropna().unique()}
    names = {}
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--name {pair}: write it as KEY=TEXT")
        key = max((key for key in known if pair.startswith(f"{key}=")), key=len, default=None)
        if key is None:
            hint = suggest(pair.rpartition("=")[0], known)
            raise InputError(f"--name {pair}: that is no policy, key, value or metric here; {hint}")
        names[key] = pair[len(key) + 1 :]
    return names


def varying_and_fixed(runs: pd.DataFrame, keys: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Return the keys that tell these runs apart, and the one value of each other key."""
    varying = [key for key in keys if runs[key].nunique(dropna=False) > 1]
    return varying, {key: runs[key].iloc[0] for key in keys if key not in varying}


def parts(summary: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the runs of each scenario."""
    return [summary.iloc[rows] for rows in part_rows(summary)]


def one_seed(runs: pd.DataFrame) -> pd.DataFrame:
    """Return one point's runs of one seed: the first that has the most policies."""
    return runs[runs["seed"] == runs["seed"].value_counts(sort=False).idxmax()]


def first_trial(summary: pd.DataFrame) -> pd.DataFrame:
    """Return each policy's run at the first point, with one seed."""
    return one_seed(summary.iloc[points(summary, point_keys(summary))[0]])


def labels_text(runs: pd.DataFrame, keys: Sequence[str]) -> str:
    """Format the first run's values of `keys`, skipping those that it lacks."""
    return described({key: runs[key].iloc[0] for key in keys if key in runs})


def trial_name(runs: pd.DataFrame) -> str:
    return labels_text(runs, [*point_keys(runs), "seed"])
