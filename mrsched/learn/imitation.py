"""Starts the actor off by imitating a fixed rule, which plays no part at run time."""

from collections.abc import Sequence

import numpy as np

from mrsched.learn.batches import Batch
from mrsched.learn.networks import Trainable
from mrsched.learn.rollouts import Step
from mrsched.policies.jederl.features import TASK_FEATURES, Observation
from mrsched.policies.jederl.lookahead import ALL_TASK_FEATURES, Lookahead
from mrsched.policies.jederl.observer import Choice
from mrsched.policies.jederl.overrun import RESERVING_PAIR_FEATURES, Overrun

_COSTS = {"wait": 2.0, "loss": 1.0, "critical": -1.0}
_WEIGHTS = [(_COSTS | {"job_work": 2.0}).get(name, 0.0) for name in TASK_FEATURES]
_LOOKAHEAD_COSTS = _COSTS | {"log_burden": 2.0, "alone*critical": -10.0}
_LOOKAHEAD_WEIGHTS = [_LOOKAHEAD_COSTS.get(name, 0.0) for name in ALL_TASK_FEATURES]
_PAIR_WEIGHTS = [float(name in ("loss", "alone*overrun")) for name in RESERVING_PAIR_FEATURES]


def teacher(now: Observation) -> Choice:
    """Choose a critical task of a short job that suits an idle device, where it ends earliest.

    If overruns are shown, they count against a device too.
    """
    weights = _LOOKAHEAD_WEIGHTS if isinstance(now, Lookahead) else _WEIGHTS
    task = int((now.tasks @ weights).argmin())
    if not isinstance(now, Overrun):
        return task, int(now.finish[task].argmin())
    devices = now.allowed[task].nonzero()[0]
    costs = now.pairs(np.full(len(devices), task), devices) @ _PAIR_WEIGHTS
    return task, int(devices[costs.argmin()])


def imitate(actor: Trainable, steps: Sequence[Step]) -> None:
    batch = Batch([step.observation for step in steps])
    chosen = batch.pair_of([step.choice for step in steps])
    actor.descend(-batch.log_probabilities(actor.weights)[chosen].mean())
