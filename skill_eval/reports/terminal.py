"""The result as printed when a run ends: a row for each skill, each failure, and the line that says why."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Results, SuiteResult
from skill_eval.reports import eval_changes, findings, labels, routing, run_summary, tables, targets, wording
from skill_eval.reports.console import STYLES
from skill_eval.reports.headline import result_line
from skill_eval.reports.names import LOCAL, VariantNames
from skill_eval.reports.run_summary import SuiteFailure
from skill_eval.reports.screen import LONGEST_QUOTE, Screen
from skill_eval.reports.text import clip, one_line
from skill_eval.reports.trial_names import out_option

_MOST_FAILURES = 10
_MOST_FAILURES_IN_A_PASS = 1
"""Of several skills that all passed, whose rows are the news."""
_MOST_ASSERTIONS = 3
_MOST_QUOTED_LINES = 5
_SHORT_QUOTE = 400
_MOST_NAMED = 5
_LONGEST_NAME = 100
_MOST_MESSAGES = 20
_MOST_MESSAGES_IN_A_PASS = 2
_KIND_PREFIXES = {"new": "Newly failing: ", "old": "Failed before too: ", "flaky": "Flaky: ", "failing": ""}


def show(
    results: Results, out: Path | None, stream: TextIO, *, verbose: bool = False, names: VariantNames = LOCAL
) -> None:
    _Report(results, Screen(stream), verbose, names).show(out)


def show_evidence(results: Results, failures: Sequence[SuiteFailure], screen: Screen) -> None:
    """Only these failures of the run."""
    _Report(results, screen, False, LOCAL).show_evidence(failures)


class _Report:
    def __init__(self, results: Results, screen: Screen, verbose: bool, names: VariantNames) -> None:
        self._results = results
        self._suites = run_summary.worst_first(results)
        self._screen = screen
        self._verbose = verbose
        self._names = names
        self._is_quiet = results.status == "passed" and len(results.suites) > 1

    def show(self, out: Path | None) -> None:
        results, screen = self._results, self._screen
        if self._verbose:
            for suite in results.suites:
                self._show_tables(suite)
        if routing.is_trigger_run(results):
            table, others = routing.table(results, self._names, whole=self._verbose)
            if table.rows:
                screen.table(table)
            screen.paragraph(filter(None, [others]))
        elif results.targets:
            targets.show_table(results, self._names, screen)
        elif self._suites:
            screen.table(run_summary.skills_table(self._suites, self._names))
        most = _MOST_MESSAGES if results.targets else _MOST_NAMED  # There they are the answer.
        screen.paragraph(self._cut(list(run_summary.describe_comparisons(results, self._names)), most))
        if len(self._suites) == 1 and not self._verbose and run_summary.has_too_many_variants(self._suites):
            screen.table(tables.variants(self._suites[0], self._names))
        self._show_failures()
        self._show_wrong_prompts()
        self._show_lists()
        self._show_suggestions()
        notes = self._cut(list(run_summary.describe_suites(results, self._names)), _MOST_NAMED)
        if evals := eval_changes.summarise(results, self._names.branch):
            notes.insert(0, evals)
        # A pass of many skills gets the advice only where a changed description makes it urgent.
        if (
            self._verbose
            or not self._is_quiet
            or any(gap.what == "description" for gap in results.not_tested)
        ):
            notes += eval_changes.explain_not_tested(results)
        screen.paragraph([*notes, *wording.run_notes(results)])
        screen.paragraph(wording.caveats(results), "yellow")
        if out is not None:
            self._point_to_show(out)
        screen.paragraph([", ".join(wording.run_facts(results))])
        colour = "yellow" if results.interrupted else STYLES[results.status]
        screen.say(result_line(results, self._names), f"bold {colour}")
        if out is not None:
            screen.path("Report: ", out / "report.html")

    def show_evidence(self, failures: Sequence[SuiteFailure]) -> None:
        for each in failures[:_MOST_FAILURES]:
            self._show_failure(each)
        self._name_failures(failures[_MOST_FAILURES:], follows_others=True)

    def _show_tables(self, suite: SuiteResult) -> None:
        screen, names = self._screen, self._names
        screen.heading(f"{suite.name}: {wording.verdict(suite)}", STYLES[suite.status])
        for sentence in filter(None, [*wording.lead(suite), suite.ranking_sentence]):
            screen.say(names.reword(sentence, suite))
        for table in [tables.cases(suite, names), *tables.details(suite, names)]:
            if table.rows:
                screen.table(table)
        for comparison in suite.comparisons:
            subject = names.in_sentence(comparison.subject, suite)
            against = names.in_sentence(comparison.against, suite)
            for title, effects in wording.group_assertions(comparison, subject, against).items():
                lines = [f"{suite.name}/{each.case}: {one_line(wording.effect(each))}" for each in effects]
                screen.section(f"Against {against}. {title}", lines)
        if len(self._suites) > 1:
            screen.paragraph(wording.triggering(suite))

    def _show_failures(self) -> None:
        # A wrong choice of skill has no evidence to show, so `_show_wrong_prompts` gives it one line.
        suites = [
            suite for suite in self._suites if not suite.triggers_only or suite.status == "inconclusive"
        ]
        failures = run_summary.list_failures([suite for suite in suites if not suite.triggers_only])
        detailed = failures if self._verbose else self._choose_failures(failures)
        not_passed = [suite for suite in suites if suite.status != "passed"]
        for position, suite in enumerate(suites):
            own = [each for each in detailed if each.suite is suite]
            if position < len(not_passed) and (self._verbose or position < _MOST_FAILURES):
                self._screen.heading(f"{suite.name}: {suite.status}", STYLES[suite.status])
                self._screen.say(clip(self._names.reword(suite.headline, suite), LONGEST_QUOTE))
            for each in own:
                self._show_failure(each)
        shown = {id(each) for each in detailed}
        self._name_failures([each for each in failures if id(each) not in shown], any(detailed))
        if detailed and any(suite.status == "failed" for suite in suites):
            option = f"--case {shlex.quote(one_line(detailed[0].name))}"
            advice = f"To run the failures again, add --failed. To run one case again, add its name, as in {option}"
            self._screen.paragraph([advice], "dim")

    def _point_to_show(self, out: Path) -> None:
        if self._is_quiet:
            return
        for suite in self._suites:
            for case in sorted(suite.cases, key=lambda case: case.status != "failed"):
                if case.status != "passed" and case.trials:
                    name = shlex.quote(one_line(f"{suite.name}/{case.id}"))
                    # With no name it shows the first failure too.
                    is_usable = len(name) <= _LONGEST_NAME and not name.startswith("-")
                    command = f"skill-eval show {name}" if is_usable else "skill-eval show"
                    self._screen.say_command(f"Read the transcript: {command}{out_option(out)}")
                    return

    def _show_wrong_prompts(self) -> None:
        lines = run_summary.take_turns(routing.list_wrong_prompts(self._suites))
        self._screen.section(routing.WRONG_TITLE, self._cut(lines, _MOST_FAILURES))
        if any(suite.triggers_only and suite.status == "failed" for suite in self._suites):
            self._screen.paragraph(routing.advise(self._results), "dim")

    def _choose_failures(self, failures: Sequence[SuiteFailure]) -> list[SuiteFailure]:
        """Those whose evidence is shown. Where a suite did not pass, the misses of the others would bury its own."""
        chosen = [each for each in failures if each.suite.status != "passed" or each.failure.is_new]
        if not chosen:
            chosen = [each for each in failures if each.failure.case.status != "passed"]
        return chosen[: _MOST_FAILURES_IN_A_PASS if self._is_quiet else _MOST_FAILURES]

    def _name_failures(self, failures: Sequence[SuiteFailure], follows_others: bool) -> None:
        failed = [each.name for each in failures if each.failure.case.status != "passed"]
        missed = [each.name for each in failures if each.failure.case.status == "passed"]
        sentences = []
        if failed:
            sentences.append(
                f"{'Also failed' if follows_others else 'Failed'}: {join_names(failed, _MOST_NAMED)}."
            )
        if missed:
            sentences.append(f"Passed, with misses: {join_names(missed, _MOST_NAMED)}.")
        if sentences:
            self._screen.paragraph([" ".join([*sentences, "The report and --verbose have the evidence."])])

    def _show_failure(self, found: SuiteFailure) -> None:
        screen, failure = self._screen, found.failure
        screen.heading(f"{found.label}: {failure.summary}", STYLES[failure.case.status])
        screen.say(str(failure.case.source), "dim", margin="  ")
        assertions = failure.assertions if self._verbose else failure.assertions[:_MOST_ASSERTIONS]
        longest = LONGEST_QUOTE if self._verbose else _SHORT_QUOTE
        for assertion in assertions:
            screen.say(
                _KIND_PREFIXES[assertion.kind] + clip(one_line(assertion.title), longest), margin="  - "
            )
            if assertion.reason.strip():
                screen.say(self._quote(assertion.reason, longest), margin="    ")
            if assertion.evidence.strip():
                screen.say(self._quote(assertion.evidence, longest), "dim", margin="    | ")
                if not assertion.verified:
                    screen.say(f"({wording.UNVERIFIED})", "yellow", margin="    ")
        if left_out := len(failure.assertions) - len(assertions):
            screen.say(f"and {pluralize(left_out, 'more assertion')}", margin="  - ")

    def _quote(self, text: str, longest: int) -> str:
        lines = clip(text.strip("\n"), longest).split("\n")
        if not self._verbose and len(lines) > _MOST_QUOTED_LINES:
            # As in `clip`, the middle goes.
            lines[2:-2] = ["[...]"]
        return "\n".join(lines)

    def _show_lists(self) -> None:
        suites, place = self._suites, self._names.place
        refusals = findings.refusals(*suites, name=place)
        refused = [f"{cases}: {findings.describe_refusal(each)}" for cases, each in refusals]
        changes = eval_changes.list_changes(self._results.eval_changes, only_weakening=not self._verbose)
        self._screen.section(eval_changes.TITLE, self._cut(changes, _MOST_MESSAGES))
        lists = [
            (labels.TITLE, labels.list_labelled(*suites), ""),
            ("Refused tools", refused, ""),
            ("Errors, not scored", findings.errors(*suites, name=place), "yellow"),
            ("Notes on trials", findings.trial_notes(*suites, name=place), ""),
            ("Skipped as invalid", run_summary.list_skipped(suites), "yellow"),
        ]
        most = _MOST_MESSAGES_IN_A_PASS if self._is_quiet else _MOST_MESSAGES
        for title, lines, style in lists:
            self._screen.section(title, self._cut(lines, most), style)

    def _show_suggestions(self) -> None:
        """Those that `--suggest` paid for. The ones that rules give repeat the failures above."""
        lines = []
        for suite in self._suites:
            lines += [
                f"{suite.name}: {one_line(each.text)}" for each in suite.suggestions if each.model_written
            ]
        self._screen.section("Suggestions, written by a model", self._cut(lines, _MOST_MESSAGES))
        if lines:
            self._screen.paragraph([wording.TRY_IMPROVE], "dim")

    def _cut(self, lines: list[str], most: int) -> list[str]:
        """Messages that differ only in a detail, such as a request's id, would otherwise fill the screen."""
        if self._verbose or len(lines) <= most + 1:
            return lines
        return [*lines[:most], f"{len(lines) - most:,} more are in the report."]
