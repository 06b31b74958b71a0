"""GREEN's carbon tracker: what can be seen of a job from outside, as it runs."""

from collections.abc import Iterator

from mrsched import Job, Running, Task, View, WorkloadTraits
from mrsched.toolkit import HOUR_S, Gang

_LEAST_W = 1e-9  # for each device, so that a cluster that draws nothing is ranked by device time
_J_PER_KWH = 1000 * HOUR_S


def _footprint_g(view: View, job: Job) -> float:
    """Return the job's carbon so far. With no carbon series, a kWh counts as 1 g."""
    if view.grid is not None and (carbon_g := job.carbon_g):
        return carbon_g
    energy_j = job.energy_j
    if not energy_j:
        return _LEAST_W * job.served_s / _J_PER_KWH
    return energy_j / _J_PER_KWH if view.grid is None else 0.0


def _watts(run: Running) -> float:
    return max(run.power_w, _LEAST_W * run.width)


def missing_input_notes(workload: WorkloadTraits) -> Iterator[str]:
    """Yield what a policy that ranks by footprint cannot do on this workload."""
    if workload.has_training_jobs and not workload.has_elastic_tasks:
        yield "no training job has a scaling curve, so it resizes none"
    if not workload.has_carbon:
        yield (
            "there is no [carbon] table, "
            "so a job's footprint is its energy and nothing is shifted in time"
        )


class MeteredGang(Gang):
    """Measures its footprint and efficiency. Call `read` to bring them up to the present."""

    def __init__(self, view: View, unit: Task | Job) -> None:
        super().__init__(view, unit)
        self.target_width = self.min_width
        self.power_w = 0.0  # GPU, CPU and static, when it last ran
        self.footprint_g = 0.0  # of its whole job, when it was last read
        self.size = 0  # its latest width; the next three are totals since it took that
        self.gained_s = self.energy_j = self.restart_j = 0.0
        self._read_s = self._progress_s = self._overhead_s = 0.0

    def resized(self, size: int) -> None:
        self.size = size
        self.gained_s = self.energy_j = self.restart_j = 0.0

    def on_start(self, view: View) -> None:
        if self.width != self.size:
            self.resized(self.width)
        run = self.task.running[0]
        self.power_w = _watts(run)
        self._read_s = view.now
        self._progress_s, self._overhead_s = self.task.progress_s, run.overhead_s

    def on_stop(self, view: View) -> None:
        self.read(view)

    def on_change(self, view: View) -> None:
        if not self.footprint_g:  # between rankings it matters only whether there is one
            self.read(view)
        self.power_w = self.job.power_w or _LEAST_W * self.devices or self.power_w

    def on_task_done(self, view: View, run: Running) -> None:
        self.gained_s += run.gained_s
        self.energy_j += _watts(run) * (view.now - run.start_s)
        self.restart_j += _watts(run) * run.overhead_s

    def read(self, view: View) -> None:
        if view.now == self._read_s:
            return
        self.footprint_g = _footprint_g(view, self.job)
        if not self.is_batch:
            self._read_task(view)
        self._read_s = view.now

    def _read_task(self, view: View) -> None:
        progress_s = self.task.progress_s
        if runs := self.task.running:  # else a fault ended it, which says nothing of its model
            self.gained_s += max(0.0, progress_s - self._progress_s)
            self.energy_j += self.power_w * (view.now - self._read_s)
            self.restart_j += self.power_w * (runs[0].overhead_s - self._overhead_s)
            self._overhead_s = runs[0].overhead_s
        self._progress_s = progress_s

    def efficiency(self, progress: bool) -> float:
        """Return the progress per joule since the last resize. Restarts count if `progress`."""
        energy_j = self.energy_j if progress else self.energy_j - self.restart_j
        return self.gained_s / energy_j if energy_j > 0 else 0.0
