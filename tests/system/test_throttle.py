import threading

import pytest

from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError
from skill_eval.system import throttle


def test_concurrency_halves_once_for_a_burst_and_recovers():
    limiter = throttle.Throttle(8)
    for _ in range(5):
        limiter.slow_down(0)
    assert limiter.limit == 4
    for _ in range(4 + 5 + 6 + 7 + 20):
        with limiter.slot():
            pass
    assert limiter.limit == 8


@pytest.mark.parametrize(
    ("error", "waits"),
    [(TransientError("x"), [10, 20]), (RateLimitError("x", wait_s=7), [7, 7]), (TrialError("x"), [])],
)
def test_only_transient_faults_are_retried_after_the_stated_wait(error, waits):
    waited = []

    class Recording(threading.Event):
        def wait(self, timeout):
            waited.append(timeout)

    def work():
        raise error

    with pytest.raises(TrialError):
        throttle.Throttle(1, Recording()).retry(work, tries=3, delay_s=10)
    assert waited == waits


def test_a_rate_limit_that_lasts_for_minutes_stops_the_run(monkeypatch):
    limiter, now = throttle.Throttle(1), [0]
    monkeypatch.setattr(throttle, "awake_s", lambda: now[0])

    def refused():
        now[0] += 60
        raise RateLimitError("x")

    def meet(error):
        with pytest.raises(error):
            limiter.retry(refused, tries=1, delay_s=0)

    for _ in range(2):
        limiter.retry(lambda: None, tries=1, delay_s=0)
        for _ in range(4):
            meet(RateLimitError)
    meet(FatalError)
