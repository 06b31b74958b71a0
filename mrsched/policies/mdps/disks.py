"""What both forms of MDPS need to know about shared disks."""

from collections.abc import Iterator
from itertools import islice

from mrsched import Locality, Match, Task, View
from mrsched.policies.mdps.outputs import Block
from mrsched.toolkit import MB

_CANDIDATES = 8  # how many offers, and how many waiting tasks, are compared


def disk_want(view: View, task: Task, block: Block) -> float:
    """Return the share of a disk's rate that the task would use. It is 0 if it streams no block."""
    if block is not task or not view.cluster.has_disks or not task.input_bytes:
        return 0.0
    alone_s = task.input_bytes / MB / view.cluster.disk_mb_s
    return alone_s / max(alone_s, task.work_s)


def room(view: View, node: int, want: float) -> int:
    """Count the tasks for which the node has both a free slot and the disk's rate to spare."""
    free = view.free(node)
    return min(free, max(0, int((1 - view.disk_load(node)) / want + 1e-9))) if want else free


def outlasts(view: View, node: int, want: float) -> bool:
    """Return whether the node's disk could serve one more such task than its slots can take."""
    return view.disk_load(node) + (view.free(node) + 1) * want <= 1 + 1e-9


def from_other_disks(view: View, declined: Match) -> Iterator[tuple[Match, Block]]:
    """Yield the job's matches that may read from a less loaded disk: a local one, then a remote."""
    job, load = declined.task.job, view.disk_load
    if view.offer_count > 1:
        holders = (node for node in view.offers(near=[job]) if node != declined.node)
        for node in sorted(islice(holders, _CANDIDATES), key=load):
            if match := view.pick(job, node, Locality.NODE):
                yield match, match.task
                break
    if declined.locality is not Locality.NODE:
        declined_load = min(map(load, declined.task.replicas))
    else:
        declined_load = load(declined.node)
    nodes = sorted(islice(view.offers(), _CANDIDATES), key=view.free, reverse=True)
    best = None
    for task in islice(job.ready_tasks(), _CANDIDATES):
        if (least := min(map(load, task.replicas), default=declined_load)) < declined_load:
            for node in nodes:
                if node not in task.replicas and view.fits(task, node):
                    best, declined_load = Match(task, node, view.locality(task, node)), least
                    break
    if best:
        yield best, best.task
