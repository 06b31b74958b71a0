"""Draws one of all the tasks that can start, in time that grows with the log of the queue."""

from mrsched import Job, Stage, View
from mrsched.policies.dag.ready import Need, ReadyStages
from mrsched.toolkit import DeviceList


class _Counts:
    """A count for each job, with a Fenwick tree of their sums by order of arrival."""

    def __init__(self, size: int) -> None:
        self.of_job: dict[Job, int] = {}
        self.sums: dict[int, int] = {}  # without zeros, so that ended jobs take no room
        self._size = size  # a power of two

    @property
    def total(self) -> int:
        return self.sums.get(self._size, 0)

    def double(self) -> None:
        self.sums[2 * self._size] = self.total
        self._size *= 2

    def set(self, job: Job, count: int) -> None:
        step, place, sums = count - self.of_job.get(job, 0), job.arrival + 1, self.sums
        self.of_job[job] = count
        while step and place <= self._size:
            if total := sums.pop(place, 0) + step:
                sums[place] = total
            place += place & -place


class Lottery:
    """Draws as `random.choices` would from `startable_stages`, weighted by their waiting tasks."""

    def __init__(self, view: View, devices: DeviceList) -> None:
        self._random, self._ready = view.random, ReadyStages(view, devices)
        self._counts: dict[Need, _Counts] = {}
        self._jobs: dict[int, Job] = {}  # by arrival
        self._size = 1

    def refresh(self) -> None:
        """Take in the jobs that have changed, and let go of those that have ended."""
        for job, need, stages in self._ready.changes():
            while job.arrival >= self._size:
                self._size *= 2
                for counts in self._counts.values():
                    counts.double()
            if need not in self._counts:
                self._counts[need] = _Counts(self._size)
            counts = self._counts[need]
            counts.set(job, sum([stage.waiting for stage in stages]))
            # A job's lost needs come first, so it stays listed if it has any other.
            if stages:
                self._jobs[job.arrival] = job
            else:
                self._jobs.pop(job.arrival, None)
                del counts.of_job[job]
                if not counts.of_job:
                    del self._counts[need]

    def draw(self, idle: set[int]) -> Stage | None:
        """Return the stage of a random task that the idle devices can run, if there is one."""
        self.refresh()
        met = {need: counts for need, counts in self._counts.items() if need.may_be_met(idle)}
        for need, counts in met.items():
            for job in counts.of_job if need.width > 1 else ():
                stages = self._ready.startable(job, need, idle)
                counts.set(job, sum(stage.waiting for stage in stages))
        if not (total := sum([counts.total for counts in met.values()])):
            return None
        ticket = min(int(self._random.random() * total), total - 1)
        trees = [counts.sums for counts in met.values()]
        arrival, step = 0, self._size
        while step := step // 2:
            before = 0
            for sums in trees:
                before += sums.get(arrival + step, 0)
            if before <= ticket:
                arrival, ticket = arrival + step, ticket - before
        for stage in self._ready.all_startable(self._jobs[arrival], idle):
            if (ticket := ticket - stage.waiting) < 0:
                break
        return stage
