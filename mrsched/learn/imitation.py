"""Starts the actor off by imitating a fixed rule, which plays no part at run time."""

from collections.abc import Sequence

from mrsched.learn.batches import Batch
from mrsched.learn.networks import Trainable
from mrsched.learn.rollouts import Choice, Step
from mrsched.policies.jederl.features import TASK_FEATURES, Observation

_COSTS = {"job_work": 2.0, "wait": 2.0, "loss": 1.0, "critical": -1.0}
_WEIGHTS = [_COSTS.get(name, 0.0) for name in TASK_FEATURES]


def teacher(now: Observation) -> Choice:
    """Choose a critical task of a short job that suits an idle device, where it ends earliest."""
    task = int((now.tasks @ _WEIGHTS).argmin())
    return task, int(now.finish[task].argmin())


def imitate(actor: Trainable, steps: Sequence[Step]) -> None:
    batch = Batch([step.observation for step in steps])
    chosen = batch.pair_of([step.choice for step in steps])
    actor.descend(-batch.log_probabilities(actor.weights)[chosen].mean())
