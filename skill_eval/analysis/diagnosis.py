"""Each case and trial as a reader gets it, with a cause for whatever did not pass."""

from collections.abc import Collection, Sequence
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.analysis.cost import whole_usage
from skill_eval.analysis.scoring import Scored, Unscored, outcome_of
from skill_eval.analysis.statistics import rounded
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.models.results import (
    MAX_OUTPUT_CHARACTERS,
    CaseResult,
    Cause,
    Comparison,
    Outcome,
    Refusal,
    TrialResult,
)
from skill_eval.models.run import CaseRecord
from skill_eval.models.transcript import Transcript
from skill_eval.system.text import shorten

_PROMPT_CHARACTERS = 200

Harmed = Collection[tuple[str, str, str]]
"""The case, variant and id of each assertion that passes under a reference variant and not under this one."""


def case_results(
    scores: SuiteScores, comparisons: Sequence[Comparison], regressed_by_rule: Collection[str]
) -> list[CaseResult]:
    regressed = set(regressed_by_rule)
    harmed = set()
    for comparison in comparisons:
        if not scores.is_reference(comparison.against):
            continue
        regressed.update(comparison.broken_cases)
        for effect in comparison.effects:
            if effect.kind == "only_against":
                harmed.add((effect.case, scores.subject, effect.id))
    return [_case_result(scores, case, case.id in regressed, harmed) for case in scores.suite.cases]


def _case_result(scores: SuiteScores, case: CaseRecord, regressed: bool, harmed: Harmed) -> CaseResult:
    cell = scores.cells[case.id, scores.subject]
    passed = 0
    for each in cell.scored:
        if not each.wrong_trigger:
            passed += sum(bool(grade.passed) for grade in each.counted)
    return CaseResult(
        id=case.id,
        name=case.name,
        prompt=case.prompt.strip()[:_PROMPT_CHARACTERS],
        status=cell.status,
        score=rounded(cell.credit),
        source=case.source,
        category=case.category,
        required=case.required,
        passed=passed,
        total=sum(len(each.counted) for each in cell.scored),
        flaky=cell.flaky,
        regressed=regressed,
        previous_status=_previous_status(scores, cell),
        trials=tuple(_trial_result(trial, harmed) for each in scores.row(case) for trial in each.trials),
    )


def _previous_status(scores: SuiteScores, cell: CaseScores) -> Outcome | None:
    """Only if it differs. It was read from a file that anyone may have edited."""
    previous = scores.suite.previous.get(cell.case.id)
    for status in ("passed", "failed", "error"):
        if status == previous and status != cell.status:
            return status
    return None


def _trial_result(outcome: Scored | Unscored, harmed: Harmed) -> TrialResult:
    trial = outcome.trial
    usage = whole_usage(trial)
    fields: dict[str, Any] = {}
    if isinstance(outcome, Scored):
        fields.update(
            score=rounded(outcome.score),
            credit=rounded(outcome.credit),
            wrong_trigger=outcome.wrong_trigger,
            taken_by=outcome.taken_by,
            assertions=outcome.grades,
        )
    else:
        fields.update(score=None, credit=None, error=outcome.fault.message, assertions=trial.grades)
    if attempt := trial.attempt:
        fields.update(
            model=attempt.transcript.model or None,
            user_cost_usd=rounded(attempt.user_usage.cost_usd) if attempt.user_usage else None,
            duration_s=rounded(attempt.duration_s, 3),
            ending=attempt.transcript.ending,
            conversation_end=attempt.transcript.conversation_end,
            refusals=refusals(attempt.transcript),
            # A trial's secrets are masked before it gets here, so the cut cannot leave part of one.
            output=shorten(attempt.transcript.output, MAX_OUTPUT_CHARACTERS),
        )
    result = TrialResult(
        variant=trial.variant,
        index=trial.index,
        status=outcome_of(outcome),
        triggered=trial.triggered,
        reused=trial.reused,
        cause=_cause(outcome, harmed),
        cost_usd=rounded(usage.cost_usd),
        tokens=usage.tokens,
        notes=trial.notes,
        **fields,
    )
    return result.with_transcript(attempt.transcript) if attempt else result


def refusals(transcript: Transcript) -> tuple[Refusal, ...]:
    """Each refused call, once."""
    calls = {tool_rules.describe(call): call for call in transcript.tool_calls if call.refused}
    return tuple(
        Refusal(call=name, allow_with=call.allow_with, advice=call.advice) for name, call in calls.items()
    )


def _cause(outcome: Scored | Unscored, harmed: Harmed) -> Cause | None:
    if isinstance(outcome, Unscored):
        return outcome.fault.cause
    if outcome.passed:
        return None
    # No grant would have saved a trial with the wrong trigger, unless loading the skill was what was refused.
    if any(call.about_skill or not outcome.wrong_trigger for call in outcome.refusals):
        return "task"
    if outcome.wrong_trigger:
        return "workflow"
    for grade in outcome.counted:
        if not grade.passed and (outcome.trial.case, outcome.trial.variant, grade.id) in harmed:
            return "workflow"
    return "model"
