"""Invalid and failed cases, as annotations on the lines of their eval files."""

from collections.abc import Iterable, Iterator

from skill_eval.analysis.misses import comparable_base
from skill_eval.github.workflow_commands import Annotation, Level
from skill_eval.models.base import Problem
from skill_eval.models.results import CaseResult, Results, SuiteResult
from skill_eval.reports import findings
from skill_eval.reports.names import full_case_label

_MOST_OF_A_LEVEL = 8
"""GitHub shows ten of each level for a step. Two are kept for the verdict and the comment's own warning."""


def annotate_problems(problems: Iterable[Problem]) -> list[Annotation]:
    return [Annotation(each.severity, each.message, source=each.source) for each in problems]


def annotate_results(results: Results) -> list[Annotation]:
    annotations: list[Annotation] = []
    for suite in results.suites:
        for case in suite.cases:
            annotations += _annotate_case(case, suite)
    return annotations


def limit_annotations(annotations: list[Annotation]) -> Iterator[Annotation]:
    shown: list[Annotation] = []
    for level in ("error", "warning", "notice"):
        shown += [each for each in annotations if each.level == level][:_MOST_OF_A_LEVEL]
    yield from shown
    if left_out := len(annotations) - len(shown):
        yield Annotation("notice", f"{left_out} more did not fit GitHub's limit on annotations. See the log.")


def _annotate_case(case: CaseResult, suite: SuiteResult) -> Iterator[Annotation]:
    label = full_case_label(suite, case)
    if case.status == "failed":
        lines = []
        for assertion in findings.failure(case, suite.subject, comparable_base(suite)).assertions:
            lines += [assertion.statement, assertion.reason]
        message = "\n".join(filter(None, lines))
        level: Level = "warning" if suite.status == "passed" else "error"
        yield Annotation(level, message or "The case failed.", f"{label} failed", case.source)
    elif case.status == "error":
        errors = dict.fromkeys(
            findings.describe_error(trial) for trial in case.trials if trial.status == "error"
        )
        yield Annotation(
            "warning", "\n".join(errors) or "No trial was run.", f"{label} was not scored", case.source
        )
