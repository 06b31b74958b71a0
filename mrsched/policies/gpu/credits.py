"""Gavel's accounts of the rounds that each job is owed on each kind of device."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

_NEGLIGIBLE: float = 1e-6


class Account:
    """One job's. Kinds are known by their place among the cluster's."""

    owner: Any
    width: int
    is_running: bool
    kinds: array[int]  # that it can use, in order of preference
    credits: array[float]  # by kind: rounds owed, less rounds had

    def __init__(self, owner: Any, width: int, kinds: list[int], all_kinds: int) -> None:
        self.owner, self.width, self.is_running = owner, width, False
        self.credits = array("d", [0.0] * all_kinds)
        self.prefer(kinds)

    def prefer(self, kinds: list[int]) -> None:
        self.kinds = array("i", kinds)


class Claims:
    """The credits above 0 in one round. Every waiting job may have one, so this is compiled."""

    _accounts: list[Account]
    _kinds: array[int]
    _debts: array[float]  # the credits, negated so that the largest sorts first
    _left: array[float]  # of the shares of the group at hand, by kind
    _most: array[float]  # that one of its jobs may have

    def __init__(self, most: int) -> None:
        self._accounts = []
        self._kinds, self._debts = array("i", [0]) * most, array("d", [0.0]) * most

    def credit(self, group: list[Account], shares: Sequence[float], evenly: bool) -> None:
        """Credit a group's share of each kind to its jobs, running jobs first and then the oldest.

        Unless the shares are split `evenly`, each job gets all that it can use.
        """
        self._left = array("d", shares)
        self._most = array("d", [share / len(group) if evenly else 1.0 for share in shares])
        kinds_left: int = sum([share > _NEGLIGIBLE for share in shares])
        account: Account
        for waits in range(2):
            for account in group:
                if not kinds_left:
                    return
                if account.is_running != waits:
                    kinds_left -= self._credit_job(account)

    def _credit_job(self, account: Account) -> int:
        """Take a job's shares from those that are left, and return how many of those ran out."""
        own: float = 1.0
        emptied: int = 0
        for place in range(len(account.kinds)):
            kind: int = account.kinds[place]
            share: float = min(own, self._most[kind], self._left[kind])
            if share > _NEGLIGIBLE:
                own -= share
                self._left[kind] -= share
                emptied += self._left[kind] <= _NEGLIGIBLE
                account.credits[kind] += share
                if account.credits[kind] > _NEGLIGIBLE:
                    self._kinds[len(self._accounts)] = kind
                    self._debts[len(self._accounts)] = -account.credits[kind]
                    self._accounts.append(account)
        return emptied

    def grant(self, room: list[int]) -> dict[Any, int]:
        """Give the free devices of each kind to the largest credits. Returns the owners' kinds."""
        chosen: dict[Any, int] = {}
        free: int = sum(room)
        debts = np.asarray(self._debts)[: len(self._accounts)]
        place: int
        for place in np.argsort(debts, kind="stable").data:
            account: Account = self._accounts[place]
            kind: int = self._kinds[place]
            available: int = room[kind]
            if available >= account.width and account.owner not in chosen:
                chosen[account.owner] = kind
                room[kind] -= account.width
                account.credits[kind] -= 1
                free -= account.width
                if not free:
                    break
        return chosen
