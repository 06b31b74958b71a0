"""Runs whole episodes, with a learner's choices as the policy."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Trial
from mrsched.learn.episode import LEARNER, JobSeconds
from mrsched.policies.catalog import PolicyMaker
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.model_file import Model
from mrsched.policies.jederl.network import Interface, Weights
from mrsched.policies.jederl.observer import Choice, Chooser, Observer
from mrsched.results.run import FinishedRun
from mrsched.scheduler.actions import Action
from mrsched.scheduler.policy import Policy
from mrsched.scheduler.view import View


class Step(NamedTuple):
    observation: Observation
    choice: Choice
    reward: float


class _Learner(Policy):
    def __init__(self, choose: Chooser, interface: Interface) -> None:
        self._choose, self._interface, self.job_seconds = choose, interface, JobSeconds()
        self._observer: Observer | None = None

    def decide(self, view: View) -> Iterator[Action]:
        self._observer = self._observer or Observer(view, self._interface)
        self.job_seconds.refresh(view)
        return self._observer.decide(self._choose)


def greedy(model: Model) -> PolicyMaker:
    """Return the policy that always makes the network's best-scored choice."""
    return PolicyMaker(LEARNER, (), lambda: _Learner(Agent(model.weights).choose, model.interface))


def play(trial: Trial, choose: Chooser, interface: Interface) -> list[Step]:
    """Run an episode, and return each choice with its reward."""
    made: list[tuple[Observation, Choice]] = []
    totals: list[float] = []

    def record(now: Observation) -> Choice:
        totals.append(learner.job_seconds.total if made else 0.0)
        made.append((now, choose(now)))
        return made[-1][1]

    learner = _Learner(record, interface)
    run_once(trial, PolicyMaker(LEARNER, (), lambda: learner))
    spans = pairwise([*totals, learner.job_seconds.total])
    return [Step(*one, before - after) for one, (before, after) in zip(made, spans, strict=True)]


def score_s(trials: Sequence[Trial], maker: PolicyMaker) -> float:
    """Return the mean, over the trials, of the jobs' mean time in the system."""
    return fmean(fmean(_times_s(run_once(trial, maker))) for trial in trials)


def _times_s(run: FinishedRun) -> Iterator[float]:
    """Yield each job's response time. To leave a failed job out would reward failure."""
    for job in run.records.jobs:
        end_s = job.finish_s
        if end_s is None:
            ends_s = run.attempts["finish_s"][run.attempts["job"] == job.job]
            end_s = max(ends_s, default=job.submit_s)
        yield end_s - job.submit_s


def exploring(weights: Weights, noise: float, draws: np.random.Generator) -> Chooser:
    """Return a chooser that samples the actor's softmax, or with chance `noise`, at random."""
    agent = Agent(weights, draws)

    def choose(now: Observation) -> Choice:
        if draws.random() >= noise:
            return agent.choose(now)
        task = int(draws.integers(len(now.tasks)))
        return task, int(draws.choice(now.allowed[task].nonzero()[0]))

    return choose
