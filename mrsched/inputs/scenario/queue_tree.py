"""Builds the tree of queues from `[queues]`, and finds or creates the pool of each job."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mrsched.errors import InputError, suggest
from mrsched.inputs.limits import MAX_NESTING, MAX_SECONDS, TOO_DEEP
from mrsched.inputs.readers.hadoop.queue_file import Kind, QueueFile, Template
from mrsched.inputs.readers.hadoop.resources import MEMORY, VCORES, absolute
from mrsched.inputs.scenario.context import Context
from mrsched.model.queues import Queue, Queues
from mrsched.model.workload import Workload

_TIMEOUTS = ("min_share_timeout_s", "fair_share_timeout_s")
_INHERITED = ("order", *_TIMEOUTS, "fair_share_threshold", "preemptable")
_NOT_SETTINGS = ("pools", "file", "defaults", "default_pool", "preemption", "user_max_jobs")

_Table = Mapping[str, Any]


def _stated(pool: _Table) -> dict[str, Any]:
    return {key: value for key, value in pool.items() if key not in _NOT_SETTINGS}


class TreeBuilder:
    """`table` is a valid `[queues]`, and `whole` the cluster's amount of each resource."""

    def __init__(
        self,
        table: _Table,
        file: QueueFile,
        whole: Mapping[str, float],
        context: Context,
        source: str,
    ) -> None:
        self._table, self._file, self._whole = table, file, whole
        self._context, self._source = context, source
        self._defaults = table.get("defaults", {})
        self._settings: dict[str | None, dict[str, Any]] = {None: _stated(table)}
        self._capacity: dict[str | None, float] = {None: whole[VCORES]}
        self._pools: dict[str, Queue] = {}
        self._parents: dict[str | None, str] = {None: ""}  # with each one's path in the templates
        self._add_children(None, table)

    def build(self, workload: Workload) -> Queues:
        # By arrival, so that no job's queue depends on a pool that a later job creates.
        jobs = sorted(workload.jobs, key=lambda job: job.submit_s)
        leaf_of = {queue: self._leaf(queue) for queue in dict.fromkeys(job.queue for job in jobs)}
        return Queues(
            pools=tuple(self._pools.values()),
            leaf_of=leaf_of,
            root=self._queue(None),
            user_max_jobs=self._table.get("user_max_jobs", {}),
            rack_after_offers=self._file.rack_after_offers,
            remote_after_offers=self._file.remote_after_offers,
        )

    def _add_children(self, parent: str | None, pool: _Table) -> None:
        children = pool.get("pools", {})
        usual = self._defaults.get("weight", 1.0)
        weights = sum(child.get("weight", usual) for child in children.values()) or 1
        allotted = self._file.allotted.get(parent or "", 1.0)
        for name, child in children.items():
            path = name if parent is None else f"{parent}.{name}"
            if path in self._pools:
                raise InputError(f"{self._source}: two pools are named {path!r}")
            if child.get("pools") or (path, "leaf") in self._file.templates:
                self._parents[path] = path
            self._add(path, parent, _stated(child), allotted * child.get("weight", usual) / weights)
            self._add_children(path, child)

    def _add(self, name: str, parent: str | None, settings: _Table, part: float) -> None:
        inherited = {key: v for key, v in self._settings[parent].items() if key in _INHERITED}
        self._settings[name] = {**inherited, **self._defaults, **settings}
        self._capacity[name] = self._capacity[parent] * part
        self._pools[name] = replace(self._queue(name), parent=parent)

    def _queue(self, name: str | None) -> Queue:
        settings, capacity = dict(self._settings[name]), self._capacity[name]
        for resource, whole in self._whole.items():
            for key in settings.keys() & {f"min_{resource}", f"max_{resource}"}:
                if (size := absolute(settings.pop(key), whole)) < math.inf:
                    settings[key] = size
        # As in YARN, a capacity of zero sets no user limit, and a tiny one counts as one device.
        if (factor := settings.pop("user_limit_factor", None)) and capacity:
            settings["user_max_share"] = most = max(1.0, factor * max(1.0, capacity))
            if self._file.yarn == "capacity" and most < self._whole[VCORES]:
                settings["user_max_memory_mb"] = most * self._whole[MEMORY] / self._whole[VCORES]
        if settings.get("order") == "fifo" and name in self._parents:
            settings["order"] = "fair"  # only jobs can go by arrival
        for key in _TIMEOUTS:
            if self._table.get("preemption") is False or settings.get(key, 0) > MAX_SECONDS:
                settings[key] = math.inf
        return Queue(name or "root", capacity=capacity, **settings)

    def _existing(self, asked: str) -> str | None:
        path = asked if asked in self._pools else asked.removeprefix("root.")
        ends = [
            name
            for name, pool in self._pools.items()
            if pool.declared and name.endswith(f".{path}")
        ]
        found = [path] if path in self._pools else ends
        leaves = [name for name in found if name not in self._parents]
        if found and len(leaves) != 1:
            cause = f"could be {' or '.join(leaves)}" if leaves else "holds pools, not jobs"
            raise InputError(f"{self._source}: the queue {asked!r} {cause}")
        return leaves[0] if found else None

    def _leaf(self, asked: str | None) -> str:
        fallback = self._table.get("default_pool")
        name = asked or fallback or "default"
        if leaf := self._provided(name):
            return leaf
        if fallback is None:
            return self._create(name)
        if not (leaf := self._provided(fallback)):
            hint = suggest(fallback, self._pools)
            raise InputError(f"{self._source}: default_pool: {fallback!r} is unknown; {hint}")
        self._context.note(f"queues: {asked!r} is not declared; its jobs go to {leaf!r}")
        return leaf

    def _provided(self, asked: str) -> str | None:
        """Return the leaf if it exists, or if a parent below the root has a template for it."""
        if leaf := self._existing(asked):
            return leaf
        parent = self._nearest_parent(asked.removeprefix("root."))
        if parent is not None and (self._parents[parent], "leaf") in self._file.templates:
            return self._create(asked)
        return None

    def _nearest_parent(self, name: str) -> str | None:
        while name := name.rpartition(".")[0]:
            if name in self._parents:
                return name
        return None

    def _create(self, asked: str) -> str:
        """Create a leaf below its nearest parent and, with YARN's files, the parents between."""
        name = asked.removeprefix("root.")
        parent = self._nearest_parent(name)
        steps, known = name.split("."), 0 if parent is None else parent.count(".") + 1
        if len(steps) > MAX_NESTING:
            raise self._refusal(name, f"and {TOO_DEEP}")
        first = known + 1 if self._file.yarn else len(steps)
        for path in (".".join(steps[:depth]) for depth in range(first, len(steps) + 1)):
            kind: Kind = "leaf" if path == name else "parent"
            template = self._file.templates.get((self._parents[parent], kind))
            if path in self._pools:
                raise self._refusal(name, f"and {path!r} holds jobs, not pools")
            if template is None and self._file.yarn == "capacity":
                raise self._refusal(name, "and the file does not let it be created")
            self._note_creation(path, parent, template)
            if kind == "parent":
                self._parents[path] = f"{self._parents[parent]}.*".lstrip(".")
            self._add(path, parent, *(template or Template({})))
            self._pools[path] = replace(self._pools[path], declared=False)
            parent = path
        return name

    def _refusal(self, name: str, cause: str) -> InputError:
        return InputError(
            f"{self._source}: jobs are submitted to {name!r}, which is not declared, {cause}; "
            f"set queues.default_pool to take them ({suggest(name, self._pools)})"
        )

    def _note_creation(self, name: str, parent: str | None, template: Template | None) -> None:
        note = self._context.note
        if template is not None:
            note(
                f"queues: the undeclared queues that jobs name in {parent or 'root'!r} are created"
            )
        elif "pools" in self._table:
            note(f"queues: {name!r} is not declared, so it has the default settings")
        if self._file.yarn == "capacity":
            note("queues: unlike in YARN, a created queue takes no capacity from any other")
