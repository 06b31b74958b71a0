"""A scheduling policy. Edit it freely; `help(mrsched.View)` lists all that it can see."""

from collections.abc import Iterator

from mrsched import Action, Policy, Start, View


class MyPolicy(Policy):
    """Least remaining work first, with credit for the time that a job has been in the system."""

    # Each argument is a setting, given after the policy's name: MyPolicy:aging=0.5
    def __init__(self, aging: float = 0.1) -> None:
        self.aging = aging

    # Called whenever something happens. Each action takes effect as soon as it is yielded.
    def decide(self, view: View) -> Iterator[Action]:
        ranked = sorted(
            view.waiting_jobs,
            key=lambda job: job.remaining_s - self.aging * (view.now - job.submit_s),
        )
        for job in ranked:
            while match := view.nearest(job):
                yield Start(match.task, match.node)
