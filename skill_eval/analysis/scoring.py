"""One trial's score, credit and outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.analysis.statistics import at_least, weighted_mean
from skill_eval.models.results import TRIGGER, Outcome
from skill_eval.models.run import AssertionRecord, CaseRecord
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial import DID_NOT_COMPLETE, Attempt, Fault, Grade, Trial


@dataclass(frozen=True)
class Scored:
    """A trial that measured the skill."""

    trial: Trial
    attempt: Attempt
    grades: tuple[Grade, ...]
    score: float
    wrong_trigger: bool
    threshold: float

    @property
    def credit(self) -> float:
        return 0.0 if self.wrong_trigger else self.score

    @property
    def passed(self) -> bool:
        # `finished` is tested too, because a threshold of 0 would let a timeout pass.
        return self.attempt.transcript.finished and at_least(self.credit, self.threshold)

    @property
    def timed_out(self) -> bool:
        return self.attempt.transcript.ending == "timeout"

    @property
    def counted(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.weight]

    @property
    def refusals(self) -> list[ToolCall]:
        return [call for call in self.attempt.transcript.tool_calls if call.refused]

    @property
    def shows_trigger(self) -> bool:
        """False also where a skill that shares the prompt was loaded, which is neither a hit nor a miss."""
        if not self.attempt.transcript.finished or None in (
            self.trial.triggered,
            self.trial.expected_trigger,
        ):
            return False
        return self.wrong_trigger or self.trial.triggered == self.trial.expected_trigger

    @property
    def taken_by(self) -> str | None:
        """The skill that was loaded in place of the expected one."""
        loaded = self.attempt.transcript.skills_loaded
        if loaded and self.wrong_trigger and not self.trial.triggered:
            return loaded[0]
        return None

    @property
    def scorecard(self) -> float | None:
        if not self.attempt.transcript.finished:
            return None
        return next((grade.scorecard.weighted_score for grade in self.grades if grade.scorecard), None)


@dataclass(frozen=True)
class Unscored:
    """A trial in which something other than the skill broke."""

    trial: Trial
    fault: Fault


def trial_outcome(case: CaseRecord, trial: Trial) -> Outcome:
    return outcome_of(score_trial(case, trial))


def outcome_of(trial: Scored | Unscored) -> Outcome:
    if isinstance(trial, Unscored):
        return "error"
    return "passed" if trial.passed else "failed"


def score_trial(case: CaseRecord, trial: Trial) -> Scored | Unscored:
    if trial.fault or not trial.attempt:
        return Unscored(trial, trial.fault or Fault(message="No attempt was recorded."))
    finished = trial.attempt.transcript.finished
    grades = _grades(case, trial) if finished else _failed_grades(case, trial)
    if fault := _missing_verdict(grades):
        return Unscored(trial, fault)
    trigger_is_tested = finished and None not in (trial.triggered, trial.expected_trigger)
    wrong_trigger = (
        trigger_is_tested and trial.triggered != trial.expected_trigger and not sharer_loaded(case, trial)
    )
    return Scored(trial, trial.attempt, grades, weighted_score(grades), wrong_trigger, case.pass_threshold)


def sharer_loaded(case: CaseRecord, trial: Trial) -> str | None:
    """The skill that was loaded in place of the case's own, if it expects the same prompt."""
    loaded = trial.attempt.transcript.skills_loaded if trial.attempt else None
    if not loaded or trial.triggered:
        return None
    return loaded[0] if loaded[0] in case.shared_with else None


def weighted_score(grades: Sequence[Grade]) -> float:
    return weighted_mean(
        (bool(grade.passed) if grade.score is None else grade.score, grade.weight) for grade in grades
    )


def counted_assertions(case: CaseRecord, variant: str) -> list[AssertionRecord]:
    return [each for each in case.assertions_under(variant) if each.weight]


def _grades(case: CaseRecord, trial: Trial) -> tuple[Grade, ...]:
    """The trial's grades, of which at least one has weight."""
    if any(grade.weight for grade in trial.grades):
        return trial.grades
    ungraded = [
        Grade(id=each.id, text=each.label, passed=None, weight=each.weight, compared=each.compared)
        for each in counted_assertions(case, trial.variant)
    ]
    if ungraded:
        return (*ungraded, *trial.grades)
    return (_implied_grade(case, trial), *trial.grades)


def _failed_grades(case: CaseRecord, trial: Trial) -> tuple[Grade, ...]:
    failure = {"passed": False, "score": None, "reason": DID_NOT_COMPLETE, "error": None, "error_cause": None}
    return tuple(grade.model_copy(update=failure) for grade in _grades(case, trial))


def _implied_grade(case: CaseRecord, trial: Trial) -> Grade:
    """The one grade of a case with no assertion: its trigger, or else that the run completes."""
    if case.expect_skill is None:
        return Grade(id="completes", text="The run completes", passed=True)
    text = "The skill is loaded" if case.expect_skill else "The skill is not loaded"
    if trial.triggered is None or trial.expected_trigger is None:
        error = "Triggering is all that this case tests, and this variant cannot show it. Add an assertion."
        return Grade(id=TRIGGER, text=text, passed=None, error=error, error_cause="task")
    if other := sharer_loaded(case, trial):
        return Grade(
            id=TRIGGER, text=text, passed=True, reason=f"The agent loaded {other}, which has the same prompt."
        )
    reason = "The agent loaded the skill." if trial.triggered else "The agent did not load the skill."
    return Grade(id=TRIGGER, text=text, passed=trial.triggered == trial.expected_trigger, reason=reason)


def _missing_verdict(grades: Sequence[Grade]) -> Fault | None:
    for grade in grades:
        if grade.weight and (grade.error or grade.passed is None):
            message = grade.error or f'"{grade.text}" has no verdict. {grade.reason}'.strip()
            return Fault(message=message, cause=grade.error_cause or "harness")
    return None
