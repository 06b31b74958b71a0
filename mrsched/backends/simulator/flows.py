"""Concurrent reads as fluid flows, which share links and disks with max-min fairness."""

import math
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from itertools import count

from mrsched.model.cluster import SAME_INSTANT_S

_ROUNDING = 1e-9


class _Flow:
    """One attempt's read. `shares` is the part of its bytes that crosses each channel."""

    __slots__ = ("attempt", "left_mb", "limit_mb_s", "rate_mb_s", "shares", "since_s", "version")

    def __init__(
        self, attempt: int, shares: Mapping[int, float], size_mb: float, limit_mb_s: float
    ) -> None:
        self.attempt, self.shares, self.limit_mb_s = attempt, shares, limit_mb_s
        self.left_mb, self.since_s, self.rate_mb_s = size_mb, 0.0, 0.0
        self.version = -1  # which of its entries in the heap counts


class Flows:
    """Says when each read ends. A change recomputes only the rates that it can affect."""

    def __init__(self, rates_mb_s: Sequence[float]) -> None:
        self._rates_mb_s = rates_mb_s
        self._flows: dict[int, _Flow] = {}
        self._users: dict[int, dict[_Flow, float]] = {}  # by channel, each with its share
        self._changed: dict[_Flow, None] = {}
        self._changed_s = 0.0
        self._ends: list[tuple[float, int, _Flow]] = []
        self._versions = count()
        self.new_rates: list[tuple[int, float, float]] = []
        """The attempt, time and MB/s of each change of a rate. The caller empties it."""

    def users(self, channel: int) -> int:
        return len(self._users.get(channel, ()))

    def add(
        self, attempt: int, shares: Mapping[int, float], size_mb: float, limit: float, now: float
    ) -> None:
        """Begin a read that goes no faster than `limit` MB/s."""
        flow = self._flows[attempt] = _Flow(attempt, shares, size_mb, limit)
        for channel, share in shares.items():
            self._users.setdefault(channel, {})[flow] = share
        self._changed[flow], self._changed_s = None, now

    def remove(self, attempt: int, now: float) -> None:
        if (flow := self._flows.pop(attempt, None)) is None:
            return
        for channel in flow.shares:
            if self._is_contended(channel):
                self._changed |= dict.fromkeys(self._users[channel])
            del self._users[channel][flow]
        self._changed.pop(flow, None)
        flow.version, self._changed_s = -1, now

    def next_done_s(self) -> float:
        """Return when the next read ends. Call it after a change, before time passes."""
        if self._changed:
            self._settle()
        ends = self._ends
        while ends and ends[0][1] != ends[0][2].version:
            heappop(ends)
        return ends[0][0] if ends else math.inf

    def pop_done(self, now: float) -> list[int]:
        """Remove and return the attempts whose reads end at `now`, which is `next_done_s`."""
        done = []
        while self._ends and self._ends[0][0] <= now + SAME_INSTANT_S:
            _, version, flow = heappop(self._ends)
            if version == flow.version:
                done.append(flow.attempt)
        done.sort()
        for attempt in done:
            self.remove(attempt, now)
        return done

    def _is_contended(self, channel: int) -> bool:
        wanted_mb_s = 0.0
        for flow, share in self._users[channel].items():
            wanted_mb_s += flow.limit_mb_s * share
        return wanted_mb_s > self._rates_mb_s[channel]

    def _affected(self) -> tuple[list[_Flow], list[int]]:
        """Return the flows that contended channels join to the changed ones, and those channels."""
        found, self._changed = self._changed, {}
        flows, contended, seen = list(found), [], set()
        for flow in flows:  # it grows on the way
            for channel in flow.shares:
                if channel not in seen:
                    seen.add(channel)
                    if self._is_contended(channel):
                        contended.append(channel)
                        joined = [other for other in self._users[channel] if other not in found]
                        found |= dict.fromkeys(joined)
                        flows += joined
        return flows, contended

    def _settle(self) -> None:
        now = self._changed_s
        for flow, rate_mb_s in self._fair_rates(*self._affected()).items():
            if abs(rate_mb_s - flow.rate_mb_s) > 1e-13 * rate_mb_s:
                flow.left_mb = max(0.0, flow.left_mb - flow.rate_mb_s * (now - flow.since_s))
                flow.since_s, flow.rate_mb_s = now, rate_mb_s
                flow.version = next(self._versions)
                heappush(self._ends, (now + flow.left_mb / rate_mb_s, flow.version, flow))
                self.new_rates.append((flow.attempt, now, rate_mb_s))

    def _fair_rates(self, flows: list[_Flow], channels: list[int]) -> dict[_Flow, float]:
        """Raise all rates together, and freeze each flow at its limit or at a full channel."""
        users = self._users
        spare = {channel: self._rates_mb_s[channel] for channel in channels}
        rising = {channel: sum(users[channel].values()) for channel in channels}
        by_limit = sorted(flows, key=lambda flow: -flow.limit_mb_s)
        rates: dict[_Flow, float] = {}
        level = 0.0
        while len(rates) < len(flows):
            room, full = min(((spare[c] / n, c) for c, n in rising.items()), default=(math.inf, 0))
            level = max(level, room)  # whatever the rounding, rates only rise
            frozen = []
            while by_limit and by_limit[-1].limit_mb_s <= level:
                frozen.append(by_limit.pop())
            if not frozen:
                frozen = list(users[full])
                del rising[full]
            for flow in frozen:
                if flow not in rates:
                    rates[flow] = rate = min(level, flow.limit_mb_s)
                    for channel, share in flow.shares.items():
                        if channel in rising:
                            spare[channel] -= rate * share
                            rising[channel] -= share
                            if rising[channel] < _ROUNDING * share:
                                del rising[channel]
        return rates
