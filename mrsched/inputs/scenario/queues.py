"""The `[queues]` table: pools written in place, a scheduler's XML file, or one over the other."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from mrsched.errors import InputError, suggest
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.hadoop.queue_file import QueueFile, QueueReader
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.settings import Count, NonNegative, Positive, Settings, Share, validate
from mrsched.model.cluster import Cluster
from mrsched.model.queues import PoolOrder, Queue, Queues
from mrsched.model.workload import StageSpec, Workload

_TIMEOUTS = ("min_share_timeout_s", "fair_share_timeout_s")
_INHERITED = ("order", *_TIMEOUTS, "fair_share_threshold", "preemptable")
_AMOUNTS = ("min_share", "max_share", "min_memory_mb", "max_memory_mb")


def _percentage(text: str) -> str:
    try:
        if text.endswith("%") and 0 <= float(text[:-1]) <= 100:
            return text
    except ValueError:
        pass
    raise ValueError(f"it should be a number or a percentage such as '25%', not {text!r}")


_Amount = Annotated[str, AfterValidator(_percentage)] | NonNegative


class _PoolSettings(Settings):
    """A pool's settings. One that is None comes from a file, a parent or the defaults."""

    weight: NonNegative | None = None
    order: PoolOrder | None = None
    min_share: _Amount | None = None
    max_share: _Amount | None = None
    min_memory_mb: _Amount | None = None
    max_memory_mb: _Amount | None = None
    max_jobs: Annotated[int, Field(ge=0)] | None = None
    user_limit_factor: Positive | None = None
    user_min_part: Share | None = None
    min_share_timeout_s: NonNegative | None = None
    fair_share_timeout_s: NonNegative | None = None
    fair_share_threshold: Share | None = None
    preemptable: bool | None = None

    def stated(self) -> dict[str, Any]:
        return self.model_dump(include=set(_PoolSettings.model_fields), exclude_none=True)


class _PoolTable(_PoolSettings):
    pools: "dict[str, _PoolTable] | None" = None


class QueueSettings(_PoolTable):
    """The table is itself the root pool."""

    file: str | None = None
    defaults: _PoolSettings | None = None
    default_pool: str | None = None
    preemption: bool | None = None
    user_max_jobs: dict[str, Count] | None = None

    def build(self, workload: Workload, cluster: Cluster, context: Context) -> Queues:
        """Return the tree of queues, which is empty if the table is."""
        if not (given := self.model_dump(exclude_none=True)):
            return Queues()
        found, source = QueueFile({}), f"{context.source}: queues"
        if self.file is not None:
            path = context.input(self.file, "queues.file")
            reader, source = reader_for(path), str(path)
            if not issubclass(reader, QueueReader):
                raise InputError(f"{path}: this is a {reader.name} file, not a queue file")
            found = context.once(path, lambda: reader().read(path))
            ignored = [f"ignored {', '.join(found.ignored)}"] if found.ignored else []
            for note in [*found.notes, *ignored]:
                context.note(f"{path.name}: {note}")
        table = validate(QueueSettings, _merged(found.table, given), source)
        return _TreeBuilder(table, found, cluster, context, source).build(workload)


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    return {**below} | {
        key: _merged(below.get(key, {}), value) if isinstance(value, Mapping) else value
        for key, value in above.items()
    }


class _TreeBuilder:
    def __init__(
        self, table: QueueSettings, file: QueueFile, cluster: Cluster, context: Context, source: str
    ) -> None:
        self._table, self._file, self._context, self._source = table, file, context, source
        self._slots = sum(cluster.slots)
        self._memory_mb = sum(node.memory_mb for node in cluster.nodes)
        self._settings: dict[str | None, dict[str, Any]] = {None: table.stated()}
        self._capacity: dict[str | None, float] = {None: self._slots}
        self._pools: dict[str, Queue] = {}
        self._parents: set[str | None] = {None}
        self._add_children(None, table)

    def _add_children(self, parent: str | None, pool: _PoolTable) -> None:
        children = pool.pools or {}
        usual = (self._table.defaults or _PoolSettings()).stated().get("weight", 1.0)
        weights = {name: child.stated().get("weight", usual) for name, child in children.items()}
        for name, child in children.items():
            path = name if parent is None else f"{parent}.{name}"
            if path in self._pools:
                raise InputError(f"{self._source}: two pools are named {path!r}")
            if child.pools:
                self._parents.add(path)
            self._add(path, parent, child, weights[name] / (sum(weights.values()) or 1))
            self._add_children(path, child)

    def _add(self, name: str, parent: str | None, pool: _PoolSettings, part: float) -> None:
        inherited = {key: v for key, v in self._settings[parent].items() if key in _INHERITED}
        self._settings[name] = (
            inherited | (self._table.defaults or _PoolSettings()).stated() | pool.stated()
        )
        self._capacity[name] = self._capacity[parent] * part
        self._pools[name] = replace(self._queue(name), parent=parent)

    def _queue(self, name: str | None) -> Queue:
        settings = dict(self._settings[name])
        for key in _AMOUNTS:
            if isinstance(settings.get(key), str):
                whole = self._memory_mb if key.endswith("_mb") else self._slots
                part = float(settings.pop(key)[:-1]) / 100
                settings |= {key: part * whole} if whole < math.inf else {}
        if factor := settings.pop("user_limit_factor", None):
            settings["user_max_share"] = max(1.0, factor * self._capacity[name])
        if settings.get("order") == "fifo" and name in self._parents:
            settings["order"] = "fair"  # only jobs can go by arrival
        if self._table.preemption is False:
            settings |= dict.fromkeys(_TIMEOUTS, math.inf)
        return Queue(name or "root", **settings)

    def _declared(self, asked: str) -> str | None:
        path = asked if asked in self._pools else asked.removeprefix("root.")
        ends = [name for name in self._pools if name.endswith(f".{path}")]
        found = [path] if path in self._pools else ends
        leaves = [name for name in found if name not in self._parents]
        if found and len(leaves) != 1:
            cause = f"could be {' or '.join(leaves)}" if leaves else "holds pools, not jobs"
            raise InputError(f"{self._source}: the queue {asked!r} {cause}")
        return leaves[0] if found else None

    def _leaf(self, asked: str | None) -> str:
        fallback = self._table.default_pool
        if leaf := self._declared(asked or fallback or "default"):
            return leaf
        if fallback is not None:
            if not (leaf := self._declared(fallback)):
                hint = suggest(fallback, self._pools)
                raise InputError(f"{self._source}: default_pool: {fallback!r} is unknown; {hint}")
            self._context.note(f"queues: {asked!r} is not declared; its jobs go to {leaf!r}")
            return leaf
        name = (asked or "default").removeprefix("root.")
        if self._file.closed:
            raise InputError(
                f"{self._source}: jobs are submitted to {name!r}, which is not declared; "
                f"set queues.default_pool to take them ({suggest(name, self._pools)})"
            )
        if self._table.pools:
            self._context.note(f"queues: {name!r} is not declared, so it has the default settings")
        parent = name.rpartition(".")[0]
        self._add(name, parent if parent in self._parents else None, _PoolSettings(), 1.0)
        self._pools[name] = replace(self._pools[name], declared=False)
        return name

    def _path(self, name: str | None) -> Iterator[Queue]:
        while name is not None:
            yield self._pools[name]
            name = self._pools[name].parent
        yield self._queue(None)

    def build(self, workload: Workload) -> Queues:
        # By arrival, so that no job's queue depends on a pool that a later job creates.
        jobs = sorted(workload.jobs, key=lambda job: job.submit_s)
        leaf_of = {queue: self._leaf(queue) for queue in dict.fromkeys(job.queue for job in jobs)}
        limits = {
            queue: [pool for pool in self._path(leaf) if pool.is_limited or not pool.max_jobs]
            for queue, leaf in leaf_of.items()
        }
        for job in jobs:
            for pool in limits[job.queue]:
                if cause := _misfit(pool, job.stages):
                    raise InputError(f"{self._source}: {pool.name!r} {cause} of job {job.id!r}")
        self._note_assumptions(workload)
        return Queues(
            pools=tuple(self._pools.values()),
            leaf_of=leaf_of,
            root=self._queue(None),
            user_max_jobs=self._table.user_max_jobs or {},
            rack_after_offers=self._file.rack_after_offers,
            remote_after_offers=self._file.remote_after_offers,
        )

    def _note_assumptions(self, workload: Workload) -> None:
        pools, note = self._pools.values(), self._context.note
        if any(pool.min_memory_mb or pool.max_memory_mb < math.inf for pool in pools) and not any(
            stage.memory_mb for job in workload.jobs for stage in job.stages
        ):
            note("queues: no task asks for memory, so only the pools' counts of devices apply")
        if any(pool.user_max_share < self._slots for pool in pools) and any(
            job.user is None for job in workload.jobs
        ):
            note("queues: for capacity's user limits, jobs without a user count as one user's")
        timed = any(getattr(pool, key) < math.inf for pool in pools for key in _TIMEOUTS)
        if timed and self._table.file and self._table.preemption is None:
            note("queues: preemption is taken to be on; queues.preemption = false turns it off")


def _misfit(pool: Queue, stages: Sequence[StageSpec]) -> str | None:
    """Return why the pool can never run a task of these stages, or None."""
    if not pool.max_jobs:
        return "may run no jobs, and so no task"
    if (width := max(stage.width for stage in stages)) > pool.max_share + 1e-6:
        return f"may hold {pool.max_share:g} devices, less than the {width} for a task"
    if (need_mb := max(stage.width * stage.memory_mb for stage in stages)) > pool.max_memory_mb:
        return f"may hold {pool.max_memory_mb:g} MB, less than the {need_mb:g} for a task"
    return None
