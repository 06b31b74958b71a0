import numpy as np
import pytest
from mdptoolbox import util

from mrsched.policies.mdps import backlog
from tests.helpers import checked, job, scenario_of, stage


def least_backlog_to_go_remote(starts_per_read, price, reading=0):
    table = backlog.solve(starts_per_read, price)
    return next((tasks for tasks, row in enumerate(table) if row[reading]), None)


def test_the_model_is_a_valid_mdp():
    transitions, rewards = backlog.build(2.0, 0.1)
    util.check(np.array([matrix.toarray() for matrix in transitions]), rewards)
    assert rewards.max() == 0


def test_a_lone_task_goes_remote_if_reading_is_quicker_than_waiting():
    assert least_backlog_to_go_remote(0.5, 0.01) == 1
    assert least_backlog_to_go_remote(2.0, 0.01) > 1
    assert least_backlog_to_go_remote(8.0, 0.01) > least_backlog_to_go_remote(2.0, 0.01)


def test_a_read_under_way_makes_another_free_for_the_job():
    assert least_backlog_to_go_remote(
        8.0, 0.01, reading=backlog.READ_STEPS
    ) < least_backlog_to_go_remote(8.0, 0.01)


def test_no_backlog_justifies_a_read_that_costs_others_more_than_it_saves():
    # One task fewer saves a quarter of a read, and the price is a whole one.
    assert least_backlog_to_go_remote(4.0, 1.0) is None


@pytest.mark.parametrize("read_s, makespan_s", [(1, 11), (4, 14), (40, 20)])
def test_it_finds_the_best_schedule_of_two_tasks_at_any_read_cost(read_s, makespan_s):
    work = job("j", stage("map", 10, tasks=2, input_bytes=100_000_000, replicas=[["n0"], ["n0"]]))
    cluster = {"nodes": 2, "devices": {"cpu": 1}, "bandwidth_mb_s": 100 / read_s}
    summary = checked(scenario_of(work, policies=["mdps-adaptive"], cluster=cluster)).summary
    assert summary["makespan_s"][0] == pytest.approx(makespan_s)


def test_it_learns_that_a_holder_is_slow():
    # The estimates say that n0 frees a slot every 10 s, against a read of 30 s. It takes 200 s.
    pair = stage("map", 10, tasks=2, input_bytes=100_000_000, replicas=[["n0"], ["n0"]])
    work = [job(f"j{n}", pair, submit_s=1000 * n) for n in range(3)]
    cluster = {"groups": [{"speed": 0.05}, {}], "devices": {"cpu": 1}, "bandwidth_mb_s": 100 / 30}
    attempts = checked(scenario_of(*work, policies=["mdps-adaptive"], cluster=cluster)).attempts
    first_s, _, last_s = attempts.query("node == 'n1'")["start_s"] % 1000
    assert first_s > 60
    assert last_s == 0
