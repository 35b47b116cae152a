"""A clock that stands still while this program is suspended, as by Ctrl-Z or a laptop's sleep."""

import threading
import time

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
