"""Small seeded random scenarios. Their jobs are written in place, so that they can be shrunk."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

Case = dict[str, Any]

_HOUR_S = 3600


def random_cases(workloads: Sequence[str], count: int) -> Iterator[tuple[str, Case]]:
    """Yield cases of each kind of workload in turn. A case does not depend on the other kinds."""
    for place in range(count):
        number, turn = divmod(place, len(workloads))
        yield workloads[turn], _case(workloads[turn], number)


def _case(workload: str, number: int) -> Case:
    """Return a case. Heartbeats and networks vary from number 2, disks from 3 and faults from 4."""
    draws = Random(f"{workload} {number}")
    nodes = draws.choice([1, 2, 3, 4, 6]) if number else 4
    stages_of, devices, unit_s = {
        "mapreduce": (_mapreduce, [{"cpu": 1}, {"cpu": 2}], 1),
        "dag": (_dag, [{"cpu": 2}, {"cpu": 1, "gpu": 1}], 1),
        "gpu": (_training, [{"gpu": 2}, {"gpu": 4}], _HOUR_S // 20),
    }[workload]
    cluster: dict[str, Any] = {
        "nodes": nodes,
        "racks": draws.choice([1, min(2, nodes)]),
        "devices": draws.choice(devices),
        "bandwidth_mb_s": 25,
    }
    jobs = [
        {
            "id": f"j{place + 1}",
            "submit_s": draws.choice([0, 0, 3, 7.5, 40]) * unit_s,
            "weight": draws.choice([1, 1, 3]),
            "stages": stages_of(draws, cluster),
        }
        for place in range(draws.randint(2, 6))
    ]
    case: Case = {
        "seeds": [number],
        "cluster": cluster,
        "storage": {"replicas": draws.choice([1, 1, 3])},
        "carbon": {"synthetic": "US-CAL-CISO"},
    }
    if workload == "gpu":
        case["profiles"] = {"builtin": draws.random() < 0.7}
    if number >= 2:
        cluster |= _conditions(draws, workload, unit_s)
        case["estimate_error"] = draws.choice([0, 0.5])
    if workload == "mapreduce" and number % 4 == 3:
        cluster["disk_mb_s"] = 15  # two maps of 8 s overload it
    if number >= 4 and number % 2 == 0:
        case["faults"] = _faults(draws, nodes, unit_s)
        cluster |= {"speculation": draws.random() < 0.3, "speculation_after_s": 4 * unit_s}
    return case | {"workload": {"jobs": jobs}}


def _mapreduce(draws: Random, cluster: Case) -> list[Case]:
    tasks = draws.choice([1, 2, 5, 12])
    work_s = [draws.choice([0, 2, 8, 8, 8, 15]) for _ in range(tasks)]
    maps = {"id": "map", "tasks": tasks, "work_s": work_s, "input_bytes": 100_000_000}
    reduces = {
        "id": "reduce",
        "tasks": draws.randint(1, 3),
        "work_s": 3,
        "after": {"map": draws.choice([0, 50_000_000])},
        "slow_start": draws.choice([1, 1, 0.05]),
    }
    return [maps, reduces] if draws.random() < 0.7 else [maps]


def _dag(draws: Random, cluster: Case) -> list[Case]:
    works_s: list[Any] = [0, 1, 4, 10]
    if "gpu" in cluster["devices"]:
        works_s += [{"cpu": 12, "gpu": 2}, {"gpu": 5}, {"cpu": 5}]
    return [
        {
            "id": f"s{place + 1}",
            "work_s": draws.choice(works_s),
            "after": {
                f"s{parent + 1}": draws.choice([0, 100_000_000])
                for parent in range(place)
                if draws.random() < 0.4
            },
        }
        for place in range(draws.randint(1, 7))
    ]


def _training(draws: Random, cluster: Case) -> list[Case]:
    width = min(draws.choice([1, 1, 2, 4, 8]), cluster["nodes"] * cluster["devices"]["gpu"])
    return [
        {"id": "train", "work_s": draws.choice([60, 900, _HOUR_S, 3 * _HOUR_S]), "width": width}
    ]


def _conditions(draws: Random, workload: str, unit_s: int) -> Case:
    conditions: Case = {
        "network": draws.choice(["fixed", "shared", "overlapped"]),
        "launch_s": draws.choice([0, 0.5]),
        "restart_s": draws.choice([0, unit_s / 2]),
    }
    if draws.random() < 0.5:
        conditions["heartbeat_s"] = 3 * unit_s
        if draws.random() < 0.3:
            conditions["starts_per_heartbeat"] = 1
    if workload == "dag":
        conditions["speed"] = {"cpu": draws.choice([0.5, 1, 2])}
    return conditions


def _faults(draws: Random, nodes: int, unit_s: int) -> Case:
    outage = {
        "node": f"n{draws.randrange(nodes)}",
        "at_s": draws.choice([0, 4, 11]) * unit_s,
        "for_s": 20 * unit_s,
    }
    return {
        "task_failure_rate": draws.choice([0, 0.1, 0.6]),
        "straggler_rate": draws.choice([0.2, 0.2, 0]),
        "outages": [outage] if draws.random() < 0.7 else [],
    }
