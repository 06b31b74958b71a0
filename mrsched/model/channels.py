"""The channels that concurrent reads share: links on the `shared` network, and disks."""

from mrsched.model.cluster import Cluster


class Channels:
    """Numbers the channels, and knows the rate of each.

    Each node has a disk, a link in and a link out. Each rack has a link in and a link out, which
    carry its nodes' total rate divided by the oversubscription. A disk's number is its node's.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._nodes = cluster, len(cluster.nodes)
        link_mb_s = cluster.bandwidth_mb_s
        racks = [len(members) * link_mb_s / cluster.oversubscription for members in cluster.racks]
        self.rates_mb_s = [cluster.disk_mb_s] * self._nodes + [link_mb_s] * (2 * self._nodes)
        self.rates_mb_s += [rate for rate in racks for _ in ("in", "out")]

    def link_out(self, node: int) -> int:
        return self._nodes + 2 * node + 1

    def links(self, source: int, target: int) -> tuple[int, ...]:
        """Return the shared links that data crosses from one node to another."""
        if source == target or self._cluster.network != "shared":
            return ()
        rack_of, nodes = self._cluster.rack_of, self._nodes
        path = (nodes + 2 * target, self.link_out(source))
        if rack_of[source] == rack_of[target]:
            return path
        return (*path, 3 * nodes + 2 * rack_of[target], 3 * nodes + 2 * rack_of[source] + 1)

    def of_block(self, source: int, target: int) -> tuple[int, ...]:
        """Return the channels that a block streams through: its disk, and then any links."""
        return (source, *self.links(source, target))
