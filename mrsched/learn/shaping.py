"""Shapes the reward with a potential, so that a choice's cost shows at once.

The job-seconds of one step hardly depend on the choice, and a discount of 0.9 sees only about ten
steps. Each step is therefore also charged the change in an estimate of the job-seconds to come.
Over an episode these changes add up to a constant, so the objective stays the same.
"""

from collections.abc import Sequence

import numpy as np

from mrsched.learn.rollouts import Step
from mrsched.policies.jederl.features import Observation

_PATH_WEIGHT = 0.6
_NORM = 4  # a smooth maximum over the kinds, so that all of them count


def potential_s(now: Observation) -> float:
    """Return the sum over the jobs of their turn and a share of their longest remaining path.

    A job's turn is when it would end if each kind of device, after the work already assigned to
    it, served the lightest jobs first as a fluid.
    """
    snapshot, layout = now.snapshot, now.snapshot.layout
    assigned_s = np.bincount(layout.kind, snapshot.free_s * layout.speed)
    by_kind_s = now.turns * now.unit_s + assigned_s / np.bincount(layout.kind, layout.speed)
    turns_s = np.where(now.waiting > 0, (by_kind_s**_NORM).mean(1) ** (1 / _NORM), snapshot.due_s)
    return float(turns_s.sum() + _PATH_WEIGHT * now.path.sum() * now.unit_s)


def shaped(steps: Sequence[Step]) -> list[Step]:
    """Return an episode's steps, each with the rise in the potential taken from its reward."""
    rises_s = np.diff([potential_s(step.observation) for step in steps], append=0).tolist()
    return [
        step._replace(reward=step.reward - rise_s)
        for step, rise_s in zip(steps, rises_s, strict=True)
    ]
