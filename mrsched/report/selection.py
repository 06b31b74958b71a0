"""Selects rows of the summary. They keep their index, which is their place in `Results.runs`."""

from collections.abc import Sequence

import pandas as pd

from mrsched.errors import InputError, suggest
from mrsched.report.units import described, label
from mrsched.results.comparison import part_rows, point_keys, points


def _matching(column: "pd.Series[str]", key: str, values: Sequence[str]) -> "pd.Series[bool]":
    texts = column.map(label)
    known = set(texts) - {""}
    wanted = []
    for value in values:
        if value not in known and pd.api.types.is_any_real_numeric_dtype(column):
            value = label(pd.to_numeric(value, errors="coerce")) or value
        if value not in known:
            raise InputError(f"--where {key}={value}: no run has that; {suggest(value, known)}")
        wanted.append(value)
    return texts.isin(wanted)


def select(summary: pd.DataFrame, where: Sequence[str]) -> pd.DataFrame:
    """Return the runs that match these `KEY=VALUE` pairs. A repeated key admits each value."""
    wanted: dict[str, list[str]] = {}
    keys = ["policy", "seed", *point_keys(summary)]
    for pair in where:
        key, equals, value = (piece.strip() for piece in pair.partition("="))
        if not equals:
            raise InputError(f"--where {pair}: write it as KEY=VALUE")
        if key not in keys:
            raise InputError(
                f"--where {pair}: runs are not told apart by that; {suggest(key, keys)}"
            )
        wanted.setdefault(key, []).append(value)
    for key, values in wanted.items():
        summary = summary[_matching(summary[key], key, values)]
    return summary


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
