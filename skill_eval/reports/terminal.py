"""The result as printed when a run ends: the findings, a table, each failure, and the report's path."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from rich.table import Table as RichTable
from rich.text import Text

from skill_eval.english import join_names
from skill_eval.models.base import Source
from skill_eval.models.results import Results, SuiteResult
from skill_eval.reports import findings, labels, tables, wording
from skill_eval.reports.console import STYLES, open_console, printable
from skill_eval.reports.names import case_label
from skill_eval.reports.text import clip, escape_workflow_commands, one_line

_LONGEST_QUOTE = 1200
_MOST_ASSERTIONS = 5
_MOST_MESSAGES = 20
_FEWEST_COLUMNS = 3
_EXPENDABLE_COLUMNS = ["Assertions", "Category", "Tokens", "Time"]
"""Dropped in this order from a table that is too wide for the terminal."""


def show(results: Results, out: Path | None, stream: TextIO) -> None:
    screen = Screen(stream)
    for suite in results.suites:
        _show_suite(screen, suite)
    if len(results.suites) > 1:
        screen.table(tables.suites(results.suites))
    screen.paragraph(wording.run_notes(results))
    screen.paragraph(wording.caveats(results), "yellow")
    screen.heading(f"Result: {wording.verdict(results)}", STYLES[results.status])
    screen.say(", ".join(wording.run_facts(results)))
    if out is not None:
        screen.path("Report: ", out / "report.html")


class Screen:
    """All text passes through here, and so is made safe here."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = open_console(stream)

    def _text(self, raw: str, style: str = "") -> Text:
        return Text(printable(raw, self._stream), style)

    def say(self, raw: str, style: str = "", margin: str = "") -> None:
        """Wrapped lines keep the margin. A bullet in it is shown only once."""
        lines = self._text(raw).wrap(self._console, max(self._console.width - len(margin), 10))
        for line in lines:
            self._console.print(
                Text(escape_workflow_commands(margin + line.plain).rstrip(), style), soft_wrap=True
            )
            margin = margin.replace("-", " ")

    def path(self, label: str, path: Path | Source) -> None:
        """Never wrapped, so that it can be clicked or copied."""
        self._console.print(self._text(f"{label}{path}"), soft_wrap=True)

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
            self.say(clip(line, _LONGEST_QUOTE), margin="  ")

    def table(self, content: tables.Table) -> None:
        grid = self._grid(content)
        for column in _EXPENDABLE_COLUMNS:
            is_droppable = column in content.columns and len(content.columns) > _FEWEST_COLUMNS
            if is_droppable and self._stream.isatty() and self._is_too_wide(grid):
                content = content.without(column)
                grid = self._grid(content)
        self.heading(content.title)
        with self._console.capture() as drawn:
            self._console.print(grid)
        for line in drawn.get().splitlines():
            # Folding a cell can bring two colons from inside a word to the start of a line.
            safe = escape_workflow_commands(line) if line.lstrip().startswith("::") else line
            print(safe.rstrip(), file=self._stream)

    def _is_too_wide(self, grid: RichTable) -> bool:
        unbounded = self._console.options.update_width(10 * self._console.width)
        return self._console.measure(grid, options=unbounded).maximum > self._console.width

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
        return self._text(one_line(value), STYLES[value] if column == tables.RESULT else "")


def _show_suite(screen: Screen, suite: SuiteResult) -> None:
    screen.heading(f"{suite.name}: {wording.verdict(suite)}", STYLES[suite.status])
    for sentence in wording.lead(suite):
        screen.say(sentence)
    for table in [tables.cases(suite), *tables.details(suite)]:
        if table.rows:
            screen.table(table)
    _show_assertion_groups(screen, suite)
    screen.paragraph(wording.observations(suite))
    for failure in findings.failures(suite):
        _show_failure(screen, failure)
    refused = [f"{case}: {findings.describe_refusal(each)}" for case, each in findings.refusals(suite)]
    screen.section(labels.TITLE, _truncate(labels.list_labelled(suite)))
    screen.section("Refused tools", refused)
    screen.section("Errors, not scored", _truncate(findings.errors(suite)), "yellow")
    screen.section("Notes on trials", _truncate(findings.trial_notes(suite)))
    screen.section("Skipped as invalid", findings.skipped(suite), "yellow")


def _truncate(lines: list[str]) -> list[str]:
    """Messages that differ only in a detail, such as a request's id, would otherwise fill the screen."""
    if len(lines) <= _MOST_MESSAGES + 1:
        return lines
    return [*lines[:_MOST_MESSAGES], f"{len(lines) - _MOST_MESSAGES:,} more are in the report."]


def _show_assertion_groups(screen: Screen, suite: SuiteResult) -> None:
    for comparison in suite.comparisons:
        lines = [
            f"{title}: {join_names([f'{each.case}/{each.id}' for each in effects], _MOST_ASSERTIONS)}"
            for title, effects in wording.group_assertions(comparison).items()
        ]
        screen.section(f"Assertions, against {comparison.against}", lines)


def _show_failure(screen: Screen, failure: findings.Failure) -> None:
    screen.heading(f"{case_label(failure.case)}: {failure.summary}", STYLES[failure.case.status])
    screen.say(str(failure.case.source), "dim", margin="  ")
    for assertion in failure.assertions:
        screen.say(clip(assertion.title, _LONGEST_QUOTE), margin="  - ")
        if assertion.reason:
            screen.say(clip(assertion.reason, _LONGEST_QUOTE), margin="    ")
        if assertion.evidence.strip():
            screen.say(clip(assertion.evidence.strip("\n"), _LONGEST_QUOTE), "dim", margin="    | ")
            if not assertion.verified:
                screen.say(f"({wording.UNVERIFIED})", "yellow", margin="    ")
