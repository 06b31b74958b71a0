"""MDPS as a placement: read the state off the view, and look the decision up."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Locality, Match, Order, Task, View
from mrsched.policies.mdps.disks import disk_want, outlasts
from mrsched.policies.mdps.levels import Node, disk_level
from mrsched.policies.mdps.model import Parameters, SolvedModel, solve
from mrsched.policies.mdps.offers import TakeOrWait, backlogs
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.state import MOST_LOAD_STATES, Layout, node_classes, read_loads
from mrsched.policies.mdps.toolbox import rounded
from mrsched.toolkit import MB, Count, JobDict, NonNegative, Positive, Share

MAX_STATES = 36_000
_LEAST_WORK_S: float = 1e-6
_MOST_BACKLOG = 64
_NEWEST: float = 0.05  # the weight of the latest task in the running mean of task times
NODE: Locality = Locality.NODE  # an enum's members are slow to look up


def _task_s(view: View, task: Task) -> float:
    """Return the task's own time: how long it takes on an idle node that holds its block."""
    return max(task.work_s, task.input_bytes / MB / view.cluster.disk_mb_s, _LEAST_WORK_S)


def _turn_s(view: View, task: Task) -> float:
    """Return the time that steps are a share of. A very short step would see no heartbeat."""
    return max(_task_s(view, task), 2 * view.cluster.heartbeat_s)


def _new_mean_s(mean_s: float, work_s: float) -> float:
    work_s = max(work_s, _LEAST_WORK_S)
    return mean_s + _NEWEST * (work_s - mean_s) if mean_s else work_s


class Mdps(TakeOrWait):
    """Takes or declines each offer as a solved Markov decision process says.

    The three weights are the paper's a, b and g, and are scaled to add up to 1. The chances `rise`
    and `fall` follow from the cluster unless they are given.
    """

    def __init__(
        self,
        migration: NonNegative = 0.3,
        locality: NonNegative = 0.6,
        load: NonNegative = 0.1,
        step: Positive = 0.25,
        wait_levels: Count = 6,
        rise: Share | None = None,
        fall: Share | None = None,
        discount: Annotated[float, Field(gt=0, le=0.999)] = 0.95,
        epsilon: Annotated[float, Field(ge=1e-9)] = 0.01,
    ) -> None:
        super().__init__()
        total = migration + locality + load
        if not 0 < total < math.inf:
            raise ValueError("the weights must be finite, and one must be above 0")
        if (states := wait_levels * MOST_LOAD_STATES) > MAX_STATES:
            raise ValueError(
                f"wait_levels={wait_levels} makes {states:,} states, and the limit is "
                f"{MAX_STATES:,}; use {MAX_STATES // MOST_LOAD_STATES} at most"
            )
        weights = (migration / total, locality / total, load / total)
        self.parameters = given = Parameters(*weights, step, wait_levels, discount, epsilon)
        self._rise, self._fall = rise, fall
        # No choice among the holders' slots can then make up for a step of waiting.
        self._takes_any_holder = given.load <= -2 * given.waiting(0)
        self._model = lru_cache(maxsize=4096)(self.solved)
        self._step_s: JobDict[Job, float] = JobDict()
        self._mean_work_s, self._has_disks = 0.0, True  # until it has seen the cluster

    def solved(
        self,
        layout: Layout,
        slots: int,
        read: float,
        want: float = 0.0,
        backlog: float = 1.0,
        stretch: float = 1.0,
        pace: float = 1.0,
    ) -> SolvedModel:
        """Return the solved model for a block whose holders have `slots` slots each.

        `read` and `want` are as in `node_classes`. Steps are cut from a time that is `stretch`
        times the task's own, and in which a busy slot finishes `pace` tasks.
        """
        step = self.parameters.step
        node = Node(slots, step * stretch, step * pace, self._rise, self._fall)
        classes = node_classes(layout, node, read, want, backlog)
        return solve(classes, self.parameters._replace(step=node.step))

    def _model_for(
        self, view: View, task: Task, block: Block, replicas: Sequence[int], backlog: float
    ) -> SolvedModel:
        cluster, work_s, want = view.cluster, _task_s(view, task), disk_want(view, task, block)
        turn_s = _turn_s(view, task)
        hold_s = (self._mean_work_s or work_s) + cluster.heartbeat_s / 2
        return self._model(
            Layout.of(view, replicas),
            sum(cluster.slots[node] for node in replicas) // len(replicas),
            rounded(block.input_bytes / MB / cluster.bandwidth_mb_s / work_s, 2**-6, 2**4),
            want and rounded(want, 2**-4, 1),
            rounded(backlog, 1, _MOST_BACKLOG),
            rounded(turn_s / work_s, 1, 2**4),
            rounded(turn_s / hold_s, 2**-4, 2**4),
        )

    def accepts(
        self, view: View, job: Job, match: Match, block: Block, ahead: Sequence[Job]
    ) -> bool:
        task, has_disks = match.task, self._has_disks
        want = disk_want(view, task, block) if has_disks else 0.0
        if match.locality is NODE and (
            not disk_level(view.disk_load(match.node), want) if want else self._takes_any_holder
        ):
            takes = True  # no later placement can be worth the wait
        else:
            takes = self._beats_waiting(view, match, block, want, ahead)
        if takes:
            work_s = _task_s(view, task) if has_disks else task.work_s
            self._mean_work_s = _new_mean_s(self._mean_work_s, work_s)
        return takes

    def _beats_waiting(
        self, view: View, match: Match, block: Block, want: float, ahead: Sequence[Job]
    ) -> bool:
        task, node, level = match
        given, job = self.parameters, task.job
        self._step_s[job] = step_s = given.step * _turn_s(view, task)
        waited = int(self._clock.waited_s(job, view.now) / step_s)
        replicas = [replica for replica in block.replicas if view.is_up(replica)]
        if waited >= given.wait_levels or not replicas:  # beyond the horizon, no job starves
            return True
        backlog, contention, disk = 1.0, 0.0, None
        if want:
            own_s, idle_s, others_s, disk = view.read_cost(task, node)
            contention = (own_s - idle_s + others_s) / _task_s(view, task)
        # Leaving the holders' queue gains nothing if it is their disks that hold it up.
        if level is not NODE and not contention and (disk is None or outlasts(view, disk, want)):
            counts = backlogs(view, task, replicas, ahead, _MOST_BACKLOG)
            backlog = max(backlog, sum(counts) / len(replicas))
        model = self._model_for(view, task, block, replicas, backlog)
        offered = model.classes[level]
        lost, load = offered.read, contention
        if level is not NODE or not want:
            load += offered.levels[view.load_level(node)].busy
        loads = read_loads(view, model.classes, replicas, want, backlog)
        return given.placing(offered.closeness, lost, load) >= model.waiting_value(loads, waited)

    def ends_wait(self, match: Match) -> bool:
        # The job's other tasks have waited too, and a remote launch brings them no nearer a holder.
        return match.locality is NODE

    def next_step_s(self, job: Job, waited_s: float) -> float:
        step_s = self._step_s.get(job, math.inf)
        level = int(waited_s / step_s) + 1
        return level * step_s if level <= self.parameters.wait_levels else math.inf

    def place(self, view: View, order: Order) -> Iterator[Action]:
        self._has_disks = view.cluster.has_disks
        if view.now == 0:  # load the solver before a real clock starts
            for task in (stage.task(0) for job in view.arrived for stage in job.stages):
                if task.replicas:
                    self._model_for(view, task, task, task.replicas, 1.0)
                    break
        return super().place(view, order)
