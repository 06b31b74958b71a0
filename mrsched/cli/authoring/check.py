"""Searching random scenarios for one on which a policy fails, or does not repeat itself."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from mrsched.cli.authoring.cases import Case
from mrsched.cli.authoring.sandbox import Outcome, Sandbox
from mrsched.cli.authoring.shrink import shrink

HASH_SEEDS = (1, 2)
_SHRINKING_LIMIT_S = 0.2  # each step of shrinking an endless loop costs this much
_REPEATS = 3  # chance may give the same schedule twice

_CAUSES = {
    "chance": "gives another schedule when it is run again. Draw from view.random, not from "
    "`random`, NumPy or the clock",
    "hashing": "gives another schedule in another Python process. Do not depend on hash(), id() "
    "or the order of a set of strings",
    "state": "gives another schedule after an earlier run in the same process. Keep state on "
    "`self`, not in the class, the module or a default argument",
}


class Fault(NamedTuple):
    sort: str
    message: str
    case: Case


@dataclass
class Findings:
    passed: Counter[str] = field(default_factory=Counter)  # by kind of workload
    refusals: list[str] = field(default_factory=list)
    fault: Fault | None = None


def check(
    policy: str, cases: Iterable[tuple[str, Case]], limit_s: float, advance: Callable[[float], None]
) -> Findings:
    """Stops at the first fault, and shrinks it. `limit_s` is the CPU time that a run may take."""
    findings = Findings()
    with Sandbox(policy, HASH_SEEDS[0]) as first, Sandbox(policy, HASH_SEEDS[1]) as second:
        judge = _Judge(policy, first, second, limit_s)
        for workload, case in cases:
            found = judge.examine(case)
            if found.sort == "passed":
                findings.passed[workload] += 1
            elif found.sort == "refused":
                findings.refusals.append(found.message)
            else:
                findings.fault = judge.shrunk(found)
                break
            advance(1)
    return findings


def forerunner(case: Case) -> Case:
    """The same jobs under each other's names, to poison whatever a policy remembers by name."""
    jobs = case["workload"]["jobs"]
    renamed = [job | {"id": jobs[place - 1]["id"]} for place, job in enumerate(jobs)]
    return case | {"workload": {"jobs": renamed}}


@dataclass
class _Judge:
    policy: str
    first: Sandbox
    second: Sandbox
    limit_s: float

    def examine(self, case: Case) -> Fault:
        """One more run varies all three causes at once. Only a difference needs further ones."""
        alone = self.first.run([case], self.limit_s)
        if alone.sort == "passed":
            other = self.second.run([forerunner(case), case], self.limit_s)
            if other != alone:
                for cause in _CAUSES:
                    if fault := self._varies(cause, case, alone):
                        return fault
                if other.sort == "hung":
                    return Fault("hung", other.message, forerunner(case))
                return self._difference("chance", case, alone, other)
        return Fault(alone.sort, alone.message, case)

    def _varies(self, cause: str, case: Case, alone: Outcome) -> Fault | None:
        sandbox = self.second if cause == "hashing" else self.first
        cases = [forerunner(case), case] if cause == "state" else [case]
        for _ in range(_REPEATS if cause == "chance" else 1):
            if (other := sandbox.run(cases, self.limit_s)) != alone:
                return self._difference(cause, case, alone, other)
        return None

    def _difference(self, cause: str, case: Case, alone: Outcome, other: Outcome) -> Fault:
        pairs = zip_longest(alone.schedule, other.schedule, fillvalue="nothing more")
        one, another = next(pair for pair in pairs if pair[0] != pair[1])
        if other.sort != "passed":
            one, another = "no fault", other.message
        text = f"policy {self.policy!r} {_CAUSES[cause]}.\n  one run: {one}\n  another: {another}"
        return Fault(cause, text, case)

    def _again(self, sort: str, case: Case, limit_s: float) -> Fault | None:
        alone = self.first.run([case], limit_s)
        if sort in _CAUSES:
            return self._varies(sort, case, alone) if alone.sort == "passed" else None
        return Fault(sort, alone.message, case) if alone.sort == sort else None

    def shrunk(self, fault: Fault) -> Fault:
        found = [fault]
        limit_s = min(self.limit_s, _SHRINKING_LIMIT_S) if fault.sort == "hung" else self.limit_s

        def still_fails(case: Case) -> bool:
            if again := self._again(fault.sort, case, limit_s):
                found.append(again)
            return again is not None

        smallest = shrink(fault.case, still_fails)
        if limit_s < self.limit_s:  # it may have been only slow
            return self._again(fault.sort, smallest, self.limit_s) or fault
        return found[-1]
