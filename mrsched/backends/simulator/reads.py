"""Turns what an attempt reads into a flow: a fetch before its work, or a stream during it."""

from mrsched.backends.simulator.flows import Flows
from mrsched.model.channels import Channels
from mrsched.model.cluster import Cluster
from mrsched.scheduler.messages import Fetch, Launch


class SharedReads(Flows):
    """No read is faster than it would be alone on the `fixed` network."""

    def __init__(self, cluster: Cluster) -> None:
        self._rack_of, self._channels = cluster.rack_of, Channels(cluster)
        super().__init__(self._channels.rates_mb_s)

    def _sources(self, node: int, fetch: Fetch) -> dict[int, float]:
        """Return the megabytes that a node fetches from each other node."""
        rack_of, link_out = self._rack_of, self._channels.link_out
        sources: dict[int, float] = {}
        if fetch.replicas:
            # HDFS serves the nearest replica; among equals, take the least busy.
            nearest = min(
                fetch.replicas, key=lambda n: (rack_of[n] != rack_of[node], self.users(link_out(n)))
            )
            sources[nearest] = fetch.block_mb
        for source, size_mb in fetch.outputs_mb:
            sources[source] = sources.get(source, 0.0) + size_mb
        return sources

    def fetch(self, launch: Launch, now: float) -> None:
        """Begin to read what the attempt needs from other nodes before it can work."""
        assert launch.fetch is not None
        node = launch.allocation[0][0]
        sources = self._sources(node, launch.fetch)
        size_mb = sum(sources.values())
        shares: dict[int, float] = {}
        for source, part_mb in sources.items():
            for link in self._channels.links(source, node) if part_mb else ():
                shares[link] = shares.get(link, 0.0) + part_mb / size_mb
        limit_mb_s = size_mb / launch.read_s
        # A slow-start task read while it waited, at the rate of idle links.
        left_mb = max(0.0, size_mb - (now - launch.ready_s) * limit_mb_s)
        self.add(launch.id, shares, left_mb, limit_mb_s, now)

    def stream(self, launch: Launch, rate: float, until_share: float, now: float) -> None:
        """Begin to stream the attempt's block, up to that share of it, for work at `rate`."""
        assert launch.stream is not None
        source, size_mb, link_mb_s = launch.stream
        work_s = launch.work_s
        wanted_mb_s = size_mb * rate / work_s
        left_mb = size_mb * max(0.0, until_share - launch.checkpoint_s / work_s)
        channels = self._channels.of_block(source, launch.allocation[0][0])
        self.add(launch.id, dict.fromkeys(channels, 1.0), left_mb, min(wanted_mb_s, link_mb_s), now)
