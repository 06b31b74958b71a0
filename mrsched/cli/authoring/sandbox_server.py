"""The process behind a Sandbox. It runs a policy that may hang, crash or leave state behind.

Run as a module, this answers a line of JSON with a line of JSON. Each request gets a forked
process, in which the policy has never run.
"""

import gc
import json
import multiprocessing
import os
import re
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType

import numpy as np

from mrsched.cli.authoring.cases import Case
from mrsched.cli.authoring.sandbox import CaseResult
from mrsched.errors import InputError, PolicyError
from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import PolicyMaker, find_policy
from mrsched.results.checker import violations
from mrsched.scheduler.job_index import AUDIT, StaleOrderError

_WALL_PER_CPU_S = 10  # for a policy that sleeps, or loops where no signal handler can run
_SCHEDULER = Path(__file__).parents[2] / "scheduler"


def _run_case(case: Case, maker: PolicyMaker) -> CaseResult:
    try:
        (trial,) = Scenario(case).trials()
    except InputError as error:
        return CaseResult("invalid", str(error))
    try:
        run = run_once(trial, maker)
    except InputError as error:
        return CaseResult("refused", str(error))
    except PolicyError as error:
        if isinstance(error.__cause__, StaleOrderError):
            return CaseResult(
                "stale", str(error).replace("raised StaleOrderError", "misorders jobs")
            )
        # The first words after the time tell one kind of defect from another.
        kind = re.search(r"\d s (\w+ \w+)", str(error))
        return CaseResult(kind[1] if kind else "raised", str(error))
    except SystemExit:
        return CaseResult("ended", f"policy {maker.name!r} calls exit()")
    if found := violations(run):
        text = (
            f"policy {maker.name!r} got an invalid schedule past mrsched, which is a bug in mrsched"
        )
        return CaseResult("checker", f"{text}: {found[0]}")
    schedule = [
        f"task {row.task} of stage {row.stage!r} of job {row.job!r} on {row.width} {row.device} "
        f"of {row.node}, from {row.start_s!r} s to {row.finish_s!r} s ({row.outcome})"
        for row in run.attempts.sort_values(
            ["start_s", "job", "stage", "task", "node"]
        ).itertuples()
    ]
    return CaseResult("passed", "", schedule)


def _child(cases: list[Case], name: str, limit_s: float, answer: Connection) -> None:
    # As in a new process: unseeded generators differ, and those that the file seeds do not.
    np.random.seed()
    maker = find_policy(name)

    def give_up(_: int, frame: FrameType | None) -> None:
        frames = traceback.extract_stack(frame)
        own = {path.resolve() for path in maker.sources}
        places = [one for one in frames if Path(one.filename).resolve() in own]
        place = (places or [one for one in frames if Path(one.filename).parent != _SCHEDULER])[-1]
        text = f"is still running after {limit_s:g} CPU s ({place.filename}, line {place.lineno})"
        answer.send(CaseResult("hung", f"policy {maker.name!r} {text}"))
        os._exit(0)  # an exception could be caught by the policy

    signal.signal(signal.SIGPROF, give_up)
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, limit_s)
        result = _run_case(case, maker)
    signal.setitimer(signal.ITIMER_PROF, 0)
    answer.send(result)


def _forked(cases: list[Case], name: str, limit_s: float) -> CaseResult:
    """Run the cases in a forked process, and return the result of the last."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(cases, name, limit_s, sender))
    child.start()
    sender.close()
    wall_s = _WALL_PER_CPU_S * limit_s * len(cases)
    try:
        if not receiver.poll(wall_s):
            return CaseResult("hung", f"policy {name!r} has not answered for {wall_s:g} s")
        result: CaseResult = receiver.recv()
        return result
    except EOFError:
        child.join()
        return CaseResult("ended", f"policy {name!r} ends its process (code {child.exitcode})")
    finally:
        child.kill()
        child.join()


def _serve(name: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the child is ended too
    AUDIT.orders = True
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    with Path(os.devnull).open("w") as nowhere:  # for what the policy prints
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
        find_policy(name)
        # Whatever the policy or a run imports is imported once, and outside the policy's time.
        jobs = [{"id": "j", "stages": [{"id": "s", "work_s": 1, "input_bytes": 1}]}]
        _run_case({"workload": {"jobs": jobs}}, find_policy("fifo"))
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    gc.freeze()  # or a child's collector would copy every page of this process
    for line in sys.stdin:
        cases, limit_s = json.loads(line)
        print(json.dumps(_forked(cases, name, limit_s)), file=answers, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
