"""Choosing runs. A selection is some rows of the summary, still under their numbers."""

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
    """The runs that match every key of these `KEY=VALUE` pairs, each by any of its values."""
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
    """The runs of each scenario."""
    return [summary.iloc[rows] for rows in part_rows(summary)]


def one_seed(runs: pd.DataFrame) -> pd.DataFrame:
    """Of one point's runs, those of the first seed that most policies have."""
    return runs[runs["seed"] == runs["seed"].value_counts(sort=False).idxmax()]


def first_cell(summary: pd.DataFrame) -> pd.DataFrame:
    """A run of each policy on one workload: that of the first point, with one seed."""
    return one_seed(summary.iloc[points(summary, point_keys(summary))[0]])


def named(runs: pd.DataFrame, keys: Sequence[str]) -> str:
    """The first run's values of those of `keys` that it has."""
    return described({key: runs[key].iloc[0] for key in keys if key in runs})


def cell_name(runs: pd.DataFrame) -> str:
    return named(runs, [*point_keys(runs), "seed"])
