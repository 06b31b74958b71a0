"""Let's Wait Awhile, with interruptions (Wiesner et al., Middleware 2021)."""

from mrsched import View
from mrsched.policies.carbon.deferral import DeferredGang, DeferringOrder, hourly_forecast


class WaitAwhile(DeferringOrder):
    """Knows each job's length, and runs it in the cleanest hours before its deadline.

    On a full cluster the earliest deadline goes first, and a late job runs whenever it can.
    """

    def width_now(self, view: View, gang: DeferredGang) -> int:
        if view.now >= gang.due_s:
            return gang.requested_width
        forecast, lengths_s = hourly_forecast(view, gang.due_s)
        cleaner_s = sum(
            length_s for g, length_s in zip(forecast, lengths_s, strict=True) if g < forecast[0]
        )
        return 0 if cleaner_s and gang.left_s <= cleaner_s + 1e-3 else gang.requested_width
