"""Grades one attempt, running only the assertions that have no grade yet, and builds the trial."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext
from skill_eval.checks.grading import run_checks
from skill_eval.errors import FatalError, OverBudgetError, SilentApiError, TrialError
from skill_eval.judge.client import ModelClient
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import FORMAT, FrozenModel
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import DID_NOT_COMPLETE, Attempt, Fault, Grade, Trial
from skill_eval.runner import fairness
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.store import Store
from skill_eval.system.redaction import MASK
from skill_eval.workspace.factory import Workspace


class CachedGrade(FrozenModel):
    grade: Grade
    usage: Usage | None = None
    """Its share of the judge's request."""
    notes: tuple[str, ...] = ()


class GradedAttempt(FrozenModel):
    format: int = FORMAT
    attempt: Attempt
    made_at: float | None = None
    entries: dict[str, CachedGrade] = {}
    """By grade key. A grade that is an error is never stored."""

    @classmethod
    def of(cls, trial: Trial) -> Self | None:
        if not trial.attempt:
            return None
        valid = [grade for grade in trial.grades if grade.error is None and grade.id in trial.grade_keys]
        share = _split_usage(trial.judge_usage, sum(grade.judged for grade in valid))
        entries = {}
        for grade in valid:
            key = trial.grade_keys[grade.id]
            if grade.judged:
                entries[key] = CachedGrade(grade=grade, usage=share, notes=trial.notes)
            else:
                entries[key] = CachedGrade(grade=grade)
        return cls(attempt=trial.attempt, entries=entries)

    def missing(self, planned: PlannedTrial) -> list[Assertion]:
        if not self.attempt.transcript.finished:
            return []
        return [each for each in planned.assertions if planned.grade_keys[each.id] not in self.entries]

    def cached_grades(self, planned: PlannedTrial) -> list[CachedGrade]:
        return [self.entries[key] for key in planned.grade_keys.values() if key in self.entries]

    def is_reusable_for(self, planned: PlannedTrial) -> bool:
        """Whether the trial can be finished with no agent."""
        cut_short = self.attempt.transcript.ending in ("skill_loaded", "no_skill_loaded")
        if cut_short and not planned.only_trigger_matters:
            return False
        return not self.needing_a_new_attempt(planned)

    def needing_a_new_attempt(self, planned: PlannedTrial) -> list[Assertion]:
        """The ungraded checks that cannot be graded from the stored attempt."""
        checks: list[Assertion] = [each for each in self.missing(planned) if not isinstance(each, Criterion)]
        # A check must see what really happened. The judge never sees a secret, so it loses nothing.
        if checks and MASK in self.attempt.model_dump_json(exclude={"inputs"}):
            return checks
        return [each for each in checks if each.needs_workspace]

    def without_timeouts(self) -> Self:
        """A check that ran out of time may well finish on another try."""
        entries = {key: entry for key, entry in self.entries.items() if not entry.grade.timed_out}
        return self.model_copy(update={"entries": entries})

    def with_grades(
        self,
        planned: PlannedTrial,
        grades: Sequence[Grade],
        usage: Usage | None = None,
        notes: tuple[str, ...] = (),
    ) -> Self:
        valid = [grade for grade in grades if grade.error is None]
        share = _split_usage(usage, len(valid))
        added = {
            planned.grade_keys[grade.id]: CachedGrade(grade=grade, usage=share, notes=notes)
            for grade in valid
        }
        return self.model_copy(update={"entries": self.entries | added})


def _split_usage(usage: Usage | None, ways: int) -> Usage | None:
    if usage is None or not ways:
        return None
    shares = {
        name: figure // ways if name != "cost_usd" else figure / ways
        for name, figure in usage
        if figure is not None
    }
    return Usage(**shares)


class TrialGrader:
    def __init__(self, planned: PlannedTrial, graded: GradedAttempt, store: Store, *, reused: bool) -> None:
        self.planned = planned
        self.graded = graded
        self._store = store
        self._broken: dict[str, Grade] = {}
        self._reused = reused
        self._saved = _cost_of(graded, planned) if reused else None
        self._fairness_error = fairness.find_fault(planned, graded.attempt)

    @property
    def pending_criteria(self) -> list[Criterion]:
        """Empty if the trial is an error whatever the judge would say."""
        if self._fairness_error or self._first_broken():
            return []
        return [each for each in self.graded.missing(self.planned) if isinstance(each, Criterion)]

    def check(self, workspace: Workspace | None = None) -> None:
        if self._fairness_error:
            return
        checks = [each for each in self.graded.missing(self.planned) if isinstance(each, Check)]
        self._record(run_checks(checks, self._check_context(workspace)))

    def judge(self, client: ModelClient, spend: Callable[[Usage], None]) -> None:
        """Raises only `FatalError`: any other error is recorded on the criteria."""
        from skill_eval.judge.grading import judge_criteria

        usages: list[Usage] = []

        def count(usage: Usage) -> None:
            usages.append(usage)
            spend(usage)

        criteria, model = self.pending_criteria, self.planned.settings.judge_model
        try:
            judgement = judge_criteria(criteria, self._check_context(None), client, model, count)
        except FatalError:
            raise
        except TrialError as error:
            self.mark_error(criteria, TrialError(f"The judge gave no verdict. {error}"))
        else:
            self._record(judgement.grades, Usage.total(usages), judgement.notes)

    def mark_error(self, assertions: Sequence[Assertion], error: TrialError) -> None:
        for each in assertions:
            self._broken[each.id] = _make_grade(each, passed=None, error=str(error), error_cause=error.cause)

    def trial(self, error: TrialError | None = None) -> Trial:
        attempt, cached = self.graded.attempt, self.graded.cached_grades(self.planned)
        judged = [entry.usage for entry in cached if entry.usage]
        grades = tuple(filter(None, map(self._grade, self.planned.assertions)))
        error = error or self._fairness_error
        default_shell = self.planned.config.wants_shell == "auto"
        fault = fault_of(error) if error else next(find_grading_faults(grades, attempt, default_shell), None)
        return blank_trial(self.planned).model_copy(
            update={
                "attempt": attempt,
                "grades": grades,
                "fault": fault,
                "triggered": self._was_triggered(),
                "reused": self._reused,
                "judge_usage": Usage.total(judged) if judged else None,
                "saved": self._saved,
                "notes": tuple(dict.fromkeys(self._notes())),
            }
        )

    def _was_triggered(self) -> bool | None:
        skill, transcript = self.planned.config.skill, self.graded.attempt.transcript
        if not skill or transcript.skills_loaded is None:
            return None
        return skill.name in transcript.skills_loaded or skill.name in transcript.failed_loads

    def _notes(self) -> Iterator[str]:
        yield from (note for entry in self.graded.cached_grades(self.planned) for note in entry.notes)
        yield from _unmatched_mock_calls(self.graded.attempt)
        if not self._fairness_error:
            yield from fairness.notes_on(self.planned, self.graded.attempt)
        for grade in self._broken.values():
            if not grade.weight:
                yield describe_uncounted_error(grade)

    def _first_broken(self) -> Grade | None:
        return next((grade for grade in self._broken.values() if grade.weight), None)

    def _record(
        self, grades: Sequence[Grade], usage: Usage | None = None, notes: tuple[str, ...] = ()
    ) -> None:
        self._broken |= {grade.id: grade for grade in grades if grade.error is not None}
        self.graded = self.graded.with_grades(self.planned, grades, usage, notes)

    def _check_context(self, workspace: Workspace | None) -> CheckContext:
        return CheckContext(
            attempt=self.graded.attempt,
            read_blob=self._store.blobs.get,
            config=workspace.config if workspace else self.planned.config,
            variant=self.planned.variant.name,
            case_dir=self.planned.case.folder,
            trial_env=workspace.trial_env if workspace else None,
            redactor=self._store.redactor,
            suite=self.planned.suite,
        )

    def _grade(self, assertion: Assertion) -> Grade | None:
        if not self.graded.attempt.transcript.finished:
            return _make_grade(assertion, passed=False, reason=DID_NOT_COMPLETE)
        if entry := self.graded.entries.get(self.planned.grade_keys[assertion.id]):
            return entry.grade.model_copy(update=_labels(assertion))
        return self._broken.get(assertion.id)


def blank_trial(planned: PlannedTrial, error: TrialError | None = None) -> Trial:
    return Trial(
        suite=planned.suite.name,
        case=planned.case.id,
        variant=planned.variant.name,
        index=planned.index,
        agent=planned.config.agent,
        expected_trigger=planned.expected_trigger,
        attempt_key=planned.key,
        grade_keys=planned.grade_keys,
        judges=planned.judges,
        fault=fault_of(error) if error else None,
    )


def fault_of(error: TrialError) -> Fault:
    return Fault(
        message=str(error),
        cause=error.cause,
        over_budget=isinstance(error, OverBudgetError),
        timed_out=isinstance(error, SilentApiError),
    )


def find_grading_faults(grades: Sequence[Grade], attempt: Attempt, default_shell: bool) -> Iterator[Fault]:
    """Each reason why these grades give the trial no score. The first is the one to report."""
    counted = [grade for grade in grades if grade.weight]
    has_failure = any(grade.passed is False for grade in counted)
    if has_failure and (excuse := fairness.find_excuse(attempt, default_shell)):
        yield fault_of(excuse)
    for grade in sorted(counted, key=lambda grade: grade.judged):
        if grade.error is not None:
            message = grade.error if grade.judged else f"{grade.text}: {grade.error}"
            yield Fault(message=message, cause=grade.error_cause or "harness")


def describe_uncounted_error(grade: Grade) -> str:
    return f"{grade.text} (not counted) has no verdict: {grade.error}"


def _labels(assertion: Assertion) -> dict[str, Any]:
    return {
        "id": assertion.id,
        "text": assertion.label,
        "weight": assertion.weight,
        "compared": assertion.compared,
    }


def _make_grade(assertion: Assertion, **verdict: Any) -> Grade:
    return Grade(**_labels(assertion), judged=isinstance(assertion, Criterion), **verdict)


def _cost_of(graded: GradedAttempt, planned: PlannedTrial) -> Usage:
    attempt = graded.attempt
    return Usage.total(
        [
            attempt.transcript.usage,
            attempt.user_usage,
            *(entry.usage for entry in graded.cached_grades(planned)),
        ]
    )


def _unmatched_mock_calls(attempt: Attempt) -> Iterator[str]:
    for call in attempt.mock_calls:
        if not call.matched:
            command = " ".join([call.command, *call.args])[:200]
            yield f"No mock rule matches `{command}`. To answer it, add one under mocks."
