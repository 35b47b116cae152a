"""The judge: a separate Claude call that holds criteria against the record of a trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from skill_eval.domain.assertion import Criterion
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import Grade
from skill_eval.domain.words import listed
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.judging.dossier import Dossier, compile_dossier
from skill_eval.grading.judging.exhibits import Unread
from skill_eval.grading.judging.question import Verdict, question
from skill_eval.llm.base import Claude


@dataclass(frozen=True)
class Judgement:
    grades: list[Grade]
    """One for each criterion, in the order given."""
    notes: tuple[str, ...] = ()
    """What the judge was not shown."""


def judge(
    criteria: Sequence[Criterion],
    evidence: Evidence,
    claude: Claude,
    model: str,
    spend: Callable[[Usage], None],
) -> Judgement:
    """One request for each judge model. Raises `TrialError` when no usable reply comes."""
    if not criteria:
        return Judgement([])
    dossier = compile_dossier(evidence, wanted="\n".join(map(_wording, criteria)))
    verdicts: dict[int, Verdict] = {}
    for name in dict.fromkeys(criterion.judge_model or model for criterion in criteria):
        asked = {place: each for place, each in enumerate(criteria) if (each.judge_model or model) == name}
        replies = claude.ask(question(list(asked.values()), dossier, name), spend)
        verdicts.update(zip(asked, replies, strict=True))
    return Judgement(
        [_grade(each, verdicts[place], dossier) for place, each in enumerate(criteria)], dossier.notes
    )


def _grade(criterion: Criterion, verdict: Verdict, dossier: Dossier) -> Grade:
    outcome: dict[str, Any] = {"passed": verdict.passed, "score": verdict.score if criterion.scaled else None}
    if unread := _unread_grounds(criterion, verdict, dossier):
        error = f"it rests on a file that the judge could not read: {listed(map(str, unread))}"
        outcome = {"passed": None, "error": error, "error_cause": "harness"}
    elif dossier.output_cut and not (verdict.evidence.strip() and dossier.holds(verdict.evidence)):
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
        verified=dossier.holds(verdict.evidence),
        **outcome,
    )


def _unread_grounds(criterion: Criterion, verdict: Verdict, dossier: Dossier) -> Sequence[Unread]:
    """The unread files that the verdict turns on."""
    named = [file for file in dossier.unread if PurePosixPath(file.path).name in _wording(criterion)]
    if verdict.needs_unread_file is not None:
        return (named or dossier.unread) if verdict.needs_unread_file else ()
    # The judge did not say, so a failure is not trusted while a document is missing from its record.
    return named or [file for file in dossier.unread if not file.is_opaque and not verdict.passed]


def _wording(criterion: Criterion) -> str:
    return f"{criterion.text}\n{criterion.context or ''}"
