"""The trained models that the JEDERL experiment compares, and what their files say of them."""

import json
from pathlib import Path

import pandas as pd

from mrsched.toolkit import read_arrays

_BUILT_IN = ("jederl", "jederl-ddpg", "derl-ddpg")
_FOLDER = Path(__file__).parent.parent / "datasets" / "dag-models"

DDPG_SEEDS = ["jederl-ddpg", "jederl-ddpg-seed-1", "jederl-ddpg-seed-2"]
DERL_SEEDS = ["derl-ddpg", "derl-ddpg-seed-1", "derl-ddpg-seed-2"]
# Each adds one change to the learner, and `jederl-ddpg` adds the bonus for entropy.
STEPS = ["jederl-ddpg-unshaped", "jederl-ddpg-shaped", "jederl-ddpg-split-critic"]
PLAIN = ["jederl-ddpg-plain-features", "derl-ddpg-plain-features"]
PHASES = ["jederl-imitation", "jederl-imitation-ddpg", "jederl-mix", "jederl"]
ALL = [*DDPG_SEEDS, *DERL_SEEDS, *STEPS, *PLAIN, *PHASES]


def _file(model: str) -> Path:
    return _FOLDER / f"{model}.safetensors"


def policy_of(model: str) -> str:
    """Return the name under which a model is run."""
    return model if model in _BUILT_IN else f"{model.split('-')[0]}:model={_file(model)}"


def _about(model: str) -> dict[str, str]:
    return read_arrays(_file(model), "mrsched-model/2")[1]


def trainings() -> pd.DataFrame:
    """Tabulate the command that made each model, and the time that it took."""
    about = pd.DataFrame(map(_about, ALL)).astype({"cpu_s": float})
    return about.assign(model=ALL)[["model", "cpu_s", "command"]]


def curves() -> pd.DataFrame:
    """Tabulate every model's learning curve."""
    return pd.DataFrame(
        {"model": model, **point} for model in ALL for point in json.loads(_about(model)["curve"])
    )
