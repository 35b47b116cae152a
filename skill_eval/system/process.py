"""A child process that can be talked to line by line, with a deadline, on any platform."""

import collections
import contextlib
import json
import logging
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from skill_eval.errors import CancelledError, TrialError
from skill_eval.system.clock import Clock, awake_s

_log = logging.getLogger(__name__)

LONGEST_LINE_BYTES = 8 * 1024 * 1024

_POLL_S = 0.05
_GRACE_S = 2.0
_KEPT_STDERR_BYTES = 64 * 1024
_CHUNK_BYTES = 64 * 1024
_QUEUED_CHUNKS = 32
# What a process wrote before it exited fits in the queue and the pipe, and arrives at once. Anything
# beyond that is from a background child, which may hold the pipe open long after the process has gone.
_MOST_BYTES_AFTER_EXIT = 2 * _QUEUED_CHUNKS * _CHUNK_BYTES
_LONGEST_WAIT_AFTER_EXIT_S = 0.3


def end_processes(processes: Sequence[psutil.Process], *, at_once: bool = False) -> None:
    """Terminates them, and kills those that outlast the grace period.

    psutil refuses to signal an id that another process has since taken.
    """
    if not at_once:
        processes = _signal_and_wait(processes, psutil.Process.terminate)
    _signal_and_wait(processes, psutil.Process.kill)


def _signal_and_wait(
    processes: Sequence[psutil.Process], send: Callable[[psutil.Process], None]
) -> list[psutil.Process]:
    """Returns those that are still alive after the grace period."""
    for process in processes:
        _log.debug("process %d: %s", process.pid, send.__name__)
        with contextlib.suppress(psutil.Error):
            send(process)
    deadline = time.monotonic() + _GRACE_S
    alive = list(filter(_is_alive, processes))
    while alive and time.monotonic() < deadline:
        time.sleep(0.005)
        alive = list(filter(_is_alive, alive))
    return alive


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class _ParentDeathGuard:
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
    """Threads serve its three pipes, so that neither side can block the other.

    Its output waits in a short queue. A process that writes faster than we read is held up, and costs no memory.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        cancelled: threading.Event,
        pass_fds: Sequence[int] = (),
        on_poll: Callable[[], None] = lambda: None,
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
        self._guard = _ParentDeathGuard(self._popen.pid)
        # As JSON it takes one line, and is escaped in a way that the redactor knows.
        _log.debug("process %d started in %s: %s", self._popen.pid, cwd, json.dumps(list(argv), default=str))
        self._end_noted = False
        self._cancelled = cancelled
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._on_poll = on_poll
        self._output: queue.Queue[bytes] = queue.Queue(_QUEUED_CHUNKS)
        self._output_ended = False
        self._lines: collections.deque[bytes] = collections.deque()
        self._open_line = bytearray()
        self._waited_since_exit_s = 0.0
        self._bytes_since_exit = 0
        self._stderr = b""
        self._stderr_ended = threading.Event()
        for serve in (self._feed, self._read_stdout, self._read_stderr):
            threading.Thread(target=serve, daemon=True).start()

    def write(self, text: str) -> None:
        self._input.put(text.encode("utf-8", "replace"))

    def close_input(self) -> None:
        self._input.put(None)

    def chunks(self, clock: Clock) -> Iterator[bytes]:
        """Its output, until that ends or the process does. Raises `TimeoutError` when `clock` runs out."""
        while not self._output_ended:
            self._check_limits(clock)
            if chunk := self._take_chunk():
                yield chunk

    def lines(self, clock: Clock, trim: Callable[[bytes], bytes] = bytes) -> Iterator[str]:
        """Like `chunks`, by the line. Raises `TrialError` for a line that is too long even after `trim`."""
        chunks = self.chunks(clock)
        while True:
            while self._lines:
                yield trim(self._lines.popleft()).decode("utf-8", "replace")
            if chunk := next(chunks, None):
                self._split(chunk, trim)
            elif self._open_line:
                self._split(b"\n", trim)
            else:
                return

    def wait(self, clock: Clock) -> int:
        """Its exit code. Raises `TimeoutError` when `clock` runs out."""
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                exit_code = self._popen.wait(_POLL_S)
                self._note_end()
                return exit_code
            self._check_limits(clock)

    @property
    def stderr(self) -> str:
        """The end of what it has written there."""
        if self._popen.poll() is not None:
            self._stderr_ended.wait(_POLL_S * 4)
        return self._stderr.decode("utf-8", "replace")

    def stop(self, *, at_once: bool = False) -> None:
        """End it and its descendants. Orphans are left to `TrialEnvironment.close`."""
        self.close_input()
        self._discard_output()
        if self._popen.poll() is None:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(self._popen.pid)
                end_processes([process, *process.children(recursive=True)], at_once=at_once)
            self._popen.kill()
            self._popen.wait()
        self._note_end()

    def _note_end(self) -> None:
        self._guard.release()
        if not self._end_noted:
            self._end_noted = True
            _log.debug("process %d ended with exit code %s", self._popen.pid, self._popen.returncode)

    def _check_limits(self, clock: Clock) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self._on_poll()
        if clock.expired and self._popen.poll() is None:
            _log.debug("process %d ran out of time (%g s)", self._popen.pid, clock.limit_s)
            raise TimeoutError

    def _take_chunk(self) -> bytes | None:
        exited = self._popen.poll() is not None
        began = awake_s()
        try:
            chunk = self._output.get(timeout=_POLL_S)
        except queue.Empty:
            chunk = None
        if exited:
            self._waited_since_exit_s += awake_s() - began
            self._bytes_since_exit += len(chunk or b"")
        waited_enough = self._waited_since_exit_s > _LONGEST_WAIT_AFTER_EXIT_S and self._output.empty()
        if chunk == b"" or waited_enough or self._bytes_since_exit > _MOST_BYTES_AFTER_EXIT:
            self._discard_output()
        return chunk

    def _split(self, chunk: bytes, trim: Callable[[bytes], bytes]) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._lines.append(b"".join((self._open_line, end, b"\n")))
            self._open_line.clear()
        self._open_line += rest
        if len(self._open_line) > LONGEST_LINE_BYTES:
            self._open_line = bytearray(trim(bytes(self._open_line)))
        if len(self._open_line) > LONGEST_LINE_BYTES:
            self._open_line.clear()
            raise TrialError(
                f"The agent's program printed a line of over {LONGEST_LINE_BYTES >> 20} MB, which is too long "
                "to read. Give the case smaller files."
            )

    def _discard_output(self) -> None:
        """From now on the pipe is only drained, so that a service in the background is not held up."""
        self._output_ended = True
        with contextlib.suppress(queue.Empty):
            while True:
                self._output.get_nowait()

    def _feed(self) -> None:
        assert self._popen.stdin
        with contextlib.suppress(OSError), self._popen.stdin as stream:
            while (data := self._input.get()) is not None:
                stream.write(data)
                stream.flush()

    def _read_stdout(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as stream:
            while chunk := os.read(stream.fileno(), _CHUNK_BYTES):
                if not self._output_ended:
                    self._output.put(chunk)
        self._output.put(b"")

    def _read_stderr(self) -> None:
        assert self._popen.stderr
        with self._popen.stderr as stream:
            while chunk := os.read(stream.fileno(), _CHUNK_BYTES):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]
        self._stderr_ended.set()
