"""Grades one attempt, asking only for what its ledger lacks, and writes up the trial."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from skill_eval import grading
from skill_eval.domain.assertion import Criterion
from skill_eval.domain.checks import Assertion
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import DID_NOT_COMPLETE, Attempt, Fault, Grade, Trial
from skill_eval.errors import FatalError, OverBudgetError, SilentApiError, TrialError
from skill_eval.llm import Claude
from skill_eval.running import fairness
from skill_eval.running.job import Job
from skill_eval.running.ledger import Ledger
from skill_eval.running.plan import case_folder
from skill_eval.running.store import Store
from skill_eval.running.workspace import Bench


class Marking:
    def __init__(self, job: Job, ledger: Ledger, store: Store, *, reused: bool) -> None:
        self.job = job
        self.ledger = ledger
        self._store = store
        self._broken: dict[str, Grade] = {}
        self._reused = reused
        self._saved = _cost_of(ledger, job) if reused else None
        self._unfair = fairness.find_fault(job, ledger.attempt)

    @property
    def unjudged(self) -> list[Criterion]:
        """None where the trial is an error whatever the judge would say."""
        missing = [] if self._unfair or self._first_broken() else self.ledger.missing(self.job)
        return [each for each in missing if isinstance(each, Criterion)]

    def check(self, bench: Bench | None = None) -> None:
        if self._unfair:
            return
        checks = [each for each in self.ledger.missing(self.job) if not isinstance(each, Criterion)]
        self._enter(grading.run_checks(checks, self._evidence(bench)))

    def judge(self, claude: Claude, spend: Callable[[Usage], None]) -> None:
        """Raises only `FatalError`: any other fault becomes the criteria's."""
        usages: list[Usage] = []

        def count(usage: Usage) -> None:
            usages.append(usage)
            spend(usage)

        criteria, model = self.unjudged, self.job.settings.judge_model
        try:
            judgement = grading.judge(criteria, self._evidence(None), claude, model, count)
        except FatalError:
            raise
        except TrialError as error:
            self.give_up(criteria, TrialError(f"The judge gave no verdict. {error}"))
        else:
            self._enter(judgement.grades, Usage.total(usages), judgement.notes)

    def give_up(self, assertions: Sequence[Assertion], error: TrialError) -> None:
        for each in assertions:
            self._broken[each.id] = _blank(each, passed=None, error=str(error), error_cause=error.cause)

    def trial(self, error: TrialError | None = None) -> Trial:
        attempt, held = self.ledger.attempt, self.ledger.held(self.job)
        judged = [entry.usage for entry in held if entry.usage]
        grades = tuple(filter(None, map(self._grade, self.job.assertions)))
        error = error or self._unfair
        if not error and any(grade.weight and grade.passed is False for grade in grades):
            error = fairness.find_excuse(self.job, attempt)
        fault = fault_of(error) if error else None
        if broken := not fault and self._first_broken():
            fault = Fault(
                message=str(broken.error) if broken.judged else f"{broken.text}: {broken.error}",
                cause=broken.error_cause or "harness",
            )
        return blank_trial(self.job).model_copy(
            update={
                "attempt": attempt,
                "grades": grades,
                "fault": fault,
                "triggered": self._was_chosen(),
                "reused": self._reused,
                "judge_usage": Usage.total(judged) if judged else None,
                "saved": self._saved,
                "notes": tuple(dict.fromkeys(self._notes())),
            }
        )

    def _was_chosen(self) -> bool | None:
        skill, transcript = self.job.spec.skill, self.ledger.attempt.transcript
        if not skill or transcript.skills_loaded is None:
            return None
        return skill.name in transcript.skills_loaded or skill.name in transcript.failed_loads

    def _notes(self) -> Iterator[str]:
        yield from (note for entry in self.ledger.held(self.job) for note in entry.notes)
        yield from _unmatched_mock_calls(self.ledger.attempt)
        if not self._unfair:
            yield from fairness.notes_on(self.job, self.ledger.attempt)
        for grade in self._broken.values():
            if not grade.weight:
                yield f"{grade.text} (not counted) has no verdict: {grade.error}"

    def _first_broken(self) -> Grade | None:
        return next((grade for grade in self._broken.values() if grade.weight), None)

    def _enter(
        self, grades: Sequence[Grade], usage: Usage | None = None, notes: tuple[str, ...] = ()
    ) -> None:
        self._broken |= {grade.id: grade for grade in grades if grade.error is not None}
        self.ledger = self.ledger.with_grades(self.job, grades, usage, notes)

    def _evidence(self, bench: Bench | None) -> grading.Evidence:
        return grading.Evidence(
            attempt=self.ledger.attempt,
            read_blob=self._store.blobs.get,
            spec=bench.spec if bench else self.job.spec,
            variant=self.job.variant.name,
            case_dir=case_folder(self.job.case),
            site=bench.site if bench else None,
            redactor=self._store.redactor,
        )

    def _grade(self, assertion: Assertion) -> Grade | None:
        if not self.ledger.attempt.transcript.finished:
            return _blank(assertion, passed=False, reason=DID_NOT_COMPLETE)
        if entry := self.ledger.entries.get(self.job.grade_keys[assertion.id]):
            return entry.grade.model_copy(update=_labels(assertion))
        return self._broken.get(assertion.id)


def blank_trial(job: Job, error: TrialError | None = None) -> Trial:
    return Trial(
        suite=job.suite.name,
        case=job.case.id,
        variant=job.variant.name,
        index=job.index,
        agent=job.spec.agent,
        expected_trigger=job.expected_trigger,
        attempt_key=job.key,
        grade_keys=job.grade_keys,
        fault=fault_of(error) if error else None,
    )


def fault_of(error: TrialError) -> Fault:
    return Fault(
        message=str(error),
        cause=error.cause,
        over_budget=isinstance(error, OverBudgetError),
        timed_out=isinstance(error, SilentApiError),
    )


def _labels(assertion: Assertion) -> dict[str, Any]:
    return {
        "id": assertion.id,
        "text": assertion.label,
        "weight": assertion.weight,
        "compared": assertion.compared,
    }


def _blank(assertion: Assertion, **verdict: Any) -> Grade:
    return Grade(**_labels(assertion), judged=isinstance(assertion, Criterion), **verdict)


def _cost_of(ledger: Ledger, job: Job) -> Usage:
    attempt = ledger.attempt
    return Usage.total(
        [attempt.transcript.usage, attempt.user_usage, *(entry.usage for entry in ledger.held(job))]
    )


def _unmatched_mock_calls(attempt: Attempt) -> Iterator[str]:
    for call in attempt.mock_calls:
        if not call.matched:
            command = " ".join([call.command, *call.args])[:200]
            yield f"No mock rule matches `{command}`. To answer it, add one under mocks."
