"""Prints all that `mrsched.load` gives for a folder, as JSON.

Both the release's code and today's run this file, so it uses only the public API.
"""

import json
import sys

import mrsched

TABLES = ("summary", "jobs", "attempts", "timings")


def _columns(frame):
    """Return each column's type and values. The values are text, so that NaN equals NaN."""
    return {name: [str(one.dtype), *map(repr, one.tolist())] for name, one in frame.items()}


def contents(folder):
    results = mrsched.load(folder)
    last = len(results.summary) - 1
    tables = {name: getattr(results, name) for name in TABLES}
    tables |= {"jobs_of": results.jobs_of(last), "attempts_of": results.attempts_of(last)}
    tables |= {"compare": results.compare()}
    return {
        "package": mrsched.__file__,
        "tables": {name: _columns(table) for name, table in tables.items()},
        "notes": results.notes,
        "failures": [[one.labels, one.cause, one.bad_input] for one in results.failures],
        "scenarios": [[part, settings] for part, settings in results.scenarios.items()],
    }


if __name__ == "__main__":
    json.dump(contents(sys.argv[1]), sys.stdout)
