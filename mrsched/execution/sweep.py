"""The rows that a scenario's summary is to have, and the runs behind them."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mrsched.execution.digests import digest
from mrsched.execution.run import Bench, Ticket
from mrsched.inputs.scenario.scenario import Trial
from mrsched.results.manifest import Entry
from mrsched.results.store import REAL


class Plan:
    """Making one tries every point and every policy: a fault in the last should not cost hours."""

    def __init__(self, bench: Bench, part: str | None) -> None:
        self._bench, self._part, scenario = bench, part, bench.scenario
        self._tried: set[int] = set()
        self.inputs: dict[Path, None] = {}
        self.entries: list[Entry] = []
        self.tickets: dict[str, Ticket] = {}
        self.first_trials: list[Trial] = []  # of every point on Spark, else of the first alone
        for point in scenario.points():
            self._try_policies(point)
            first = bench.trial(point, scenario.seeds[0])
            if scenario.tables.backend == "spark" or not self.first_trials:
                self.first_trials.append(first)
            self._add_runs(point, first)
        self.inputs = scenario.context.inputs | self.inputs

    def _try_policies(self, point: Mapping[str, Any]) -> None:
        scenario = self._bench.scenario
        makers = [self._bench.policy(name, point)[0] for name in scenario.tables.policies]
        for maker in makers:
            if id(maker) not in self._tried:
                self._tried.add(id(maker))
                maker.make()
                self.inputs |= dict.fromkeys((*maker.files, *maker.sources))
                scenario.context.notes |= dict.fromkeys(maker.notes)
        for key in scenario.policy_settings(point):
            if not any(key in maker.taken for maker in makers):
                cause = "no listed policy has this setting and leaves it open"
                raise scenario.context.error(f"{cause}; see `mrsched policies NAME`", "policy", key)

    def _add_runs(self, point: Mapping[str, Any], first: Trial) -> None:
        bench, part, scenario = self._bench, self._part, self._bench.scenario
        names, offered = scenario.tables.policies, scenario.policy_settings(point)
        taken = {n: sorted((k, offered[k]) for k in bench.policy(n, point)[0].taken) for n in names}
        versions = {name: bench.version(name, point, first.inputs) for name in names}
        settings = digest(scenario.settings(point))
        labels = {**({} if part is None else {"part": part}), **first.point}
        for seed in scenario.seeds:
            trial = digest(settings, seed)
            for name in names:
                identity = digest(trial, name, taken[name]), versions[name]
                if scenario.tables.backend == "spark":
                    identity = REAL, uuid.uuid4().hex[:16]
                ticket = Ticket(*identity, name, point, seed)
                self.tickets.setdefault(ticket.run, ticket)
                row, is_baseline = (
                    {"policy": name, "seed": seed, **labels},
                    name == scenario.baseline,
                )
                self.entries.append(Entry(ticket.run, digest(part, trial), row, is_baseline))
