"""Compares each policy with a baseline, paired by seed. Every comparison table comes from here."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mrsched.errors import InputError, suggest
from mrsched.inputs.scenario.scenario import Tables
from mrsched.results.columns import counts_unfinished, range_of
from mrsched.results.intervals import Paired, interval, paired

_Verdict = Literal[
    "baseline", "lower", "higher", "no detectable difference", "one seed", "unfinished jobs",
    "no pairs",
]  # fmt: skip

_COLUMNS = (
    "policy", "metric", "seeds", "mean", "low", "high", "baseline", "pairs",
    "difference", "difference_low", "difference_high", "change", "change_low", "change_high",
    "verdict",
)  # fmt: skip
PART_KEYS = ("experiment", "part")  # these name a scenario; the other keys are swept in one
_RUN_KEYS = ("policy", "seed", "backend")
_NOTHING = (np.nan,) * 3


def _is_label(column: str) -> bool:
    """Return whether a column names a run. A swept key is the dotted path of a setting."""
    is_swept = column.partition(".")[0] in Tables.model_fields
    return is_swept or column in (*_RUN_KEYS, *PART_KEYS) or column.startswith("job.")


def point_keys(summary: pd.DataFrame) -> list[str]:
    """Return the columns that tell one point from another: its part, and the swept keys."""
    keys = [name for name in summary.columns if _is_label(name) and name not in _RUN_KEYS]
    return [key for key in keys if pd.notna(summary[key].to_numpy()).any()]


def points(table: pd.DataFrame, keys: Sequence[str]) -> list[NDArray[np.intp]]:
    """Return the positions of each point's rows, in the table's order."""
    codes = [pd.factorize(table[key].to_numpy())[0].tolist() for key in keys]
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, *point in zip(range(len(table)), *codes, strict=True):
        groups.setdefault(tuple(point), []).append(row)
    return [np.array(rows) for rows in groups.values()]


def part_rows(table: pd.DataFrame) -> list[NDArray[np.intp]]:
    """Return the positions of each scenario's rows."""
    return points(table, [key for key in PART_KEYS if key in table])


def metric_names(summary: pd.DataFrame) -> list[str]:
    """Return the summary's numeric columns, other than labels, that some run has a value for."""
    numbers = summary.select_dtypes("number")
    return [name for name in numbers.columns if not _is_label(name) and numbers[name].notna().any()]


def require_metric(summary: pd.DataFrame, metric: str) -> None:
    if metric not in (known := metric_names(summary)):
        raise InputError(f"metric: these runs have no {metric!r}; {suggest(metric, known)}")


def with_baseline(summary: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    """Return the summary with one policy of each part marked in `is_baseline`.

    A part that lacks `baseline` keeps its own, or else takes its first policy.
    """
    policies = summary["policy"].to_numpy(object)
    if baseline is not None and baseline not in policies:
        raise InputError(f"baseline: {baseline!r} has no runs; {suggest(baseline, set(policies))}")
    before = summary["is_baseline"].to_numpy(bool) if "is_baseline" in summary else None
    marks = np.zeros(len(summary), bool)
    for rows in part_rows(summary):
        own = policies[rows]
        named = own[0] if before is None else own[before[rows].argmax()]
        marks[rows] = own == (baseline if baseline in own else named)
    return summary.assign(is_baseline=marks)


def _verdict(found: Paired, unfinished: bool) -> _Verdict:
    if unfinished:
        return "unfinished jobs"
    if found.pairs < 2:
        return "one seed" if found.pairs else "no pairs"
    if found.difference.low > 0:
        return "higher"
    return "lower" if found.difference.high < 0 else "no detectable difference"


def _point_rows(
    policies: NDArray[Any],
    seeds: NDArray[Any],
    values: NDArray[np.float64],
    unfinished_jobs: NDArray[np.float64],
    metrics: Sequence[str],
    baseline: str,
) -> Iterator[tuple[Any, ...]]:
    """Yield the comparison's rows for one point. `values` has a column for each metric."""
    distinct, places = np.unique(seeds, return_inverse=True)

    def over_seeds(by_run: NDArray[np.float64], policy: str) -> NDArray[np.float64]:
        table = np.full((len(distinct), *by_run.shape[1:]), np.nan)
        table[places[policies == policy]] = by_run[policies == policy]
        return table.T

    reference, left_by_baseline = (
        over_seeds(values, baseline),
        over_seeds(unfinished_jobs, baseline),
    )
    for policy in dict.fromkeys(policies):
        unfinished = bool((over_seeds(unfinished_jobs, policy) + left_by_baseline > 0).any())
        for metric, sample, other in zip(
            metrics, over_seeds(values, policy), reference, strict=True
        ):
            known = sample[np.isfinite(sample)]
            head = (
                policy,
                metric,
                len(known),
                *interval(known).within(*range_of(metric)),
                baseline,
            )
            if policy == baseline:
                yield (*head, len(known), *_NOTHING, *_NOTHING, "baseline")
                continue
            found = paired(sample, other)
            verdict = _verdict(found, unfinished and not counts_unfinished(metric))
            yield (*head, found.pairs, *found.difference, *found.change, verdict)


def compare(
    summary: pd.DataFrame, baseline: str | None = None, metrics: Sequence[str] | None = None
) -> pd.DataFrame:
    """Return each point's, policy's and metric's mean, and its difference from the baseline."""
    summary, keys = with_baseline(summary, baseline), point_keys(summary)
    if summary.empty:
        return pd.DataFrame(columns=_COLUMNS)
    metrics = metric_names(summary) if metrics is None else metrics
    values = summary[list(metrics)].to_numpy(float, na_value=np.nan)
    unfinished = summary["unfinished"].to_numpy(float)
    policies, seeds = summary["policy"].to_numpy(object), summary["seed"].to_numpy()
    marked, baselines = summary["is_baseline"].to_numpy(), policies.copy()
    for rows in part_rows(summary):
        baselines[rows] = policies[rows][marked[rows]][0]
    found: list[tuple[Any, ...]] = []
    sources: list[int] = []
    for rows in points(summary, keys):
        against = baselines[rows[0]]
        found += _point_rows(
            policies[rows], seeds[rows], values[rows], unfinished[rows], metrics, against
        )
        sources += [rows[0]] * (len(found) - len(sources))
    labels = summary[keys].iloc[sources].reset_index(drop=True)
    return pd.concat([labels, pd.DataFrame(found, columns=_COLUMNS)], axis=1)
