"""Orders that preempt only in rounds, and between them fill the devices that come free."""

from abc import abstractmethod
from collections.abc import Iterator

from mrsched.errors import InputError
from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.policies.parts.gang_order import G, GangOrder
from mrsched.scheduler.actions import Action, Wake
from mrsched.scheduler.view import View

_SOONEST_S = 1e-3


class RoundOrder(GangOrder[G]):
    """A gang order that preempts only in rounds, which fall on the multiples of `round_s`.

    A round that was missed because no job was live is held as soon as one arrives.
    """

    round_s: float

    def __init__(self, round_s: float) -> None:
        super().__init__()
        self.round_s = round_s
        self._round_at_s = 0.0

    @abstractmethod
    def plan_round(self, view: View) -> Iterator[Action]:
        """Yield a round's actions."""

    def between_rounds(self, view: View) -> Iterator[Action]:
        """Yield the actions of any other instant. By default, fill the free devices."""
        return self.fill(view, self.waiting)

    def next_round_by(self, at_s: float) -> None:
        """Hold the next round no later than this."""
        self._round_at_s = min(self._round_at_s, at_s)

    def prepare(self, view: View) -> Iterator[Action]:
        self.refresh(view)
        if not self.running and not self.waiting:
            return
        if (now := view.now + SAME_INSTANT_S) >= self._round_at_s:
            if view.cluster.restart_s >= self.round_s:
                raise InputError(
                    f"a restart of {view.cluster.restart_s:g} s would use up a whole round of "
                    f"{self.round_s:g} s"
                )
            self._round_at_s = (now // self.round_s + 1) * self.round_s
            yield from self.plan_round(view)
        else:
            yield from self.between_rounds(view)
        yield Wake(max(self._round_at_s, now + _SOONEST_S))
