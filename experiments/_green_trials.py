"""Plans and runs the trials of the GREEN experiment, and its simulated year."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import _green_runs as runs
import numpy as np
import pandas as pd
from _green_runs import HOUR_S, Floats

from mrsched import InputError
from mrsched.study import Study, carbon_series, mean_intensity, scaling_curves

REGIONS = ["US-CAL-CISO", "GB", "SE", "PL"]
UNSHIFTED = "green:mu=1"
_AUGUST = pd.Timestamp("2023-08-01", tz="UTC")
_VARIED_DAYS = 24  # of the year, under each other assumption
_MOST_REORDERED = 5000  # jobs; the linear program has a variable for each job and hour


@dataclass
class Trials:
    """Trial n has seed n and the nth start date, so differences are paired by both."""

    study: Study
    scenario: dict[str, Any]
    carbon: Path | None
    regions: list[str]
    starts: list[str]
    year: tuple[str, int]  # its first day, and how many days the series has from then on
    case: str = ""  # the assumption that is changed, if any
    setting: str = ""  # that each form of green gets
    _kg_per_kwh: dict[tuple[str, str], Floats] = field(default_factory=dict)

    def varied(self, case: str, changes: dict[str, Any], setting: str = "") -> "Trials":
        """Return the first region's trials with changes to the scenario's tables, or to green."""
        tables = {name: self.scenario.get(name, {}) | table for name, table in changes.items()}
        scenario, year = self.scenario | tables, (self.year[0], _VARIED_DAYS)
        return Trials(
            self.study, scenario, self.carbon, self.regions[:1], self.starts, year, case, setting
        )

    def _spec(self, policy: str) -> str:
        if not self.setting or policy.partition(":")[0] != "green":
            return policy
        return f"{policy}{',' if ':' in policy else ':'}{self.setting}"

    def grid(self, region: str, start: str) -> dict[str, str]:
        measured = {"file": str(self.carbon), "column": region}
        return (measured if self.carbon else {"synthetic": region}) | {"start": start}

    def kg_per_kwh(self, region: str, start: str, hours: int) -> Floats:
        """Return the intensity in each of at least so many hours."""
        if len(self._kg_per_kwh.get((region, start), ())) < hours:
            edges_s = [float(HOUR_S * hour) for hour in range(3 * hours)]
            found = mean_intensity(self.grid(region, start), edges_s)
            self._kg_per_kwh[region, start] = np.array(found) / 1000
        return self._kg_per_kwh[region, start]

    def _runs(
        self, part: str, given: dict[str, Any], regions: Sequence[str], start: str
    ) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame, Floats]]:
        """Yield each run's row of the summary, its attempts and jobs, and the hourly intensity."""
        key = "carbon.column" if self.carbon else "carbon.synthetic"
        grids = {"carbon": self.grid(regions[0], start), "sweep": {key: list(regions)}}
        names = {self._spec(policy): policy for policy in given["policies"]}
        part = f"{self.case} {part}".strip()
        found = self.study.run(part, given | grids | {"policies": list(names)})
        for place, row in enumerate(found.summary.to_dict("records")):
            attempts, own = found.attempts_of(place), {str(k): v for k, v in row.items()}
            hourly = self.kg_per_kwh(row[key], start, runs.hours_of(attempts))
            own |= {"region": row[key], "policy": names[row["policy"]]}
            yield own, attempts, found.jobs_of(place), hourly

    def measure(self, part: str, policies: list[str], everywhere: bool = False) -> pd.DataFrame:
        """Run the policies in every trial, in the first region or in all. Return a row for each."""
        regions, rows = self.regions[: None if everywhere else 1], []
        for seed, start in enumerate(self.starts):
            given = self.scenario | {"policies": policies, "seeds": [seed]}
            curves = scaling_curves(given, seed)
            for row, attempts, jobs, hourly in self._runs(f"{part}-{seed}", given, regions, start):
                row |= runs.emissions(attempts, hourly, row["slots"]) | runs.by_length(jobs, curves)
                if not row["policy"].startswith("green-plus"):  # caps hide a spell's speed
                    row["window_work_h"] = runs.window_work_h(attempts, curves)
                    row["window_kg_per_h"] = row["window_kg"] / row["window_work_h"]
                if everywhere and row["policy"] == UNSHIFTED and len(jobs) <= _MOST_REORDERED:
                    row["reordering_kg"] = runs.most_by_reordering_kg(attempts, jobs, hourly)
                rows.append(row)
        return pd.DataFrame(rows)

    def measure_year(self) -> pd.DataFrame:
        """Run the paper's simulated year. For the intervals, each twelfth counts as a seed."""
        start, days = self.year
        days, blocks = (3, 3) if self.study.quick else (days, 12)
        nodes, day = self.scenario["cluster"]["nodes"], self.scenario["workload"]
        jobs = {"jobs": round(day["jobs"] * 400 / 791 * days), "over_s": days * 86_400}
        given = self.scenario | {
            "policies": ["tiresias", "green"],
            "workload": {"lengths": "year"} | day | jobs,
            # On the testbed's own GPUs, these jobs would arrive faster than they can be served.
            "cluster": self.scenario["cluster"] | {"nodes": round(1.5 * nodes)},
        }
        rows = []
        for row, attempts, done, hourly in self._runs("year", given, self.regions, start):
            kwh = runs.net_kwh(attempts, 24 * days) + row["slots"] * runs.IDLE_W / 1000
            kg = [part.sum() for part in np.array_split(kwh * hourly[: 24 * days], blocks)]
            block = (done["submit_s"] * blocks // (days * 86_400)).astype(int)
            means_s = done["response_s"].groupby(block).mean()
            labels = {"policy": row["policy"], "region": row["region"]}
            rows += [
                labels | {"seed": n, "block_kg": kg[n], "mean_response_s": means_s.get(n)}
                for n in range(blocks)
            ]
        return pd.DataFrame(rows)


def plan(study: Study, carbon: Path | None, jobs: Path | None, nodes: int | None) -> Trials:
    if nodes is not None and nodes < 1:
        raise InputError(f"--nodes should be at least 1, not {nodes}")
    nodes = nodes or (4 if study.quick and not jobs else 32)
    cluster = {"nodes": nodes, "devices": {"gpu": 2}, "restart_s": 120, "price_per_h": 1}
    scenario: dict[str, Any] = {
        "workload": {"generator": "green", "jobs": round(791 * nodes / 32)},
        "cluster": cluster | {"idle_w": runs.IDLE_W},
    }
    if jobs:
        scenario["workload"] = {"file": str(jobs)}
        scenario["profiles"] = {"builtin": True, "static_w": 150}
    if jobs or nodes < 4:  # the generator's own widths go up to 8
        scenario["profiles"] = scenario.get("profiles", {}) | {"efficient_widths": True}
    regions, first, days = REGIONS, pd.Timestamp("2023-01-01", tz="UTC"), 364
    if carbon:
        series = carbon_series(carbon)
        regions = [name for name in REGIONS if name in series] or list(series.columns[:4])
        series = series[regions].dropna()
        first, days = series.index[0], (series.index[-1] - series.index[0]).days
        if days < 23:
            raise InputError(f"{carbon}: ten start dates need at least 24 days, not {days + 1}")
    # Leave a week of history before the first date, and a week or two of data after the last.
    starts = [first + pd.Timedelta(days=7 + n * ((days - 14) // 9)) for n in range(10)]
    if starts[0] <= _AUGUST and _AUGUST + pd.Timedelta(days=27) <= starts[-1]:
        starts = [_AUGUST + pd.Timedelta(days=3 * n) for n in range(10)]
    dates = [start.isoformat() for start in starts[:: 4 if study.quick else 1]]
    return Trials(study, scenario, carbon, regions, dates, (first.isoformat(), min(days + 1, 365)))
