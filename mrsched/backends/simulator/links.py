"""The `shared` network: concurrent reads are fluid flows with max-min fair rates."""

import math

import numpy as np

from mrsched.model.cluster import Cluster
from mrsched.scheduler.messages import Fetch, Launch


class _Flow:
    """One attempt's read. `shares` is the part of its bytes that crosses each of `links`."""

    __slots__ = ("left_mb", "limit_mb_s", "links", "shares")

    def __init__(self, load_mb: dict[int, float], size_mb: float, alone_s: float) -> None:
        self.links = np.fromiter(load_mb, np.int64)
        self.shares = np.fromiter(load_mb.values(), np.float64) / size_mb
        self.left_mb = size_mb
        self.limit_mb_s = size_mb / alone_s


class SharedLinks:
    """Each node has a link in and a link out, and so has each rack.

    A rack's links carry its nodes' total rate divided by the oversubscription. No read is faster
    than it would be on the `fixed` network.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._nodes = len(cluster.nodes)
        per_node = cluster.bandwidth_mb_s
        racks = [len(members) * per_node / cluster.oversubscription for members in cluster.racks]
        self._capacity = np.repeat([per_node] * self._nodes + racks, 2)  # in, then out
        self._senders = np.zeros(len(self._capacity), np.int64)
        self._flows: dict[int, _Flow] = {}
        self._rates: list[float] | None = []
        self._now = 0.0
        self._next_s = math.inf

    def _sources(self, node: int, fetch: Fetch) -> dict[int, float]:
        """Return the megabytes that a node fetches from each other node."""
        rack_of = self._cluster.rack_of
        sources: dict[int, float] = {}
        if fetch.replicas:
            # HDFS serves the nearest replica; among equals, take the least busy.
            nearest = min(
                fetch.replicas,
                key=lambda n: (rack_of[n] != rack_of[node], self._senders[2 * n + 1]),
            )
            sources[nearest] = fetch.block_mb
        for source, size_mb in fetch.outputs_mb:
            sources[source] = sources.get(source, 0.0) + size_mb
        return sources

    def add(self, launch: Launch, now: float) -> None:
        assert launch.fetch is not None
        self._drain(now)
        node, rack_of = launch.allocation[0][0], self._cluster.rack_of
        load_mb = {2 * node: 0.0}
        for source, size_mb in self._sources(node, launch.fetch).items():
            path = [2 * node, 2 * source + 1]
            if rack_of[source] != rack_of[node]:
                path += [2 * (self._nodes + rack_of[node]), 2 * (self._nodes + rack_of[source]) + 1]
            for link in path:
                load_mb[link] = load_mb.get(link, 0.0) + size_mb
        load_mb[2 * node] = size_mb = load_mb[2 * node] or 1e-12
        flow = self._flows[launch.id] = _Flow(load_mb, size_mb, launch.read_s)
        # A slow-start task read while it waited, at the rate of idle links.
        flow.left_mb = max(0.0, size_mb - (now - launch.ready_s) * flow.limit_mb_s)
        self._senders[flow.links] += 1

    def remove(self, attempt: int, now: float) -> None:
        if attempt in self._flows:
            self._drain(now)
            self._senders[self._flows.pop(attempt).links] -= 1

    def next_done_s(self) -> float:
        if self._rates is None:
            self._rates = self._fair_rates()
            times = (
                f.left_mb / rate for f, rate in zip(self._flows.values(), self._rates, strict=True)
            )
            self._next_s = self._now + min(times, default=math.inf)
        return self._next_s

    def pop_done(self, now: float) -> list[int]:
        """Remove and return the attempts whose reads end at `now`, which is `next_done_s`."""
        flows = zip(self._flows.items(), self._rates or (), strict=True)
        done = [a for (a, flow), rate in flows if self._now + flow.left_mb / rate <= now + 1e-9]
        for attempt in done:
            self.remove(attempt, now)
        return done

    def _drain(self, now: float) -> None:
        if now > self._now:
            self.next_done_s()
            for flow, rate in zip(self._flows.values(), self._rates or (), strict=True):
                flow.left_mb = max(0.0, flow.left_mb - rate * (now - self._now))
            self._now = now
        self._rates = None

    def _fair_rates(self) -> list[float]:
        """Raise all rates together, and freeze each flow when it meets a full link or its limit."""
        flows = list(self._flows.values())
        if not flows:
            return []
        used, links = np.unique(np.concatenate([f.links for f in flows]), return_inverse=True)
        shares = np.concatenate([flow.shares for flow in flows])
        owners = np.repeat(np.arange(len(flows)), [len(flow.links) for flow in flows])
        limits = np.array([flow.limit_mb_s for flow in flows])
        spare = self._capacity[used].astype(float)
        rates = np.zeros(len(flows))
        rising = np.ones(len(flows), bool)
        while rising.any():
            demand = np.bincount(links, shares * rising[owners], len(used))
            headroom = np.divide(spare, demand, out=np.full(len(used), np.inf), where=demand > 0)
            step = min(headroom.min(), (limits - rates)[rising].min())
            rates[rising] += step
            spare -= step * demand
            rising[owners[(headroom[links] <= step * (1 + 1e-9)) & (shares > 0)]] = False
            rising &= rates < limits * (1 - 1e-9)
        return [float(rate) for rate in rates]
