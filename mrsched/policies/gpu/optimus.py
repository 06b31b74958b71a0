"""Optimus: elastic widths by marginal gain (Peng et al., EuroSys 2018)."""

from collections.abc import Iterator
from heapq import heappop, heappush

from mrsched.inputs.settings import Positive
from mrsched.policies.parts.gang import Gang, Unit
from mrsched.policies.parts.rounds import RoundOrder
from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.view import View


def _time_s(gang: Gang, width: int) -> float:
    return gang.remaining_s / (width if gang.pooled else gang.task.stage.speedup(width))


def _next_device(job: Job) -> tuple[bool, float]:
    """Ranks jobs whose time falls in step with their devices: first ones, then by gain."""
    held = job.devices
    return (True, -job.remaining_s / (held * (held + 1))) if held else (False, job.remaining_s)


class Optimus(RoundOrder[Gang]):
    """One GPU for each job, then each further GPU where it cuts the remaining time most.

    It is given the lengths and curves that Optimus fits as jobs run.
    """

    def __init__(self, round_s: Positive = 600) -> None:
        super().__init__(round_s)

    def admit(self, view: View, unit: Unit) -> Gang:
        gang = Gang(view, unit)
        gang.want = gang.least
        return gang

    def jobs(self, view: View) -> Iterator[Job]:
        return (
            job for job in (view.ordered(_next_device) if self.pooled else ()) if job in self.pooled
        )

    def plan(self, view: View) -> Iterator[Action]:
        room = self.room(view)
        chosen: dict[Gang, str] = {}
        gains: list[tuple[float, int, Gang]] = []

        def bid(gang: Gang, turn: int) -> None:
            if gang.want < gang.most:
                gain_s = _time_s(gang, gang.want) - _time_s(gang, gang.want + 1)
                if gain_s > 0:
                    heappush(gains, (-gain_s, turn, gang))

        for gang in sorted([*self.running, *self.waiting], key=lambda g: _time_s(g, g.least)):
            gang.want = gang.least
            if gang.pooled:
                gang.reserve(view, room)
            elif kind := next((kind for kind in gang.kinds if room[kind] >= gang.want), None):
                chosen[gang] = kind
                room[kind] -= gang.want
                bid(gang, len(chosen))
        while gains:
            _, turn, gang = heappop(gains)
            if room[chosen[gang]]:
                room[chosen[gang]] -= 1
                gang.want += 1
                bid(gang, turn)
        yield from self.arrange(view, chosen)
        for gang in self.waiting:
            gang.want = gang.least
        yield from self.fill(view, self.waiting)
