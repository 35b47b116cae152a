"""The debug log, and the tracebacks of unexpected exceptions. Both are redacted.

Modules log with `logging.getLogger(__name__)`. Nothing here writes to the output folder, so no log can
replace a user's file or end up in an uploaded artifact.
"""

import contextlib
import functools
import logging
import os
import platform
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from skill_eval.system import redaction
from skill_eval.system.redaction import Redactor
from skill_eval.version import __version__

_FORMAT = "%(asctime)s.%(msecs)03d %(name)s: %(message)s"

_logger = logging.getLogger("skill_eval")
_lock = threading.RLock()
_redactors: weakref.WeakSet[Redactor] = weakref.WeakSet()
_traceback_files: dict[str, Path] = {}
_lasting_logs: list[str] = []


def mask_with(redactor: Redactor) -> None:
    """Also mask this redactor's secrets in logs and tracebacks, for as long as the caller holds it."""
    with _lock:
        _redactors.add(redactor)


def redact(text: str) -> str:
    secrets = {value for value in redaction.in_environment(os.environ) if not redaction.is_word(value)}
    with _lock:
        redactors = [_redactor_of(frozenset(secrets)), *_redactors]
    for redactor in redactors:
        text = redactor.text(text)
    return text


@functools.lru_cache(maxsize=1)
def _redactor_of(secrets: frozenset[str]) -> Redactor:
    return Redactor(secrets)


def describe_error(error: BaseException) -> str:
    return redact("".join(traceback.format_exception_only(error)).strip())


def report_bug(error: BaseException) -> str:
    """Save the traceback of a bug that ended the program, and return the message for the user."""
    return (
        f"skill-eval broke ({describe_error(error)}), which says nothing about the skill. "
        f"Please report this. {save_traceback(error)}"
    )


def save_traceback(error: BaseException) -> str:
    """Keep the redacted traceback, and return a sentence that says where it is."""
    text = redact("".join(traceback.format_exception(error)))
    _logger.error("unexpected exception (%s)\n%s", _describe_versions(), text.rstrip())
    if _lasting_logs:
        return f"The traceback is in {_lasting_logs[-1]}."
    try:
        return f"The traceback is in {_write_traceback(text)}"
    except OSError as failure:
        return f"The traceback could not be saved ({failure.strerror}). Run with --debug to see it."


def _write_traceback(text: str) -> Path:
    with _lock:
        # Trials that meet the same bug share one file, so that the reports give their error once.
        path = _traceback_files.get(text)
        if path is None or not path.exists():
            descriptor, name = tempfile.mkstemp(prefix="skill-eval-traceback-", suffix=".txt")
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(f"{_describe_versions()}\n\n{text}")
            path = _traceback_files[text] = Path(name)
        return path


def _describe_versions() -> str:
    return f"skill-eval {__version__}, Python {platform.python_version()}, {sys.platform}"


@contextlib.contextmanager
def log_to(write: Callable[[str], None], level: int = logging.DEBUG) -> Iterator[None]:
    """Pass each record of at least `level` to `write`, as text."""
    handler = _CallbackHandler(write, level)
    previous_level = _logger.level
    _logger.addHandler(handler)
    _logger.setLevel(min(level, _logger.getEffectiveLevel()))
    try:
        _logger.debug("%s", _describe_versions())
        yield
    finally:
        _logger.setLevel(previous_level)
        _logger.removeHandler(handler)


@contextlib.contextmanager
def keep_tracebacks_in(log_name: str) -> Iterator[None]:
    """Point users to an open log and write no file, where the log outlasts the disk, as on a CI runner."""
    _lasting_logs.append(log_name)
    try:
        yield
    finally:
        _lasting_logs.pop()


def is_debugging() -> bool:
    return _logger.isEnabledFor(logging.DEBUG)


class _CallbackHandler(logging.Handler):
    def __init__(self, write: Callable[[str], None], level: int) -> None:
        super().__init__(level)
        self._write = write
        self.setFormatter(logging.Formatter(_FORMAT, "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        # A closed pipe must not fail the trial that was being logged.
        with contextlib.suppress(OSError, ValueError):
            self._write(self.format(record))


class _RedactingHandler(logging.Handler):
    """Writes nothing. It redacts each record in place, before any other handler gets it.

    A filter would not do: a logger's filters never see the records of its children.
    """

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self.format(record)  # With the traceback, if the record has one.
        except (TypeError, ValueError):
            text = f"{record.msg} {record.args}"  # A faulty call of the logger must not fail a trial.
        record.msg = redact(text)
        record.args = record.exc_info = record.exc_text = record.stack_info = None


_logger.handlers.insert(0, _RedactingHandler())
