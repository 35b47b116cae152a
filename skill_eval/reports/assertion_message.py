"""The message of `Results.assert_passed`: why a run did not pass, for a test's output."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.english import pluralize
from skill_eval.models.results import CaseResult, Results, SuiteResult
from skill_eval.reports import eval_changes, findings
from skill_eval.reports.names import case_title
from skill_eval.reports.text import clip, one_line

_MOST_SUITES = 10
_MOST_CASES = 10
_MOST_ASSERTIONS = 5
_LONGEST_LINE = 400


def render(results: Results, folder: Path | None) -> str:
    lines = [_opening(results), *map(_quote, results.notes[:_MOST_CASES])]
    weakening = eval_changes.list_changes(results.eval_changes, only_weakening=True)
    lines += map(_quote, weakening[:_MOST_CASES])
    # Failed suites come first, so that a long list never cuts them for inconclusive ones.
    suites = [suite for suite in results.suites if suite.status != "passed"]
    suites.sort(key=lambda suite: suite.status != "failed")
    for suite in suites[:_MOST_SUITES]:
        lines += ["", *_suite(suite)]
    lines += _rest(suites, _MOST_SUITES, "suite", "")
    if folder:
        report = folder / "report.html"
        lines += [
            "",
            f"Report: {report}" if report.is_file() else f"For a report: skill-eval report {folder}",
        ]
    return "\n".join(lines)


def _opening(results: Results) -> str:
    if results.interrupted:
        return "The run did not finish, so it has no verdict. Run it again."
    if results.status == "inconclusive":
        return "The evals are inconclusive: they show neither a pass nor a failure of the skill."
    return "The evals failed."


def _suite(suite: SuiteResult) -> Iterator[str]:
    yield f"{_quote(suite.name)}: {suite.status}. {one_line(suite.headline)}"
    for comparison in suite.comparisons:
        yield f"  {_quote(comparison.sentence)}"
    failures = findings.failures(suite)
    for failure in failures[:_MOST_CASES]:
        name = _quote(f"{suite.name}/{failure.case.id} ({failure.case.source})")
        title = case_title(failure.case.id, failure.case.id, failure.case.prompt)
        yield f"  {name}: {failure.summary}" + (f". Prompt: {title}" if title else "")
        for assertion in failure.assertions[:_MOST_ASSERTIONS]:
            yield f"    {_quote(assertion.statement)}"
            if assertion.reason:
                yield f"      Reason: {_quote(assertion.reason)}"
            if assertion.evidence:
                label = "Evidence" if assertion.verified else "Evidence (not found in the transcript)"
                yield f"      {label}: {_quote(assertion.evidence)}"
        yield from _rest(failure.assertions, _MOST_ASSERTIONS, "assertion", "    ")
        if output := _failed_output(failure.case, suite.subject):
            yield f"    Output: {_quote(output)}"
    yield from _rest(failures, _MOST_CASES, "case", "  ")
    if errors := findings.errors(suite):
        yield "  Errors, which count as neither a pass nor a failure:"
        for error in errors[:_MOST_CASES]:
            yield f"    {_quote(error)}"
        yield from _rest(errors, _MOST_CASES, "error", "    ")


def _failed_output(case: CaseResult, subject: str) -> str | None:
    for trial in case.trials:
        if trial.variant == subject and trial.status == "failed":
            return trial.output
    return None


def _rest(entries: Sequence[object], shown: int, noun: str, indent: str) -> Iterator[str]:
    if len(entries) > shown:
        yield f"{indent}and {pluralize(len(entries) - shown, f'more {noun}')}"


def _quote(text: str) -> str:
    return clip(one_line(text), _LONGEST_LINE)
