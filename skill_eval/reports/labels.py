"""What reports say of labelled verdicts, and what `label` says of the one that it has made."""

from collections.abc import Iterator

from skill_eval.models.results import CaseResult, Results, SuiteResult, TrialResult
from skill_eval.models.trial import TrialId
from skill_eval.reports import figures
from skill_eval.reports.text import clip, one_line
from skill_eval.reports.trial_names import plain_name

TITLE = "Labelled verdicts"


def list_labelled(*suites: SuiteResult) -> list[str]:
    """One line for each labelled verdict, those that a label changed first."""
    found: list[tuple[bool, str]] = []
    for suite in suites:
        for case in suite.cases:
            found += _labelled_in(case, suite)
    return [line for _, line in sorted(found, key=lambda each: not each[0])]


def list_labelled_in(case: CaseResult, suite: SuiteResult) -> list[str]:
    return [line for _, line in _labelled_in(case, suite)]


def _labelled_in(case: CaseResult, suite: SuiteResult) -> Iterator[tuple[bool, str]]:
    for trial in case.trials:
        for grade in trial.assertions:
            if grade.label:
                name = plain_name(suite.name, case.id, trial.variant, trial.index)
                yield grade.label.changed, f'{name} {grade.id} "{clip(grade.text, 200)}": {grade.reason}'


def describe_labelling(trial_id: TrialId, assertion_id: str, before: Results, after: Results) -> list[str]:
    old_suite, old_case, old_trial = _find(trial_id, before)
    suite, case, trial = _find(trial_id, after)
    grade = next(each for each in trial.assertions if each.id == assertion_id)
    lines = [
        one_line(grade.reason),
        f"  Criterion: {grade.id}, {clip(one_line(grade.text), 200)}",
        f"  Trial: {one_line(plain_name(*trial_id))}, which the page calls Trial {trial.index + 1}",
    ]
    pairs = {
        "The trial": (old_trial.status, trial.status),
        "The case": (old_case.status, case.status),
        "The suite's pass rate": (figures.percent(old_suite.pass_rate), figures.percent(suite.pass_rate)),
    }
    for old, new in zip(old_suite.comparisons, suite.comparisons, strict=False):
        pairs[f"The comparison with {one_line(new.against)}"] = (old.verdict, new.verdict)
    pairs["The gate"] = (old_suite.status, suite.status)
    for subject, (was, now) in pairs.items():
        if was != now:
            lines.append(f"{subject} went from {was} to {now}.")
    if old_suite.status == suite.status:
        lines.append(f"The gate's status is still {suite.status}.")
    return lines


def _find(trial_id: TrialId, results: Results) -> tuple[SuiteResult, CaseResult, TrialResult]:
    suite = next(each for each in results.suites if each.name == trial_id.suite)
    case = next(each for each in suite.cases if each.id == trial_id.case)
    trial = next(each for each in case.trials if (each.variant, each.index) == trial_id[2:])
    return suite, case, trial
