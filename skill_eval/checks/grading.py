"""Runs a trial's checks, in the order that keeps them from disturbing each other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from skill_eval import logs
from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.errors import CancelledError, TrialError
from skill_eval.models.trial import Grade


def run_checks(checks: Sequence[Check], context: CheckContext) -> list[Grade]:
    """One grade for each check, in the order given. A check that breaks gives a grade with an `error`."""
    grades: dict[int, Grade] = {}
    # Checks that only look come first, so that they see the workspace as the agent left it.
    order = sorted(enumerate(checks), key=lambda entry: (entry[1].reads_grades, entry[1].changes_workspace))
    for index, check in order:
        earlier = (*context.earlier, *grades.values())
        grades[index] = _grade(
            check, replace(context, earlier=earlier, offers_workspace=check.needs_workspace)
        )
    return [grades[index] for index in sorted(grades)]


def _grade(check: Check, context: CheckContext) -> Grade:
    labels: dict[str, Any] = {
        "id": check.id,
        "text": check.label,
        "weight": check.weight,
        "compared": check.compared,
    }
    try:
        return Grade(**labels, **vars(_evaluate(check, context)))
    except CancelledError:
        raise
    except TrialError as error:
        return Grade(**labels, passed=None, error=str(error), error_cause=error.cause)
    except (Exception, SystemExit) as error:
        # Whatever broke, the attempt is paid for and its other checks still count.
        message = f"the check broke: {logs.redact(repr(error))}. {logs.save_traceback(error)}"
        return Grade(**labels, passed=None, error=message, error_cause="harness")


def _evaluate(check: Check, context: CheckContext) -> CheckResult:
    answer = check.evaluate(context)
    result = answer if isinstance(answer, CheckResult) else CheckResult(answer)
    if result.passed not in (True, False):
        raise TrialError(
            f"{type(check).__name__}.evaluate gave {result.passed!r:.60}. Make it return True, False or a CheckResult"
        )
    if context.trial_env and check.needs_workspace:
        context.trial_env.confirm()
    if check.reads_grades and any(grade.timed_out for grade in context.earlier):
        return replace(result, timed_out=True)
    return result
