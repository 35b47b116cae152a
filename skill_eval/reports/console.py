"""Printing to any stream: in colour on a terminal, as plain lines elsewhere, in whatever encoding it has."""

from typing import TYPE_CHECKING, TextIO

from skill_eval.reports.text import encodable, inert

if TYPE_CHECKING:
    from rich.console import Console

STYLES = {"passed": "green", "failed": "red", "error": "yellow", "inconclusive": "yellow"}


def printable(text: str, stream: TextIO) -> str:
    return encodable(inert(text), getattr(stream, "encoding", None))


def open_console(stream: TextIO) -> "Console":
    """A console that reads no markup. A log has no width, so nothing in it is wrapped."""
    from rich.console import Console

    width = None if stream.isatty() else 100_000
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)
