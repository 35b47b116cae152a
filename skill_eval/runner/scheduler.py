"""Runs trials in parallel, and stops them all on Ctrl-C."""

import collections
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import TypeVar

from skill_eval.errors import CancelledError
from skill_eval.judge.background import HEAD_START_S
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.warm_up import import_what_is_needed_later
from skill_eval.system.clock import Clock
from skill_eval.system.trial_environment import abandon_environments

Job = TypeVar("Job")

# GitHub kills a cancelled step 10 s after its first signal.
JOB_GRACE_S = 4.0
"""How long the trials of a cancelled run have to clean up, before the run goes on to its report without them."""
RUN_GRACE_S = 7.0
"""How long the whole run has to end after a signal."""

_ECHO_S = 0.05
"""A second Ctrl-C within this time is a copy of the first."""


def run_all(
    trials: Sequence[PlannedTrial],
    run: Callable[[PlannedTrial], None],
    jobs: int,
    cancelled: threading.Event,
) -> None:
    # Trial by trial and case by case, so that a slow spell of the API hits all of a case's variants alike.
    ordered = sorted(trials, key=lambda planned: planned.index)
    # The throttle limits agents. The spare threads let a trial be judged while the next agent starts.
    # With `--jobs 1` there is none, since two threads would race for their turn and upset the order.
    threads = jobs * 2 if jobs > 1 else 1
    run_in_threads([planned for planned in ordered if not planned.runs_alone], run, threads, cancelled)
    run_in_threads([planned for planned in ordered if planned.runs_alone], run, 1, cancelled)


def run_in_threads(
    jobs: Sequence[Job], run: Callable[[Job], None], threads: int, cancelled: threading.Event
) -> None:
    waiting = collections.deque(jobs)
    crashes: list[BaseException] = []

    def work() -> None:
        while True:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            try:
                run(job)
            except CancelledError:
                pass
            except BaseException as crash:
                crashes.append(crash)
                cancelled.set()

    # Daemon threads, so that one which is stuck in a library cannot keep the program alive.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(threads, len(jobs)))]
    for worker in workers:
        worker.start()
    if not _join(workers, waiting, cancelled):
        waiting.clear()
        abandon_environments(cancelled)
    if crashes:
        raise crashes[0]


def _join(workers: Sequence[threading.Thread], waiting: Sized, cancelled: threading.Event) -> bool:
    """Whether they all ended. Once the run is cancelled, they have only so long to make progress."""
    grace, left = Clock(JOB_GRACE_S), len(waiting)
    head_start = Clock(HEAD_START_S)
    for worker in workers:
        while worker.is_alive():
            if head_start.expired:
                import_what_is_needed_later()
            worker.join(0.1)  # Waking now and then also lets signals through on Windows.
            if not cancelled.is_set() or len(waiting) < left:
                grace, left = Clock(JOB_GRACE_S), len(waiting)
            elif grace.expired:
                return False
    return True


@contextlib.contextmanager
def interruptible(cancelled: threading.Event) -> Iterator[threading.Event]:
    """Turns Ctrl-C and a request to terminate into `cancelled`, so that finished work is kept and reported.

    A second Ctrl-C, or a run that has not ended in time, kills its processes and raises `KeyboardInterrupt`.
    """
    interruption = _Interruption(cancelled)
    previous = {}
    if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP.
            if number is None:
                continue
            # Under `nohup`, a hang-up stays ignored.
            if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:
                previous[number] = signal.signal(number, interruption.handle)
    try:
        yield interruption.happened
    finally:
        interruption.close()
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Interruption:
    def __init__(self, cancelled: threading.Event) -> None:
        self.happened = threading.Event()
        self._cancelled = cancelled
        self._first_at: float | None = None
        self._forced = False
        self._timer = threading.Timer(RUN_GRACE_S, _interrupt_main_thread)
        self._timer.daemon = True

    def handle(self, number: int, frame: object) -> None:
        if self._first_at is None:
            self._first_at = time.monotonic()
            self.happened.set()
            self._cancelled.set()
            self._timer.start()
        # A launcher may pass on the very Ctrl-C that the terminal has sent us too.
        elif number == signal.SIGINT and time.monotonic() - self._first_at > _ECHO_S and not self._forced:
            self._forced = True
            abandon_environments(self._cancelled)
            raise KeyboardInterrupt

    def close(self) -> None:
        self._forced = True
        self._timer.cancel()


def _interrupt_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        # Sent to that thread itself, it also ends a system call that the thread is waiting in.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
