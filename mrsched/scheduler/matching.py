"""Finding a task for a node, and devices for a task, from the tracker's indexes."""

from array import array
from collections.abc import Iterable, Sequence

from mrsched.model.cluster import NODE, RACK, REMOTE, SAME_INSTANT_S, Allocation, Locality
from mrsched.scheduler import costs
from mrsched.scheduler.handles import Match, Task
from mrsched.scheduler.state import WAITING, JobState, StageState
from mrsched.scheduler.tracker import Tracker

_EARLY = 3  # ranks after every locality: a task that can only wait is the last resort
_CANDIDATES = 8  # how many equally near nodes are compared for load
_new_tuple = tuple.__new__  # half the cost of a named tuple's own constructor


class Matcher:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._devices, self._offers = tracker, tracker.devices, tracker.offers
        self._cluster = tracker.cluster
        self._overlapped = tracker.cluster.network == "overlapped"

    def allocate(
        self, stage: StageState, node: int, width: int, only: str | None = None
    ) -> Allocation | None:
        """The fastest free devices of one kind that begin on `node`."""
        devices = self._devices
        if stage.plain and width == 1 and only is None:
            for single in devices.singles[node]:
                if devices.free[node][single[0][1]] and (
                    not stage.unfinished_parents or self._tracker.early.admits(stage, single)
                ):
                    return single
            return None
        table, memory_mb = stage.table, stage.spec.memory_mb
        best: Allocation | None = None
        for kind, free in devices.free[node].items():
            if not free or (table is not None and kind not in table) or only not in (None, kind):
                continue
            if memory_mb and not (free := devices.room(node, kind, memory_mb)):
                continue
            if best is not None and self._rate(stage, node, kind) <= self._rate(
                stage, node, best[0][1]
            ):
                continue
            found = (
                ((node, kind, width),)
                if free >= width
                else devices.pack(kind, width, memory_mb, node)
            )
            if found and (not stage.unfinished_parents or self._tracker.early.admits(stage, found)):
                best = found
        return best

    def _rate(self, stage: StageState, node: int, kind: str) -> float:
        return costs.device_rate(self._cluster, stage, node, kind)

    def allocate_anywhere(
        self, stage: StageState, index: int, width: int, kind: str | None
    ) -> Allocation | None:
        """The tightest node on offer that takes the whole task, or else the roomiest ones."""
        devices = self._devices
        if width > (devices.free_of[kind] if kind else max(devices.free_of.values())):
            return None
        free_on = devices.free_on
        nodes = [devices.node_at[rank] for rank in self._offers.ranks()]
        nodes.sort(key=lambda node: (free_on[node] < width, abs(free_on[node] - width)))
        for node in nodes:
            allocation = self.allocate(stage, node, width, kind)
            if allocation and self._data_is_there(stage, index, node):
                return allocation
        return None

    def allocate_backup(self, stage: StageState, index: int) -> Allocation | None:
        used = {part[0] for attempt in stage.running[index] for part in attempt.allocation}
        cluster, devices = self._cluster, self._devices
        nodes = [node for rank in devices.open if (node := devices.node_at[rank]) not in used]
        nodes.sort(
            key=lambda node: (
                -max(cluster.nodes[node].speed.values()),
                costs.locality(cluster, stage, index, node),
            )
        )
        for node in nodes:
            allocation = self.allocate(stage, node, stage.spec.width)
            if allocation and self._data_is_there(stage, index, node):
                return allocation
        return None

    def fits(self, stage: StageState, index: int, node: int) -> bool:
        return (
            stage.open
            and stage.status[index] == WAITING
            and self.allocate(stage, node, stage.spec.width) is not None
            and self._data_is_there(stage, index, node)
        )

    def _data_is_there(self, stage: StageState, index: int, node: int) -> bool:
        if not self._overlapped:
            return True
        now = self._tracker.clock.now
        ready_s = costs.data_ready_s(self._cluster, stage, index, node)
        if ready_s <= now + SAME_INSTANT_S:
            return True
        # The policy was told "not yet", so it must be called again when that changes.
        self._tracker.wake_once(ready_s)
        return False

    def pick(self, job: JobState, node: int, within: Locality) -> Match | None:
        """The node must have a free device."""
        best, best_rank = None, _EARLY + 1
        for stage in job.ready:
            found = stage.stacks.nearest(node, within)
            if found is None:
                continue
            index, level = found
            rank = _EARLY if stage.unfinished_parents else level
            if rank >= best_rank or (rank == _EARLY and self._has_work_for(job, node)):
                continue  # a job that waits for locality must not fill the slot with an idle task
            surely_fits = stage.plain and rank != _EARLY and not self._overlapped
            if surely_fits or self.fits(stage, index, node):
                best, best_rank = _new_tuple(Match, (Task(stage, index), node, level)), rank
                if rank <= NODE:
                    return best
        return best

    def _has_work_for(self, job: JobState, node: int) -> bool:
        for stage in job.ready:
            if not stage.unfinished_parents and (
                stage.plain or self.allocate(stage, node, stage.spec.width)
            ):
                return True
        return False

    def holder_ranks(self, jobs: Iterable[JobState]) -> "array[int] | None":
        """The free nodes that may hold input of these jobs. None: some task is at home anywhere."""
        found = []
        for job in jobs:
            for stage in job.ready:
                ranks = stage.stacks.open_ranks()
                if ranks is None:
                    return None
                if ranks:
                    found.append(ranks)
        return found[0] if len(found) == 1 else array("i", sorted(set().union(*found)))

    def nearest(self, job: JobState) -> Match | None:
        offered = self._offers.ranks()
        if not offered or not job.ready:
            return None
        if len(offered) == 1:
            return self.pick(job, self._devices.node_at[offered[0]], REMOTE)
        holders = 0
        for stage in job.ready:
            holders += len(stage.stacks.by_node)
        near = self.holder_ranks((job,)) if holders < len(offered) else None
        sole = self._sole_choice(job)
        if sole is None and (early := self._lone_early_stage(job)):
            return self._least_loaded_early(early, offered)
        fallback = None
        for within in (NODE, RACK, REMOTE):
            nodes = self._offers.shuffled(near if within is NODE else offered)
            if sole is not None:
                if match := self._least_loaded_for_stage(sole, within, nodes):
                    return match
            elif match := self._least_loaded(job, within, nodes):
                if match.task.stage.parents_done:
                    return match
                fallback = fallback or match
        return fallback

    def _sole_choice(self, job: JobState) -> StageState | None:
        """The stage that `pick` is bound to choose on any node, if there is one."""
        sole = None
        for stage in job.ready:
            if not stage.unfinished_parents:
                if sole is not None or not stage.plain or self._overlapped:
                    return None
                sole = stage
            elif stage.holders is not None:
                return None
        return sole

    def _lone_early_stage(self, job: JobState) -> StageState | None:
        """The reduce stage of a job whose maps have all started, or the like."""
        stage = next(iter(job.ready))
        lone = len(job.ready) == 1 and stage.holders is None and not self._overlapped
        return stage if lone and stage.unfinished_parents else None

    def _least_loaded_early(self, stage: StageState, offered: Sequence[int]) -> Match | None:
        """No node is nearer than another, so the first of `nearest`'s three rounds decides."""
        round_draws, best, best_share, seen = len(offered) - 1, None, 0.0, 0
        if not self._tracker.early.is_spent(stage):
            free_on, slots = self._devices.free_on, self._cluster.slots
            nodes = map(self._devices.node_at.__getitem__, offered)
            top_share = max([free_on[node] / slots[node] for node in nodes])
            for node in self._offers.shuffled():
                seen += 1
                share = free_on[node] / slots[node]
                if share > best_share and (match := self.pick(stage.job, node, REMOTE)):
                    best, best_share = match, share
                    if share == top_share:
                        break
        self._offers.skip(3 * round_draws - min(seen, round_draws))
        return best

    def _least_loaded(self, job: JobState, within: Locality, nodes: Iterable[int]) -> Match | None:
        free_on, slots = self._devices.free_on, self._cluster.slots
        best, best_key, seen = None, (False, 0.0), 0
        for node in nodes:
            if match := self.pick(job, node, within):
                key = (match.task.stage.parents_done, free_on[node] / slots[node])
                if key > best_key:
                    best, best_key = match, key
                seen += key[0]
                if key == (True, 1.0) or seen == _CANDIDATES:
                    break
        return best

    def _least_loaded_for_stage(
        self, stage: StageState, within: Locality, nodes: Iterable[int]
    ) -> Match | None:
        """The same choice as `_least_loaded`, without a match made for every node."""
        free_on, slots, nearest = self._devices.free_on, self._cluster.slots, stage.stacks.nearest
        best, best_node, best_share, seen = None, 0, 0.0, 0
        for node in nodes:
            if found := nearest(node, within):
                share = free_on[node] / slots[node]
                if share > best_share:
                    best, best_node, best_share = found, node, share
                seen += 1
                if share == 1.0 or seen == _CANDIDATES:
                    break
        return _new_tuple(Match, (Task(stage, best[0]), best_node, best[1])) if best else None

    def too_big(self, job: JobState, node: int) -> bool:
        """Whether a ready task could use this node's free devices, were more room free."""
        free, memory_mb = self._devices.free[node], self._cluster.nodes[node].memory_mb
        for stage in job.ready:
            spec, table = stage.spec, stage.table
            if stage.unfinished_parents or (spec.width == 1 and not spec.memory_mb):
                continue
            usable = any(
                count
                and (table is None or kind in table)
                and self._cluster.capacity[kind] >= spec.width
                for kind, count in free.items()
            )
            if (
                usable
                and spec.memory_mb <= memory_mb
                and not self.allocate(stage, node, spec.width)
            ):
                return True
        return False
