"""A Python process with a given PYTHONHASHSEED, which tries a policy on request."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from mrsched.cli.authoring.cases import Case
from mrsched.errors import MrschedError


class CaseResult(NamedTuple):
    kind: str  # passed, refused (by the policy), invalid (the scenario), or a kind of defect
    message: str
    schedule: Sequence[str] = ()


class Sandbox:
    """Runs a policy in another process, where a crash or a hang is harmless. It is not secure."""

    def __init__(self, policy: str, hash_seed: int) -> None:
        settings = {
            "PYTHONHASHSEED": str(hash_seed),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OMP_NUM_THREADS": "1",  # a process with several threads cannot be forked safely
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mrsched.cli.authoring.sandbox_server", policy],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | settings,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def run(self, cases: Sequence[Case], limit_s: float) -> CaseResult:
        """Run the cases in turn, in a new process, and return the result of the last."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(BrokenPipeError):
            print(json.dumps([cases, limit_s]), file=requests, flush=True)
        if not (line := answers.readline()):
            raise MrschedError("the process that tries the policy has ended unexpectedly")
        return CaseResult(*json.loads(line))
