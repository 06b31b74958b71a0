"""Figures of MDPS itself: what its solved model decides, and what each weight does."""

from typing import Any

import pandas as pd
from _mixed_jobs import disk_bound, slot_bound
from _names import NAMES
from matplotlib.colors import ListedColormap

from mrsched import Results
from mrsched.study import Study, figures, mdps_launches

WAIT_COLOUR, LAUNCH_COLOUR = "#DDDDDD", figures.COLOURS[0]
WEIGHTS = (0, 0.03, 0.1, 0.3, 0.6, 2, 100)
DEFAULTS = {"migration": 0.3, "locality": 0.6, "load": 0.1}


def _remote_offer(read: float) -> dict[str, list[bool]]:
    rows = {"a free slot": mdps_launches([1, 2, 2], None, 2, read)}
    for backlog in (1, 2, 4, 8, 16):
        label = "full" if backlog == 1 else f"full, backlog {backlog}"
        rows[label] = mdps_launches([2, 2, 2], None, 2, read, backlog=backlog)
    return rows


def _local_offer() -> dict[str, list[bool]]:
    loads = ("0.5", "1", "1.5", "2")
    return {
        f"{loads[own]} / {loads[other]}": mdps_launches([own, other, other], 0, 8, 0.4, want=0.5)
        for own in range(len(loads))
        for other in range(own + 1)
    }


def draw_decisions(study: Study) -> None:
    holders, disks = "The holders' slots", "Disk load: own / others'"
    tables = [
        ("A remote node, 125 MB/s", holders, _remote_offer(1 / 16)),
        ("A remote node, 17 MB/s", holders, _remote_offer(1 / 2)),
        ("A holder with a shared disk", disks, _local_offer()),
    ]
    figure, axes = figures.panels(1, 3, "two-column", height_in=2.1)
    colours = ListedColormap([WAIT_COLOUR, LAUNCH_COLOUR])
    for one, (title, label, rows) in zip(axes, tables, strict=True):
        cells = pd.DataFrame(rows).T.astype(float)
        one.grid(False)
        one.pcolormesh(cells, cmap=colours, vmin=0, vmax=1, edgecolors="white")
        steps = range(cells.shape[1])
        one.set_xticks([step + 0.5 for step in steps], [f"{step / 4:g}" for step in steps])
        one.set_yticks([row + 0.5 for row in range(len(rows))], list(rows))
        one.set(title=title, xlabel="Time waited (task times)", ylabel=label)
    axes[1].set(ylabel="", yticklabels=[])
    figures.colour_legend(figure, {"wait": WAIT_COLOUR, "launch": LAUNCH_COLOUR})
    caption = (
        "The solved model's answer to each kind of offer, at the default settings. Left and "
        "middle: two slots a node, 8 s maps of 64 MiB. Right: eight slots, and each task adds 0.5 "
        "to a disk's load."
    )
    study.figure("policy", figure, caption)


def _with_lost_time(results: Results) -> pd.DataFrame:
    """Return the summary, with the mean time from a job's arrival until a task of it works."""
    keys = ["policy", "seed"]
    tasks = results.attempts.merge(results.jobs[[*keys, "job", "submit_s"]])
    tasks["lost_s"] = tasks["start_s"] + tasks["overhead_s"] - tasks["submit_s"]
    return results.summary.merge(tasks.groupby(keys, as_index=False)["lost_s"].mean())


def draw_weights(study: Study) -> None:
    """Vary one weight at a time, in a cell where the metric that it is for can move."""
    jobs, seeds = (8, 2) if study.quick else (100, 10)
    hot, disks = slot_bound(jobs, [0.3], 1, "hot"), disk_bound(jobs)
    panels: dict[str, tuple[dict[str, Any], str, float, str]] = {
        "migration": (hot, "lost_s", 1, "A task's wait and read (s)"),
        "locality": (hot, "node_local", 100, "Node-local maps (%)"),
        "load": (disks, "load_cv", 1, "CV of the nodes' load"),
    }
    figure, axes = figures.panels(2, 3, "two-column", height_in=1.75)
    for column, (weight, (cell, metric, scale, label)) in enumerate(panels.items()):
        values = {f"mdps:{weight}={value}": str(value) for value in WEIGHTS}
        scenario = cell | {"policies": [*values, "delay"], "seeds": seeds}
        table = _with_lost_time(study.run(f"{weight} weight", scenario))
        is_delay = table["policy"] == "delay"
        varied = table[~is_delay].assign(x=table["policy"].map(values), policy="mdps")
        own, response = axes[column], axes[3 + column]
        for one, name, factor in ((own, metric, scale), (response, "mean_response_s", 1)):
            figures.lines(one, varied, "x", name, factor)
            level = factor * table[is_delay][name].mean()
            one.axhline(level, color=figures.COLOURS[1], linestyle="--", linewidth=1, label="delay")
        own.set(title="Contended disks" if cell is disks else "Hot blocks", ylabel=label)
        response.set_xlabel(f"{weight.capitalize()} weight (default {DEFAULTS[weight]})")
        response.set_ylabel("Mean response (s)")
    axes[4].sharey(axes[3])  # these two show the same cell
    figures.legend(figure, names=NAMES)
    caption = (
        f"Simulated: {jobs} jobs of mixed sizes, {seeds} seeds, 95% intervals. The other two "
        "weights keep their defaults, and the three are then scaled to add up to 1."
    )
    study.figure("sensitivity", figure, caption)
