"""The figures of the JEDERL experiment."""

from collections.abc import Mapping, Sequence

import pandas as pd
from _names import NAMES, name_of

from mrsched import Results
from mrsched.study import Study, figures

MEAN = "mean_response_s"


def jobs(study: Study, batch: Results, policies: Sequence[str]) -> None:
    figure, panels = figures.panels(2, 3, "two-column", height_in=1.5, sharex=True, sharey=True)
    first = batch.jobs[batch.jobs["seed"] == 0]
    for axes, policy in zip(panels, policies, strict=True):
        times_s = first[first["policy"] == policy]["response_s"]
        axes.bar(range(1, len(times_s) + 1), times_s, color=figures.COLOURS[5])
        axes.axhline(times_s.mean(), color="black", linestyle="--", linewidth=1, label="mean")
        axes.axhline(times_s.max(), color=figures.COLOURS[3], linewidth=1, label="maximum")
        axes.set(title=NAMES[policy], xlabel="Job", ylabel="Completion time (s)")
        figures.whole_ticks(axes, "x", range(len(times_s)))
        axes.label_outer()
    figures.legend(figure)
    study.figure("figure-3", figure, "Simulated. 25 jobs, 501 subtasks, 5 servers; seed 0.")


def sweep(study: Study, summary: pd.DataFrame) -> None:
    by_servers = summary.groupby("workload.servers")
    figure, panels = figures.panels(1, len(by_servers), "two-column", height_in=2, sharey=True)
    for axes, (servers, rows) in zip(panels, by_servers, strict=True):
        figures.bars(axes, rows, "workload.jobs", MEAN)
        axes.set(title=f"{servers} servers", xlabel="Jobs", ylabel="Mean completion time (s)")
        axes.label_outer()
    figures.legend(figure, names=NAMES)
    caption = f"Simulated. {summary['seed'].nunique()} seeds, 95% intervals."
    study.figure("figure-4", figure, caption)


def gantt(study: Study, batch: Results) -> None:
    figure, panels = figures.panels(1, 2, "two-column", height_in=3.2, sharex=True)
    colours = dict(enumerate(figures.COLOURS[:5]))
    for axes, policy in zip(panels, ["jederl", "heft"], strict=True):
        run = f"seed == 0 and policy == '{policy}'"
        own, rows = batch.jobs.query(run), batch.attempts.query(run).copy()
        rows["node"] = rows["device"].str.upper().str.ljust(5) + rows["node"]
        rows["fifth"] = rows["job"].map((own.set_index("job")["finish_s"].rank() - 1) // 5)
        figures.gantt(axes, rows, "fifth", colours)
        axes.set_title(f"{NAMES[policy]}: mean completion time {own['response_s'].mean():.1f} s")
    figures.colour_legend(figure, {f"jobs {5 * n + 1}-{5 * n + 5}": c for n, c in colours.items()})
    caption = "Simulated; seed 0. A line for each device. Jobs are numbered in the order they end."
    study.figure("gantt", figure, caption)


def policies(study: Study, table: pd.DataFrame, seeds: int) -> None:
    """Draw each policy's change against the best rival."""
    figure, (axes,) = figures.panels(size="one-column", height_in=0.7 + 0.14 * len(table))
    colours = [figures.COLOURS[0 if "derl" in policy else 1] for policy in table["policy"]]
    errors = table["high"] - table["change_percent"]
    names, thin = table["policy"].map(name_of), {"linewidth": 0.7}
    axes.barh(names, table["change_percent"], xerr=errors, color=colours, error_kw=thin)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xscale("symlog", linthresh=10, linscale=1.5)
    axes.set_xticks(ticks := [-10, -5, 0, 5, 10, 30, 100], map(str, ticks))
    axes.invert_yaxis()
    axes.grid(False)
    rival = table["best_rival"].iloc[0]
    axes.set_xlabel(f"Mean completion time against {name_of(rival)}\n(%; log above 10)")
    figures.colour_legend(figure, {"a network": figures.COLOURS[0], "a rule": figures.COLOURS[1]})
    study.figure("policies", figure, f"Simulated. {seeds} unseen workloads, paired 95% intervals.")


def curves(
    study: Study,
    points: pd.DataFrame,
    groups: Mapping[str, Sequence[str]],
    rules_s: Mapping[str, float],
) -> None:
    """Draw a panel of learning curves for each group of models, beside some rules' results."""
    figure, panels = figures.panels(1, len(groups), "two-column", height_in=2.9)
    for axes, (title, models) in zip(panels, groups.items(), strict=True):
        shown = points[points["model"].isin(models) & (points["phase"] != "untrained")]
        for place, model in enumerate(models):
            own = shown[shown["model"] == model]
            xs, ys, marker = own["episodes"], own[f"validation_{MEAN}"], figures.MARKERS[place]
            axes.plot(xs, ys, color=figures.colour(place), marker=marker, ms=2.5, lw=1, label=model)
        for (rule, mean_s), dashes in zip(rules_s.items(), ("--", ":"), strict=True):
            axes.axhline(mean_s, color="black", linestyle=dashes, linewidth=1, label=name_of(rule))
        axes.set(title=title, xlabel="Episodes", ylabel="Mean completion time,\nvalidation (s)")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
        axes.set_ylim(0.9 * min(rules_s.values()), min(axes.get_ylim()[1], 280))
    caption = "Simulated. DDPG from random weights, whose own results lie far above these panels."
    study.figure("curves", figure, caption)
