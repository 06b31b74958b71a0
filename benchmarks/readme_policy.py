"""The README's policy, which is never compiled."""

from collections.abc import Iterator

from mrsched import Action, Policy, Start, View


class ShortestFirst(Policy):
    def decide(self, view: View) -> Iterator[Action]:
        for job in sorted(view.waiting_jobs, key=lambda job: job.remaining_s):
            while match := view.nearest(job):
                yield Start(match.task, match.node)
