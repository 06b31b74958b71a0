"""A training folder: the checkpoint to go on from, the weights and the learning curve."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from mrsched.errors import InputError
from mrsched.execution.digests import scenario_digest, sha256
from mrsched.execution.progress import progress
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.learn.recipes import OF_FORMAT_1, RECIPES, Recipe
from mrsched.learn.trainer import CurvePoint, Trainer
from mrsched.learn.workloads import Workloads
from mrsched.policies.jederl.model_file import Model, read_model, write_arrays, write_model
from mrsched.policies.jederl.network import Weights
from mrsched.report import canvas, figures
from mrsched.results.lock import locked
from mrsched.results.spreadsheet import write_csv
from mrsched.toolkit import read_arrays

MODEL = "model.safetensors"
_CHECKPOINT = "checkpoint.safetensors"
_FORMAT, _FORMAT_1 = "mrsched-checkpoint/2", "mrsched-checkpoint/1"
_LOCK = ".training-lock"
_UNUSED_KEYS = ("policies", "policy", "baseline", "seeds", "warmup_s")
_PHASES = ("untrained", "imitation", "ddpg", "evolution")
_OUTPUTS = (MODEL, "curve.csv", "curve.png", *(f"{phase}.safetensors" for phase in _PHASES))


def recipe_for(folder: Path, name: str) -> Recipe:
    """Return the recipe of this name, as it was when the folder's training began.

    No recipe is like those of format 1 any more, yet the command that began one must go on.
    """
    if not (folder / _CHECKPOINT).exists():
        return RECIPES[name]
    origin = _read(folder)[1]
    earlier = Recipe(**{field.name: origin[field.name] for field in fields(Recipe)})
    # In format 1, only the paper's recipe had the paper's discount.
    its_name = "paper" if earlier.discount == RECIPES["paper"].discount else "tuned"
    return earlier if (earlier.version, its_name) == (1, name) else RECIPES[name]


def _read(folder: Path) -> tuple[Weights, dict[str, Any], dict[str, Any]]:
    """Return the checkpoint's arrays, the settings of its training, and the rest of its state."""
    arrays, metadata = read_arrays(folder / _CHECKPOINT, _FORMAT, _FORMAT_1)
    return arrays, OF_FORMAT_1 | json.loads(metadata["origin"]), json.loads(metadata["state"])


def train(
    scenario: Scenario,
    policy: str,
    recipe: Recipe,
    seed: int,
    folder: Path,
    command: str,
    start: Path | None = None,
) -> Trainer:
    """Train, or go on where the same training stopped. `command` is kept with the weights.

    `start` is a model whose weights take the place of random ones.
    """
    torch.set_num_threads(1)  # the arrays are tiny, and sums then come out the same every time
    model = read_model(start, policy) if start else None
    if model and model.interface != (recipe.version, recipe.reserves):
        raise InputError(f"{start}: it was trained in another format, or by another --recipe")
    trainer = Trainer(Workloads(scenario), policy, recipe, seed, model.weights if model else None)
    resolved = {
        **scenario.trial(next(scenario.points()), 0).resolved,
        **dict.fromkeys(_UNUSED_KEYS),
    }
    digest = scenario_digest(resolved, scenario.context.inputs)
    origin = {"policy": policy, "seed": seed, **asdict(recipe), "scenario": digest}
    origin["start"] = sha256(start) if start else None
    with locked(folder, _LOCK):
        _open(folder, trainer, origin)
        _take_rounds(folder, trainer, origin, command)
    return trainer


def _take_rounds(folder: Path, trainer: Trainer, origin: Mapping[str, Any], command: str) -> None:
    def write(name: str, model: Model) -> None:
        about = {"policy": origin["policy"], "command": command, "cpu_s": f"{trainer.cpu_s:.1f}"}
        curve = json.dumps([point._asdict() for point in trainer.curve])
        write_model(folder / name, model, {**about, "curve": curve})

    with progress("Training", len(trainer.rounds)) as advance:
        advance(trainer.done)
        for phase, number, length in trainer.rounds[trainer.done :]:
            trainer.advance()
            if number == length - 1:
                write(f"{phase}.safetensors", trainer.latest())
            if trainer.curve[-1].round == trainer.done - 1:
                write(MODEL, trainer.best())
                write_csv(pd.DataFrame(trainer.curve), folder / "curve.csv")
            _save(folder, trainer, origin)
            advance(1)
    write(MODEL, trainer.best())
    _draw(trainer.curve, folder / "curve.png")


def _open(folder: Path, trainer: Trainer, origin: Mapping[str, Any]) -> None:
    """Restore the trainer from the checkpoint of the same training, or write a first one."""
    if (folder / _CHECKPOINT).exists():
        arrays, earlier, state = _read(folder)
        if changed := [key for key in origin if earlier.get(key) != origin[key]]:
            raise InputError(
                f"{folder}: it holds a training that differs in {', '.join(changed)}; "
                "choose another --out, or remove the folder"
            )
        trainer.restore(arrays, state)
        return
    for name in _OUTPUTS:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name}: this is in the way; choose another --out")
    _save(folder, trainer, origin)


def _save(folder: Path, trainer: Trainer, origin: Mapping[str, Any]) -> None:
    arrays, plain = trainer.state()
    texts = {"origin": json.dumps(origin), "state": json.dumps(plain)}
    write_arrays(folder / _CHECKPOINT, arrays, {"format": _FORMAT, **texts})


def _draw(curve: list[CurvePoint], path: Path) -> None:
    figure, (axes,) = figures.panels(size="one-column")
    for phase, colour, marker in zip(_PHASES, figures.COLOURS, figures.MARKERS, strict=False):
        if points := [point for point in curve if point.phase == phase]:
            xs, ys = [p.cpu_s for p in points], [p.validation_mean_response_s for p in points]
            axes.plot(xs, ys, color=colour, marker=marker, markersize=3.5, label=phase)
    axes.set(xlabel="Training (CPU s)", ylabel="Mean completion time,\nvalidation (s)")
    figures.legend(figure)
    canvas.save(figure, path)
