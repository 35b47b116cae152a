"""Secrets that a program of the user's prints, such as a key helper. They can change during a run."""

import subprocess
import threading
import time
import weakref
from collections.abc import Iterable, Mapping

from skill_eval.system.redaction import Redactor

_TIMEOUT_S = 60
_MAX_AGE_S = 300

_lock = threading.RLock()
_outputs: dict[object, tuple[float, str]] = {}
_seen: set[str] = set()
_redactors: weakref.WeakSet[Redactor] = weakref.WeakSet()


class FetchError(Exception):
    """Its text completes a sentence that starts with the program's name. It quotes no output."""


def fetch(command: str | tuple[str, ...], environ: Mapping[str, str], max_age_s: float = _MAX_AGE_S) -> str:
    """Run a program, or a string through the shell, as the user would, and return what it prints.

    All trials share one answer for `max_age_s`, because the program may ask for a fingerprint each time.
    """
    key = (command, frozenset(environ.items()))
    with _lock:
        if key not in _outputs or time.monotonic() - _outputs[key][0] >= max_age_s:
            output = _run(command, environ)
            if not output.startswith("{"):  # In JSON, only the caller knows which fields are secret.
                remember([output])
            _outputs[key] = (time.monotonic(), output)
        return _outputs[key][1]


def remember(secrets: Iterable[str]) -> None:
    """Have every redactor mask these. Call it before a trial can see them."""
    with _lock:
        new = set(secrets) - _seen
        if new:
            _seen.update(new)
            for redactor in _redactors:
                redactor.add(new)


def register_redactor(redactor: Redactor) -> None:
    """Make `redactor` mask the secrets fetched so far, and all later ones."""
    with _lock:
        redactor.add(_seen)
        _redactors.add(redactor)


def _run(command: str | tuple[str, ...], environ: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            env=dict(environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise FetchError(f"did not finish within {_TIMEOUT_S} s") from None
    except OSError as error:
        raise FetchError(f"could not start ({error.strerror})") from None
    if done.returncode != 0:
        raise FetchError(f"exited with {done.returncode}")
    if not done.stdout.strip():
        raise FetchError("printed nothing")
    return done.stdout.strip()
