"""The `[queues]` table: pools written in place, a scheduler's XML file, or one over the other."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from mrsched.errors import InputError
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.hadoop.queue_file import QueueFile, QueueReader
from mrsched.inputs.readers.hadoop.resources import MEMORY, VCORES
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.queue_checks import assumptions, misfit
from mrsched.inputs.scenario.queue_tree import TreeBuilder
from mrsched.inputs.settings import NonNegative, Positive, Settings, Share, Whole, validate
from mrsched.model.cluster import Cluster
from mrsched.model.queues import PoolOrder, Queues
from mrsched.model.workload import Workload


def _percentage(text: str) -> str:
    try:
        if text.endswith("%") and 0 <= float(text[:-1]) <= 100:
            return text
    except ValueError:
        pass
    raise ValueError(f"it should be a number or a percentage such as '25%', not {text!r}")


_Amount = Annotated[str, AfterValidator(_percentage)] | NonNegative


class _PoolSettings(Settings):
    """A pool's settings. One that is None comes from a file, a parent or the defaults."""

    weight: NonNegative | None = None
    order: PoolOrder | None = None
    min_share: _Amount | None = None
    max_share: _Amount | None = None
    min_memory_mb: _Amount | None = None
    max_memory_mb: _Amount | None = None
    max_jobs: Annotated[int, Field(ge=0)] | None = None
    user_limit_factor: Positive | None = None
    user_min_part: Share | None = None
    min_share_timeout_s: NonNegative | None = None
    fair_share_timeout_s: NonNegative | None = None
    fair_share_threshold: Share | None = None
    preemptable: bool | None = None


class _PoolTable(_PoolSettings):
    pools: "dict[str, _PoolTable] | None" = None


class QueueSettings(_PoolTable):
    """The table is itself the root pool."""

    file: str | None = None
    defaults: _PoolSettings | None = None
    default_pool: str | None = None
    preemption: bool | None = None
    user_max_jobs: dict[str, Whole] | None = None

    def build(self, workload: Workload, cluster: Cluster, context: Context) -> Queues:
        """Return the tree of queues, which is empty if the table is."""
        if not (given := self.model_dump(exclude_none=True)):
            return Queues()
        found, source = QueueFile({}), f"{context.source}: queues"
        whole = {VCORES: sum(cluster.slots), MEMORY: sum(node.memory_mb for node in cluster.nodes)}
        if self.file is not None:
            path = context.input(self.file, "queues.file")
            reader, source = reader_for(path), str(path)
            if not issubclass(reader, QueueReader):
                raise InputError(f"{path}: this is a {reader.name} file, not a queue file")
            found = context.once(path, lambda: reader().read(path)).on_cluster(whole)
            ignored = [f"ignored {', '.join(found.ignored)}"] if found.ignored else []
            for note in [*found.notes, *ignored]:
                context.note(f"{path.name}: {note}")
        settings = validate(QueueSettings, _merged(found.table, given), source)
        table = settings.model_dump(exclude_none=True)
        queues = TreeBuilder(table, found, whole, context, source).build(workload)
        if cause := misfit(queues, workload):
            raise InputError(f"{source}: {cause}")
        for note in assumptions(queues, workload, table, found):
            context.note(f"queues: {note}")
        return queues


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    return {**below} | {
        key: _merged(below.get(key, {}), value) if isinstance(value, Mapping) else value
        for key, value in above.items()
    }
