"""How many requests may be in flight, and when a fault gets another try."""

import contextlib
import itertools
import logging
import random
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from skill_eval.errors import CancelledError, FatalError, RateLimitError, TransientError
from skill_eval.system.clock import awake_s

T = TypeVar("T")

_log = logging.getLogger(__name__)

_BURST_S = 1.0
_LONGEST_WAIT_S = 300.0
_TRIES_WHILE_CROWDED = 40
_OUTAGE_S = 180
_OUTAGE_TRIES = 5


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
        self._halved_at = self._paused_until = -_BURST_S
        self._changed = threading.Condition()
        self._thread = threading.local()

    @property
    def crowded(self) -> bool:
        """Whether there is still concurrency of our own to give up."""
        return self._busy > 0 or self.limit > 1

    @contextlib.contextmanager
    def slot(self, *, light: bool = False) -> Iterator[None]:
        """Wait for a turn. `light` work, which starts no agent, queues only after a rate limit."""
        if getattr(self._thread, "holds_slot", False) or (light and not self._is_throttled()):
            yield
            return
        self._take_turn(light)
        self._thread.holds_slot = True
        began = awake_s()
        try:
            yield
            self._count_success(began)
        finally:
            self._thread.holds_slot = False
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def slow_down(self, wait_s: float) -> None:
        with self._changed:
            now = awake_s()
            self._paused_until = max(self._paused_until, now + min(wait_s, _LONGEST_WAIT_S))
            # One overload refuses many requests at once, and should halve the limit only once.
            if now - self._halved_at >= _BURST_S:
                self.limit = max(1, self.limit // 2)
                self._halved_at = now
                self._successes = 0
                _log.debug("rate limited: pausing for %.1f s, then %d at a time", wait_s, self.limit)

    def retry(self, work: Callable[[], T], *, tries: int, delay_s: float, rate_limit_tries: int = 0) -> T:
        """Run `work`, again after a transient fault. A rate limit that we caused ourselves costs no try."""
        failures = rate_limits = 0
        while True:
            try:
                result = work()
                self._refused_at = []
                return result
            except RateLimitError as error:
                self._stop_in_an_outage(error)
                rate_limits += 1
                if not self.crowded or rate_limits >= _TRIES_WHILE_CROWDED:
                    failures += 1
                # The jitter keeps requests that were refused together from coming back together.
                backoff_s = min(0.25 * 2**rate_limits, 4) * random.uniform(1, 1.25)
                self.slow_down(error.wait_s or backoff_s)
                if failures >= max(tries, rate_limit_tries, 1):
                    raise
                self._wait_to_retry(error, error.wait_s or max(backoff_s, delay_s * failures))
            except TransientError as error:
                failures += 1
                if failures >= tries:
                    raise
                self._wait_to_retry(error, delay_s * failures)

    def _wait_to_retry(self, error: TransientError, wait_s: float) -> None:
        wait_s = min(wait_s, _LONGEST_WAIT_S)
        _log.debug("retrying in %.1f s after: %s", wait_s, error)
        if self.cancelled.wait(wait_s):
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
                ticket != min(self._queue) or self._busy >= self.limit or self._is_paused()
            ):
                self._changed.wait(0.1)
            self._queue.remove(ticket)
            self._changed.notify_all()
            if self.cancelled.is_set():
                raise CancelledError
            self._busy += 1

    def _is_paused(self) -> bool:
        return awake_s() < self._paused_until

    def _is_throttled(self) -> bool:
        return self.limit < self._jobs or self._is_paused()

    def _count_success(self, began: float) -> None:
        with self._changed:
            # Work that began under the higher limit says nothing about the lower one.
            if began > self._halved_at:
                self._successes += 1
            if self._successes >= self.limit:
                self._successes = 0
                if self.limit < self._jobs:
                    self.limit += 1
                    _log.debug("no rate limit for a round: now %d at a time", self.limit)
