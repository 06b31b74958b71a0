"""Compares GREEN (NSDI 2025) with ten baselines on four grids, and green-plus with GREEN."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import _green_figures as draw
import pandas as pd

from mrsched import InputError, Results
from mrsched.study import (
    Claim,
    Interval,
    Study,
    Verdict,
    bound_claim,
    carbon_series,
    figure_claim,
    interval,
    run_script,
    target_claim,
)

REGIONS = ["US-CAL-CISO", "GB", "SE", "PL"]  # the sweeps use only the first
BASELINES = [
    "fifo", "srtf", "optimus", "gavel", "cics", "gaia", "wait-awhile", "ecovisor", "carbon-scaler",
]  # fmt: skip
UNSHIFTED, PLUS = "green:mu=1", "green-plus"
NO_TIMING, NEITHER = "green-plus:timing=false", "green-plus:caps=false,timing=false"
RIVALS = ["tiresias", "green", PLUS]
SWEEPS: dict[str, tuple[str, float, list[float]]] = {
    "mu": ("green", 2, [1, 1.5, 3, 5]),
    "gamma": ("green", 0.9, [0.7, 0.8, 0.95, 1]),
    "dial": (PLUS, 0.9, [0.2, 0.6, 0.95]),
}
VARIANTS = ["green:borrow=false", "green:upper_share=1", "green:mirror=true", "green:adaptive=true"]
DAY_S = 86_400


@dataclass
class Trials:
    """Runs each part once per trial.

    Trial n has seed n and the nth start date, so differences are paired by both.
    """

    study: Study
    scenario: dict[str, Any]
    carbon: Path | None
    regions: list[str]
    starts: list[str]

    def grid(self, region: str, trial: int) -> dict[str, str]:
        source = (
            {"file": str(self.carbon), "column": region} if self.carbon else {"synthetic": region}
        )
        return source | {"start": self.starts[trial]}

    def each(
        self, part: str, policies: list[str], everywhere: bool, **more: Any
    ) -> Iterator[Results]:
        key = "carbon.column" if self.carbon else "carbon.synthetic"
        tables = {name: self.scenario.get(name, {}) | table for name, table in more.items()}
        for trial in range(len(self.starts)):
            own = {
                "policies": policies,
                "seeds": [trial],
                "carbon": self.grid(self.regions[0], trial),
            }
            sweep = {key: self.regions if everywhere else self.regions[:1]}
            yield self.study.run(f"{part}-{trial}", self.scenario | tables | own | {"sweep": sweep})

    def summary(
        self, part: str, policies: list[str], everywhere: bool, **more: Any
    ) -> pd.DataFrame:
        return tidy(*(found.summary for found in self.each(part, policies, everywhere, **more)))


def tidy(*frames: pd.DataFrame) -> pd.DataFrame:
    names = dict.fromkeys(("carbon.column", "carbon.synthetic"), "region")
    rows = pd.concat(frames, ignore_index=True).rename(columns=names)
    return (
        rows.assign(with_idle_kg=rows["carbon_kg"] + rows["idle_carbon_kg"])
        if "carbon_kg" in rows
        else rows
    )


def plan(study: Study, carbon: Path | None, jobs: Path | None, nodes: int | None) -> Trials:
    if nodes is not None and nodes < 1:
        raise InputError(f"--nodes should be at least 1, not {nodes}")
    nodes = nodes or (5 if study.quick and not jobs else 32)
    scenario: dict[str, Any] = {
        "workload": {"generator": "green", "jobs": round(791 * nodes / 32)},
        "cluster": {
            "nodes": nodes,
            "devices": {"gpu": 2},
            "restart_s": 30,
            "idle_w": 40,
            "price_per_h": 1,
        },
    }
    if jobs:
        scenario |= {"workload": {"file": str(jobs)}, "profiles": {"builtin": True}}
    regions, first, days = REGIONS, pd.Timestamp("2023-01-01", tz="UTC"), 364
    if carbon:
        series = carbon_series(carbon)
        regions = [name for name in REGIONS if name in series] or list(series.columns[:4])
        series = series[regions].dropna()
        first, days = series.index[0], (series.index[-1] - series.index[0]).days
        if days < 23:
            raise InputError(f"{carbon}: ten start dates need at least 24 days, not {days + 1}")
    # Leave a week of history before the first date, and a week or two of data after the last.
    # green-plus was designed on dates halfway between these, with other seeds.
    starts = [first + pd.Timedelta(days=7 + n * ((days - 14) // 9)) for n in range(10)]
    starts = starts[::4] if study.quick else starts
    return Trials(study, scenario, carbon, regions, [start.isoformat() for start in starts])


def first_day_work(found: Results) -> pd.DataFrame:
    """Return the GPU-hours, at the requested widths, of the jobs that end in the first 24 h."""
    rows, jobs = tidy(found.attempts), tidy(found.jobs)
    rows = rows[(rows["policy"] == "tiresias") & (rows["region"] == rows["region"].iloc[0])]
    worked_h = (rows["finish_s"] - rows["start_s"] - rows["overhead_s"]) * rows["width"] / 3600
    done_h = jobs["job"].map(worked_h.groupby(rows["job"]).sum()) * (jobs["finish_s"] <= DAY_S)
    return (
        jobs.assign(first_day_h=done_h)
        .groupby(["policy", "seed", "region"], as_index=False)[["first_day_h"]]
        .sum()
    )


def cut(rows: pd.DataFrame, metric: str, policy: str, baseline: str, of: str = "") -> Interval:
    """Return how far the policy is below the baseline, as a percentage.

    The percentage is of the policy `of`, by default the baseline, in the same trial. All regions
    have the same weight.
    """
    runs = rows.pivot(index=["seed", "region"], columns="policy", values=metric)
    shares = (runs[baseline] - runs[policy]) / runs[of or baseline]
    return interval(100 * shares.groupby("seed").mean())


def rise(rows: pd.DataFrame, metric: str, policy: str, baseline: str) -> Interval:
    return cut(rows, metric, policy, baseline).scaled(-1)


def by_region(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(str(region), own) for region, own in rows.groupby("region", sort=False)]


def claims(green: pd.DataFrame, plus: pd.DataFrame) -> Iterator[Claim]:
    cuts = {region: cut(own, "carbon_kg", "green", "tiresias") for region, own in by_region(green)}
    what = "% less than tiresias"
    yield figure_claim(
        "carbon falls by up to (%)", 41.2, max(cuts.values()), f"{what}, best region"
    )
    for text, paper, metric, policy, baseline in [
        ("carbon falls on average by (%)", 32.2, "carbon_kg", "green", "tiresias"),
        ("and with shifting off by (%)", 21, "carbon_kg", UNSHIFTED, "tiresias"),
        ("so shifting adds (points)", 11.2, "carbon_kg", "green", UNSHIFTED),
        ("peak power falls by (%)", 12, "peak_power_kw", "green", "tiresias"),
    ]:
        measured = cut(green, metric, policy, baseline, of="tiresias")
        yield figure_claim(text, paper, measured, f"{policy} below {baseline}, in % of tiresias")
    slower = rise(green, "mean_response_s", "green", "tiresias")
    work = rise(green, "first_day_h", "green", "tiresias")
    verdict: Verdict = "reproduced" if slower.high <= 5.9 else "not reproduced"
    rule = "reproduced if the whole interval keeps the bound"
    yield Claim("mean completion time rises by at most (%)", 5.9, *slower, verdict, rule)
    verdict = "reproduced" if work.low >= -2 and work.high <= 2 else "not reproduced"
    verdict = "far beyond" if work.low > 2 else verdict
    rule = "reproduced if the whole interval is within 2 of 0, far beyond if it is all above that"
    yield Claim("work finished in the day changes by (%)", 0, *work, verdict, rule)
    if len(cuts) > 1:  # or it would be the first row again
        region, less = min(cuts.items(), key=lambda pair: pair[1].low)
        text = f"green emits less than tiresias in every region; least in {region} (%)"
        yield target_claim(text, "above 0", less, less.low > 0, "the interval is clear of 0")
    for region, own in by_region(plus):
        less = cut(own, "carbon_kg", PLUS, "green")
        text = f"{region}: green-plus emits less than green (%)"
        yield bound_claim(text, less, "paired", at_least=8)
        slower = rise(own, "mean_response_s", PLUS, "green")
        text = f"{region}: its mean completion time against green's (%)"
        yield bound_claim(text, slower, "paired", at_most=1)


def savings(green: pd.DataFrame, plus: pd.DataFrame) -> pd.DataFrame:
    """Split each saving into steps that add up, in % of the policy that it is measured against."""
    steps = [
        (green, "tiresias", "sizing", UNSHIFTED, "tiresias"),
        (green, "tiresias", "shifting", "green", UNSHIFTED),
        (plus, "green", "sizing and order", NEITHER, "green"),
        (plus, "green", "caps", NO_TIMING, NEITHER),
        (plus, "green", "timing", PLUS, NO_TIMING),
    ]
    return pd.DataFrame(
        {"against": of, "metric": metric, "region": region, "step": step}
        | cut(own, metric, policy, baseline, of)._asdict()
        for rows, of, step, policy, baseline in steps
        for metric in ("carbon_kg", "with_idle_kg")
        for region, own in by_region(rows)
    )


def comparisons(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each policy's changes from tiresias, in %, and its mean costs."""
    found = []
    for (case, region), own in rows.groupby(["case", "region"], sort=False):
        for policy, runs in own.groupby("policy", sort=False):
            row: dict[str, Any] = {"case": case, "region": region, "policy": policy}
            for metric in (
                "carbon_kg",
                "mean_response_s",
                "p95_response_s",
                "makespan_s",
                "peak_power_kw",
            ):
                mean, _, high = rise(own, metric, str(policy), "tiresias")
                name = metric.rpartition("_")[0]
                row |= {f"{name}_change": mean, f"{name}_margin": high - mean}
            found.append(row | dict(runs[["productive_cost", "wasted_cost"]].mean().items()))
    return pd.DataFrame(found)


def main(
    study: Study, carbon: Path | None = None, jobs: Path | None = None, nodes: int | None = None
) -> None:
    """Run the experiment on `nodes` nodes of 2 GPUs.

    `carbon` and `jobs` are files that replace the synthetic intensity curves and jobs.
    """
    trials = plan(study, carbon, jobs, nodes)
    green = pd.concat(
        tidy(found.summary).merge(first_day_work(found))
        for found in trials.each("green", ["tiresias", "green", UNSHIFTED], everywhere=True)
    ).reset_index(drop=True)
    # Idle draw is counted until a part's slowest policy ends, so green must run in both parts.
    plus = trials.summary("plus", ["green", PLUS, NO_TIMING, NEITHER], everywhere=True)
    swept = [f"{p}:{name}={v}" for name, (p, _, values) in SWEEPS.items() for v in values]
    swept.remove(UNSHIFTED)  # it has run already
    parts = [
        green,
        plus[plus["policy"] != "green"],
        trials.summary("baselines", BASELINES, everywhere=True),
        trials.summary("sweeps", swept + ([] if study.quick else VARIANTS), everywhere=False),
    ]
    cases: dict[str, dict[str, Any]] = {"half-power-stalls": {"profiles": {"stalled_power": 0.5}}}
    if not jobs:
        cases["half-load"] = {"workload": {"jobs": trials.scenario["workload"]["jobs"] // 2}}
        cases["philly-widths"] = {"workload": {"widths": [1] * 42 + [2, 4, 8]}}
    parts = [part.assign(case="main") for part in parts] + [
        trials.summary(case, RIVALS, False, **tables).assign(case=case)
        for case, tables in ({} if study.quick else cases).items()
    ]
    table, steps = comparisons(pd.concat(parts, ignore_index=True)), savings(green, plus)
    study.table("comparisons", table)
    study.table("savings", steps)
    study.claims(claims(green, plus))

    sources = (
        f"Simulated: {jobs.name if jobs else 'synthetic jobs'} on "
        f"{2 * trials.scenario['cluster']['nodes']} GPUs, with assumed scaling and power; "
        f"{carbon.name if carbon else 'synthetic carbon curves'}."
    )
    caption = f"Means of {len(trials.starts)} trials, with paired 95% intervals. {sources}"
    table = table[table["case"] == "main"]
    named = table[table["policy"].isin([*RIVALS, *BASELINES])]
    study.figure("green-tradeoff", draw.tradeoff(named), caption)
    first = table[table["region"] == trials.regions[0]]
    study.figure("green-sweeps", draw.sweeps(first, SWEEPS), caption)
    study.figure("green-savings", draw.savings(steps), caption)
    trial = len(trials.starts) // 2
    grid = trials.grid(trials.regions[0], trial)
    one = trials.scenario | {"policies": RIVALS, "seeds": [trial], "carbon": grid}
    title = f"{trials.regions[0]}, from {grid['start'][:10]}"
    figure = draw.timeline(study.run("timeline", one).attempts, grid, title)
    study.figure("green-timeline", figure, f"One trial. {sources}")


if __name__ == "__main__":
    run_script(__file__)
