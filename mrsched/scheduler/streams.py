"""Iterators of actions that can also be carried out without an object for each Start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mrsched.scheduler.actions import Action
from mrsched.scheduler.validator import ActionValidator
from mrsched.scheduler.view import View

if TYPE_CHECKING:
    from mrsched.scheduler.policy import Order, Placement

_END: object = object()


class ActionStream:
    """Whoever iterates over it gets every action. The engine calls `next_action` itself."""

    is_over: bool

    def __iter__(self) -> ActionStream:
        return self

    def __next__(self) -> Action:
        action: Action = self.next_action(None)
        if self.is_over:
            raise StopIteration
        return action

    def next_action(self, validator: ActionValidator | None) -> Any:
        """Return the next action, or set `is_over`.

        Given a validator, it may hand Starts straight to that, and return the action after them.
        """
        raise NotImplementedError


def _knows_key_of(view: View, order: Order) -> bool:
    return view._index.knows_key_of(order)


class Turns(ActionStream):
    """An order's preparation, a placement's actions, and the order's review, each in its turn."""

    _view: Any
    _order: Order
    _placement: Placement
    _order_acts: bool
    _begun: int
    _stream: ActionStream | None = None  # the present turn is one of these two
    _iterator: Iterator[Action] | None = None

    def __init__(self, view: View, order: Order, placement: Placement) -> None:
        self._view, self._order, self._placement = view, order, placement
        self._order_acts = type(view) is not View or not _knows_key_of(view, order)
        self._begun, self.is_over = 0, False

    def next_action(self, validator: ActionValidator | None) -> Any:
        while True:
            if self._stream is not None:
                action = self._stream.next_action(validator)
                if not self._stream.is_over:
                    return action
            elif self._iterator is not None:
                action = next(self._iterator, _END)
                if action is not _END:
                    return action
            self._stream = self._iterator = None
            self._begun += 1
            if self._begun == 1 and self._order_acts:
                self._begin(self._order.prepare(self._view))
            elif self._begun == 2:
                self._begin(self._placement.place(self._view, self._order))
            elif self._begun == 3 and self._order_acts:
                self._begin(self._order.review(self._view))
            elif self._begun > 2:
                self.is_over = True
                return None

    def _begin(self, actions: Iterable[Action]) -> None:
        if isinstance(actions, ActionStream):
            self._stream = actions
        elif type(actions) is not tuple or actions:
            self._iterator = iter(actions)
