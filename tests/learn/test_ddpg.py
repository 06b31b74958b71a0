"""The parts of the DDPG learner, each against arithmetic or against leaving it out."""

# ruff: noqa: E402
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

torch = pytest.importorskip("torch")

from mrsched.inputs.scenario.scenario import Scenario
from mrsched.learn import critic, ddpg
from mrsched.learn.batches import Batch, means
from mrsched.learn.networks import Trainable
from mrsched.learn.recipes import RECIPES, WITHOUT
from mrsched.learn.replay_buffer import ReplayBuffer
from mrsched.learn.rollouts import play
from mrsched.learn.shaping import potential_s, shaped
from mrsched.learn.trainer import Trainer
from mrsched.learn.workloads import Workloads
from mrsched.policies.jederl import network
from mrsched.policies.jederl.lookahead import ALL_PAIR_FEATURES, ALL_TASK_FEATURES
from mrsched.policies.jederl.network import Interface
from tests.helpers import job, scenario_of, stage

torch.set_num_threads(1)  # as in training

PAPER = RECIPES["paper"]
SMALL = Scenario({"workload": {"generator": "dag", "jobs": 3, "tasks": 15, "servers": 2}})


def earliest(now):
    return 0, int(now.finish[0].argmin())


def steps_of(scenario, choose=earliest, seed=0):
    return play(scenario.trial({}, seed), choose, Interface(2))


def trainable(shapes, rate):
    return Trainable(network.random_weights(shapes, np.random.default_rng(0)), rate, {})


def test_the_papers_recipe_is_ddpg_alone_with_the_papers_settings():
    rates = PAPER.actor_rate, PAPER.critic_rate, PAPER.target_rate
    assert (*rates, PAPER.batch, PAPER.discount) == (0.001, 0.005, 0.01, 16, 0.9)
    assert (PAPER.imitation, PAPER.evolution, PAPER.return_steps, PAPER.reserves) == (
        0,
        0,
        1,
        False,
    )


def test_the_potential_charges_a_bad_order_at_once():
    scenario = Scenario(scenario_of(job("long", stage("s", 9)), job("short", stage("s", 2))))
    long_first = steps_of(scenario)
    short_first = steps_of(scenario, lambda now: (len(now.tasks) - 1, 0))
    # Shortest first, the jobs end at 2 and 11 s. Their paths are 9 and 2 s.
    assert potential_s(long_first[0].observation) == approx(2 + 11 + 0.6 * (9 + 2))
    # Going first, the long job costs the 9 - 2 s that the short one loses by it.
    assert shaped(long_first)[0].reward == approx(-(9 - 2) + 0.6 * 9)
    assert shaped(short_first)[0].reward == approx(0.6 * 2)


@pytest.mark.parametrize("seed", range(3))
def test_shaping_adds_the_same_constant_to_every_way_of_playing(seed):
    draws = np.random.default_rng(seed)

    def at_random(now):
        task = int(draws.integers(len(now.tasks)))
        return task, int(draws.choice(now.allowed[task].nonzero()[0]))

    for choose in earliest, at_random:
        steps = steps_of(SMALL, choose, seed)
        added_s = sum(step.reward for step in shaped(steps)) - sum(step.reward for step in steps)
        assert added_s == approx(potential_s(steps[0].observation))


def test_without_shaping_no_reward_is_above_zero():
    def rewards(recipe):
        replay = ReplayBuffer(Workloads(SMALL), Interface(2), recipe)
        replay.add(0, earliest)
        return [step.reward for (step,) in replay.sample(200, 1, np.random.default_rng(0))]

    assert max(rewards(replace(PAPER, **WITHOUT["shaping"]))) <= 0 < max(rewards(PAPER))


@pytest.mark.parametrize("split", [True, False])
def test_only_a_split_critic_keeps_the_states_value_apart_from_the_choices(split):
    batch = Batch([step.observation for step in steps_of(SMALL)])
    weights = trainable(critic.shapes(True, Interface(2), split), 0).target
    before = critic.values(batch, weights)
    after = critic.values(batch, weights | {"pair_head": 2 * weights["pair_head"]})
    assert not torch.allclose(before, after)
    assert torch.allclose(*(means(q, batch.state_of_pair) for q in (before, after))) == split


def test_the_critic_learns_the_discounted_return():
    # One choice in each state: three tasks of 1 s in a chain, so each step's reward is -1.
    chain = stage("a", 1), stage("b", 1, after={"a": 0}), stage("c", 1, after={"b": 0})
    steps = steps_of(Scenario(scenario_of(job("j", *chain))))
    actor, judge = (
        trainable(network.shapes(False, Interface(2)), 0),
        trainable(critic.shapes(False, Interface(2), True), 0.005),
    )
    segments = [steps[first : first + 2] for first in range(3)]
    for _ in range(250):
        ddpg.update(actor, judge, segments, replace(PAPER, target_rate=0.2), act=False)
    q = critic.values(Batch([step.observation for step in steps]), judge.target)
    assert q.tolist() == approx([-1 - 0.9 - 0.81, -1 - 0.9, -1], abs=0.02)


def test_the_bonus_for_entropy_keeps_the_actor_undecided():
    steps = steps_of(SMALL)
    batch = Batch([step.observation for step in steps])

    def entropy_after(recipe):
        actor = trainable(network.shapes(False, Interface(2)), 0.05)
        judge = trainable(critic.shapes(False, Interface(2), True), 0)
        for _ in range(40):
            ddpg.update(actor, judge, [[step] for step in steps], recipe, act=True)
        logs = batch.log_probabilities(actor.weights).detach()
        return -float((logs.exp() * logs).sum())

    assert entropy_after(replace(PAPER, **WITHOUT["entropy"])) < entropy_after(PAPER) / 2


def test_without_computed_features_no_phase_gives_them_weight():
    rounds = {"imitation": 1, "ddpg": 2, "evolution": 1, "trials": 2, "validation_workloads": 1}
    recipe = replace(PAPER, imitation_updates=2, **rounds, **WITHOUT["computed-features"])
    trainer = Trainer(Workloads(SMALL), "jederl", recipe, 0)
    for _ in trainer.rounds:
        trainer.advance()
        weights = trainer.latest().weights
        for layer, names, plain in (
            ("task", ALL_TASK_FEATURES, ["size", "siblings"]),
            ("pair", ALL_PAIR_FEATURES, ["wait", "until_free", "busy", "idle"]),
        ):
            for rows in weights[layer], weights[f"{layer}_head"]:
                assert [name for name, row in zip(names, rows, strict=False) if row.any()] == plain
