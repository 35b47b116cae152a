"""Decides whether a time-out was the agent's doing or that of a silent API."""

from collections.abc import Hashable

from skill_eval.errors import SilentApiError
from skill_eval.system.clock import awake_s

_ALWAYS_ORDINARY_S = 1.0
_NEVER_ORDINARY_S = 60.0
_MOST_OF_THE_LIMIT = 2 / 3


class ApiWaits:
    """The waits for the API in one session. `who` names the agent or one of its subagents."""

    def __init__(self) -> None:
        self._since: dict[Hashable, float] = {}
        self._longest_answered_s: float | None = None

    def begin(self, who: Hashable, at: float | None = None) -> None:
        """A request is out, or more of a reply is due. `at` is by `awake_s`, and is now by default."""
        self._since[who] = awake_s() if at is None else at

    def progress(self, who: Hashable, at: float | None = None) -> None:
        """Part of a reply came. The wait for its next part begins."""
        at = awake_s() if at is None else at
        self._longest_answered_s = max(self._longest_answered_s or 0, at - self._since.get(who, at))
        self._since[who] = at

    def progress_any(self) -> None:
        """Part of a reply came, and nothing says for whom. It counts for whoever has waited least."""
        if self._since:
            self.progress(max(self._since, key=self._since.__getitem__))

    def restart(self) -> None:
        """The time so far was refunded, so it is part of no wait."""
        self._since = dict.fromkeys(self._since, awake_s())

    def end(self, who: Hashable) -> None:
        self._since.pop(who, None)

    def since(self, who: Hashable) -> float | None:
        return self._since.get(who)

    def raise_if_api_was_silent(self, limit_s: float) -> None:
        """Call it when the time has run out. Raises `SilentApiError` unless that was the agent's own doing.

        The deadline of an agent that keeps taking turns may well fall in a wait. That wait is an ordinary one
        if it is no more than twice as long as one that the API did answer. A very long wait is never
        ordinary, even if its answer came in the end.
        """
        now = awake_s()
        silent_s = now - min(self._since.values(), default=now)
        if self._longest_answered_s is None:
            raise SilentApiError.after(limit_s, limit_s)
        if silent_s > max(2 * self._longest_answered_s, min(_ALWAYS_ORDINARY_S, limit_s / 4)):
            raise SilentApiError.after(silent_s, limit_s)
        longest_s = max(silent_s, self._longest_answered_s)
        if longest_s > min(limit_s * _MOST_OF_THE_LIMIT, _NEVER_ORDINARY_S):
            raise SilentApiError.after(longest_s, limit_s)
