"""What differs between two runs of the same evals, case by case."""

from dataclasses import dataclass

from skill_eval.models.results import CaseResult, Outcome, Results


@dataclass(frozen=True)
class CaseChange:
    """A case with a new attempt, verdict or status."""

    suite: str
    case: str
    before: Outcome | None
    """None for a new case."""
    after: Outcome | None
    """None for one that is gone."""
    now_holding: tuple[str, ...] = ()
    """The assertions that the subject missed before, and now meets in every trial."""


def find_changes(before: Results, after: Results) -> list[CaseChange]:
    earlier = {(suite.name, case.id): case for suite in before.suites for case in suite.cases}
    changes = []
    for suite in after.suites:
        for case in suite.cases:
            old = earlier.pop((suite.name, case.id), None)
            if old is None:
                changes.append(CaseChange(suite.name, case.id, None, case.status))
            elif _describe(old) != _describe(case):
                held_before, held = _held(old, suite.subject), _held(case, suite.subject)
                fixed = tuple(text for text in held if held[text] and held_before.get(text) is False)
                changes.append(CaseChange(suite.name, case.id, old.status, case.status, fixed))
    return changes + [CaseChange(suite, case, old.status, None) for (suite, case), old in earlier.items()]


def _describe(case: CaseResult) -> object:
    """Without what differs merely because a trial was reused."""
    trials = []
    for trial in case.trials:
        verdicts = [(grade.text, grade.passed, grade.score, grade.reason) for grade in trial.assertions]
        trials.append((trial.variant, trial.status, trial.duration_s, trial.output, trial.error, verdicts))
    return case.status, trials


def _held(case: CaseResult, subject: str) -> dict[str, bool]:
    held: dict[str, bool] = {}
    for trial in case.trials:
        if trial.variant == subject and trial.status != "error":
            for grade in trial.assertions:
                held[grade.text] = held.get(grade.text, True) and bool(grade.passed)
    return held
