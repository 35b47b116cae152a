"""What went wrong, gathered so that each thing is said once. Errors are kept apart from failures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from skill_eval.english import join_names
from skill_eval.models.results import TRIGGER, CaseResult, Refusal, SuiteResult, TrialResult
from skill_eval.models.trial import DID_NOT_COMPLETE, Grade
from skill_eval.reports import wording
from skill_eval.reports.text import clip


@dataclass(frozen=True)
class FailedAssertion:
    """An assertion that failed, with the evidence of its first failure. A timeout or wrong trigger is one too."""

    text: str
    reason: str = ""
    evidence: str = ""
    verified: bool = True
    how_often: str = ""
    is_assertion: bool = False

    @property
    def title(self) -> str:
        return self.text + (f" ({self.how_often})" if self.how_often else "")

    @property
    def statement(self) -> str:
        """The title for use outside a list of failures, where an assertion's own text would read as a fact."""
        return f"Not met: {self.title}" if self.is_assertion else self.title


@dataclass(frozen=True)
class Failure:
    """A case in which the subject failed an assertion. The case may still have met its threshold."""

    case: CaseResult
    assertions: list[FailedAssertion]
    causes: list[str]

    @property
    def summary(self) -> str:
        outcome = "passed, with misses" if self.case.status == "passed" else self.case.status
        return outcome + (f", cause: {', '.join(self.causes)}" if self.causes else "")


def failures(suite: SuiteResult) -> list[Failure]:
    """Failed cases first, then those that passed with a failed assertion."""
    found = [failure(case, suite.subject) for case in suite.cases]
    found = [each for each in found if each.assertions]
    return sorted(found, key=lambda each: each.case.status == "passed")


def failure(case: CaseResult, subject: str) -> Failure:
    scored = [trial for trial in case.trials if trial.variant == subject and trial.status != "error"]
    occurrences: dict[tuple[str, str], list[FailedAssertion]] = defaultdict(list)
    for trial in scored:
        for assertion_id, assertion in _failed_assertions(trial):
            occurrences[assertion_id, assertion.text].append(assertion)
    assertions = []
    for same in occurrences.values():
        how_often = f"{len(same)} of {len(scored)} trials" if len(scored) > 1 else ""
        assertions.append(replace(same[0], how_often=how_often))
    causes = dict.fromkeys(trial.cause for trial in scored if trial.cause)
    return Failure(case, assertions, list(causes))


def _failed_assertions(trial: TrialResult) -> Iterator[tuple[str, FailedAssertion]]:
    """Each with its id, which is empty for a timeout or a wrong trigger."""
    if trial.ending in wording.ENDINGS:
        yield "", FailedAssertion(describe_ending(trial))
        return
    if trial.wrong_trigger:
        yield "", FailedAssertion(describe_wrong_trigger(trial))
    for grade in trial.assertions:
        if trial.wrong_trigger and grade.id == TRIGGER:
            continue  # It was given above.
        if grade.passed is False and grade.weight:
            assertion = FailedAssertion(
                grade.text, _reason(grade), grade.evidence, grade.verified, is_assertion=True
            )
            yield grade.id, assertion


def describe_ending(trial: TrialResult) -> str:
    return f"{DID_NOT_COMPLETE}: {wording.ENDINGS[trial.ending]}"


def describe_wrong_trigger(trial: TrialResult) -> str:
    if trial.triggered:
        return "Wrong trigger: the skill was triggered, and this case expects it not to be"
    taken = f", and {trial.taken_by} took the prompt" if trial.taken_by else ""
    return f"Wrong trigger: the skill was not triggered{taken}"


def _reason(grade: Grade) -> str:
    unsaid = [part.text for part in grade.parts if not part.passed and part.text not in grade.reason]
    return f"{grade.reason} Failed: {join_names(unsaid)}".strip() if unsaid else grade.reason


def errors(suite: SuiteResult) -> list[str]:
    """One line for each distinct error."""
    lines = _group_messages(suite, lambda trial: [describe_error(trial)] if trial.status == "error" else [])
    unrun = [
        case.id
        for case in suite.cases
        if case.status == "error" and not any(trial.variant == suite.subject for trial in case.trials)
    ]
    if unrun:
        lines.append(f"{join_names(unrun)}: No trial was run.")
    return lines


def _group_messages(suite: SuiteResult, messages_of: Callable[[TrialResult], Iterable[str]]) -> list[str]:
    """Each message once, with its cases. A variant is named only if the subject did not get the message too."""
    places_by_message: dict[str, list[str]] = defaultdict(list)
    for case in suite.cases:
        of_subject: set[str] = set()
        for trial in case.trials:
            if trial.variant == suite.subject:
                of_subject.update(messages_of(trial))
        for trial in case.trials:
            for message in dict.fromkeys(messages_of(trial)):
                place = case.id if message in of_subject else _place(case, trial, suite)
                places_by_message[message].append(place)
    lines = []
    for message, places in places_by_message.items():
        distinct = dict.fromkeys(places)
        count = f" (in {len(places):,} trials)" if len(places) > len(distinct) else ""
        lines.append(f"{join_names(distinct)}: {message}{count}")
    return lines


def _place(case: CaseResult, trial: TrialResult, suite: SuiteResult) -> str:
    return case.id if trial.variant == suite.subject else f"{case.id} under {trial.variant}"


def describe_error(trial: TrialResult) -> str:
    return (trial.error or "The trial broke.") + (f" (cause: {trial.cause})" if trial.cause else "")


def refusals(suite: SuiteResult) -> list[tuple[str, Refusal]]:
    """Each refused call once for its case. A variant is named only if the subject was not refused the call too."""
    found = []
    for case in suite.cases:
        places: dict[Refusal, str] = {}
        for trial in sorted(case.trials, key=lambda trial: trial.variant != suite.subject):
            for each in trial.refusals:
                places.setdefault(each, _place(case, trial, suite))
        found += [(place, each) for each, place in places.items()]
    return found


def describe_refusal(
    refused: Refusal, literal: Callable[[str], str] = str, prose: Callable[[str], str] = str
) -> str:
    """`literal` marks up the call and the rule, and `prose` the advice."""
    call = literal(clip(refused.call, 200))
    if refused.advice:
        return f"{call} was refused. {prose(clip(refused.advice, 1000))}"
    if refused.allow_with is None:
        return f"{call} was refused by a deny rule."
    return f'{call} was refused. To allow it, add "{literal(refused.allow_with)}" to allowed_tools.'


def skipped(suite: SuiteResult) -> list[str]:
    return [f"{case.id}: {'; '.join(map(str, case.problems))}" for case in suite.skipped]


def trial_notes(suite: SuiteResult) -> list[str]:
    """How conversations ended, and what else the trials noted, each with its cases."""
    return _group_messages(suite, notes)


def notes(trial: TrialResult) -> Iterator[str]:
    if trial.conversation_end:
        yield f"The conversation ended because {wording.CONVERSATION_ENDS[trial.conversation_end]}."
    yield from trial.notes
