"""How many requests may be in flight, and when a fault gets another try."""

import contextlib
import itertools
import random
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from skill_eval.errors import CancelledError, FatalError, RateLimitError, TransientError
from skill_eval.system.clock import awake_s

T = TypeVar("T")

_BURST_S = 1.0
_LONGEST_WAIT_S = 300.0
_TRIES_WHILE_CROWDED = 40
_OUTAGE_S, _OUTAGE_TRIES = 180, 5


class Throttle:
    """Halves concurrency on a rate limit, and raises it by one after each round of work that meets none."""

    def __init__(self, jobs: int, cancelled: threading.Event | None = None) -> None:
        self.cancelled = cancelled or threading.Event()
        self.limit = self._jobs = jobs
        self._busy = 0
        self._tickets = itertools.count()
        self._queue: set[tuple[bool, int]] = set()
        self._successes = 0
        self._refused_at: list[float] = []
        """Each try that met a rate limit since the last that did not."""
        self._fell_at = self._closed_until = -_BURST_S
        self._changed = threading.Condition()
        self._thread = threading.local()

    @property
    def crowded(self) -> bool:
        """Whether there is still concurrency of our own to give up."""
        return self._busy > 0 or self.limit > 1

    @contextlib.contextmanager
    def slot(self, *, light: bool = False) -> Iterator[None]:
        """Wait for a turn. `light` work, which starts no agent, queues only while a rate limit is felt."""
        if getattr(self._thread, "holds_slot", False) or (light and not self._held_back()):
            yield
            return
        self._take_turn(light)
        self._thread.holds_slot, began = True, awake_s()
        try:
            yield
            self._recover(began)
        finally:
            self._thread.holds_slot = False
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def slow_down(self, wait_s: float) -> None:
        with self._changed:
            now = awake_s()
            self._closed_until = max(self._closed_until, now + min(wait_s, _LONGEST_WAIT_S))
            # One overload refuses many requests at once, and should halve the limit only once.
            if now - self._fell_at >= _BURST_S:
                self.limit, self._fell_at, self._successes = max(1, self.limit // 2), now, 0

    def retry(self, work: Callable[[], T], *, tries: int, delay_s: float, rate_limit_tries: int = 0) -> T:
        """Run `work`, again after a transient fault. A rate limit that we caused ourselves costs no try."""
        failures = limited = 0
        while True:
            try:
                result = work()
                self._refused_at = []
                return result
            except RateLimitError as error:
                self._stop_in_an_outage(error)
                limited += 1
                failures += not (self.crowded and limited < _TRIES_WHILE_CROWDED)
                wait_s = error.wait_s or min(0.25 * 2**limited, 4) * random.uniform(1, 1.25)
                self.slow_down(wait_s)
                if failures >= max(tries, rate_limit_tries, 1):
                    raise
                wait_s = wait_s if error.wait_s else max(wait_s, delay_s * failures)
            except TransientError:
                failures += 1
                if failures >= tries:
                    raise
                wait_s = delay_s * failures
            if self.cancelled.wait(min(wait_s, _LONGEST_WAIT_S)):
                raise CancelledError

    def _stop_in_an_outage(self, error: RateLimitError) -> None:
        """One at a time, a large suite would take hours to use up its tries."""
        refused_at = self._refused_at = [*self._refused_at, awake_s()]
        lasted_s = refused_at[-1] - refused_at[0]
        if self.limit == 1 and len(refused_at) >= _OUTAGE_TRIES and lasted_s >= _OUTAGE_S:
            raise FatalError(f"Every try for {lasted_s / 60:.0f} minutes was refused. {error}") from error

    def _take_turn(self, light: bool) -> None:
        """In order of arrival, except that light work, which finishes a trial, goes first."""
        with self._changed:
            ticket = (not light, next(self._tickets))
            self._queue.add(ticket)
            while not self.cancelled.is_set() and (
                ticket != min(self._queue) or self._busy >= self.limit or self._closed()
            ):
                self._changed.wait(0.1)
            self._queue.remove(ticket)
            self._changed.notify_all()
            if self.cancelled.is_set():
                raise CancelledError
            self._busy += 1

    def _closed(self) -> bool:
        return awake_s() < self._closed_until

    def _held_back(self) -> bool:
        return self.limit < self._jobs or self._closed()

    def _recover(self, began: float) -> None:
        with self._changed:
            self._successes += began > self._fell_at
            if self._successes >= self.limit:
                self.limit, self._successes = min(self._jobs, self.limit + 1), 0
