"""Time limits, on a clock that stops while this program is suspended, as by Ctrl-Z or a laptop's sleep."""

import contextlib
import threading
import time
from collections.abc import Iterator

_TICK_S = 0.05
_LONGEST_TICK_S = 0.3


class _AwakeClock:
    """Nothing tells a program that it was stopped. So a thread ticks, and a gap between ticks is not counted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total_s = 0.0
        self._read_at = time.monotonic()
        self._ticker: threading.Thread | None = None

    def read(self) -> float:
        with self._lock:
            if not (self._ticker and self._ticker.is_alive()):
                self._ticker = threading.Thread(target=self._tick, daemon=True)
                self._ticker.start()
            now = time.monotonic()
            self._total_s += min(now - self._read_at, _LONGEST_TICK_S)
            self._read_at = now
            return self._total_s

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_S)
            self.read()


_CLOCK = _AwakeClock()


def awake_s() -> float:
    """Like `time.monotonic`, less the time spent suspended. Every time limit is measured with it."""
    return _CLOCK.read()


class Clock:
    """A time limit that can be stopped while the wait is not the agent's doing. Time suspended never counts."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s
        self._banked_s = 0.0
        self._running_since: float | None = awake_s()

    @property
    def elapsed_s(self) -> float:
        if self._running_since is None:
            return self._banked_s
        return self._banked_s + awake_s() - self._running_since

    @property
    def expired(self) -> bool:
        return self.elapsed_s >= self.limit_s

    def refund(self, seconds: float) -> None:
        """Take back time that was, or is about to be, spent on API back-off."""
        self._banked_s -= seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._banked_s, self._running_since = self.elapsed_s, None
        try:
            yield
        finally:
            self._running_since = awake_s()
