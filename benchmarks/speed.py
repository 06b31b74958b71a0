"""Measure mrsched's speed, and print each figure beside its baseline or target.

DATA is a folder with the public traces somewhere below it. Run this on an idle machine.
"""

import argparse
import importlib
import platform
import sys
from pathlib import Path

PARTS = {
    "fb2009": "facebook:day",
    "heartbeats": "facebook:day_with_heartbeats",
    "queueing": "facebook:day_on_few_nodes",
    "whole-run": "facebook:whole_run",
    "scaling": "scaling:ten_times",
    "idle": "scaling:idle_heartbeats",
    "help": "commands:help_page",
    "mdps": "mdps:model",
    "dag": "dag:workflows",
    "gpu": "gpu:traces",
    "growth": "growth:policies",
    "alibaba": "dag:alibaba",
    "fb2010": "commands:big_day",
    "replay": "replay:many_applications",
    "search": "search:big_file",
    "submit": "submit:short_tasks",
}
_ONLY_IF_ASKED = {"growth", "alibaba", "fb2010", "replay", "search", "submit"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument(
        "--only", action="append", choices=PARTS, help="the last six run only if named"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, and so no verdicts")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")

    sys.path[0] = str(Path(__file__).resolve().parent.parent)  # measure this checkout
    from benchmarks.harness import Harness, MissingTraceError
    from mrsched.compiled import CORE

    print(f"Python {platform.python_version()} on {platform.machine()}; the core is {CORE}")
    harness, status = Harness(given.data, given.quick), 0
    for part in given.only or [part for part in PARTS if part not in _ONLY_IF_ASKED]:
        module, function = PARTS[part].split(":")
        try:
            getattr(importlib.import_module(f"benchmarks.{module}"), function)(harness)
        except MissingTraceError as error:
            print(f"\n{part} was not measured: {error}", file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
