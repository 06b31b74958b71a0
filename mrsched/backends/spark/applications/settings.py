"""The scenario of an application, in which Spark decides the workload and the nodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mrsched.errors import InputError
from mrsched.inputs.scenario import masters
from mrsched.inputs.scenario.scenario import Scenario, Trial
from mrsched.model.workload import Workload

_TABLES = ("storage", "queues", "carbon", "policy")
_CLUSTER_KEYS = ("bandwidth_mb_s", "busy_w", "idle_w", "price_per_h")


def application_scenario(
    name: str, master: str | None, conf: Mapping[str, str], settings: Mapping[str, Any]
) -> Scenario:
    """Return the scenario, or refuse settings that cannot apply to a real application."""
    for key in settings:
        table, _, inner = key.partition(".")
        if table not in _TABLES and not (table == "cluster" and inner in _CLUSTER_KEYS):
            allowed = [
                *(f"{one}.*" for one in _TABLES),
                *(f"cluster.{one}" for one in _CLUSTER_KEYS),
            ]
            raise InputError(
                f"{name}: {key} does not apply to a real application, whose jobs and executors "
                f"are Spark's; these do: {', '.join(allowed)}"
            )
    if cause := master and masters.steering_error(master):
        raise InputError(cause)
    spark = {"master": master or "local[*]", "conf": dict(conf), "pacing": False}
    return Scenario({"backend": "spark", "spark": spark, "workload": {"jobs": []}}, settings, name)


def trial_on(
    scenario: Scenario, seed: int, slots: Sequence[int], pools: Iterable[str | None]
) -> Trial:
    """Return a trial without jobs, with a node for each entry of `slots` and these pools."""
    groups = [{"nodes": 1, "devices": {"cpu": count}} for count in slots or [1]]
    stages = [{"id": "stage", "work_s": 0}]
    jobs = [
        {"id": f"in {pool}", "stages": stages, **({"queue": pool} if pool else {})}
        for pool in dict.fromkeys(pools)
    ]
    trial = scenario.replacing({"cluster.groups": groups, "workload.jobs": jobs}).trial({}, seed)
    return replace(trial, setup=replace(trial.setup, workload=Workload([])))
