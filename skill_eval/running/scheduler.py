"""Runs jobs side by side, and stops them all on Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from skill_eval.errors import CancelledError
from skill_eval.running.job import Job


def run_all(jobs: Sequence[Job], run: Callable[[Job], None], width: int, cancelled: threading.Event) -> None:
    # Trial by trial and case by case, so that a case's variants meet the same weather.
    ordered = sorted(jobs, key=lambda job: job.index)
    # The throttle limits agents. The spare threads let a trial be judged while the next agent starts.
    # With one job there is none, since two threads would race for their turn and upset the order.
    threads = width * 2 if width > 1 else 1
    _run_batch([job for job in ordered if not job.runs_alone], run, threads, cancelled)
    _run_batch([job for job in ordered if job.runs_alone], run, 1, cancelled)


def _run_batch(
    jobs: Sequence[Job], run: Callable[[Job], None], threads: int, cancelled: threading.Event
) -> None:
    def run_one(job: Job) -> None:
        try:
            run(job)
        except CancelledError:
            pass
        except BaseException:
            cancelled.set()
            raise

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(run_one, job) for job in jobs]
        for future in futures:
            # Waking now and then lets signals through on Windows.
            while not wait([future], timeout=0.5).done:
                pass
    for future in futures:
        future.result()


@contextlib.contextmanager
def interruptible(cancelled: threading.Event) -> Iterator[threading.Event]:
    """Turns Ctrl-C and a request to terminate into `cancelled`, so that clean-up is never cut short."""
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        cancelled.set()

    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under `nohup`, a hang-up stays ignored.
    heeded = [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) is not signal.SIG_IGN]
    previous = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
