"""The deterministic checks: one function for each specification in `domain/checks.py`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from skill_eval.domain.checks import Check
from skill_eval.domain.trial import Grade
from skill_eval.errors import TrialError
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding

CHECKS: dict[str, Callable[[Any, Evidence], Finding]] = {}


def run_checks(checks: Sequence[Check], evidence: Evidence) -> list[Grade]:
    """One grade for each check, in the order given. A check that breaks gives a grade with an `error`."""
    grades: dict[int, Grade] = {}
    for index, check in sorted(enumerate(checks), key=lambda entry: entry[1].type == "scorecard"):
        grades[index] = _grade(check, replace(evidence, earlier=(*evidence.earlier, *grades.values())))
    return [grades[index] for index in sorted(grades)]


def _grade(check: Check, evidence: Evidence) -> Grade:
    blank = Grade(id=check.id, text=check.label, passed=None, weight=check.weight, compared=check.compared)
    try:
        return blank.model_copy(update=vars(CHECKS[check.type](check, evidence)))
    except TrialError as error:
        return blank.model_copy(update={"error": str(error), "error_cause": error.cause})
