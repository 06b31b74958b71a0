"""Leaves a network only the features that need no computing, for an ablation."""

from collections.abc import Mapping

import numpy as np

from mrsched.policies.jederl.features import JOB_FEATURES
from mrsched.policies.jederl.graphs import STAGE_FEATURES, Floats
from mrsched.policies.jederl.lookahead import ALL_TASK_FEATURES
from mrsched.policies.jederl.overrun import RESERVING_PAIR_FEATURES

_STAGE = STAGE_FEATURES, {"size", "output", "children", "parents"}
_TASK = ALL_TASK_FEATURES, {"size", "siblings"}
_PAIR = RESERVING_PAIR_FEATURES, {"wait", "until_free", "busy", "idle"}
# For each array whose first rows weigh features: those features, and the plain ones among them.
_INPUTS = {
    "stage_down": _STAGE,
    "stage_up": _STAGE,
    "job": (JOB_FEATURES, {"waiting"}),
    "task": _TASK,
    "task_head": _TASK,
    "pair": _PAIR,
    "pair_head": _PAIR,
}


def plain_masks(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Floats]:
    """Return arrays of ones, with zeros for the weights of computed features."""
    masks = {name: np.ones(shapes[name]) for name in _INPUTS if name in shapes}
    for name, mask in masks.items():
        features, plain = _INPUTS[name]
        read = features[: shapes[name.removesuffix("_head")][0]]
        mask[[row for row, feature in enumerate(read) if feature not in plain]] = 0
    return masks
