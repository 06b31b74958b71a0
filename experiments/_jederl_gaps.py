"""Measures how far each DAG policy is from the proved optimum, on small instances."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mrsched.study import Study, interval

POLICIES = [
    "jederl", "derl", "jederl-ddpg", "derl-ddpg", "heft", "peft", "cpop", "minmin",
    "shortest+eft", "eft", "sjf", "fifo", "random", "roulette",
]  # fmt: skip
# For each objective, the generator's settings.
INSTANCES: dict[str, dict[str, Any]] = {
    "mean_response": {"jobs": 4, "tasks": 20, "servers": 2},
    "makespan": {"jobs": 1, "tasks": 16, "servers": 2, "other_kind_slowdown": 2},
}


def gaps(study: Study) -> pd.DataFrame:
    """Tabulate each policy's excess over the optimum in %, on the instances that were proved."""
    columns = ["objective", "policy", "proved", "gap_percent", "low", "high", "worst", "optimal"]
    return pd.DataFrame([row for one in INSTANCES for row in _rows(study, one)], columns=columns)


def _rows(study: Study, objective: str) -> Iterator[tuple[Any, ...]]:
    optimal = f"optimal:objective={objective}"
    workload = {"generator": "dag", **INSTANCES[objective]}
    given = {"policies": [optimal, *POLICIES], "seeds": 2 if study.quick else 30}
    results = study.run(f"optimal {objective}", given | {"workload": workload})
    values_s = results.summary.pivot(index="seed", columns="policy", values=f"{objective}_s")
    notes = "\n".join(results.notes)
    proved = values_s[[f"(seed {seed}): the solver proved" in notes for seed in values_s.index]]
    for policy in POLICIES:
        gap = 100 * (proved[policy] / proved[optimal] - 1)
        yield objective, policy, len(gap), *interval(gap), gap.max(), int((gap < 0.01).sum())
