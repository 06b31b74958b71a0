"""Parses the URL of a Spark master."""

import re
from typing import NamedTuple

LOOPBACK = "127.0.0.1"

_LOCAL = re.compile(r"local(\[(\*|\d+)(\s*,\s*\d+)?\])?")
_LOCAL_CLUSTER = re.compile(r"local-cluster\[\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*,\s*(\d+)\s*\]")
_STANDALONE = re.compile(r"spark://[^\s,]+:\d{1,5}(,[^\s,]+:\d{1,5})*")
_ON_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")
_LEAST_EXECUTOR_MIB = 450  # Spark's own floor


class LocalCluster(NamedTuple):
    workers: int
    cores: int
    memory_mib: int


def is_local(master: str) -> bool:
    """Return whether the tasks run inside the driver, so that nodes must be emulated."""
    return bool(_LOCAL.fullmatch(master))


def local_cluster(master: str) -> LocalCluster | None:
    found = _LOCAL_CLUSTER.fullmatch(master)
    return LocalCluster(*map(int, found.groups())) if found else None


def addresses(master: str) -> list[tuple[str, int]]:
    """Return the hosts and ports of a standalone cluster's masters."""
    if not _STANDALONE.fullmatch(master):
        return []
    pairs = (address.rpartition(":") for address in master.removeprefix("spark://").split(","))
    return [(host, int(port)) for host, _, port in pairs]


def on_this_machine(master: str) -> bool:
    if hosts := [host for host, _ in addresses(master)]:
        return all(_ON_LOOPBACK.fullmatch(host) for host in hosts)
    return is_local(master) or local_cluster(master) is not None


def master_error(master: str) -> str | None:
    """Return what is wrong with the master URL, or None if it is valid."""
    if cluster := local_cluster(master):
        if cluster.memory_mib < _LEAST_EXECUTOR_MIB:
            return f"{master!r} gives an executor less than the {_LEAST_EXECUTOR_MIB} MiB it needs"
    elif not (is_local(master) or addresses(master) or re.fullmatch(r"yarn|k8s://\S+", master)):
        return (
            f"{master!r} is not local, local-cluster[WORKERS,CORES,MIB], spark://HOST:PORT, "
            "yarn or k8s://URL"
        )
    return None


def steering_error(master: str) -> str | None:
    """Return why a policy cannot go into the scheduler of this master, or None if it can."""
    if master == "yarn" or master.startswith("k8s://"):
        return f"{master}: a policy works in local mode, on local-cluster and on spark:// only"
    return master_error(master)
