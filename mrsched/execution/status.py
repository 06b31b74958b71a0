"""Keeps track of which of a sweep's runs are finished, have failed or are still to do."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from mrsched.errors import InputError, MrschedError
from mrsched.execution.context import RunResult, RunSpec
from mrsched.results.manifest import IndexEntry, RunFailure
from mrsched.results.metrics import MeasuredRun
from mrsched.results.store import RunStore

_SHOWN_PER_POLICY = 3


def _labels(entry: IndexEntry) -> str:
    return ", ".join(f"{key} {value}" for key, value in entry.labels.items() if key != "policy")


class RunStatus:
    """The result of each planned run so far, beginning with those that the store has cached."""

    def __init__(
        self, entries: Sequence[IndexEntry], specs: Mapping[str, RunSpec], store: RunStore | None
    ) -> None:
        stored = store.ids() & specs.keys() if store else ()
        kept = {run: store.get(run, with_tables=True) for run in stored if store}
        self._results: dict[str, RunResult] = {run: found for run, found in kept.items() if found}
        self.entries = [e._replace(reused=True) if kept.get(e.run) else e for e in entries]
        self.to_do = [spec for run, spec in specs.items() if run not in self._results]
        self._first_entry = {entry.run: entry for entry in self.entries[::-1]}
        self._failed: Counter[str] = Counter()

    def add(self, spec: RunSpec, result: RunResult) -> None:
        """Record a result. A failure is printed at once, unless it is about to be raised."""
        self._results[spec.id] = result
        if isinstance(result, MeasuredRun):
            return
        raised_next = not self._failed and len(self._results) == len(self._first_entry)
        self._failed[spec.policy] += 1
        count = self._failed[spec.policy]
        if count <= _SHOWN_PER_POLICY and not raised_next:
            print(f"failed: {result} [{_labels(self._first_entry[spec.id])}]", file=sys.stderr)
        elif count == _SHOWN_PER_POLICY + 1:
            print(f"failed: more runs of {spec.policy!r}, not shown here", file=sys.stderr)

    def rows(self) -> list[tuple[IndexEntry, MeasuredRun]]:
        found = ((entry, self._results.get(entry.run)) for entry in self.entries)
        return [(entry, result) for entry, result in found if isinstance(result, MeasuredRun)]

    def _errors(self) -> list[tuple[IndexEntry, MrschedError]]:
        found = ((entry, self._results.get(entry.run)) for entry in self.entries)
        return [(entry, result) for entry, result in found if isinstance(result, MrschedError)]

    def failures(self) -> list[RunFailure]:
        errors = self._errors()
        return [
            RunFailure(e.labels, str(error), isinstance(error, InputError)) for e, error in errors
        ]

    def raise_failures(self) -> None:
        """Raise the first failure that is due to bad input, or else the first of any kind."""
        if not (errors := self._errors()):
            return
        entry, error = min(errors, key=lambda pair: not isinstance(pair[1], InputError))
        if len(self.entries) == 1:
            raise error
        count = f"{len(errors):,} of {len(self.entries):,} runs failed"
        raise type(error)(f"{error} [{_labels(entry)}; {count}]") from error.__cause__
