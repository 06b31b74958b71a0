"""Turns the Capacity Scheduler's queues into pools: capacities into weights, maxima into limits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mrsched.errors import InputError
from mrsched.inputs.readers.hadoop.capacities import Maximum, divided
from mrsched.inputs.readers.hadoop.queue_file import Kind, QueueFile, Template, pools_by_path
from mrsched.inputs.readers.hadoop.resources import MEMORY, VCORES, Term

_Amounts = Mapping[str, float]  # by resource
_AMPLE = 1e30  # of a resource: any absolute capacity fits in it


@dataclass
class CapacityQueue:
    """A queue as the file states it. `maxima` has every resource, and `limited` those it states."""

    path: str
    text: str = field(compare=False)  # its capacity, as written
    place: str = field(compare=False)  # of its capacity, for messages
    capacity: Mapping[str, Term]
    maxima: dict[str, Maximum]
    limited: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    children: dict[str, "CapacityQueue"] = field(default_factory=dict)
    templates: dict[Kind, "CapacityQueue"] = field(default_factory=dict)

    def below(self) -> list["CapacityQueue"]:
        return [*self.children.values(), *self.templates.values()]

    def descendants(self) -> Iterator["CapacityQueue"]:
        for queue in self.below():
            yield queue
            yield from queue.descendants()

    def term(self, resource: str) -> Term:
        return self.capacity.get(resource, Term(0.0))

    def is_absolute(self, resource: str) -> bool:
        return bool(self.term(resource).size) and not self.term(resource).unit


@dataclass(kw_only=True)
class CapacityFile(QueueFile):
    """A Capacity file. `table` has no pools yet, since their weights depend on the cluster."""

    root: CapacityQueue
    legacy: bool

    def on_cluster(self, whole: _Amounts) -> QueueFile:
        file = replace(self, notes=list(self.notes), templates={}, allotted={})
        division = _Division(file, whole)
        file.table = self.table | division.table(self.root, division.measures)
        file.give_root_the_defaults()
        return file

    def shown(self) -> QueueFile:
        file = self.on_cluster(dict.fromkeys((VCORES, MEMORY), _AMPLE))
        pools = dict(pools_by_path(file.table))
        for parent in (self.root, *self.root.descendants()):
            siblings = parent.children.values()
            is_sized = any(one.is_absolute(key) for one in siblings for key in (VCORES, MEMORY))
            units = {term.unit for one in siblings for term in one.capacity.values()}
            for queue in siblings:
                pool = pools[queue.path]
                pool["capacity"] = queue.text
                if is_sized and (any(units) or Term(pool["weight"]) not in queue.capacity.values()):
                    del pool["weight"]  # it depends on the cluster
        return file


class _Division:
    """Divides one cluster among the queues, and fills in the file's templates and notes."""

    def __init__(self, file: CapacityFile, whole: _Amounts) -> None:
        self._file, self._whole = file, whole
        self.measures = self._measures()
        self._leading = VCORES if VCORES in self.measures else MEMORY

    def _measures(self) -> _Amounts:
        """Return the cluster's amount of each resource that capacities are measured in."""
        file, vcores = self._file, {VCORES: self._whole[VCORES]}
        sized = [queue for queue in file.root.descendants() if queue.is_absolute(MEMORY)]
        memory_mb, cause = self._whole[MEMORY], "cluster.memory_mb is not set, so"
        if memory_mb == math.inf and not sized:
            memory_mb = 1.0  # only parts of it count
        elif memory_mb == math.inf:
            if not (lacking := [queue for queue in sized if not queue.term(VCORES).size]):
                file.notes.append(f"{cause} capacities are measured by their vcores")
                return vcores
            terms = [queue.term(MEMORY) for queue in file.root.children.values()]
            if any(term.unit and term.size for term in terms):
                raise InputError(
                    f"{lacking[0].place}: {cause} its part of the cluster is unknown; "
                    "set that, or give vcores too"
                )
            file.notes.append(f"{cause} the absolute capacities are taken to fill the cluster")
            memory_mb = sum(term.size for term in terms) or 1.0
        return {MEMORY: memory_mb} | ({} if file.counts_only_memory else vcores)

    def table(self, queue: CapacityQueue, capacity: _Amounts) -> dict[str, Any]:
        """Return the table of a queue that has this capacity, with the pools below it."""
        pool, own = dict(queue.settings), self._part(capacity)
        for key in queue.limited:
            most = queue.maxima[key]
            is_relative = most.size == math.inf
            pool[f"max_{key}"] = (
                f"{most.percent:g}%" if is_relative else most.on_cluster(self._whole[key])
            )
        children = list(queue.children.values())
        given = self._capacities(children, capacity)
        parts = [self._part(one) / own if own else 0.0 for one in given]
        as_stated = self._is_as_stated(queue, parts)
        if any(parts) and not math.isclose(sum(parts), 1, abs_tol=5e-4):
            self._file.allotted[queue.path] = sum(parts)

        def weighted(child: CapacityQueue, amounts: _Amounts, part: float) -> dict[str, Any]:
            weight = child.term(self._leading).size if as_stated else round(100 * part, 9)
            if own and not part and any(term.size for term in child.capacity.values()):
                self._file.notes.append(f"{child.path}: no capacity is left for it")
            return {"weight": weight} | self.table(child, amounts)

        if children:
            tables = map(weighted, children, given, parts)
            pool["pools"] = dict(zip(queue.children, tables, strict=True))
        for kind, template in queue.templates.items():
            amounts = self._capacities([*children, template], capacity)[-1]
            part = self._part(amounts) / own if own else 0.0
            self._file.templates[queue.path, kind] = Template(
                weighted(template, amounts, part), part
            )
        return pool

    def _capacities(self, siblings: Sequence[CapacityQueue], total: _Amounts) -> list[_Amounts]:
        given: list[dict[str, float]] = [{} for _ in siblings]
        for key in self.measures:  # memory first: in YARN, a queue without it has nothing
            terms = [
                Term(0.0) if MEMORY in one.capacity and own.get(MEMORY) == 0 else one.term(key)
                for one, own in zip(siblings, given, strict=True)
            ]
            sizes = divided(total[key], terms, [self._most(one, key) for one in siblings])
            for own, size in zip(given, sizes, strict=True):
                own[key] = size
        return list(given)

    def _most(self, queue: CapacityQueue, key: str) -> float:
        """Return the most that a queue's capacity may be. Only the newer mode cuts it down."""
        if self._file.legacy:
            return math.inf
        most = queue.maxima[key]
        comparable = most if self._whole[key] < math.inf else Maximum(most.percent)
        return comparable.on_cluster(self.measures[key])

    def _part(self, amounts: _Amounts) -> float:
        """Return the dominant share of the cluster."""
        return max(amounts[key] / whole for key, whole in self.measures.items())

    def _is_as_stated(self, parent: CapacityQueue, parts: Sequence[float]) -> bool:
        """Return whether the children's own numbers can be their weights."""
        sizes = [child.term(self._leading).size for child in parent.children.values()]
        return len({queue.term(self._leading).unit for queue in parent.below()}) == 1 and all(
            math.isclose(part * sum(sizes), size * sum(parts))
            for part, size in zip(parts, sizes, strict=True)
        )
