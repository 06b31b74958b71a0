"""Asks Optuna for candidates, a few at a time, and scores each by running it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import optuna

from mrsched.errors import InputError
from mrsched.execution.runner import Runner
from mrsched.execution.tuning.space import SearchSpace
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy
from mrsched.report.metrics import Best
from mrsched.report.results import Results
from mrsched.results.columns import counts_unfinished
from mrsched.results.comparison import require_metric

_ROUND = 4  # candidates that run together. It is fixed, so the cores do not change the result.
_MOST_REPEATS = 10  # times the candidates wanted, after which the optimiser has nothing new


class Candidate(NamedTuple):
    policy: str
    settings: Mapping[str, Any]
    score: float  # the mean over all points and seeds, or NaN if it is ruled out
    ruled_out: str = ""


class Search:
    """`scenario` has the seeds to search on. `candidates` are those tried, in order."""

    def __init__(
        self, scenario: Scenario, space: SearchSpace, metric: str, best: Best, folder: Path
    ) -> None:
        self._scenario, self._space, self._folder = scenario, space, folder
        self._metric, self._sign = metric, 1 if best == "lowest" else -1
        self._rounds = 0
        self.candidates: dict[str, Candidate] = {}

    def run(self, runner: Runner, count: int) -> Candidate:
        """Try the untuned policy and up to `count` others, and return the first of the best."""
        space = self._space
        if space.has_defaults:
            self._try(runner, {space.policy({}): {}})
        if grid := list(space.every_choice(count)):
            self._try(runner, {space.policy(chosen): chosen for chosen in grid})
        else:
            with _quiet_optuna():
                self._optimise(runner, len(self.candidates) + count)
        if usable := [one for one in self.candidates.values() if not one.ruled_out]:
            return min(usable, key=lambda one: self._sign * one.score)
        first = next(iter(self.candidates.values()))
        raise InputError(f"tune: every candidate is ruled out. {first.policy}: {first.ruled_out}")

    def _optimise(self, runner: Runner, wanted: int) -> None:
        space = self._space
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=min(12, max(4, wanted // 3)))
        study = optuna.create_study(sampler=sampler)
        for _ in range(_MOST_REPEATS * wanted // _ROUND):
            if not (room := min(_ROUND, wanted - len(self.candidates))):
                break
            trials = [study.ask(space.distributions) for _ in range(room)]
            choices = [space.rounded(trial.params) for trial in trials]
            self._try(runner, {space.policy(chosen): chosen for chosen in choices})
            for trial, chosen in zip(trials, choices, strict=True):
                found = self.candidates[space.policy(chosen)]
                study.tell(trial, math.inf if found.ruled_out else self._sign * found.score)

    def _try(self, runner: Runner, choices: Mapping[str, Mapping[str, Any]]) -> None:
        new = {name: chosen for name, chosen in choices.items() if name not in self.candidates}
        refusals = {name: self._refusal(name) for name in new}
        if valid := [name for name in new if not refusals[name]]:
            self._rounds += 1
            scenario = self._scenario.replacing({"policies": valid})
            results = runner.run_past_failures(scenario, f"round {self._rounds}", self._folder)
        for name, chosen in new.items():
            cause = refusals[name] or self._flaw(results, name)
            runs = None if cause else results.summary[results.summary["policy"] == name]
            score = math.nan if runs is None else float(runs[self._metric].mean())
            self.candidates[name] = Candidate(name, chosen, score, cause)

    def _refusal(self, name: str) -> str:
        """Return why the policy refuses these settings together, or "" if it takes them."""
        try:
            find_policy(name, self._folder, classes=self._scenario.context.objects).make()
        except InputError as error:
            return str(error)
        return ""

    def _flaw(self, results: Results, name: str) -> str:
        """Return why a candidate's mean cannot be compared with the others', or "" if it can."""
        for failure in results.failures:
            if failure.labels["policy"] == name:
                return failure.cause
        runs = results.summary[results.summary["policy"] == name]
        if not counts_unfinished(self._metric) and runs["unfinished"].any():
            return f"it left jobs unfinished, so its {self._metric} is not comparable"
        if all(one.ruled_out for one in self.candidates.values()):
            require_metric(results.summary, self._metric)
        if self._metric not in runs or runs[self._metric].isna().any():
            return f"a run has no {self._metric}"
        return ""


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
