"""What has become of a plan's runs so far."""

import sys
from collections import Counter
from collections.abc import Sequence

from mrsched.errors import InputError, MrschedError
from mrsched.execution.run import Outcome, Ticket
from mrsched.execution.sweep import Plan
from mrsched.results.manifest import Entry, Failure
from mrsched.results.metrics import Measured
from mrsched.results.store import Store

_SHOWN_PER_POLICY = 3


def _place(entry: Entry) -> str:
    return ", ".join(f"{key} {value}" for key, value in entry.labels.items() if key != "policy")


class Tally:
    def __init__(self, plan: Plan, store: Store | None) -> None:
        """Begins with the runs that `store` has kept."""
        kept = {run: store.get(run, with_tables=True) for run in plan.tickets} if store else {}
        self._outcomes: dict[str, Outcome] = {run: found for run, found in kept.items() if found}
        self.entries = [e._replace(reused=e.run in self._outcomes) for e in plan.entries]
        self.to_do = [ticket for run, ticket in plan.tickets.items() if run not in self._outcomes]
        self._first = {entry.run: entry for entry in self.entries[::-1]}
        self._failed: Counter[str] = Counter()

    def add(self, ticket: Ticket, outcome: Outcome) -> None:
        """A failure is printed at once, unless nothing else is left to wait for."""
        self._outcomes[ticket.run] = outcome
        if isinstance(outcome, Measured):
            return
        alone = not self._failed and len(self._outcomes) == len(self._first)
        self._failed[ticket.policy] += 1
        count = self._failed[ticket.policy]
        if count <= _SHOWN_PER_POLICY and not alone:
            print(f"failed: {outcome} [{_place(self._first[ticket.run])}]", file=sys.stderr)
        elif count == _SHOWN_PER_POLICY + 1:
            print(f"failed: more runs of {ticket.policy!r}, not shown here", file=sys.stderr)

    def rows(self) -> list[tuple[Entry, Measured]]:
        found = ((entry, self._outcomes.get(entry.run)) for entry in self.entries)
        return [(entry, outcome) for entry, outcome in found if isinstance(outcome, Measured)]

    def errors(self) -> list[tuple[Entry, MrschedError]]:
        found = ((entry, self._outcomes.get(entry.run)) for entry in self.entries)
        return [(entry, outcome) for entry, outcome in found if isinstance(outcome, MrschedError)]

    def failures(self) -> list[Failure]:
        errors = self.errors()
        return [Failure(e.labels, str(error), isinstance(error, InputError)) for e, error in errors]


def one_error(errors: Sequence[tuple[Entry, MrschedError]], runs: int) -> MrschedError:
    """The first of the errors, or if any is bad input, the first of those."""
    entry, error = min(errors, key=lambda pair: not isinstance(pair[1], InputError))
    if runs == 1:
        return error
    found = type(error)(f"{error} [{_place(entry)}; {len(errors):,} of {runs:,} runs failed]")
    found.__cause__ = error.__cause__
    return found
