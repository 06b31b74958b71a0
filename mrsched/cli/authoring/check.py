"""Searches random scenarios for one on which a policy fails, or does not repeat itself."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from mrsched.cli.authoring.cases import Case
from mrsched.cli.authoring.sandbox import CaseResult, Sandbox
from mrsched.cli.authoring.shrink import shrink

HASH_SEEDS = (1, 2)
_SHRINKING_LIMIT_S = 0.2  # each step of shrinking an endless loop costs this much
_REPEATS = 3  # chance may give the same schedule twice

# Why two runs of one case may differ.
_CAUSES = {
    "chance": "gives another schedule when it is run again. Draw from view.random, not from "
    "`random`, NumPy or the clock",
    "hashing": "gives another schedule in another Python process. Do not depend on hash(), id() "
    "or the order of a set of strings",
    "state": "gives another schedule after an earlier run in the same process. Keep state on "
    "`self`, not in the class, the module or a default argument",
}


class Defect(NamedTuple):
    kind: str
    message: str
    case: Case


@dataclass
class CheckResult:
    passed: Counter[str] = field(default_factory=Counter)  # by kind of workload
    refusals: list[str] = field(default_factory=list)
    defect: Defect | None = None


def check(
    policy: str, cases: Iterable[tuple[str, Case]], limit_s: float, advance: Callable[[float], None]
) -> CheckResult:
    """Try a policy on the cases until one shows a defect, and shrink that case.

    `limit_s` is the CPU time that a run may take.
    """
    result = CheckResult()
    with Sandbox(policy, HASH_SEEDS[0]) as first, Sandbox(policy, HASH_SEEDS[1]) as second:
        examiner = _Examiner(policy, first, second, limit_s)
        for workload, case in cases:
            found = examiner.examine(case)
            if found.kind == "passed":
                result.passed[workload] += 1
            elif found.kind == "refused":
                result.refusals.append(found.message)
            else:
                result.defect = examiner.shrunk(found)
                break
            advance(1)
    return result


def with_swapped_ids(case: Case) -> Case:
    """Return the case with its jobs' ids swapped, to expose state that a policy keeps by id."""
    jobs = case["workload"]["jobs"]
    renamed = [job | {"id": jobs[place - 1]["id"]} for place, job in enumerate(jobs)]
    return case | {"workload": {"jobs": renamed}}


@dataclass
class _Examiner:
    policy: str
    first: Sandbox
    second: Sandbox
    limit_s: float

    def examine(self, case: Case) -> Defect:
        """Run a case twice, and return what it shows, which may be "passed" or "refused".

        The second run varies all of `_CAUSES` at once. Only if it differs are they tried singly.
        """
        alone = self.first.run([case], self.limit_s)
        if alone.kind == "passed":
            other = self.second.run([with_swapped_ids(case), case], self.limit_s)
            if other != alone:
                for cause in _CAUSES:
                    if defect := self._varies(cause, case, alone):
                        return defect
                if other.kind == "hung":
                    return Defect("hung", other.message, with_swapped_ids(case))
                return self._difference("chance", case, alone, other)
        return Defect(alone.kind, alone.message, case)

    def _varies(self, cause: str, case: Case, alone: CaseResult) -> Defect | None:
        """Return a defect if varying this one cause changes the result."""
        sandbox = self.second if cause == "hashing" else self.first
        cases = [with_swapped_ids(case), case] if cause == "state" else [case]
        for _ in range(_REPEATS if cause == "chance" else 1):
            if (other := sandbox.run(cases, self.limit_s)) != alone:
                return self._difference(cause, case, alone, other)
        return None

    def _difference(self, cause: str, case: Case, alone: CaseResult, other: CaseResult) -> Defect:
        pairs = zip_longest(alone.schedule, other.schedule, fillvalue="nothing more")
        one, another = next(pair for pair in pairs if pair[0] != pair[1])
        if other.kind != "passed":
            one, another = "no error", other.message
        text = f"policy {self.policy!r} {_CAUSES[cause]}.\n  one run: {one}\n  another: {another}"
        return Defect(cause, text, case)

    def _reproduce(self, kind: str, case: Case, limit_s: float) -> Defect | None:
        alone = self.first.run([case], limit_s)
        if kind in _CAUSES:
            return self._varies(kind, case, alone) if alone.kind == "passed" else None
        return Defect(kind, alone.message, case) if alone.kind == kind else None

    def shrunk(self, defect: Defect) -> Defect:
        found = [defect]
        limit_s = min(self.limit_s, _SHRINKING_LIMIT_S) if defect.kind == "hung" else self.limit_s

        def still_fails(case: Case) -> bool:
            if again := self._reproduce(defect.kind, case, limit_s):
                found.append(again)
            return again is not None

        smallest = shrink(defect.case, still_fails)
        if limit_s < self.limit_s:  # it may have been only slow
            return self._reproduce(defect.kind, smallest, self.limit_s) or defect
        return found[-1]
