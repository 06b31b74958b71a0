"""`mrsched train`."""

import shlex
from dataclasses import replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from mrsched.cli.options import Out, Sets, out_folder, overrides
from mrsched.errors import MrschedError
from mrsched.learn.recipes import WITHOUT

_RIVALS = ("heft", "peft", "shortest+eft")


class Learner(StrEnum):
    jederl = "jederl"
    derl = "derl"


class RecipeName(StrEnum):
    tuned = "tuned"
    paper = "paper"


class Part(StrEnum):
    shaping = "shaping"
    split_critic = "split-critic"
    entropy = "entropy"
    computed_features = "computed-features"


_Rounds = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Rounds of this phase. Default: the recipe's."),
]


def train(
    scenario: Annotated[
        Path | None, typer.Argument(help="A scenario file. Default: the JEDERL paper's set-up.")
    ] = None,
    policy: Learner = Learner.jederl,
    recipe: Annotated[
        RecipeName, typer.Option(help="paper: DDPG from random weights, as in the paper.")
    ] = RecipeName.tuned,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    imitation: _Rounds = None,
    ddpg: _Rounds = None,
    evolution: _Rounds = None,
    sets: Sets = None,
    out: Out = None,
    without: Annotated[
        list[Part] | None, typer.Option(help="Leave out a part of the learner. May be repeated.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Begin with these weights, not random ones."),
    ] = None,
) -> None:
    """Train a DAG scheduler. The same command again goes on where it stopped."""
    if find_spec("torch") is None:
        raise MrschedError("training needs PyTorch: pip install 'mrsched[learn]'")
    from mrsched.cli import output
    from mrsched.inputs.scenario.scenario import Scenario
    from mrsched.learn import folder as training
    from mrsched.learn.workloads import PAPER_SCENARIO

    given = Scenario(scenario or PAPER_SCENARIO, overrides(sets))
    asked = {"imitation": imitation, "ddpg": ddpg, "evolution": evolution}
    rounds = {phase: count for phase, count in asked.items() if count is not None}
    flags = [*{"policy": policy, "recipe": recipe, "seed": seed, **rounds}.items()]
    flags += [("without", part) for part in without or ()]
    flags += [("start", start.name)] if start else []
    flags += [("set", pair) for pair in sets or ()]
    words = ["mrsched", "train", *([scenario.name] if scenario else [])]
    command = shlex.join(words + [f"--{flag}={value}" for flag, value in flags])
    folder = out_folder(out, f"train-{policy}")
    changes = {key: value for part in without or () for key, value in WITHOUT[part].items()}
    changes.update(rounds)
    settings = replace(training.recipe_for(folder, recipe), **changes)
    trainer = training.train(given, policy.value, settings, seed, folder, command, start)

    output.print_notes(given.context.notes)
    print(f"{trainer.episodes:,} episodes in {trainer.cpu_s:.0f} CPU s. Mean completion time:")
    for point in {point.phase: point for point in trainer.curve}.values():
        print(f"  validation, {point.phase:<13}{point.validation_mean_response_s:10.2f} s")
    for name, mean_s in trainer.test(_RIVALS).items():
        print(f"  test, {name:<19}{mean_s:10.2f} s")
    print(f"Learning curve: {folder / 'curve.png'}")
    print(f"Use it as: --policy {shlex.quote(f'{policy}:model={folder / training.MODEL}')}")


COMMANDS = (train,)
