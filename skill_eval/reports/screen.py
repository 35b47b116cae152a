"""Paragraphs, lists and tables on a terminal or in a log."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from rich.table import Table as RichTable
from rich.text import Text

from skill_eval.models.base import Source
from skill_eval.reports import tables
from skill_eval.reports.console import STYLES, open_console, printable
from skill_eval.reports.text import clip, escape_workflow_commands, one_line

LONGEST_QUOTE = 1200

_FEWEST_COLUMNS = 3
_EXPENDABLE_COLUMNS = ["Assertions", "Category", "Tokens", "Time"]
"""Dropped in this order from a table that is too wide for the terminal."""
_VERDICT_STYLES = {"better": "green", "worse": "red"}


class Screen:
    """All text passes through here, and so is made safe here."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = open_console(stream)

    def _text(self, raw: str, style: str = "") -> Text:
        if printable("→", self._stream) != "→":
            raw = raw.replace("→", "->")
        return Text(printable(raw, self._stream), style)

    def say(self, raw: str, style: str = "", margin: str = "") -> None:
        """Wrapped lines keep the margin. A bullet in it is shown only once."""
        lines = self._text(raw).wrap(self._console, max(self._console.width - len(margin), 10))
        for line in lines:
            self._console.print(
                Text(escape_workflow_commands(margin + line.plain).rstrip(), style), soft_wrap=True
            )
            margin = margin.replace("-", " ")

    def say_unwrapped(self, raw: str) -> None:
        """For what is to be clicked or copied."""
        self._console.print(self._text(raw), soft_wrap=True)

    def say_command(self, raw: str) -> None:
        """A paragraph that ends in something to paste."""
        self._console.line()
        self._console.print(self._text(raw, "dim"), soft_wrap=True)

    def path(self, label: str, path: Path | Source) -> None:
        self.say_unwrapped(f"{label}{path}")

    def heading(self, raw: str, style: str = "") -> None:
        self._console.line()
        self.say(one_line(raw), f"bold {style}")

    def paragraph(self, sentences: Iterable[str], style: str = "") -> None:
        sentences = list(sentences)
        if sentences:
            self._console.line()
        for sentence in sentences:
            self.say(sentence, style)

    def section(self, title: str, lines: list[str], style: str = "") -> None:
        if lines:
            self.heading(title, style)
        for line in lines:
            self.say(clip(line, LONGEST_QUOTE), margin="  ")

    def table(self, content: tables.Table) -> None:
        for column in _EXPENDABLE_COLUMNS:
            is_droppable = column in content.columns and len(content.columns) > _FEWEST_COLUMNS
            if is_droppable and self._is_too_wide(content):
                content = content.without(column)
        # What still does not fit goes into a further table, beside the first column again.
        every = range(len(content.columns))
        fitting = len(every)
        while fitting > _FEWEST_COLUMNS and self._is_too_wide(content.select(every[:fitting])):
            fitting -= 1
        self._draw(content.select(every[:fitting]))
        if every[fitting:]:
            self.table(replace(content.select([0, *every[fitting:]]), title=""))

    def _draw(self, content: tables.Table) -> None:
        if content.title:
            self.heading(content.title)
        else:
            self._console.line()
        with self._console.capture() as drawn:
            self._console.print(self._grid(content))
        for line in drawn.get().splitlines():
            # Folding a cell can bring two colons from inside a word to the start of a line.
            safe = escape_workflow_commands(line) if line.lstrip().startswith("::") else line
            print(safe.rstrip(), file=self._stream)

    def _is_too_wide(self, content: tables.Table) -> bool:
        return self._stream.isatty() and not self.fits(content)

    def fits(self, content: tables.Table) -> bool:
        unbounded = self._console.options.update_width(10 * self._console.width)
        return self._console.measure(self._grid(content), options=unbounded).maximum <= self._console.width

    def _grid(self, content: tables.Table) -> RichTable:
        grid = RichTable(box=None, pad_edge=False, header_style="dim")
        for column, numeric in zip(content.columns, content.numeric, strict=True):
            grid.add_column(
                self._text(one_line(column)), justify="right" if numeric else "left", overflow="fold"
            )
        for row in content.rows:
            grid.add_row(*map(self._cell, content.columns, row))
        return grid

    def _cell(self, column: str, value: str) -> Text:
        return self._text(one_line(value), _cell_style(column, value))


def _cell_style(column: str, value: str) -> str:
    if column == tables.RESULT:
        return STYLES.get(value, "")
    return _VERDICT_STYLES.get(value, "") if column.startswith("vs ") else ""
