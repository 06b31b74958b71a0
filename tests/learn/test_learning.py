"""Training, and the Gymnasium environment."""

# ruff: noqa: E402
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env

from mrsched import InputError
from mrsched.cli.app import main
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.learn.batches import Batch, sums
from mrsched.learn.environment import DagEnv
from mrsched.learn.folder import train
from mrsched.learn.recipes import RECIPES, WITHOUT, Recipe
from mrsched.learn.rollouts import greedy, play, score_s
from mrsched.learn.trainer import Trainer
from mrsched.learn.workloads import Workloads
from mrsched.model.workload import JobSpec, StageSpec, Workload
from mrsched.policies.catalog import find_policy
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from mrsched.policies.jederl.network import Interface
from tests.helpers import checked, job, scenario_of, stage

SMALL = {"workload": {"generator": "dag", "jobs": 3, "tasks": 15, "servers": 2}, "seeds": 2}
SHORT = Recipe(
    imitation=2,
    ddpg=3,
    evolution=2,
    critic_only=1,
    trials=2,
    validation_workloads=2,
    imitation_updates=2,
    reserves=True,
)


@pytest.mark.parametrize(
    "recipe",
    [replace(RECIPES["paper"], ddpg=50, updates_per_step=1), Recipe(evolution=8, trials=6, step=2)],
    ids=["ddpg", "evolution"],
)
def test_without_a_teacher_it_learns_shortest_first_where_that_is_best(recipe):
    # One-task jobs, and one device of each kind: Smith's rule is optimal.
    torch.set_num_threads(1)
    workload = {"generator": "dag", "jobs": 12, "tasks": 12, "servers": 1}
    workloads = Workloads(Scenario({"workload": workload, "seeds": 20}))
    trainer = Trainer(workloads, "jederl", replace(recipe, validate_every=99), seed=1)
    tests = workloads.test()
    best_s = score_s(tests, find_policy("sjf"))
    assert score_s(tests, greedy(trainer.latest())) > 1.1 * best_s
    for _ in trainer.rounds:
        trainer.advance()
    assert best_s - 1e-9 <= score_s(tests, greedy(trainer.latest())) < 1.03 * best_s


@pytest.mark.parametrize("policy", ["jederl", "derl"])
def test_pytorch_in_batches_makes_the_choices_of_numpy(policy):
    weights, interface = read_model(SHIPPED / f"{policy}.safetensors", policy)
    stream = {"workload": SMALL["workload"] | {"mean_gap_s": 5, "tasks": 40}}
    steps = play(Scenario(stream).trial({}, 0), Agent(weights).choose, interface)
    batch = Batch([step.observation for step in steps])
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    tasks, pairs = batch.scores(tensors, *batch.embed(tensors)[::2])
    for state, pair in enumerate(batch.pair_of([step.choice for step in steps])):
        task = batch.task_of_pair[pair]
        assert tasks[task] >= tasks[batch.inputs.system_of_task == state].max() - 1e-9
        assert pairs[pair] >= pairs[batch.task_of_pair == task].max() - 1e-9
    chances = sums(batch.log_probabilities(tensors).exp(), batch.state_of_pair)
    assert chances.tolist() == pytest.approx([1] * len(steps))


@pytest.mark.parametrize("stop_at", [0, 2, 5, 7])
def test_interrupted_training_goes_on_to_the_same_weights(tmp_path, monkeypatch, stop_at):
    def run(name):
        return train(Scenario(SMALL), "jederl", SHORT, 0, tmp_path / name, "")

    def interrupted(trainer, advance=Trainer.advance):
        advance(trainer)
        if trainer.done > stop_at:
            raise KeyboardInterrupt

    monkeypatch.setattr("mrsched.learn.folder._draw", lambda *_: None)
    whole = run("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "advance", interrupted)
        run("parts")
    resumed = run("parts")
    assert resumed.episodes == whole.episodes
    for phase in ("imitation", "ddpg", "evolution", "model"):
        one, other = (
            read_model(tmp_path / name / f"{phase}.safetensors", "jederl")
            for name in ("whole", "parts")
        )
        np.testing.assert_equal(one.weights, other.weights)


def test_a_checkpoint_of_the_first_release_goes_on_to_that_release_s_weights(tmp_path, monkeypatch):
    """Never write these files again: they stand for the folders that users have.

    Release 0.1.0 wrote the checkpoint in the DDPG phase, and the weights at the end.
    """
    released = Path(__file__).parent / "format-1"
    shutil.copy(released / "checkpoint.safetensors", tmp_path)
    monkeypatch.setattr("mrsched.learn.folder._draw", lambda *_: None)

    def resume(*words):
        sets = [f"--set=workload.{key}={value}" for key, value in SMALL["workload"].items()]
        with pytest.raises(SystemExit) as stop:
            main(["train", "--policy=derl", f"--out={tmp_path}", *sets[1:], *words])
        return stop.value.code

    assert resume("--set=workload.mean_work_s=9") == resume("--recipe=paper") == 2
    assert resume() == 0
    assert not (tmp_path / "imitation.safetensors").exists()  # that phase was not taken again
    found, expected = (
        read_model(f / "evolution.safetensors", "derl") for f in (tmp_path, released)
    )
    assert found.interface == expected.interface == Interface(version=1)
    for name, array in expected.weights.items():
        np.testing.assert_allclose(found.weights[name], array, atol=1e-6)


def test_an_episode_s_rewards_and_its_score_count_a_failed_job_until_it_fails():
    # a fails from 0 to 3, and b runs from 3 to 5.
    cluster = {"nodes": 1, "devices": {"cpu": 1}, "max_attempts": 1}
    trial = Scenario(scenario_of(job("a", stage("s", 4)), cluster=cluster)).trial({}, 0)
    failing, plain = StageSpec("s", 4, failures={0: [3]}), StageSpec("s", 2)
    workload = Workload([JobSpec("a", 0, [failing]), JobSpec("b", 0, [plain])])
    trial = replace(trial, setup=replace(trial.setup, workload=workload))
    assert [step.reward for step in play(trial, lambda _: (0, 0), Interface(2))] == [-2 * 3, -2]
    assert score_s([trial], find_policy("fifo")) == (3 + 5) / 2


def test_the_command_writes_a_model_that_runs_and_spares_other_work(tmp_path, capsys):
    def command(*words):
        rounds = ["--imitation=1", "--ddpg=0", "--evolution=0", "--set=workload.jobs=2"]
        with pytest.raises(SystemExit) as stop:
            main(["train", *rounds, f"--out={tmp_path}", *words])
        return stop.value.code, capsys.readouterr()

    code, printed = command("--policy=derl")
    assert (code, (tmp_path / "curve.png").exists()) == (0, True)
    policy = printed.out.split()[-1]
    scenario = {"workload": {"generator": "dag", "jobs": 2}, "seeds": 5, "policies": [policy]}
    assert f"{checked(scenario).summary['mean_response_s'].mean():.2f} s" in printed.out
    code, printed = command("--policy=derl", "--seed=1")
    assert (code, "differs in seed" in printed.err) == (2, True)
    parts = [f"--without={part}" for part in WITHOUT]
    code, printed = command("--policy=derl", *parts)
    assert "differs in computed_features, shaping, split_critic, entropy;" in printed.err
    (tmp_path / "checkpoint.safetensors").unlink()
    code, printed = command()
    assert (code, "model.safetensors: this is in the way" in printed.err) == (2, True)


def test_a_training_can_start_from_a_model_of_its_recipe(tmp_path, monkeypatch):
    def run(name, recipe):
        start = SHIPPED / f"{name}.safetensors"
        return train(Scenario(SMALL), "jederl", recipe, 0, tmp_path, "", start).best().weights

    monkeypatch.setattr("mrsched.learn.folder._draw", lambda *_: None)
    idle = Recipe(validation_workloads=1, reserves=True)
    shipped = read_model(SHIPPED / "jederl.safetensors", "jederl").weights
    np.testing.assert_equal(run("jederl", idle), shipped)
    with pytest.raises(InputError, match="differs in start"):
        train(Scenario(SMALL), "jederl", idle, 0, tmp_path, "")
    with pytest.raises(InputError, match="by another --recipe"):
        run("jederl-ddpg", idle)


def test_two_trainings_cannot_share_a_folder(tmp_path, monkeypatch):
    def run(*_):
        train(Scenario(SMALL), "jederl", SHORT, 0, tmp_path, "")

    monkeypatch.setattr(Trainer, "advance", run)
    with pytest.raises(InputError, match="another mrsched is writing to this folder"):
        run()


def test_a_generator_of_no_jobs_is_refused():
    with pytest.raises(InputError, match="there are no jobs"):
        Workloads(Scenario({"workload": {"generator": "poisson", "jobs": 0}}))


def test_generated_workloads_never_overlap():
    workloads = Workloads(Scenario(SMALL))
    trials = [*map(workloads.training, range(5)), *workloads.validation(5), *workloads.test()]
    assert len({repr(trial.setup.workload.jobs) for trial in trials}) == 12


def test_a_traces_jobs_are_split_by_arrival():
    jobs = [job(str(n), stage("s", 1), submit_s=n) for n in range(50)]
    workloads = Workloads(Scenario(scenario_of(*jobs[::-1])))
    parts = map(workloads.training, range(40)), workloads.validation(9), workloads.test()
    ids = [{int(one.id) for trial in part for one in trial.setup.workload.jobs} for part in parts]
    assert ids == [set(range(30)), set(range(30, 40)), set(range(40, 50))]
    with pytest.raises(InputError, match="at least 3, not 2"):
        Workloads(Scenario(scenario_of(*jobs[:2])))
    with pytest.raises(InputError, match="job 'w' has tasks wider than one device"):
        Workloads(Scenario(scenario_of(job("w", stage("s", 1, width=2)), cluster={"nodes": 1})))


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checker():
    environment = gymnasium.make("mrsched.learn.environment:mrsched/Dag-v0", scenario=SMALL)
    check_env(environment.unwrapped)
    shapes = [environment.observation_space[name].shape for name in ("tasks", "devices", "pairs")]
    assert shapes == [(64, 20), (8, 4), (64, 8, 10)]  # as released


def test_rewards_sum_to_minus_the_response_times():
    jobs = job("a", stage("s", 4)), job("b", stage("s", 2)), job("c", stage("s", 1), submit_s=5)
    environment = DagEnv(scenario_of(*jobs), max_tasks=2)
    seen, _ = environment.reset(seed=0)
    assert seen["action_mask"].tolist() == [1, 1]
    # b runs from 0 to 2 and a to 6, so c waits for 1 s.
    assert environment.step(1)[1] == -4
    seen, reward, _, _, info = environment.step(1)
    assert (seen["action_mask"].tolist(), info["masked"], reward < 0) == ([1, 0], True, True)
    assert environment.step(0)[1] == -5
    assert environment.step(0)[1:] == (
        -1,
        True,
        False,
        {"masked": False, "mean_response_s": 10 / 3},
    )
