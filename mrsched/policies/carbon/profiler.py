"""What `green-plus` learns of a job's speed and power, by running it at several widths and caps."""

from typing import NamedTuple

from mrsched import Job, Task, View
from mrsched.policies.carbon.meter import MeteredGang
from mrsched.policies.carbon.tradeoff import Mode, next_width

_CAP_SHARES = (0.9, 0.8, 0.7, 0.6)  # of the device's busy_w


class _CapEffect(NamedTuple):
    speed: float  # as a share of that without a cap
    saved_w: float  # by each device


class ProfiledGang(MeteredGang):
    """`modes` are the ways to run that it has measured, and a guess at one greater width."""

    def __init__(self, view: View, unit: Task | Job, most: int) -> None:
        super().__init__(view, unit)
        self.target_width = self.max_width if self.is_batch else self.min_width
        self._most = min(most, self.max_width)
        self.cap_w: float | None = None  # in force
        self.wanted_cap_w: float | None = None
        self.held_back_s = 0.0
        self.is_old = False
        self.draw = 0.0  # of each device when it last ran, as a share of its `busy_w`
        self._forget()

    def _forget(self) -> None:
        self._learnt_on, self.probed, self.wanted_cap_w = self.kind, False, None
        self.modes: list[Mode] = []
        self._trials: list[Mode] = []
        self._widths: dict[int, Mode] = {}  # without a cap
        self._caps: dict[float | None, _CapEffect] = {None: _CapEffect(1.0, 0.0)}

    def on_start(self, view: View) -> None:
        super().on_start(view)
        self.cap_w = self.task.running[0].cap_w
        self.draw = self.power_w / self.size / self.rated_w(view)
        if self.kind != self._learnt_on:
            self._forget()

    def rated_w(self, view: View) -> float:
        return view.cluster.kinds[self.kind].busy_w or 1.0

    def _observe(self, view: View) -> Mode | None:
        """Return how it has run since its last change, or None if it has barely begun."""
        run = self.task.running[0]
        working_s = view.now - run.start_s - run.overhead_s
        if working_s < 1.0 or (gained_s := run.gained_s) <= 0:
            return None
        power_w = max(0.0, self.power_w - self.width * view.cluster.kinds[self.kind].idle_w)
        return Mode(self.width, self.cap_w, gained_s / working_s, power_w)

    def learn_width(self, view: View) -> None:
        cap = self._caps.get(self.cap_w)
        if cap and self.width not in self._widths and (seen := self._observe(view)):
            power_w = seen.power_w + cap.saved_w * self.width
            self._widths[self.width] = Mode(self.width, None, seen.speed / cap.speed, power_w)
            self._list_modes()

    def probe(self, view: View) -> bool:
        """Note one cap's effect and ask for the next. Return False once the probing is over."""
        if (
            not self.width
            or not self.adjustable
            or any(t.width != self.width for t in self._trials)
        ):
            self._trials, self.wanted_cap_w = [], None
            return False
        if (seen := self._observe(view)) and seen.cap_w == self.wanted_cap_w:
            self._trials.append(seen)
            rated_w = view.cluster.kinds[self.kind].busy_w
            if not rated_w or len(self._trials) > len(_CAP_SHARES):
                self._learn_caps()
                return False
            self.wanted_cap_w = rated_w * _CAP_SHARES[len(self._trials) - 1]
        return True

    def _learn_caps(self) -> None:
        full = self._widths[self.width] = self._trials[0]
        for width, cap_w, speed, power_w in self._trials:
            self._caps[cap_w] = _CapEffect(speed / full.speed, (full.power_w - power_w) / width)
        self.probed = True
        self._list_modes()

    def _list_modes(self) -> None:
        widths = sorted(self._widths.values())
        if widths[-1].width < self._most:
            widths.append(next_width(widths, self._most))
        self.modes = [
            Mode(width, cap_w, speed * cap.speed, max(0.0, power_w - cap.saved_w * width))
            for width, _, speed, power_w in widths
            for cap_w, cap in self._caps.items()
        ]
