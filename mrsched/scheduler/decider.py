"""Calls a policy, and carries out its actions."""

import traceback
from pathlib import Path
from time import perf_counter

from mrsched.errors import InputError, PolicyError
from mrsched.model.records import Records
from mrsched.scheduler.actions import Action, IllegalActionError
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.policy import Composed, Policy
from mrsched.scheduler.streams import ActionStream
from mrsched.scheduler.tracker import Tracker
from mrsched.scheduler.validator import ActionValidator
from mrsched.scheduler.view import View
from mrsched.scheduler.watchdog import Watchdog

_HERE = ("mrsched", "scheduler")
_TURNS_UNATTENDED: int = 256  # decisions and actions


class Decider:
    """Joins a policy to a tracker. A subclass moves the tracker from one instant to the next."""

    view: View
    _tracker: Tracker
    _name: str
    _validator: ActionValidator
    _watchdog: Watchdog
    _action_limit: int
    _actions: int  # since the watchdog's last check, or since a task last ended
    _repeats: int  # of a Wake, at this instant
    _turns: int

    def __init__(self, tracker: Tracker, name: str, idle_limit_s: float) -> None:
        self._tracker, self._name = tracker, name
        matcher = Matcher(tracker)
        self._validator = ActionValidator(tracker, matcher.allocator)
        self.view = View(tracker, matcher)
        self._watchdog = Watchdog(tracker, name, idle_limit_s)
        self._action_limit = self._watchdog.action_limit
        self._actions = self._repeats = self._turns = 0

    @property
    def records(self) -> Records:
        return self._tracker.records

    def decide(self, policy: Policy) -> None:
        """Let the policy act at this instant."""
        self._take_turn()
        began_s: float = perf_counter()
        try:
            actions = policy.decide(self.view)
            if isinstance(actions, ActionStream):
                self._validator.is_direct = type(policy) is Composed
                self._apply_all(actions)
            else:
                for action in actions or ():
                    self.apply(action)
        except (PolicyError, MemoryError):
            raise
        except InputError as error:
            raise InputError(f"policy {self._name!r}: {error}") from None
        except Exception as error:
            raise self._watchdog.error(f"raised {_describe(error)}") from error
        ended_s: float = perf_counter()
        self._tracker.records.decision_s += ended_s - began_s
        self._tracker.records.decisions += 1

    def _apply_all(self, actions: ActionStream) -> None:
        while True:
            action = actions.next_action(self._validator)
            self._actions += self._validator.starts
            self._validator.starts = 0
            if actions.is_over:
                return
            self.apply(action)

    def _take_turn(self) -> None:
        self._turns += 1
        if self._turns == _TURNS_UNATTENDED:
            self._turns = 0
            self._watchdog.attend()

    def apply(self, action: Action) -> None:
        self._take_turn()
        try:
            if self._validator.apply(action):
                self._actions += 1
            else:
                self._repeats += 1
        except IllegalActionError as reason:
            raise self._watchdog.error(f"yielded the illegal {action!r}: {reason}") from None
        if self._actions > self._action_limit:
            self._actions = 0
            self._watchdog.check_actions()
        elif self._repeats > self._action_limit:
            raise self._watchdog.circling("at one instant")


def _describe(error: Exception) -> str:
    """Describe an exception, with its innermost line outside this package."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if Path(frame.filename).parts[-3:-1] != _HERE]
    place = f" ({outside[-1].filename}, line {outside[-1].lineno})" if outside else ""
    return f"{type(error).__name__}: {error}{place}"
