"""The MDPS model against an unlumped one and against policy iteration, and the policy in use."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from mdptoolbox import mdp, util

from mrsched import InputError
from mrsched.policies.catalog import find_policy
from mrsched.policies.mdps.model import WAIT, NodeClass, build, histograms, placing, solve
from mrsched.policies.mdps.placement import Mdps
from mrsched.study import change
from tests.helpers import checked, job, scenario_of, stage

DEFAULTS = Mdps().parameters
PAPER = (NodeClass(3, 1.0, 0.0), NodeClass(7, 0.0, 0.5))


def exact_values(transitions, rewards, policy, discount):
    states = np.arange(len(policy))
    followed = np.array(transitions)[policy, states]
    return np.linalg.solve(np.eye(len(states)) - discount * followed, rewards[states, policy])


def full_model(is_local, given):
    """The paper's own form: a load for each node, and an action for each node, then waiting."""
    count, last = len(is_local), given.wait_levels - 1
    states = list(itertools.product(itertools.product(range(3), repeat=count), range(last + 1)))
    number = {state: place for place, state in enumerate(states)}
    transitions = np.zeros((count + 1, len(states), len(states)))
    rewards = np.zeros((len(states), count + 1))
    for (row, (loads, waited)), action in itertools.product(enumerate(states), range(count + 1)):
        chosen = action if action < count and loads[action] < 2 else None
        if chosen is None:
            rewards[row, action] = -given.migration * given.step * (waited + 1)
        else:
            gain = given.locality if is_local[chosen] else -given.migration * 0.5
            rewards[row, action] = gain - given.load * loads[chosen] / 2
        moves = [
            [(load + 1, given.rise), (load, 1 - given.rise)]
            if node == chosen
            else [(max(0, load - 1), given.fall), (load, 1 - given.fall)]
            for node, load in enumerate(loads)
        ]
        for outcome in itertools.product(*moves):
            after, chances = zip(*outcome, strict=True)
            wait = min(waited + 1, last) if chosen is None else 0
            transitions[action, row, number[after, wait]] += np.prod(chances)
    return states, transitions / transitions.sum(axis=2, keepdims=True), rewards


def optimal_values(transitions, rewards, discount):
    solver = mdp.PolicyIteration(np.array(transitions), rewards, discount, max_iter=30)
    solver.run()
    return np.array(solver.V)


@pytest.mark.parametrize("local, remote", [(1, 1), (1, 3), (2, 2), (3, 1)])
def test_the_lumped_model_agrees_with_the_full_one_and_is_solved_to_epsilon(local, remote):
    given = replace(DEFAULTS, wait_levels=3)
    states, *full = full_model([True] * local + [False] * remote, given)
    classes = (NodeClass(local, 1.0, 0.0), NodeClass(remote, 0.0, 0.5))
    matrices, rewards = build(classes, given)
    transitions = [matrix.toarray() for matrix in matrices]
    util.check(np.array(transitions), rewards)
    best = optimal_values(transitions, rewards, given.discount)

    def lumped(loads, waited):
        near, far = (tuple(map(part.count, range(3))) for part in (loads[:local], loads[local:]))
        pair = histograms(local)[near] * len(histograms(remote)) + histograms(remote)[far]
        return pair * given.wait_levels + waited

    expected = optimal_values(*full, given.discount)
    assert best[[lumped(*state) for state in states]] == pytest.approx(expected, abs=1e-9)
    policy = solve(classes, given).values.argmax(axis=1)
    achieved = exact_values(transitions, rewards, policy, given.discount)
    assert np.abs(best - achieved).max() < given.epsilon


def test_ten_nodes_need_360_states_for_each_wait_level():
    assert len(solve(PAPER, DEFAULTS).values) == 360 * DEFAULTS.wait_levels


def steps_before_going_remote(holders, others, level, given=DEFAULTS):
    table = solve(PAPER, given)
    waits = range(given.wait_levels)
    return sum(not table.accepts([holders, others], w, placing(1, level)) for w in waits)


def test_the_solved_policy_changes_with_node_load():
    full, idle, busy = (0, 0, 3), (7, 0, 0), (0, 1, 6)
    # It waits longer for holders that have room, and longer before it fills a busy node.
    assert steps_before_going_remote((3, 0, 0), idle, 0) > steps_before_going_remote(full, idle, 0)
    assert steps_before_going_remote(full, busy, 1) > steps_before_going_remote(full, idle, 0)


@pytest.mark.parametrize(
    "weight, waits_more", [("migration", False), ("locality", True), ("load", True)]
)
def test_the_solved_policy_changes_with_each_weight(weight, waits_more):
    def remote_refusals(value):
        values = solve(PAPER, Mdps(**{weight: value}).parameters).values
        return (values[:, placing(1, 0) :] < values[:, [WAIT]] - 1e-9).sum()

    low, high = remote_refusals(0.1), remote_refusals(0.9)
    assert high > low if waits_more else high < low


def test_mdps_picks_the_less_loaded_holder():
    first = job("a", stage("map", 10, input_bytes=1, replicas=[["n0"]]))
    second = job("b", stage("map", 10, input_bytes=1, replicas=[["n0", "n1"]]))
    attempts = checked(
        scenario_of(first, second, policies=["mdps"], cluster={"nodes": 3}, seeds=5)
    ).attempts
    assert set(attempts.query("job == 'b'")["node"]) == {"n1"}


def test_mdps_keeps_locality_at_delay_s_speed():
    summary = checked(
        {
            "policies": ["delay", "mdps"],
            "seeds": 10,
            "workload": {"generator": "campus-card"},
            "cluster": {"heartbeat_s": 3, "bandwidth_mb_s": 67.108864 / 4},
            "sweep": {"workload.size_mib": [256, 1024]},
        }
    ).summary
    for _, runs in summary.groupby("workload.size_mib"):
        assert runs.query("policy == 'mdps'")["node_local"].mean() >= 0.9
        assert change(runs, "mean_response_s", "mdps", "delay").mean <= 0.02


def test_a_model_with_too_many_states_is_refused_before_it_is_built():
    find_policy("mdps:wait_levels=100").make()
    with pytest.raises(InputError, match="36,360 states, and the limit is 36,000; use 100 at"):
        find_policy("mdps:wait_levels=101").make()
