"""The base of the workflow readers: one job, whose tasks pass files to each other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mrsched.errors import InputError
from mrsched.inputs.readers.base import WorkloadReader, dag_error
from mrsched.model.workload import JobSpec, StageSpec, Workload


class WorkflowTask(NamedTuple):
    id: str
    run_s: float
    cores: float
    parents: Sequence[str]
    reads: Collection[str]
    writes: Mapping[str, float]  # each file's bytes
    where: Callable[[], str]  # the file and the line, for a message


class WorkflowReader(WorkloadReader):
    negatives: Literal["refuse", "zero"] = "refuse"  # run times and file sizes below 0

    def workload(self, path: Path, name: str, tasks: Sequence[WorkflowTask]) -> Workload:
        """Return one job. An edge carries the files that its parent writes and its child reads."""
        if not tasks:
            return Workload([], notes=[f"{path.name}: the workflow has no tasks"])
        notes = self._check_signs(path, tasks)
        writes = {task.id: task.writes for task in tasks}
        stages = []
        for task in tasks:
            reads = set(task.reads)
            after = {
                parent: sum(
                    max(0, n) for file, n in writes.get(parent, {}).items() if file in reads
                )
                for parent in task.parents
            }
            stages.append(StageSpec(task.id, max(0.0, task.run_s), after=after))
        if error := dag_error(stages):
            raise InputError(f"{tasks[error[0]].where()}: {error[1]}")
        if wide := sum(task.cores > 1 for task in tasks):
            notes.append(f"{path.name}: {wide:,} tasks state several cores; each takes one device")
        return Workload([JobSpec(name, 0.0, stages)], notes=notes)

    def _check_signs(self, path: Path, tasks: Sequence[WorkflowTask]) -> list[str]:
        negatives = {
            "run time": [(task, task.run_s) for task in tasks if task.run_s < 0],
            "output size": [(t, size) for t in tasks for size in t.writes.values() if size < 0],
        }
        notes = []
        for what, found in negatives.items():
            if found and self.negatives == "refuse":
                task, value = found[0]
                in_all = f" ({len(found):,} are negative in all)" if len(found) > 1 else ""
                raise InputError(
                    f"{task.where()}: task {task.id!r} has the negative {what} {value:g}{in_all}; "
                    'to count such values as 0, set negatives = "zero" in [workload]'
                )
            if found:
                notes.append(f"{path.name}: {len(found):,} negative {what}s count as 0")
        return notes
