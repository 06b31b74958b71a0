"""Searches a policy's settings on some seeds, and measures the best on others."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from mrsched.errors import InputError, suggest
from mrsched.execution.runner import Runner
from mrsched.execution.tuning.search import Candidate, Search
from mrsched.execution.tuning.space import SearchSpace, Values
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource
from mrsched.inputs.scenario.user_code import short_name, with_names
from mrsched.report.metrics import best_of
from mrsched.report.results import Results
from mrsched.results.columns import BUILT_IN, COUNTER
from mrsched.results.spreadsheet import write_csv

CANDIDATES = "candidates.csv"

_FIRST_SEARCH_SEED = 1_000_000  # far from those that `seeds = N` gives
_HELD_OUT_SEEDS = 10  # for a scenario that states none


@dataclass(frozen=True)
class Tuning:
    """What a search found.

    `policy` is the best one's name, for a scenario's `policies`, and `settings` its searched
    values: none if the untuned policy was best. `candidates` has each one's mean in the search.
    `held_out` compares it with the untuned policy, on seeds that the search never saw.
    """

    policy: str
    settings: Mapping[str, Any]
    candidates: pd.DataFrame
    held_out: Results
    notes: list[str]


def tune(
    scenario: ScenarioSource,
    policy: str | type[Any],
    settings: Mapping[str, Values],
    out: str | os.PathLike[str] | None = None,
    *,
    metric: str = "mean_response_s",
    best: Literal["lowest", "highest"] | None = None,
    candidates: int = 32,
    search_seeds: int = 5,
    workers: int | None = None,
    fresh: bool = False,
) -> Tuning:
    """Search a policy's settings for the best mean of `metric`, and report on held-out seeds.

    In `settings`, a pair `(low, high)` is a range and a list holds the choices. The scenario's own
    seeds are the held-out ones. `best` is needed for a metric of your own.
    """
    given = Scenario(scenario)
    (name,) = with_names({"policies": [policy]}, given.context)["policies"]
    tuner = Tuner(given, name, settings, metric, best, given.context.folder)
    return tuner.run(candidates, search_seeds, None if out is None else Path(out), workers, fresh)


class Tuner:
    """Checks a request when it is made. The files in the policy's name are relative to `folder`."""

    def __init__(
        self,
        scenario: Scenario,
        policy: str,
        settings: Mapping[str, Values],
        metric: str,
        best: str | None,
        folder: Path,
    ) -> None:
        for key in scenario.sweep:
            if key.partition(".")[0] == "policy":
                raise InputError(f"tune: the scenario sweeps {key}; give it one value instead")
        self._space, self._metric = SearchSpace(scenario, policy, settings, folder), metric
        metrics = {*BUILT_IN, *map(short_name, scenario.tables.metrics or ())}
        if metric not in metrics and not metric.startswith(COUNTER):
            raise InputError(f"tune: there is no metric {metric!r}; {suggest(metric, metrics)}")
        if not (known := best_of(metric, best)):
            raise InputError(f"tune: say whether the best {metric!r} is 'lowest' or 'highest'")
        self._best, self._folder = known, folder
        has_seeds = "seeds" in scenario.tables.model_fields_set
        seeds = scenario.seeds if has_seeds else _HELD_OUT_SEEDS
        # The names of the candidates hold the `[policy]` table's settings.
        self._scenario = scenario.replacing({"seeds": seeds, "policy": {}, "baseline": None})

    def run(
        self, candidates: int, search_seeds: int, out: Path | None, workers: int | None, fresh: bool
    ) -> Tuning:
        for what, count in (("candidates", candidates), ("search_seeds", search_seeds)):
            if type(count) is not int or count < 1:
                raise InputError(f"{what}: it should be a whole number from 1 up, not {count!r}")
        held_out, space = self._scenario, self._space
        unused = (s for s in itertools.count(_FIRST_SEARCH_SEED) if s not in held_out.seeds)
        searched = held_out.replacing({"seeds": list(itertools.islice(unused, search_seeds))})
        search = Search(searched, space, self._metric, self._best, self._folder)
        with Runner(out and out / "search", (), workers, fresh) as runner:
            found = search.run(runner, candidates)
        untuned = search.candidates.get(space.policy({}))
        pair = [untuned.policy] if untuned and not untuned.ruled_out else []
        table = pd.DataFrame(
            {"policy": one.policy, self._metric: one.score, "ruled_out": one.ruled_out or None}
            | {f"policy.{name}": value for name, value in one.settings.items()}
            for one in search.candidates.values()
        )
        with Runner(out, [CANDIDATES], workers, fresh) as runner:
            final = held_out.replacing({"policies": list(dict.fromkeys([*pair, found.policy]))})
            results = runner.run_past_failures(final, policy_folder=self._folder)
            runner.raise_failures()
            if out:
                write_csv(table, runner.folder().claim(CANDIDATES))
        notes = [*self._about_search(search, found), *self._about_seeds(searched)]
        return Tuning(found.policy, space.as_given(found.settings), table, results, notes)

    def _about_search(self, search: Search, found: Candidate) -> Iterator[str]:
        tried = search.candidates.values()
        if bad := [one for one in tried if one.ruled_out]:
            yield (
                f"{len(bad)} of {len(tried)} candidates are ruled out, such as {bad[0].policy}: "
                f"{bad[0].ruled_out}"
            )
        if not found.settings:
            yield "no candidate did better than the untuned policy"
        for name in self._space.near_an_end(found.settings):
            yield f"the best {name} is at an end of its range, so a wider one may do better"

    def _about_seeds(self, searched: Scenario) -> Iterator[str]:
        point = next(searched.points())
        one, other = (s.trial(point, s.seeds[0]).setup for s in (searched, self._scenario))
        if one.workload.jobs == other.workload.jobs:
            yield (
                "the held-out seeds have the same jobs as the search, so they say nothing about "
                "other jobs; workload.sample_jobs gives each seed its own"
            )
