"""A child process that can be talked to line by line, with a deadline, on any platform."""

import contextlib
import os
import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from skill_eval.errors import CancelledError

_POLL_S = 0.05
_GRACE_S = 2.0
_KEPT_STDERR_BYTES = 64 * 1024


class Clock:
    """A time limit that can be stopped while the wait is not the agent's doing."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._banked_s = 0.0
        self._running_since: float | None = time.monotonic()

    @property
    def elapsed_s(self) -> float:
        return self._banked_s + (0 if self._running_since is None else time.monotonic() - self._running_since)

    @property
    def expired(self) -> bool:
        return self.elapsed_s >= self._limit_s

    def refund(self, seconds: float) -> None:
        """Take back time that was, or is about to be, spent on API back-off."""
        self._banked_s -= seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._banked_s, self._running_since = self.elapsed_s, None
        try:
            yield
        finally:
            self._running_since = time.monotonic()


def end_processes(processes: Sequence[psutil.Process]) -> None:
    """Ask, then insist. psutil refuses to signal an id that another process has since taken."""
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                end(process)
        deadline = time.monotonic() + _GRACE_S
        while (processes := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
            time.sleep(0.005)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class _Tether:
    """Ends a child's process group if we are killed outright. An agent would go on spending, with no time limit."""

    def __init__(self, pid: int) -> None:
        self._shell = None
        if os.name == "posix":
            with contextlib.suppress(OSError):
                # Nothing is ever written, so `read` returns only when our end of the pipe is gone.
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", f"read _; kill -TERM -{pid}"],
                    env={},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

    def release(self) -> None:
        """As soon as the child is gone, since its id may then be given to another."""
        if shell := self._shell:
            self._shell = None
            shell.kill()
            shell.communicate()


class Process:
    """Threads serve its three pipes, so that neither side can block the other."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        cancelled: threading.Event,
        pass_fds: Sequence[int] = (),
    ) -> None:
        pipe = subprocess.PIPE
        # In its own session Ctrl-C reaches only us, so a dying agent is never mistaken for a result.
        self._popen = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        self._tether = _Tether(self._popen.pid)
        self._cancelled = cancelled
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._stderr = b""
        self._stderr_ended = threading.Event()
        for serve in (self._feed, self._read_stdout, self._read_stderr):
            threading.Thread(target=serve, daemon=True).start()

    def write(self, text: str) -> None:
        self._input.put(text.encode("utf-8", "replace"))

    def close_input(self) -> None:
        self._input.put(None)

    def lines(self, clock: Clock) -> Iterator[str]:
        """Its output, until that ends or the process does. Raises `TimeoutError` when `clock` runs out."""
        exited = False
        while True:
            self._check(clock)
            try:
                line = self._output.get(timeout=_POLL_S * (4 if exited else 1))
            except queue.Empty:
                # A background child may hold the pipe open long after the process itself has gone.
                if exited:
                    return
                exited = self._popen.poll() is not None
                continue
            if line is None:
                self._output.put(None)
                return
            yield line.decode("utf-8", "replace")

    def wait(self, clock: Clock) -> int:
        """Its exit code. Raises `TimeoutError` when `clock` runs out."""
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                exit_code = self._popen.wait(_POLL_S)
                self._tether.release()
                return exit_code
            self._check(clock)

    @property
    def stderr(self) -> str:
        """The end of what it has written there."""
        if self._popen.poll() is not None:
            self._stderr_ended.wait(_POLL_S * 4)
        return self._stderr.decode("utf-8", "replace")

    def stop(self) -> None:
        """End it and its descendants. Orphans are left to `Site.close`."""
        self.close_input()
        if self._popen.poll() is None:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(self._popen.pid)
                end_processes([process, *process.children(recursive=True)])
            self._popen.kill()
            self._popen.wait()
        self._tether.release()

    def _check(self, clock: Clock) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        if clock.expired:
            raise TimeoutError

    def _feed(self) -> None:
        assert self._popen.stdin
        with contextlib.suppress(OSError), self._popen.stdin as stream:
            while (data := self._input.get()) is not None:
                stream.write(data)
                stream.flush()

    def _read_stdout(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as stream:
            for line in stream:
                self._output.put(line)
        self._output.put(None)

    def _read_stderr(self) -> None:
        assert self._popen.stderr
        with self._popen.stderr as stream:
            for line in stream:
                self._stderr = (self._stderr + line)[-_KEPT_STDERR_BYTES:]
        self._stderr_ended.set()
