"""What went wrong, gathered so that each thing is said once. Errors are kept apart from failures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from skill_eval.analysis.misses import Kind, Miss, comparable_base, find_misses
from skill_eval.english import join_names
from skill_eval.models.results import CaseResult, Refusal, SuiteResult, TrialResult
from skill_eval.models.trial import DID_NOT_COMPLETE, Grade
from skill_eval.reports import wording
from skill_eval.reports.text import clip

T = TypeVar("T")

NamePlace = Callable[[SuiteResult, CaseResult, str | None], str]
"""Names a case, and with it a variant if one is given."""

_NEWS_FIRST: list[Kind] = ["new", "failing", "old", "flaky"]


@dataclass(frozen=True)
class FailedAssertion:
    """An assertion that failed, with the evidence of its first failure. A timeout or wrong trigger is one too."""

    text: str
    reason: str = ""
    evidence: str = ""
    verified: bool = True
    is_assertion: bool = False
    kind: Kind = "failing"
    how_often: str = ""
    """Such as `2 of 3 trials`, or with a base the trials in which it held: `4/4 → 0/4`."""

    @property
    def title(self) -> str:
        return self.text + (f" ({self.how_often})" if self.how_often else "")

    @property
    def statement(self) -> str:
        """The title for use outside a list of failures, where an assertion's own text would read as a fact."""
        if self.kind == "new":
            return f"Newly failing: {self.title}"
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

    @property
    def is_new(self) -> bool:
        return any(assertion.kind == "new" for assertion in self.assertions)

    def only(self, kind: Kind) -> "Failure":
        assertions = [assertion for assertion in self.assertions if assertion.kind == kind]
        return Failure(self.case, assertions, self.causes)


def failures(suite: SuiteResult) -> list[Failure]:
    """What the change broke first, then the other failed cases, then those that passed with a miss."""
    found = [failure(case, suite.subject, comparable_base(suite)) for case in suite.cases]
    found = [each for each in found if each.assertions]
    return sorted(found, key=lambda each: (not each.is_new, each.case.status == "passed"))


def failure(case: CaseResult, subject: str, base: str | None = None) -> Failure:
    # Short lists show only a case's first, so that should be the one that held least often.
    misses = sorted(
        find_misses(case, subject, base), key=lambda miss: (_NEWS_FIRST.index(miss.kind), miss.now.share)
    )
    assertions = list(map(_describe_miss, misses))
    scored = [trial for trial in case.trials if trial.variant == subject and trial.status != "error"]
    causes = dict.fromkeys(trial.cause for trial in scored if trial.cause)
    return Failure(case, assertions, list(causes))


def _describe_miss(miss: Miss) -> FailedAssertion:
    how_often = ""
    if miss.before:
        how_often = f"{miss.before.held}/{miss.before.trials} → {miss.now.held}/{miss.now.trials}"
    elif miss.now.trials > 1:
        how_often = f"{len(miss.failed_in)} of {miss.now.trials} trials"
    if grade := miss.grade:
        return FailedAssertion(
            grade.text,
            _reason(grade),
            grade.evidence,
            grade.verified,
            is_assertion=True,
            kind=miss.kind,
            how_often=how_often,
        )
    describe = describe_ending if miss.about == "ending" else describe_wrong_trigger
    return FailedAssertion(describe(*miss.failed_in), kind=miss.kind, how_often=how_often)


def describe_ending(*trials: TrialResult) -> str:
    endings = dict.fromkeys(wording.ENDINGS[trial.ending] for trial in trials)
    return f"{DID_NOT_COMPLETE}: {', or '.join(endings)}"


def describe_wrong_trigger(*trials: TrialResult) -> str:
    if trials[0].triggered:
        return "Wrong trigger: the skill was triggered, and this case expects it not to be"
    takers = dict.fromkeys(trial.taken_by for trial in trials if trial.taken_by)
    taken = f", and {join_names(takers)} took the prompt" if takers else ""
    return f"Wrong trigger: the skill was not triggered{taken}"


def _reason(grade: Grade) -> str:
    unsaid = [part.text for part in grade.parts if not part.passed and part.text not in grade.reason]
    return f"{grade.reason} Failed: {join_names(unsaid)}".strip() if unsaid else grade.reason


def _within_suite(suite: SuiteResult, case: CaseResult, variant: str | None) -> str:
    return f"{case.id} under {variant}" if variant else case.id


def errors(*suites: SuiteResult, name: NamePlace = _within_suite) -> list[str]:
    """One line for each distinct error."""
    lines = _group_messages(
        suites, name, lambda trial: [describe_error(trial)] if trial.status == "error" else []
    )
    unrun = []
    for suite in suites:
        for case in suite.cases:
            if case.status == "error" and not any(trial.variant == suite.subject for trial in case.trials):
                unrun.append(name(suite, case, None))
    if unrun:
        lines.append(f"{join_names(unrun)}: No trial was run.")
    return lines


def _group_messages(
    suites: Sequence[SuiteResult], name: NamePlace, messages_of: Callable[[TrialResult], Iterable[str]]
) -> list[str]:
    """Each message once, with its cases."""
    places_by_message: dict[str, list[str]] = defaultdict(list)
    for message, place in _locate(suites, name, messages_of):
        places_by_message[message].append(place)
    lines = []
    for message, places in places_by_message.items():
        distinct = dict.fromkeys(places)
        count = f" (in {len(places):,} trials)" if len(places) > len(distinct) else ""
        lines.append(f"{join_names(distinct)}: {message}{count}")
    return lines


def _locate(
    suites: Sequence[SuiteResult], name: NamePlace, found_in: Callable[[TrialResult], Iterable[T]]
) -> Iterator[tuple[T, str]]:
    """What each trial has, with its case. A variant is named only if the subject did not have the same."""
    for suite in suites:
        for case in suite.cases:
            of_subject: set[T] = set()
            for trial in case.trials:
                if trial.variant == suite.subject:
                    of_subject.update(found_in(trial))
            for trial in case.trials:
                for each in dict.fromkeys(found_in(trial)):
                    yield each, name(suite, case, None if each in of_subject else trial.variant)


def describe_error(trial: TrialResult) -> str:
    return (trial.error or "The trial broke.") + (f" (cause: {trial.cause})" if trial.cause else "")


def refusals(*suites: SuiteResult, name: NamePlace = _within_suite) -> list[tuple[str, Refusal]]:
    """Each refused call once, after its cases."""
    places: dict[Refusal, list[str]] = defaultdict(list)
    for refused, place in _locate(suites, name, lambda trial: trial.refusals):
        places[refused].append(place)
    return [(join_names(dict.fromkeys(cases)), refused) for refused, cases in places.items()]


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


def trial_notes(*suites: SuiteResult, name: NamePlace = _within_suite) -> list[str]:
    """How conversations ended, and what else the trials noted, each with its cases."""
    return _group_messages(suites, name, notes)


def notes(trial: TrialResult) -> Iterator[str]:
    if trial.conversation_end:
        yield f"The conversation ended because {wording.CONVERSATION_ENDS[trial.conversation_end]}."
    yield from trial.notes
