"""Prints a digest of the records of many runs, so that two builds can be compared.

It takes a JSON file that lists scenarios.
"""

import hashlib
import json
import sys
from pathlib import Path

from mrsched import MrschedError
from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy


def digest(trial, maker):
    try:
        records = run_once(trial, maker).records
    except MrschedError as error:
        return str(error)
    rows = [*records.attempts, *records.jobs, *records.outages, *records.executors]
    rows += [(*key, at_s) for key, at_s in records.lost.items()]
    exact = [[float(one) if isinstance(one, int | float) else one for one in row] for row in rows]
    return hashlib.sha256(repr((exact, records.decisions)).encode()).hexdigest()


def digests(scenarios):
    for given in scenarios:
        scenario = Scenario(given)
        makers = [find_policy(name, scenario.context.folder) for name in scenario.tables.policies]
        for trial in scenario.trials():
            yield from (f"{maker.name} {digest(trial, maker)}" for maker in makers)


if __name__ == "__main__":
    print(*digests(json.loads(Path(sys.argv[1]).read_text())), sep="\n")
