"""The deterministic checks: one function for each specification in `domain/checks.py`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from skill_eval import logs
from skill_eval.checks import command, files, json, network, output, tools
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.specs import Check
from skill_eval.errors import CancelledError, TrialError
from skill_eval.formats.comet.scorecards import scorecard
from skill_eval.formats.comet.validation import validation_scripts
from skill_eval.models.trial import Grade

CHECKS: dict[str, Callable[[Any, CheckContext], CheckResult]] = {
    "output_contains": output.output_contains,
    "output_not_contains": output.output_not_contains,
    "output_matches": output.output_matches,
    "output_set": output.output_set,
    "output_length": output.output_length,
    "agent_exits_ok": output.agent_exits_ok,
    "file_exists": files.file_exists,
    "file_contains": files.file_contains,
    "file_matches": files.file_matches,
    "unchanged": files.unchanged,
    "json_schema": json.json_schema,
    "json_value": json.json_value,
    "command": command.command,
    "tool_used": tools.tool_used,
    "tool_not_used": tools.tool_not_used,
    "tool_order": tools.tool_order,
    "http": network.http,
    "tcp": network.tcp,
    "validation_scripts": validation_scripts,
    "scorecard": scorecard,
}

# Checks that only look come first, so that they see the workspace as the agent left it.
_STAGES = {"command": 1, "validation_scripts": 1, "http": 1, "tcp": 1, "scorecard": 2}


def run_checks(checks: Sequence[Check], evidence: CheckContext) -> list[Grade]:
    """One grade for each check, in the order given. A check that breaks gives a grade with an `error`."""
    grades: dict[int, Grade] = {}
    for index, check in sorted(enumerate(checks), key=lambda entry: _STAGES.get(entry[1].type, 0)):
        grades[index] = _grade(check, replace(evidence, earlier=(*evidence.earlier, *grades.values())))
    return [grades[index] for index in sorted(grades)]


def _grade(check: Check, evidence: CheckContext) -> Grade:
    try:
        outcome = vars(CHECKS[check.type](check, evidence))
        if evidence.site and check.needs_workspace:
            evidence.site.confirm()
        if check.type == "scorecard" and any(grade.timed_out for grade in evidence.earlier):
            outcome = outcome | {"timed_out": True}  # It adds up the verdicts before it.
    except CancelledError:
        raise
    except TrialError as error:
        outcome = {"passed": None, "error": str(error), "error_cause": error.cause}
    except Exception as error:  # Whatever broke, the attempt is paid for and its other checks still count.
        message = f"the check broke: {error!r}. Please report this. {logs.save_traceback(error)}"
        outcome = {"passed": None, "error": message, "error_cause": "harness"}
    return Grade(id=check.id, text=check.label, weight=check.weight, compared=check.compared, **outcome)
