"""WfCommons's WfFormat, schemas 1.0 to 1.6."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import AliasChoices, ConfigDict, Field
from pydantic.alias_generators import to_camel

from mrsched.errors import InputError, Source, Steps, suggest
from mrsched.inputs.readers.dag.workflow import WorkflowReader, WorkflowTask
from mrsched.inputs.readers.json_text import Real, Record, json_source, read_json
from mrsched.inputs.settings import validate
from mrsched.model.workload import Workload

_SCHEMAS = ("1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6")
_RUNS = ("workflow", "execution", "tasks")

_One = TypeVar("_One")


class _Part(Record):
    model_config = ConfigDict(alias_generator=to_camel)


class _File(_Part):
    name: str = Field(validation_alias=AliasChoices("id", "name"))
    # Schemas before 1.4 say that `size` is in KB, but the published instances give bytes.
    size: Real = Field(validation_alias=AliasChoices("sizeInBytes", "size"))
    link: Literal["input", "output"] | None = None


class _Task(_Part):
    """A task. From schema 1.5 on, the specification and the execution each hold a part of it."""

    id: str | None = None
    name: str | None = None
    run_s: Real | None = Field(None, validation_alias=AliasChoices("runtimeInSeconds", "runtime"))
    cores: float | None = Field(None, validation_alias=AliasChoices("coreCount", "cores"))
    parents: list[str] = Field(default_factory=list)
    children: list[str] = Field(default_factory=list)
    files: list[_File] = Field(default_factory=list)
    input_files: list[str] = Field(default_factory=list)
    output_files: list[str] = Field(default_factory=list)


class _Section(_Part):
    tasks: list[_Task] = Field([], validation_alias=AliasChoices("tasks", "jobs"))
    files: list[_File] = Field(default_factory=list)


class _Workflow(_Section):
    specification: _Section | None = None
    execution: _Section = _Section()


class _Instance(_Part):
    name: str | None = None
    schema_version: str | None = None
    workflow: _Workflow


class WfCommonsReader(WorkflowReader):
    name = "wfcommons"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        marks = ('"schemaVersion"', '"parents"', '"specification"', '"execution"')
        return (
            head.lstrip().startswith("{") and '"workflow"' in head and any(m in head for m in marks)
        )

    def read(self, path: Path) -> Workload:
        document, source = read_json(path), json_source(path)
        instance = validate(_Instance, document, source)
        if (version := instance.schema_version) not in (None, *_SCHEMAS):
            cause = f"this mrsched reads {_SCHEMAS[0]} to {_SCHEMAS[-1]}, not {version!r}"
            raise source.error(cause, "schemaVersion")
        workflow, given = instance.workflow, document["workflow"]
        steps: Steps = ("workflow",)
        if workflow.specification:
            steps, given = (*steps, "specification"), given["specification"]
        if not (key := next((key for key in ("tasks", "jobs") if key in given), None)):
            raise source.error("'tasks' is missing", *steps)
        tasks = _tasks(source, (*steps, key), workflow)
        workload = self.workload(path, instance.name or "workflow", tasks)
        if strays := len({run.id for run in workflow.execution.tasks} - {t.id for t in tasks}):
            return replace(workload, skipped={"run times of tasks that are not specified": strays})
        return workload


def _keys(tasks: list[_Task], by_id: bool) -> list[str]:
    """Return the keys that edges use: ids from schema 1.5 on, and usually names before it."""
    if not by_id:
        named = {name for task in tasks for name in task.parents + task.children}
        names, ids = {task.name for task in tasks}, {task.id for task in tasks}
        by_id = named <= ids and (len(names) < len(tasks) or not named <= names)
    return [(task.id or task.name if by_id else task.name or task.id) or "" for task in tasks]


def _by_id(source: Source, steps: Steps, pairs: list[tuple[str | None, _One]]) -> dict[Any, _One]:
    found: dict[str | None, _One] = {}
    for place, (name, one) in enumerate(pairs):
        if found.setdefault(name, one) != one:
            raise source.error(f"an earlier entry for {name!r} differs", *steps, place)
    return found


def _tasks(source: Source, steps: Steps, workflow: _Workflow) -> list[WorkflowTask]:
    """Return the workflow's tasks. `steps` lead to their list in the document."""
    graph = workflow.specification or workflow
    keys = _keys(graph.tasks, by_id=graph is not workflow)
    parents = {key: list(task.parents) for key, task in zip(keys, graph.tasks, strict=True)}
    runs = _by_id(source, _RUNS, [(run.id, run) for run in workflow.execution.tasks])
    sizes = _by_id(source, (*steps[:-1], "files"), [(one.name, one.size) for one in graph.files])
    found = []
    for place, (key, task) in enumerate(zip(keys, graph.tasks, strict=True)):
        where = partial(source.at, *steps, place)
        if not key:
            raise InputError(f"{where()}: a task has neither an id nor a name")
        for child in task.children:
            if child not in parents:
                hint = suggest(child, parents)
                raise InputError(f"{where()}: task {key!r} has the unknown child {child!r}; {hint}")
            parents[child].append(key)
        run = runs.get(key, task)
        if run.run_s is None:
            raise InputError(f"{where()}: task {key!r} has no run time")
        if unlisted := [name for name in task.output_files if name not in sizes]:
            raise InputError(f"{where()}: task {key!r} writes {unlisted[0]!r}, which has no size")
        reads = task.input_files + [file.name for file in task.files if file.link == "input"]
        writes = {name: sizes[name] for name in task.output_files}
        writes |= {file.name: file.size for file in task.files if file.link == "output"}
        cores = run.cores or 1
        found.append(WorkflowTask(key, run.run_s, cores, parents[key], reads, writes, where))
    return found
