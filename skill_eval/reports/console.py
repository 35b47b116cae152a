"""Printing to any stream: in colour on a terminal, as plain lines elsewhere, in whatever encoding it has."""

import contextlib
import sys
from typing import TYPE_CHECKING, TextIO

from skill_eval import logs
from skill_eval.reports.text import encodable, escape_workflow_commands

if TYPE_CHECKING:
    from rich.console import Console

STYLES = {"passed": "green", "failed": "red", "error": "yellow", "inconclusive": "yellow"}


def printable(text: str, stream: TextIO) -> str:
    return encodable(escape_workflow_commands(text), getattr(stream, "encoding", None))


def open_console(stream: TextIO) -> "Console":
    """A console that reads no markup. A log has no width, so nothing in it is wrapped."""
    from rich.console import Console

    width = None if stream.isatty() else 100_000
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(text: str, *, error: bool = False) -> None:
    write_line(text, sys.stderr if error else sys.stdout)


def write_line(text: str, stream: TextIO) -> None:
    # In one write, unlike `print`, so that lines from several threads do not run together.
    stream.write(printable(text, stream) + "\n")
    stream.flush()


def debug_log(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """While it is open, and if `enabled`, the debug log goes to stderr."""
    if not enabled:
        return contextlib.nullcontext()
    return logs.log_to(lambda line: say(line, error=True))
