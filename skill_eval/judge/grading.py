"""From the criteria of a trial to their grades."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.errors import FatalError, TrialError
from skill_eval.judge.judge_input import JudgeInput, ask_with_fallback, build_judge_input
from skill_eval.judge.prompt import Verdict, build_request
from skill_eval.judge.request import ModelClient
from skill_eval.judge.skill_criteria import SkillUnderTest
from skill_eval.judge.skill_evidence import build_skill_input
from skill_eval.models.assertion import Criterion, join_wording
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Grade
from skill_eval.system.file_names import is_named
from skill_eval.system.text import shorten

_USE_A_CHECK = "Test that file with a check, such as a command."
_NAME_THE_FILE = (
    'Name the file that it needs in the criterion, give the facts as its "context", or use a check.'
)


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
        grade = partial(grade_criteria, group.criteria, client=client, model=model, spend=spend)
        given, shown = ask_with_fallback(group.judge_input, grade)
        grades.update(zip(group.criteria, given, strict=True))
        notes += shown.notes
    return Judgement([grades[criterion] for criterion in criteria], tuple(dict.fromkeys(notes)))


def group_criteria(criteria: Sequence[Criterion], context: CheckContext) -> list[CriteriaGroup]:
    """Puts each criterion in one group, with what the judge is shown for it. Asks no model."""
    suite = context.suite
    # The suite's skill decides, so that a criterion is read alike under every variant.
    tested = SkillUnderTest((suite and suite.skill) or context.config.skill, suite)
    about_skill = tuple(filter(tested.is_subject_of, criteria))
    about_work = tuple(criterion for criterion in criteria if criterion not in about_skill)
    groups = []
    if about_work:
        judge_input = build_judge_input(context, join_wording(about_work))
        groups.append(CriteriaGroup(about_work, judge_input))
    if about_skill:
        installed = SkillUnderTest(context.config.skill or tested.skill, suite)
        judge_input = build_skill_input(context, installed, join_wording(about_skill))
        groups.append(CriteriaGroup(about_skill, judge_input))
    return groups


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
    grades: dict[int, Grade] = {}
    for name, asked in by_model.items():
        verdicts = client.ask(build_request(list(asked.values()), judge_input, name), spend)
        for index, verdict in zip(asked, verdicts, strict=True):
            grades[index] = _grade(asked[index], verdict, judge_input)

        unverified = [index for index in asked if grades[index].is_unverified_pass]
        if not unverified:
            continue
        request = build_request(
            [asked[index] for index in unverified], judge_input, name, after_bad_quote=True
        )
        try:
            verdicts = client.ask(request, spend)
        except FatalError:
            raise
        except TrialError:
            continue  # The first verdicts stand, and reports mark them.
        for index, verdict in zip(unverified, verdicts, strict=True):
            grades[index] = _grade(asked[index], verdict, judge_input)
    return [grades[index] for index in range(len(criteria))]


def _grade(criterion: Criterion, verdict: Verdict, judge_input: JudgeInput) -> Grade:
    verified = judge_input.contains_quote(verdict.evidence)
    outcome: dict[str, Any] = {"passed": verdict.passed, "score": verdict.score if criterion.scaled else None}
    # A verdict on what the judge was not shown is the harness's fault, and no measurement.
    if gap := _describe_gap(criterion, verdict, judge_input, verified=verified):
        error = (
            f'The judge was not shown enough to grade "{shorten(criterion.label, 80, inline=True)}". {gap}'
        )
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


def _describe_gap(
    criterion: Criterion, verdict: Verdict, judge_input: JudgeInput, *, verified: bool
) -> str | None:
    """What the verdict needed and the judge did not get, and what the author can do. None if it had enough."""
    named = [file for file in judge_input.unread if is_named(file.path, criterion.wording)]
    if verdict.not_shown:
        sentences = []
        if reason := verdict.reason.strip():
            sentences.append(f'It says: "{shorten(reason, 400, inline=True)}"')
        if unread := named or judge_input.unread:
            sentences.append(f"It could not read: {join_names(map(str, unread))}.")
        if named:
            sentences.append(_USE_A_CHECK)
        else:
            sentences.append(_NAME_THE_FILE)
        if not (named or judge_input.skill_reference):
            sentences.append('If it is about the skill itself, add "about_skill: true" to it.')
        return " ".join(sentences)
    if verdict.not_shown is None:
        # The judge did not say, so a failure is not trusted while a document is missing from its record.
        documents = [file for file in judge_input.unread if not (file.is_opaque or file.is_cut)]
        unread = named or ([] if verdict.passed else documents)
        if unread:
            files = join_names(map(str, unread))
            return f"The verdict rests on a file that the judge could not read: {files}. {_USE_A_CHECK}"
    if judge_input.output_cut and not (verdict.evidence.strip() and verified):
        return (
            "The verdict rests on an absence, and part of the agent's output was too long to show to the judge. "
            "Have the output written to a file, and test that with a check."
        )
    return None
