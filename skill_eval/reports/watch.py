"""What `--watch` prints: the whole result once, and after each edit only what it changed."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal, TextIO

from skill_eval.analysis.flips import CaseChange, find_changes
from skill_eval.english import join_names, pluralize
from skill_eval.errors import SkillEvalError
from skill_eval.models.document import shown
from skill_eval.models.results import Outcome, Results, SuiteResult
from skill_eval.models.trial import Trial
from skill_eval.reports import figures, findings, routing, run_summary, targets, terminal, wording
from skill_eval.reports.console import STYLES, write_line
from skill_eval.reports.headline import result_line
from skill_eval.reports.names import LOCAL
from skill_eval.reports.progress import TerminalProgress
from skill_eval.reports.screen import Screen
from skill_eval.reports.text import one_line, start_of

_MOST_NAMED = 5
_MOST_LINES = 20
WAITING = "Watching for edits. Ctrl-C stops."


class WatchDisplay:
    def __init__(self, stream: TextIO, error_stream: TextIO, *, verbose: bool = False) -> None:
        self._stream = stream
        self._error_stream = error_stream
        self._screen = Screen(stream)
        self._verbose = verbose
        self._last: Results | None = None
        self._has_unknown_cost = False
        self._notes: set[str] = set()
        self._last_remark = ""

    def progress(self) -> TerminalProgress:
        return _RerunProgress(
            self._error_stream, self._notes, is_first=self._last is None, verbose=self._verbose
        )

    def start(self, edits: Sequence[Path]) -> None:
        self._last_remark = ""
        if edits:
            self._screen.heading(f"{datetime.now():%H:%M:%S} Changed: {_name_files(edits)}")

    def nothing_affected(self, edits: Sequence[Path]) -> None:
        if edits:
            self._remark(f"The change to {_name_files(edits)} affects no trial.")

    def pass_over(self, files: Sequence[Path]) -> None:
        self._remark(
            f"{_name_files(files)} changes whenever the evals run, so it does not start another run. "
            "If a script writes there, have it write to the workspace. If that was you, save again."
        )

    def wait_for_folder(self, out: Path) -> None:
        self._remark(f"Waiting for another skill-eval, which is using {out}.")

    def refuse(self, error: SkillEvalError) -> None:
        self._remark(f"{error}\nFix that and save, and the evals run again. Ctrl-C stops.")

    def _remark(self, text: str) -> None:
        """Never twice in a row: a log of our own output, kept beside the evals, would grow for ever."""
        if text != self._last_remark:
            write_line(f"\n{text}", self._error_stream)
        self._last_remark = text

    def show(self, results: Results, out: Path, messages: Sequence[str]) -> None:
        for message in messages:
            if self._last is None or message.startswith("warning: "):
                write_line(message, self._stream)
        if self._last is None or self._verbose or results.interrupted:
            terminal.show(results, out, self._stream, verbose=self._verbose)
        else:
            self._show_changes(find_changes(self._last, results), results)
        self._last = results
        self._has_unknown_cost |= results.totals.cost_usd is None

    def _show_changes(self, changes: Sequence[CaseChange], results: Results) -> None:
        screen = self._screen
        flips = [each for each in changes if each.before != each.after]
        screen.heading("Flipped" if flips else "No case flipped.")
        for change in flips[:_MOST_LINES]:
            screen.say(_describe_flip(change), STYLES.get(change.after or "", ""), margin="  ")
        if flips[_MOST_LINES:]:
            screen.say(f"and {len(flips) - _MOST_LINES:,} more", margin="  ")
        fixed = [
            f"{each.suite}/{each.case}: {start_of(text, 200)}"
            for each in changes
            for text in each.now_holding
        ]
        screen.section("Now met", fixed[:_MOST_LINES])

        affected = _narrow(results, changes)
        if results.targets and not routing.is_trigger_run(results):
            # A case that was removed changes its skill's lift too.
            changed = {each.suite for each in changes}
            if skills := {suite.own_name for suite in results.suites if suite.name in changed}:
                targets.show_table(results, LOCAL, screen, only=skills)
        elif any(suite.comparisons for suite in affected):
            screen.table(run_summary.skills_table(affected, LOCAL))
        terminal.show_evidence(results, run_summary.list_failures(affected), screen)
        errors = findings.errors(*affected, name=LOCAL.place)
        screen.section("Errors, not scored", errors[:_MOST_LINES], "yellow")
        screen.section("Skipped as invalid", run_summary.list_skipped(results.suites)[:_MOST_LINES], "yellow")
        screen.paragraph(_list_unchanged_failures(results, changes))
        screen.paragraph(wording.caveats(results), "yellow")
        totals = results.totals
        made = pluralize(totals.trials - totals.reused, "new attempt")
        screen.paragraph(
            [
                f"{wording.cases_run(totals)}, {made}, {totals.reused:,} reused, {figures.seconds(results.duration_s)}"
            ]
        )
        screen.say(result_line(results), f"bold {STYLES[results.status]}")

    def account(self, run_usd: float, total_usd: float, limit_usd: float | None) -> None:
        limit = f", of --max-cost {figures.dollars(limit_usd)}" if limit_usd else ""
        spent = f"Spent {figures.dollars(run_usd)} on this run and {figures.dollars(total_usd)} in all{limit}"
        self._screen.say(f"{spent}{self._unknown_costs()}.")

    def wait(self) -> None:
        self._screen.say(WAITING, "dim")

    def stop(self, total_usd: float, *, over_budget: bool) -> None:
        if over_budget:
            self._screen.paragraph(
                ["Stopped watching, since --max-cost was reached. Start again to spend more."]
            )
        else:
            self._screen.paragraph(
                [f"Stopped watching. Spent {figures.dollars(total_usd)} in all{self._unknown_costs()}."]
            )

    def _unknown_costs(self) -> str:
        return ", besides calls whose cost is unknown" if self._has_unknown_cost else ""


class _RerunProgress(TerminalProgress):
    """Says each note once in a session, and after the first run nothing of a trial that was only reused."""

    def __init__(self, stream: TextIO, notes: set[str], *, is_first: bool, verbose: bool) -> None:
        super().__init__(stream, verbose=verbose)
        self._notes = notes
        self._is_first = is_first

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            super().note(text)

    def finished(self, label: str, trial: Trial, outcome: Outcome | Literal["done"]) -> None:
        if trial.reused and not self._is_first:
            self.planned(-1)
        else:
            super().finished(label, trial, outcome)


def _name_files(paths: Sequence[Path]) -> str:
    return one_line(join_names([shown(path).as_posix() for path in paths], _MOST_NAMED))


def _describe_flip(change: CaseChange) -> str:
    name = one_line(f"{change.suite}/{change.case}")
    if change.before is None:
        return f"{name}: new, {change.after}"
    return f"{name}: {change.before} → {change.after or 'removed'}"


def _narrow(results: Results, changes: Sequence[CaseChange]) -> list[SuiteResult]:
    """The suites with a change, each with only its cases that changed."""
    changed = {(each.suite, each.case) for each in changes}
    suites = []
    for suite in results.suites:
        if cases := tuple(case for case in suite.cases if (suite.name, case.id) in changed):
            suites.append(suite.model_copy(update={"cases": cases}))
    return suites


def _list_unchanged_failures(results: Results, changes: Sequence[CaseChange]) -> list[str]:
    changed = {(each.suite, each.case) for each in changes}
    lines = []
    for status, title in (("failed", "Still failing"), ("error", "Still not scored")):
        names = []
        for suite in results.suites:
            unchanged = [case for case in suite.cases if (suite.name, case.id) not in changed]
            names += [one_line(f"{suite.name}/{case.id}") for case in unchanged if case.status == status]
        if names:
            lines.append(f"{title}: {join_names(names, _MOST_NAMED)}.")
    return lines
