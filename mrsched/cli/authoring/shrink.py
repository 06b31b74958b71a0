"""Makes a failing scenario as small as it can be while it still fails."""

from collections.abc import Callable, Iterator
from typing import Any

from mrsched.cli.authoring.cases import Case

# The results must not vary with the seed, and a policy may count on having a grid.
_KEPT = ("seeds", "workload", "cluster", "carbon", "id", "work_s", "stages", "nodes", "devices")
_COUNTS = ("nodes", "width")


def shrink(case: Case, still_fails: Callable[[Case], bool]) -> Case:
    """Return the smallest case found that still fails.

    `still_fails` is also asked about scenarios that are not valid, and should answer no.
    """
    tried: set[str] = set()
    while True:
        for smaller in _smaller(case):
            if repr(smaller) not in tried:
                tried.add(repr(smaller))
                if still_fails(smaller):
                    case = smaller
                    break
        else:
            return case


def _smaller(case: Case) -> Iterator[Case]:
    """Yield the cases that are one step smaller, with the greatest steps first."""
    jobs = case["workload"]["jobs"]
    for fewer in _fewer(jobs):
        yield case | {"workload": {"jobs": fewer}}
    yield from _simpler(case)
    for table in ("faults", "cluster"):
        yield from (case | {table: simpler} for simpler in _simpler(case.get(table, {})))
    for place, job in enumerate(jobs):
        for smaller in _smaller_jobs(job):
            yield case | {"workload": {"jobs": _replaced(jobs, place, smaller)}}


def _smaller_jobs(job: Case) -> Iterator[Case]:
    stages = job["stages"]
    for fewer in _fewer(stages):
        ids = {stage["id"] for stage in fewer}
        yield job | {"stages": [_with_parents_among(stage, ids) for stage in fewer]}
    yield from _simpler(job)
    for place, stage in enumerate(stages):
        for smaller in _smaller_stages(stage):
            yield job | {"stages": _replaced(stages, place, smaller)}


def _smaller_stages(stage: Case) -> Iterator[Case]:
    work_s = stage["work_s"]
    if isinstance(work_s, list):
        yield stage | {"work_s": max(work_s)}
        yield from (stage | {"tasks": len(fewer), "work_s": fewer} for fewer in _fewer(work_s))
        return
    if isinstance(work_s, dict):
        yield stage | {"work_s": max(work_s.values())}
    yield from _simpler(stage)
    yield from (stage | {"tasks": count} for count in _lower(stage.get("tasks", 1)))


def _simpler(table: Case) -> Iterator[Case]:
    """Yield the table with one key left to its default, or with one count lowered."""
    for key, value in table.items():
        if key not in _KEPT:
            yield {other: kept for other, kept in table.items() if other != key}
        if key in _COUNTS:
            yield from (table | {key: count} for count in _lower(value))
        if key == "devices":
            for kind, slots in value.items():
                yield from (table | {key: value | {kind: count}} for count in _lower(slots))


def _with_parents_among(stage: Case, ids: set[str]) -> Case:
    if "after" not in stage:
        return stage
    return stage | {"after": {name: size for name, size in stage["after"].items() if name in ids}}


def _lower(count: int) -> list[int]:
    return sorted({1, count // 2, count - 1} - {0, count})


def _fewer(items: list[Any]) -> Iterator[list[Any]]:
    if len(items) > 1:
        yield from (items[: len(items) // 2], items[len(items) // 2 :])
        yield from (items[:place] + items[place + 1 :] for place in range(len(items)))


def _replaced(items: list[Case], place: int, item: Case) -> list[Case]:
    return [*items[:place], item, *items[place + 1 :]]
