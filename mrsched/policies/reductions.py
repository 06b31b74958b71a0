"""Where a built-in policy has nothing to work with, and so acts as a simpler one."""

from collections.abc import Callable, Iterator
from functools import cached_property

from mrsched.model.profile import RIGID
from mrsched.model.setup import Setup
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.policies.builtin import BUILT_IN


def _is_elastic(stage: StageSpec) -> bool:
    return len(set((stage.profile or RIGID).widths(stage.width))) > 1


def _has_blocks(stage: StageSpec) -> bool:
    return any(stage.task_bytes()) if stage.replicas is None else any(stage.replicas)


def _is_training(job: JobSpec) -> bool:
    """As the GPU policies will judge it, from what they see of the job."""
    first = job.stages[0]
    alone = len(job.stages) == 1 and first.tasks == 1 and not _has_blocks(first)
    return alone or any(map(_is_elastic, job.stages))


class _Facts:
    """Each is worked out only if a rule asks for it."""

    def __init__(self, setup: Setup) -> None:
        self.jobs, self.has_grid = setup.workload.jobs, setup.intensity is not None

    def _any_stage(self, test: Callable[[StageSpec], object]) -> bool:
        return any(test(stage) for job in self.jobs for stage in job.stages)

    @cached_property
    def blocks(self) -> bool:
        return self._any_stage(_has_blocks)

    @cached_property
    def outputs(self) -> bool:
        """Whether some task reads the output of a stage of one task, other than a lone map."""
        for job in self.jobs:
            first = job.stages[0]
            if len(job.stages) == 2 and (first.id == "map" or _has_blocks(first)):
                continue
            single = {stage.id for stage in job.stages if stage.tasks == 1}
            if any(size and name in single for s in job.stages for name, size in s.after.items()):
                return True
        return False

    @cached_property
    def edges(self) -> bool:
        return self._any_stage(lambda stage: stage.after)

    @cached_property
    def data(self) -> bool:
        return self.blocks or self._any_stage(lambda stage: any(stage.after.values()))

    @cached_property
    def elastic(self) -> bool:
        return self._any_stage(_is_elastic)

    @cached_property
    def training(self) -> bool:
        return any(map(_is_training, self.jobs))

    @cached_property
    def pooled(self) -> bool:
        return not all(map(_is_training, self.jobs))


_POOLED = "on jobs of many tasks it preempts nothing, and"
_NO_GRID = "there is no [carbon] table, so"

_RULES: list[tuple[str, Callable[[_Facts], bool], str]] = [
    (
        "delay missed-offers spark maxweight",
        lambda facts: not facts.blocks,
        "no task has an input block, so it never waits for locality",
    ),
    (
        "mdps mdps-adaptive",
        lambda facts: not facts.blocks and not facts.outputs,
        "no task has a block or a parent's output to be near, so it takes a lightly loaded node",
    ),
    ("quincy", lambda facts: not facts.data, "no task reads data, so it is fair sharing"),
    (
        "heft cpop peft",
        lambda facts: not facts.edges,
        "no job has a graph to rank, so it plans each task where it ends earliest",
    ),
    (
        "jederl derl",
        lambda facts: not facts.edges,
        "no job has edges, so its network sees each stage as a graph of one node",
    ),
    (
        "random roulette sjf eft heft cpop peft minmin jederl derl",
        lambda facts: facts.elastic,
        "it runs elastic tasks at the width that they ask for",
    ),
    ("srtf", lambda facts: facts.pooled, f"{_POOLED} is `shortest`"),
    ("tiresias", lambda facts: facts.pooled, f"{_POOLED} ranks them by attained service"),
    ("optimus", lambda facts: facts.pooled, f"{_POOLED} gives each free slot by marginal gain"),
    ("gavel", lambda facts: facts.pooled, f"{_POOLED} serves them by arrival"),
    ("green", lambda facts: facts.pooled, f"{_POOLED} scales their share of the slots"),
    ("green-plus", lambda facts: facts.pooled, f"{_POOLED} only ranks them by least footprint"),
    ("carbon-scaler", lambda facts: facts.pooled, f"{_POOLED} is `wait-awhile`"),
    (
        "cics wait-awhile ecovisor",
        lambda facts: facts.pooled,
        f"{_POOLED} holds back only tasks that have not started",
    ),
    (
        "optimus green green-plus carbon-scaler",
        lambda facts: facts.training and not facts.elastic,
        "no training job has a scaling curve, so it resizes none",
    ),
    (
        "cics gaia wait-awhile ecovisor carbon-scaler",
        lambda facts: not facts.has_grid,
        f"{_NO_GRID} no hour is cleaner than another and it puts nothing off",
    ),
    (
        "green green-plus",
        lambda facts: not facts.has_grid,
        f"{_NO_GRID} a job's footprint is its energy and nothing is shifted in time",
    ),
]


def reduction_notes(policy: str, setup: Setup) -> Iterator[str]:
    """What a run must say of the policy with this name, such as `green:mu=3+mdps`."""
    names = [half.partition(":")[0].strip() for half in policy.split("+")]
    names = [name for name in names if name in BUILT_IN]
    if "+" not in policy and names and (partner := BUILT_IN[names[0]].partner):
        names.append(partner)
    facts = _Facts(setup)
    for name in names if facts.jobs else ():
        for subjects, applies, text in _RULES:
            if name in subjects.split() and applies(facts):
                yield f"{name}: {text}"
    if (
        len(names) == 2
        and BUILT_IN[names[0]].target.startswith(("gpu.", "carbon."))
        and facts.training
    ):
        yield f"{names[0]} starts training jobs itself, so {names[1]} has no say in where they run"
