"""Playing whole episodes."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mrsched.backends.simulator.backend import Simulator
from mrsched.learn.episode import Episode
from mrsched.model.setup import Setup
from mrsched.policies.catalog import find_policy
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.network import Weights
from mrsched.scheduler.engine import Engine

Choice = tuple[int, int]
Chooser = Callable[[Observation], Choice]


class Step(NamedTuple):
    observation: Observation
    choice: Choice
    reward: float


def play(setup: Setup, choose: Chooser) -> list[Step]:
    episode, steps = Episode(setup), []
    while (now := episode.observation) is not None:
        choice = choose(now)
        steps.append(Step(now, choice, episode.step(*choice)))
    return steps


def mean_response_s(setups: Sequence[Setup], choose: Chooser) -> float:
    """Over workloads, of each one's mean. A job that fails counts until it does."""
    means_s = []
    for setup in setups:
        episode = Episode(setup)
        while (now := episode.observation) is not None:
            episode.step(*choose(now))
        means_s.append(episode.job_seconds / len(setup.workload.jobs))
    return fmean(means_s)


def policy_response_s(setups: Sequence[Setup], name: str) -> float:
    """The same for any policy, by its name."""
    means_s = []
    for setup in setups:
        engine, policy = Engine(setup, Simulator(setup), name), find_policy(name).make()
        total_s = 0.0
        while engine.advance():
            total_s += sum(engine.view.now - job.submit_s for job in engine.view.departed)
            for action in policy.decide(engine.view):
                engine.apply(action)
        means_s.append(total_s / len(setup.workload.jobs))
    return fmean(means_s)


def exploring(weights: Weights, noise: float, draws: np.random.Generator) -> Chooser:
    """Samples from the actor's softmax, but for a share `noise` of wholly random choices."""
    agent = Agent(weights, draws)

    def choose(now: Observation) -> Choice:
        if draws.random() >= noise:
            return agent.choose(now)
        task = int(draws.integers(len(now.tasks)))
        return task, int(draws.choice(now.allowed[task].nonzero()[0]))

    return choose
