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
class Miss:
    """One thing that did not hold, with the evidence of the first trial in which it did not."""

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
        """For where no heading says so: an assertion's own text would read as a fact."""
        return f"Not met: {self.title}" if self.is_assertion else self.title


@dataclass(frozen=True)
class Failure:
    """A case in which the subject missed something. It may have passed all the same, by its threshold."""

    case: CaseResult
    misses: list[Miss]
    causes: list[str]

    @property
    def summary(self) -> str:
        outcome = "passed, with misses" if self.case.status == "passed" else self.case.status
        return outcome + (f", cause: {', '.join(self.causes)}" if self.causes else "")


def failures(suite: SuiteResult) -> list[Failure]:
    found = (failure(case, suite.subject) for case in suite.cases)
    return sorted((each for each in found if each.misses), key=lambda each: each.case.status == "passed")


def failure(case: CaseResult, subject: str) -> Failure:
    scored = [trial for trial in case.trials if trial.variant == subject and trial.status != "error"]
    repeats: dict[tuple[str, str], list[Miss]] = defaultdict(list)
    for trial in scored:
        for key, miss in _misses(trial):
            repeats[key, miss.text].append(miss)
    misses = [
        replace(same[0], how_often=f"{len(same)} of {len(scored)} trials" if len(scored) > 1 else "")
        for same in repeats.values()
    ]
    return Failure(case, misses, list(dict.fromkeys(trial.cause for trial in scored if trial.cause)))


def _misses(trial: TrialResult) -> Iterator[tuple[str, Miss]]:
    if trial.ending in wording.ENDINGS:
        yield "", Miss(unfinished(trial))
        return
    if trial.wrong_trigger:
        yield "", Miss(wrong_trigger(trial))
    for grade in trial.assertions:
        said = trial.wrong_trigger and grade.id == TRIGGER
        if grade.passed is False and grade.weight and not said:
            yield (
                grade.id,
                Miss(grade.text, _reason(grade), grade.evidence, grade.verified, is_assertion=True),
            )


def unfinished(trial: TrialResult) -> str:
    return f"{DID_NOT_COMPLETE}: {wording.ENDINGS[trial.ending]}"


def wrong_trigger(trial: TrialResult) -> str:
    if trial.triggered:
        return "Wrong trigger: the skill was triggered, and this case expects it not to be"
    taken = f", and {trial.taken_by} took the prompt" if trial.taken_by else ""
    return f"Wrong trigger: the skill was not triggered{taken}"


def _reason(grade: Grade) -> str:
    unsaid = [part.text for part in grade.parts if not part.passed and part.text not in grade.reason]
    return f"{grade.reason} Failed: {join_names(unsaid)}".strip() if unsaid else grade.reason


def errors(suite: SuiteResult) -> list[str]:
    """One line for each distinct error."""
    lines = _fold(suite, lambda trial: [error(trial)] if trial.status == "error" else [])
    unrun = [
        case.id
        for case in suite.cases
        if case.status == "error" and not any(trial.variant == suite.subject for trial in case.trials)
    ]
    return [*lines, f"{join_names(unrun)}: No trial was run."] if unrun else lines


def _fold(suite: SuiteResult, messages_of: Callable[[TrialResult], Iterable[str]]) -> list[str]:
    """Each message once, with the cases that met it, and the variant if the subject was spared."""
    places: dict[str, list[str]] = defaultdict(list)
    for case in suite.cases:
        of_subject = {
            message
            for trial in case.trials
            if trial.variant == suite.subject
            for message in messages_of(trial)
        }
        for trial in case.trials:
            for message in dict.fromkeys(messages_of(trial)):
                places[message].append(case.id if message in of_subject else _place(case, trial, suite))
    lines = []
    for message, met in places.items():
        names = dict.fromkeys(met)
        trials = f" (in {len(met):,} trials)" if len(met) > len(names) else ""
        lines.append(f"{join_names(names)}: {message}{trials}")
    return lines


def _place(case: CaseResult, trial: TrialResult, suite: SuiteResult) -> str:
    return case.id if trial.variant == suite.subject else f"{case.id} under {trial.variant}"


def error(trial: TrialResult) -> str:
    return (trial.error or "The trial broke.") + (f" (cause: {trial.cause})" if trial.cause else "")


def refusals(suite: SuiteResult) -> list[tuple[str, Refusal]]:
    """Each refused call once for its case, with the case's id, and the variant if the subject was spared."""
    found = []
    for case in suite.cases:
        places: dict[Refusal, str] = {}
        for trial in sorted(case.trials, key=lambda trial: trial.variant != suite.subject):
            for each in trial.refusals:
                places.setdefault(each, _place(case, trial, suite))
        found += [(place, each) for each, place in places.items()]
    return found


def refusal(refused: Refusal, literal: Callable[[str], str] = str, prose: Callable[[str], str] = str) -> str:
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
    return _fold(suite, notes)


def notes(trial: TrialResult) -> Iterator[str]:
    if trial.conversation_end:
        yield f"The conversation ended because {wording.CONVERSATION_ENDS[trial.conversation_end]}."
    yield from trial.notes
