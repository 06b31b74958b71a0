"""The commands that always use Spark."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import typer

from mrsched.cli.options import (
    BackendName,
    Confs,
    Master,
    Out,
    Sets,
    out_folder,
    overrides,
    spark_overrides,
)
from mrsched.cli.studies import experiment_file, run_study
from mrsched.errors import InputError, uri_refusal
from mrsched.inputs.loading import load_file
from mrsched.inputs.scenario.masters import is_local

_FEWEST_NODES, _MOST_NODES = 4, 32


def demo(out: Out = None) -> None:
    """Schedule real text searches on local Spark with FIFO, Fair, Delay and MDPS."""
    script = load_file(experiment_file("mdps"))
    run_study(script.demo, False, BackendName.spark, out_folder(out, "demo"))


def search(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files or folders, searched in order.")
    ],
    texts: Annotated[
        list[str], typer.Option("--for", metavar="TEXT", help="Literal text. Each is one job.")
    ],
    policy: Annotated[str, typer.Option(metavar="P", help="The scheduling policy.")] = "mdps",
    master: Master = None,
    conf: Confs = None,
    sets: Sets = None,
    out: Out = None,
) -> None:
    """Search files on Spark. The lines that `grep -ahF` would print go to DIR/matches/."""
    from mrsched.cli import output
    from mrsched.execution.runner import Runner
    from mrsched.inputs.scenario.scenario import Scenario
    from mrsched.results.tables import raise_if_real_jobs_failed

    folder = out_folder(out, "search")
    scenario: dict[str, Any] = {
        "policies": [policy],
        "backend": "spark",
        "spark": {"pacing": False},
        "workload": {
            "generator": "files",
            "files": [_searched(name, folder) for name in files],
            "arguments": [{"text": text} for text in texts],
            "output": "matches",
        },
    }
    if master is None or is_local(master):
        nodes = min(max(_FEWEST_NODES, os.cpu_count() or 1), _MOST_NODES)
        scenario["cluster"] = {"nodes": nodes, "devices": {"cpu": 1}}
    changes = overrides(sets) | spark_overrides(master, conf)
    matches = [f"matches/{number}.txt" for number in range(1, len(texts) + 1)]
    with Runner(folder, wanted=matches) as runner:
        results = runner.run(Scenario(scenario, changes, "search"))
    output.print_notes(results.notes)
    raise_if_real_jobs_failed(results)
    output.print_summary(results.summary)
    for text, name in zip(texts, matches, strict=True):
        print(f"{folder / name}: {_count_lines(folder / name):,} lines with {text!r}")


def _searched(name: str, out: Path) -> Path:
    """Return the absolute path of a file or a folder to search."""
    uri = urlsplit(name) if name.startswith("file:/") else None
    path = Path(unquote(uri.path) if uri and uri.netloc in ("", "localhost") else name)
    if not os.path.exists(path):  # noqa: PTH110, as Path's raises on a name that is too long
        raise InputError(f"{name}: {uri_refusal(path) or 'there is no such file'}")
    if out.resolve().is_relative_to(path.resolve()):
        raise InputError(f"{name}: the search would find its own results in {out}; move --out")
    return path.absolute()


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b""))


def calibrate(
    scenario: Annotated[Path, typer.Argument(help="A short scenario (TOML).")],
    master: Master = None,
    conf: Confs = None,
    sets: Sets = None,
    out: Out = None,
) -> None:
    """Measure task cost and launch overhead on Spark, and save them as scenario settings."""
    from mrsched.cli import output
    from mrsched.execution import calibration
    from mrsched.execution.runner import Runner
    from mrsched.inputs.scenario.scenario import Scenario

    given = Scenario(scenario, overrides(sets) | spark_overrides(master, conf))
    with Runner(out_folder(out, "calibrate"), wanted=[calibration.FILE]) as runner:
        found = calibration.calibrate(runner, given)
    output.print_notes(found.notes)
    output.print_table(["setting", "value"], found.settings.items(), 2)
    print(f"Use them with: --set {shlex.quote(f'calibration.file={found.file}')}")


def install_java() -> None:
    """Put a JDK into this Python environment, unless Java 17 or later is there already."""
    from mrsched.backends.spark import java

    print(f"Java: {java.install_java()}")


COMMANDS = (demo, search, calibrate, install_java)
