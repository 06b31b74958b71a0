"""A policy that passes the view and the engine all kinds of rubbish, and keeps every handle.

It runs in a process of its own, since what it looks for is a crash. It prints how many calls
were answered and how many were refused.
"""

import contextlib
import copy
import gc
import inspect
import math
import random
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np

import mrsched
from mrsched import Assign, Cap, Device, Reject, Resize, Start, Stop, Wake
from mrsched.execution.run import build_engine
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy
from mrsched.toolkit import LocalityClock, OfferPlacement, OfferRule, serve_nearest

HANDLES = (mrsched.View, mrsched.Job, mrsched.Stage, mrsched.Task, mrsched.Running)
ACTIONS = (Start, Start, Start, Assign, Stop, Resize, Cap, Wake, Reject)
RUBBISH = [
    None, True, 0, 1, 2, 3, 5, 6, 7, -1, -2, -7, 2**31, 2**63 - 1, 2**64, -(2**63), 0.5, math.nan,
    math.inf, np.int64(1), np.float32(2), "", "cpu", "gpu", np.str_("cpu"), b"cpu", (), [], {},
    [None], [(0, "cpu", 1)], [(1, "gpu", 1), (0, "gpu", 1)], [(-1, "cpu", 1)], [(0, "cpu", -1)],
    [(0, "cpu", 2**70)], [(0, None, 1)], [(0,)], [Device(0, "cpu")], [Device(99, "cpu", -1)],
    *mrsched.Locality, object(), *(kind.__new__(kind) for kind in (*HANDLES, Start)),
]  # fmt: skip


def scenario(draw):
    stages = [
        {"id": "map", "tasks": 12, "work_s": 3, "input_bytes": 10**8},
        {"id": "wide", "work_s": {"cpu": 5, "gpu": 2}, "width": 2, "memory_mb": 500},
        {"id": "reduce", "tasks": 3, "work_s": 2, "after": {"map": 1e8}, "slow_start": 0.2},
    ]
    cluster = {"nodes": 6, "racks": 2, "devices": {"cpu": 2, "gpu": 1}, "memory_mb": 2000}
    cluster["network"] = draw.choice(["fixed", "shared", "overlapped"])
    cluster |= {"heartbeat_s": draw.choice([0, 2]), "disk_mb_s": draw.choice([None, 50])}
    return {
        "workload": {"jobs": [{"id": n, "submit_s": 2 * n, "stages": stages} for n in range(4)]},
        "cluster": cluster,
        "faults": {"task_failure_rate": 0.1, "node_mtbf_s": 100, "node_repair_s": 5},
    }


class Rule(OfferRule):
    """Answers with rubbish, and meanwhile goes on poking."""

    def __init__(self, fuzzer):
        self.fuzzer = fuzzer

    def offers(self, view):
        return self.fuzzer.draw.choice([view.offers(), [self.fuzzer.argument("node")] * 2])

    def farthest(self, job, now):
        return self.fuzzer.argument("within")

    def on_start(self, job, locality, now):
        self.fuzzer.poke()

    def is_steady(self, job):
        return True


class Fuzzer:
    def __init__(self, seed):
        self.draw, self.outcomes, self.iterators = random.Random(seed), Counter(), []
        self.kept = {kind: [kind.__new__(kind)] for kind in HANDLES}  # from all runs so far
        self.kept[mrsched.View].clear()

    def handle(self, kind):
        return self.draw.choice(self.kept[kind][-self.draw.choice([8, 8, 10_000]) :])

    def key(self, job):
        """An order's key that is inconsistent, and that itself reads orders and starts tasks."""
        if self.draw.random() < 0.2:
            self.poke()
        return self.draw.choice([math.nan, 1, 2.5, job.devices, None])

    def argument(self, name):
        if self.draw.random() < 0.25:
            return self.draw.choice([*RUBBISH, self.handle(self.draw.choice(HANDLES))])
        likely = {"job": mrsched.Job, "task": mrsched.Task}
        if name in likely:
            return self.handle(likely[name])
        others = {"kind": "cpu", "key": self.key, "near": [self.handle(mrsched.Job)]}
        others |= {"view": self.engine.view, "order": self.order, "next_step_s": self.choose}
        return others.get(name, self.draw.randrange(6))

    def choose(self, *given):
        """Stands for any callback. As that of `serve_nearest`, it may give any task and node."""
        match = mrsched.Match(self.argument("task"), self.argument("node"), None)
        return self.draw.choice([*given, match, match, self.argument("")])

    def use_a_part(self):
        view, order = self.argument("view"), self.argument("order")
        placement = OfferPlacement()
        placement.offer_rule = Rule(self)
        rounds = placement.place(view, order), serve_nearest(view, order, self.choose)
        actions = self.draw.choice(rounds)
        self.keep(actions)
        blank = type(actions).__new__(type(actions))
        self.engine.decide(SimpleNamespace(decide=lambda _: self.draw.choice([actions, blank])))

    def keep(self, value):
        if type(value) in self.kept:
            self.kept[type(value)].append(value)
        elif isinstance(value, list | tuple):
            for one in value[:20]:
                self.keep(one)
            if isinstance(value, list):
                value.clear()
        elif hasattr(value, "__next__"):
            self.iterators.append(value)

    def call(self, function, names):
        return function(*map(self.argument, names[: self.draw.choice([1, 2, 9, 9])]))

    def use(self, owner):
        member = getattr(owner, self.draw.choice([n for n in dir(owner) if n[0] != "_"]))
        if inspect.ismethod(member):
            member = self.call(member, list(inspect.signature(member).parameters))
        self.keep(member)
        return repr(owner), hash(owner), owner == self.argument(""), copy.copy(owner)

    def poke(self):
        roll = self.draw.random()
        try:
            if roll < 0.2:
                action = self.draw.choice(ACTIONS)
                self.engine.apply(self.call(action, action.__match_args__))
            elif roll < 0.3 and self.iterators:
                self.keep(next(self.draw.choice(self.iterators[-30:])))
            elif roll < 0.33:
                self.use_a_part()
            elif roll < 0.38:
                self.use(self.draw.choice(self.clocks))
            else:
                self.use(self.handle(self.draw.choice([mrsched.View, *HANDLES])))
            self.outcomes["answered"] += 1
        except Exception:
            self.outcomes["refused"] += 1

    def run(self):
        setup = Scenario(scenario(self.draw)).trial({}, self.draw.randrange(99)).setup
        self.engine = engine = build_engine(setup, "fuzz")
        self.keep(engine.view)
        policy = find_policy(self.draw.choice(["fifo", "fair", "delay", "mdps"])).make()
        self.order = policy.order
        self.clocks = [LocalityClock(), LocalityClock.__new__(LocalityClock), OfferRule()]
        with contextlib.suppress(mrsched.MrschedError):
            while engine.advance() and engine.records.decisions < 60:
                self.keep([engine.view.jobs, engine.view.running])
                for _ in range(40):
                    self.poke()
                engine.decide(policy)
        gc.collect()


if __name__ == "__main__":
    fuzzer = Fuzzer(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        fuzzer.run()
    print(fuzzer.outcomes["answered"], fuzzer.outcomes["refused"])
