"""Runs a request on a daemon thread, so that Ctrl-C need not wait for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from skill_eval.errors import CancelledError

T = TypeVar("T")

HEAD_START_S = 2
"""How long the first agents have the processor to themselves, before anything more is imported."""


def start(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def run_unless_cancelled(work: Callable[[], T], cancelled: threading.Event) -> T:
    pending = start(work)
    while not wait([pending], timeout=0.1).done:
        if cancelled.is_set():
            raise CancelledError
    return pending.result()
