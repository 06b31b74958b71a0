"""The parts of the fidelity experiment in which one run's log predicts a run of another size."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from _fidelity_spark import JVMS
from _fidelity_sql import APPLICATIONS, bursts

from mrsched.study import Claim, Interval, Study, bound_claim, figures, interval

CORES, DYNAMIC = "fg"
SIZES = (1, 2, 4)
TARGETS = {"duration_s": 10, "executor_h": 15}

_TITLES = {"duration_s": "duration", "executor_h": "executor-hours"}
_CONF = JVMS | {
    "spark.log.level": "ERROR",
    "spark.sql.shuffle.partitions": "8",
    # Otherwise Spark would choose the number of tasks by the number of cores.
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}
_OF_ONE_APPLICATION = ("spark.app.id", "spark.app.startTime", "spark.driver.port")
_DYNAMIC = {
    "spark.master": f"local-cluster[{max(SIZES)},1,1024]",
    # So that at most two JVMs start at once. On one small machine, more would slow each other.
    "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout": "7s",
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.executorIdleTimeout": "5s",
    "spark.dynamicAllocation.shuffleTracking.timeout": "5s",
}
CAPTION = (
    "Each point is one real run, against its prediction from the log of a run of another size. "
    "The band is the target. Tasks sleep, so that their lengths are steady."
)


def logged_totals(log: Path) -> dict[str, float]:
    """Return an application's duration and executor-hours, without mrsched's own reader.

    An executor counts from Spark's request for it, where that is logged.
    """
    times_ms: dict[str, int] = {}
    held_ms: dict[str, list[int]] = {}
    for event in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        kind = event["Event"].removeprefix("SparkListener")
        if kind in ("ApplicationStart", "ApplicationEnd"):
            times_ms[kind] = event["Timestamp"]
        elif kind == "ExecutorAdded":
            from_ms = event["Executor Info"].get("Request Time", event["Timestamp"])
            held_ms[event["Executor ID"]] = [from_ms]
        elif kind == "ExecutorRemoved" and event["Executor ID"] in held_ms:
            held_ms[event["Executor ID"]].append(event["Timestamp"])
    end_ms = times_ms["ApplicationEnd"]
    total_ms = sum(min([*until_ms, end_ms]) - from_ms for from_ms, *until_ms in held_ms.values())
    duration_ms = end_ms - times_ms["ApplicationStart"]
    return {"duration_s": duration_ms / 1000, "executor_h": total_ms / 3_600_000}


@contextmanager
def _warm_driver(study: Study, part: str) -> Iterator[dict[str, str]]:
    """Keep a JVM that has run every query, and yield the properties for more applications in it.

    A cold JVM would add seconds to the first tasks, and more the more of them run at once.
    """
    from pyspark.sql import SparkSession

    with study.plain_spark(f"{part}-warm-up", "local[4]", _CONF) as (context, _):
        for application in [*APPLICATIONS.values()] * (1 if study.quick else 3):
            application(spark := SparkSession(context), 0.01)
            spark.catalog.dropTempView("events")
        given = context.getConf().getAll()
        spark.stop()
        yield {key: value for key, value in given if key not in _OF_ONE_APPLICATION}


def _really_run(conf: dict[str, str], name: str, size: int, folder: Path, scale: float) -> Path:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    conf = conf | {"spark.master": f"local[{size}]", "spark.eventLog.dir": folder.as_uri()}
    if name not in APPLICATIONS:
        conf |= _DYNAMIC | {"spark.dynamicAllocation.maxExecutors": str(size)}
    context = SparkContext(conf=SparkConf(loadDefaults=False).setAll(list(conf.items())))
    log = folder / context.applicationId
    with SparkSession(context) as spark:
        APPLICATIONS.get(name, bursts)(spark, scale)
    return log


def predictions(study: Study, part: str) -> Iterator[dict[str, Any]]:
    """Yield a row for each real run, each other size whose log predicts it, and each metric."""
    names = ["bursts"] if part == DYNAMIC else list(APPLICATIONS)[: 1 if study.quick else None]
    turns, scale = (1, 0.2) if study.quick else (3, 1.0)
    with _warm_driver(study, part) as conf, TemporaryDirectory() as folder:
        for name, turn in product(names, range(turns)):
            logs = {size: _really_run(conf, name, size, Path(folder), scale) for size in SIZES}
            labels = {"part": part, "application": name, "turn": turn}
            for row in _predicted(study, part, f"{part} {name}, turn {turn + 1}", logs):
                yield labels | row


def _predicted(
    study: Study, part: str, name: str, logs: dict[int, Path]
) -> Iterator[dict[str, Any]]:
    key = "executors.max" if part == DYNAMIC else "cluster.devices.cpu"
    real = {size: logged_totals(log) for size, log in logs.items()}
    for source, log in logs.items():
        sweep = {f"sweep.{key}": [size for size in SIZES if size != source]}
        table = study.replay(f"{name}, on {source}", [log], sweep).applications
        for row in table.dropna(subset=key).to_dict("records"):
            for metric in list(TARGETS)[: None if part == DYNAMIC else 1]:
                both = {"real": real[int(row[key])][metric], "predicted": row[metric]}
                yield {"log": source, "size": int(row[key]), "metric": metric, **both}


def errors(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the error of each prediction, in percent, with its interval over the turns."""
    keys, table = ["part", "metric", "application", "log", "size"], []
    for labels, own in rows.groupby(keys, sort=False):
        error = interval(100 * (own["predicted"] - own["real"]) / own["real"].mean())
        table.append((*labels, own["real"].mean(), own["predicted"].mean(), *error))
    return pd.DataFrame(table, columns=[*keys, "real", "predicted", "error", "low", "high"])


def claims(table: pd.DataFrame) -> Iterator[Claim]:
    for (part, metric), own in table.groupby(["part", "metric"], sort=False):
        reach = own[["error", "low", "high"]].abs().max(axis=1)
        worst: Mapping[Any, Any] = dict(own.iloc[int(reach.argmax())])
        which = (
            f"predicted less real, for {worst['application']} on {worst['size']} from its log on "
            f"{worst['log']}, whose interval reaches furthest of {len(own)}"
        )
        text, target = f"({part}) Worst {_TITLES[str(metric)]} error (%)", TARGETS[str(metric)]
        found = Interval(worst["error"], worst["low"], worst["high"])
        yield bound_claim(text, found, which, at_least=-target, at_most=target)


def draw(study: Study, rows: pd.DataFrame) -> None:
    panels = rows.groupby(["part", "metric"], sort=False)
    figure, axes = figures.panels(1, len(panels), "two-column", height_in=2.4)
    names = list(rows["application"].unique())
    for one, ((part, metric), own) in zip(axes, panels, strict=True):
        line = np.array([0, 1.05 * own[["real", "predicted"]].to_numpy().max()])
        band = line * TARGETS[str(metric)] / 100
        one.fill_between(line, line - band, line + band, color="#EAEAEA", linewidth=0)
        one.plot(line, line, color="#777777", linewidth=0.7)
        for name, runs in own.groupby("application", sort=False):
            place = names.index(name)
            colour, marker = figures.colour(place), figures.MARKERS[place]
            one.scatter(runs["real"], runs["predicted"], 9, colour, marker=marker, label=name)
        what = _TITLES[str(metric)] + " (s)" * (metric == "duration_s")
        title = "at most 1, 2 and 4 executors" if part == DYNAMIC else "1, 2 and 4 cores"
        one.set(title=f"({part}) {title}", xlabel=f"Spark: {what}", ylabel=f"Predicted: {what}")
        one.grid(False)
    figures.legend(figure)
    study.figure("fidelity-sizes", figure, CAPTION)
