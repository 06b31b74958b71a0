"""Orders that preempt only in rounds, and between them fill the devices that come free."""

from abc import abstractmethod
from collections.abc import Iterator

from mrsched.errors import InputError
from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.policies.parts.gangs import G, GangOrder
from mrsched.scheduler.actions import Action, Wake
from mrsched.scheduler.view import View


class RoundOrder(GangOrder[G]):
    """Rounds fall on the multiples of `round_s`. One missed for want of jobs is made up at once."""

    def __init__(self, round_s: float) -> None:
        super().__init__()
        self.round_s = round_s
        self._round_at_s = 0.0
        self._wakes_s: set[float] = set()

    @abstractmethod
    def plan(self, view: View) -> Iterator[Action]:
        """A round."""

    def between(self, view: View) -> Iterator[Action]:
        """Any other instant."""
        return self.fill(view, self.waiting)

    def plan_by(self, at_s: float) -> None:
        """Bring the next round forward."""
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
            self._wakes_s = {at_s for at_s in self._wakes_s if at_s > now}
            yield from self.plan(view)
        else:
            yield from self.between(view)
        if self._round_at_s not in self._wakes_s:
            self._round_at_s = max(self._round_at_s, now + 1e-3)
            self._wakes_s.add(self._round_at_s)
            yield Wake(self._round_at_s)
