"""`--max-cost`: money is reserved for a trial before it starts, so parallel trials cannot overrun it together."""

import contextlib
import threading
from collections.abc import Iterator

from skill_eval.errors import CancelledError, OverBudgetError
from skill_eval.models.transcript import Usage

_HEADROOM = 2
"""A trial is allowed this many times the highest cost of a trial so far."""


class Budget:
    def __init__(
        self, limit_usd: float | None, cancelled: threading.Event, after: "Budget | None" = None
    ) -> None:
        """`after` is the budget of an earlier run, whose spending counts towards this limit too."""
        self._limit_usd = limit_usd
        self._cancelled = cancelled
        self.spent_usd: float = after.spent_usd if after else 0.0
        self._highest_cost_usd: float = after._highest_cost_usd if after else 0.0
        self._open: list[Account] = []
        self._waiting: list[object] = []
        self._changed = threading.Condition()

    def exhausted(self) -> OverBudgetError:
        return OverBudgetError(f"Not run to the end: --max-cost ${self._limit_usd:g} was reached.")

    @contextlib.contextmanager
    def account(self, *, alone: bool = False) -> Iterator["Account"]:
        """Wait until there is money for a trial. `alone` waits for all that is left."""
        with self._changed, self._in_order():
            account = Account(self._await_allowance(alone))
            self._open.append(account)
        try:
            yield account
        finally:
            with self._changed:
                self._open.remove(account)
                self.spent_usd += account.spent_usd
                self._highest_cost_usd = max(self._highest_cost_usd, account.spent_usd)
                self._changed.notify_all()

    @contextlib.contextmanager
    def _in_order(self) -> Iterator[None]:
        """In order of arrival, so that the money finishes whole cases, with all their variants."""
        ticket = object()
        self._waiting.append(ticket)
        try:
            self._changed.wait_for(lambda: self._waiting[0] is ticket)
            yield
        finally:
            self._waiting.remove(ticket)
            self._changed.notify_all()

    def _await_allowance(self, alone: bool) -> float | None:
        if self._limit_usd is None:
            return None
        while True:
            if self._cancelled.is_set():
                raise CancelledError
            reserved = sum(max(account.allowance_usd or 0, account.spent_usd) for account in self._open)
            free = self._limit_usd - self.spent_usd - reserved
            # Until one trial has shown what they cost, that one runs by itself.
            share = 0 if alone else self._highest_cost_usd * _HEADROOM
            if 0 < share <= free:
                return share
            if not self._open:
                if free <= self._highest_cost_usd / _HEADROOM:
                    raise self.exhausted()
                return free
            self._changed.wait(0.1)


class Account:
    """One trial's money."""

    def __init__(self, allowance_usd: float | None) -> None:
        self.allowance_usd = allowance_usd
        self.usages: list[Usage] = []

    def spend(self, usage: Usage) -> None:
        self.usages.append(usage)

    @property
    def spent_usd(self) -> float:
        return sum(usage.cost_usd or 0 for usage in self.usages)

    @property
    def left_usd(self) -> float | None:
        return None if self.allowance_usd is None else self.allowance_usd - self.spent_usd

    def require_money(self) -> None:
        if self.left_usd is not None and self.left_usd <= 0:
            raise OverBudgetError
