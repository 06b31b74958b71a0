"""The MDPS model against an unlumped one and policy iteration, and what its solution decides."""

import itertools
import math

import numpy as np
import pytest
from mdptoolbox import mdp, util
from pytest import approx

from mrsched import InputError
from mrsched.policies.catalog import find_policy
from mrsched.policies.mdps.levels import LoadLevel, Node, disk_levels, slot_levels
from mrsched.policies.mdps.model import WAIT, NodeClass, build, histograms, solve
from mrsched.policies.mdps.placement import Mdps
from mrsched.policies.mdps.state import Layout
from mrsched.study import mdps_launches

DEFAULTS = Mdps().parameters
LEVELS = (LoadLevel(0, 0, busy=0.4), LoadLevel(0.2, 0, busy=0.9), LoadLevel(0.3, 1))
TEN_NODES = Layout(3, 7, 0, None)
FULL = [2, 2, 2]


def full_model(is_local, given):
    """The paper's own form: a load for each node, and an action for each node, then waiting."""
    count, last = len(is_local), given.wait_levels - 1
    states = list(itertools.product(itertools.product(range(3), repeat=count), range(last + 1)))
    number = {state: place for place, state in enumerate(states)}
    placed = len(states)
    transitions = np.zeros((count + 1, placed + 1, placed + 1))
    transitions[:, placed, placed] = 1
    rewards = np.zeros((placed + 1, count + 1))
    for (row, (loads, waited)), action in itertools.product(enumerate(states), range(count + 1)):
        if action < count and loads[action] < 2:
            gain = given.locality if is_local[action] else -given.migration * 0.5
            rewards[row, action] = gain - given.load * LEVELS[loads[action]].busy
            transitions[action, row, placed] = 1
            continue
        rewards[row, action] = -given.migration * given.step * (waited + 1)
        moves = [[(max(0, n - 1), LEVELS[n].fall), (n, 1 - LEVELS[n].fall)] for n in loads]
        for outcome in itertools.product(*moves):
            after, chances = zip(*outcome, strict=True)
            transitions[action, row, number[after, min(waited + 1, last)]] += np.prod(chances)
    return states, transitions / transitions.sum(axis=2, keepdims=True), rewards


@pytest.mark.parametrize("local, remote", [(1, 1), (1, 3), (2, 2), (3, 1)])
def test_the_lumped_model_is_solved_to_within_epsilon_of_the_full_one(local, remote):
    given = DEFAULTS._replace(wait_levels=3)
    states, transitions, rewards = full_model([True] * local + [False] * remote, given)
    exact = mdp.PolicyIteration(transitions, rewards, given.discount, max_iter=30)
    exact.run()
    expected = (rewards[:, -1] + given.discount * transitions[-1] @ exact.V)[:-1]
    classes = (NodeClass(local, 1.0, 0.0, LEVELS), NodeClass(remote, 0.0, 0.5, LEVELS))
    for epsilon in (given.epsilon, 1e-9):
        model = solve(classes, given._replace(epsilon=epsilon))
        values = [
            model.waiting_value(
                [tuple(map(part.count, range(3))) for part in (loads[:local], loads[local:])], wait
            )
            for loads, wait in states
        ]
        assert values == approx(expected, abs=epsilon)


@pytest.mark.parametrize("want", [0, 0.5])
def test_every_placement_ends_the_episode(want):
    matrices, rewards = build(Mdps().solved(TEN_NODES, 4, 0.5, want).classes, DEFAULTS)
    assert all(matrix.sum(axis=1) == approx(1) and matrix.min() >= 0 for matrix in matrices)
    placed = [matrix[:, [-1]].sum() for matrix in matrices]
    assert placed.pop(WAIT) == 1
    assert set(placed) == {len(rewards)}
    assert not rewards[-1].any()


def test_a_small_model_passes_the_toolbox_s_own_check():
    classes = (NodeClass(1, 1.0, 0.0, LEVELS), NodeClass(1, 0.0, 0.5, LEVELS))
    matrices, rewards = build(classes, DEFAULTS)
    util.check(np.array([matrix.toarray() for matrix in matrices]), rewards)
    assert len(rewards) == 3 * 3 * DEFAULTS.wait_levels + 1


def test_ten_nodes_need_360_states_for_each_wait_level():
    classes = Mdps().solved(TEN_NODES, 2, 0.5).classes
    assert math.prod(len(histograms(one.nodes, len(one.levels))) for one in classes) == 360


@pytest.mark.parametrize("slots, step, backlog", [(2, 0.25, 1), (16, 0.25, 1), (2, 0.5, 4)])
def test_a_full_node_frees_a_slot_as_its_slots_and_the_step_say(slots, step, backlog):
    full = slot_levels(Node(slots, step, step, None, None), backlog)[-1]
    assert full.fall == approx(1 - math.exp(-slots * step / backlog))


def test_a_task_on_a_disk_that_is_just_full_costs_its_readers_what_processor_sharing_says():
    # Beside two readers that want half each, it takes 1.5 times as long and each loses half a task.
    levels = disk_levels(Node(8, 0.25, 0.25, None, None), 0.5, 1)
    assert [level.contention for level in levels[:2]] == approx([0, 0.5 + 2 * 0.5])


def steps_waited(holders=FULL, offered=None, slots=2, read=0.5, **more):
    launches = mdps_launches(holders, offered, slots, read, **more)
    assert launches == sorted(launches)  # having launched at one wait, it does at any longer one
    return launches.count(False)


def test_a_task_waits_less_for_holders_that_have_a_longer_backlog():
    waits = [steps_waited(backlog=backlog) for backlog in (1, 4, 16, 64)]
    assert waits == sorted(waits, reverse=True)
    assert (waits[0], waits[-1]) == (DEFAULTS.wait_levels, 0)


def test_a_task_waits_longer_for_more_slots_and_to_avoid_a_dearer_read():
    assert steps_waited(backlog=8, slots=8) > steps_waited(backlog=8)
    assert steps_waited(backlog=8, read=2) > steps_waited(backlog=8, read=0)


@pytest.mark.parametrize(
    "setting, less_patient, more_patient",
    [
        ("locality", 0.1, 2),
        ("migration", 2, 0.1),
        ("step", 1, 0.1),
        ("wait_levels", 1, 6),
        ("fall", 0.01, 0.9),
        ("discount", 0.1, 0.95),
    ],
)
def test_each_setting_moves_the_wait_for_a_holder(setting, less_patient, more_patient):
    few, many = (steps_waited(backlog=2, **{setting: one}) for one in (less_patient, more_patient))
    assert few < many


def test_the_load_weight_and_the_chance_of_a_rise_make_a_task_wait_for_a_quieter_disk():
    def waits(**settings):
        return steps_waited([1, 0, 0], 0, slots=8, want=0.5, **settings)

    assert waits(load=0) == 0 < waits() < waits(load=0.5)
    assert waits(rise=0, load=0.2) < waits(rise=1, load=0.2)


def test_a_model_with_too_many_states_is_refused_before_it_is_built():
    find_policy("mdps:wait_levels=100").make()
    with pytest.raises(InputError, match="36,360 states, and the limit is 36,000; use 100 at"):
        find_policy("mdps:wait_levels=101").make()


@pytest.mark.parametrize(
    "holders, offered, message",
    [
        ([0] * 4, None, "one to three"),
        ([3], None, "from 0 to 2"),
        (FULL, 0, "not on offer"),
        ([0], 1, "a place in holders: 0 to 0"),
    ],
)
def test_an_offer_that_the_model_does_not_have_is_refused(holders, offered, message):
    with pytest.raises(ValueError, match=message):
        mdps_launches(holders, offered, 2, 0.5)
