"""The judge: a separate model call that grades the record of a trial against criteria."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import UnreadFile
from skill_eval.judge.judge_input import JudgeInput, build_judge_input
from skill_eval.judge.prompt import Verdict, build_request
from skill_eval.judge.request import ModelClient
from skill_eval.models.assertion import Criterion
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Grade


@dataclass(frozen=True)
class Judgement:
    grades: list[Grade]
    """One for each criterion, in the order given."""
    notes: tuple[str, ...] = ()
    """What the judge was not shown."""


@dataclass(frozen=True)
class CriteriaGroup:
    """Criteria that are judged on the same input."""

    criteria: tuple[Criterion, ...]
    judge_input: JudgeInput


def judge_criteria(
    criteria: Sequence[Criterion],
    context: CheckContext,
    client: ModelClient,
    model: str,
    spend: Callable[[Usage], None],
) -> Judgement:
    """Grades the criteria of one trial. Raises `TrialError` when no usable reply comes."""
    grades: dict[Criterion, Grade] = {}
    notes: list[str] = []
    for group in group_criteria(criteria, context):
        given = grade_criteria(group.criteria, group.judge_input, client, model, spend)
        grades.update(zip(group.criteria, given, strict=True))
        notes += group.judge_input.notes
    return Judgement([grades[criterion] for criterion in criteria], tuple(dict.fromkeys(notes)))


def group_criteria(criteria: Sequence[Criterion], context: CheckContext) -> list[CriteriaGroup]:
    """Puts each criterion in one group, with what the judge is shown for it. Asks no model."""
    if not criteria:
        return []
    judge_input = build_judge_input(context, wanted="\n".join(map(_wording, criteria)))
    return [CriteriaGroup(tuple(criteria), judge_input)]


def grade_criteria(
    criteria: Sequence[Criterion],
    judge_input: JudgeInput,
    client: ModelClient,
    model: str,
    spend: Callable[[Usage], None],
) -> list[Grade]:
    """One grade for each criterion, in their order. `model` grades those that name no judge of their own.

    Raises `TrialError` when no usable reply comes.
    """
    by_model: dict[str, dict[int, Criterion]] = {}
    for index, criterion in enumerate(criteria):
        by_model.setdefault(criterion.judge_model or model, {})[index] = criterion
    verdicts: dict[int, Verdict] = {}
    for name, asked in by_model.items():
        replies = client.ask(build_request(list(asked.values()), judge_input, name), spend)
        verdicts.update(zip(asked, replies, strict=True))
    return [_grade(criterion, verdicts[index], judge_input) for index, criterion in enumerate(criteria)]


def _grade(criterion: Criterion, verdict: Verdict, judge_input: JudgeInput) -> Grade:
    verified = judge_input.contains_quote(verdict.evidence)
    outcome: dict[str, Any] = {"passed": verdict.passed, "score": verdict.score if criterion.scaled else None}
    # A verdict on what the judge was not shown is the harness's fault, and no measurement.
    if unread := _unread_files_needed(criterion, verdict, judge_input):
        error = f"it rests on a file that the judge could not read: {join_names(map(str, unread))}"
        outcome = {"passed": None, "error": error, "error_cause": "harness"}
    elif judge_input.output_cut and not (verdict.evidence.strip() and verified):
        error = "it rests on an absence, and part of the agent's output was too long to show to the judge"
        outcome = {"passed": None, "error": error, "error_cause": "harness"}
    return Grade(
        id=criterion.id,
        text=criterion.label,
        weight=criterion.weight,
        compared=criterion.compared,
        judged=True,
        evidence=verdict.evidence,
        reason=verdict.reason,
        verified=verified,
        **outcome,
    )


def _unread_files_needed(
    criterion: Criterion, verdict: Verdict, judge_input: JudgeInput
) -> Sequence[UnreadFile]:
    """The unread files that the verdict depends on."""
    named = [file for file in judge_input.unread if PurePosixPath(file.path).name in _wording(criterion)]
    if verdict.needs_unread_file is False:
        return ()
    if verdict.needs_unread_file:
        return named or judge_input.unread
    # The judge did not say, so a failure is not trusted while a document is missing from its record.
    return named or [
        file for file in judge_input.unread if not (file.is_opaque or file.is_cut or verdict.passed)
    ]


def _wording(criterion: Criterion) -> str:
    return f"{criterion.text}\n{criterion.context or ''}"
