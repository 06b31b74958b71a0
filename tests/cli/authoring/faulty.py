"""Policies with the faults that people really write."""

import os
import random
import time

from mrsched import InputError, Locality, Order, Policy, Start

_DRAWS = random.Random()


class Sound(Policy):
    def ranked(self, view):
        return view.waiting_jobs

    def decide(self, view):
        for job in self.ranked(view):
            while match := view.nearest(job):
                yield Start(match.task, match.node)


class Chatty(Sound):
    def ranked(self, view):
        print("now", view.now)
        return view.random.sample(view.waiting_jobs, view.waiting_count)


class PlansAhead(Policy):
    """Picks every match before it starts any, so two of them can want one device."""

    def decide(self, view):
        while matches := [match for job in view.waiting_jobs if (match := view.nearest(job))]:
            for match in matches:
                yield Start(match.task, match.node)


class LocalOnly(Policy):
    """Holds out for the data's node, which a reduce does not have."""

    def decide(self, view):
        for job in view.waiting_jobs:
            while (match := view.nearest(job)) and match.locality is Locality.NODE:
                yield Start(match.task, match.node)


class StartsOnce(Policy):
    """Never starts a task again after it fails."""

    def __init__(self):
        self.started = set()

    def decide(self, view):
        for job in view.waiting_jobs:
            while (match := view.nearest(job)) and match.task not in self.started:
                self.started.add(match.task)
                yield Start(match.task, match.node)


class ByDensity(Order):
    def jobs(self, view):
        return sorted(view.waiting_jobs, key=lambda job: -job.weight / job.remaining_s)


class Spins(Policy):
    """Waits in a loop for a device, and swallows whatever interrupts it."""

    def decide(self, view):
        for job in view.waiting_jobs:
            while job.waiting:
                try:
                    match = view.nearest(job)
                except BaseException:
                    continue
                if match:
                    yield Start(match.task, match.node)


class Sleeps(Policy):
    def decide(self, view):
        time.sleep(3600)


class Dies(Policy):
    def decide(self, view):
        os._exit(3)


class Unseeded(Sound):
    def ranked(self, view):
        return sorted(view.waiting_jobs, key=lambda _: _DRAWS.random())


class SetOfNames(Sound):
    def ranked(self, view):
        jobs = {job.id: job for job in view.waiting_jobs}
        return [jobs[name] for name in set(jobs)]


class SharedCache(Sound):
    """Running one scenario twice does not show this."""

    sizes_s = {}  # noqa: RUF012

    def ranked(self, view):
        return sorted(view.waiting_jobs, key=lambda j: self.sizes_s.setdefault(j.id, j.remaining_s))


class Ageing(Sound):
    """Highest response ratio next, with a key that changes as time passes."""

    def ranked(self, view):
        self.now = view.now
        return view.ordered(self.urgency)

    def urgency(self, job):
        return -(self.now - job.submit_s) / (job.remaining_s + 1)


class Narrow(Sound):
    def ranked(self, view):
        if "gpu" in view.cluster.kinds:
            raise InputError("it knows no GPUs")
        return view.waiting_jobs
