"""What the subject got wrong in each case, and whether the change is what broke it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skill_eval.models.results import TRIGGER, CaseResult, SuiteResult, TrialResult
from skill_eval.models.suite import BASE
from skill_eval.models.trial import Grade

Kind = Literal["new", "failing", "old", "flaky"]

_UNFINISHED = ("timeout", "max_turns", "max_budget")


class Tally(NamedTuple):
    held: int
    trials: int

    @property
    def share(self) -> float:
        return self.held / self.trials


@dataclass(frozen=True)
class Miss:
    """An assertion that failed in at least one of the subject's trials. So is a timeout or a wrong trigger."""

    about: Literal["ending", "trigger", "assertion"]
    failed_in: Sequence[TrialResult]
    grade: Grade | None
    """The assertion's first failure."""
    now: Tally
    before: Tally | None
    """Under the base. None where that has no verdict on it."""

    @property
    def kind(self) -> Kind:
        """`failing` never held, and has no base to be new or old against."""
        # One trial more or less must not turn a flaky assertion into a new failure, so it has to fall by half.
        if self.before and self.before.share > 0.5 and self.before.share - self.now.share >= 0.5 - 1e-9:
            return "new"
        if self.now.held or (self.before and self.before.held):
            return "flaky"
        return "old" if self.before else "failing"


def comparable_base(suite: SuiteResult) -> str | None:
    """The variant from before the change, unless it ran on another model."""
    for comparison in suite.comparisons:
        if comparison.against == BASE and comparison.left_open_by != "models":
            return BASE
    return None


def newly_failing(suite: SuiteResult) -> list[tuple[CaseResult, Miss]]:
    base = comparable_base(suite)
    if not base:
        return []
    found = []
    for case in suite.cases:
        found += [(case, miss) for miss in find_misses(case, suite.subject, base) if miss.kind == "new"]
    return found


def find_misses(case: CaseResult, subject: str, base: str | None = None) -> list[Miss]:
    """Errors take no part. A trial that did not finish says nothing of its trigger or its assertions."""
    now, before = _scored(case, subject), _scored(case, base)
    misses = list(_missed_by_trials("ending", now, before, _finished))
    now, before = list(filter(_finished, now)), list(filter(_finished, before))
    misses += _missed_by_trials("trigger", now, before, lambda trial: not trial.wrong_trigger)

    earlier = _verdicts(before)
    for key, verdicts in _verdicts(now).items():
        if failed := [(trial, grade) for trial, grade in verdicts if not grade.passed]:
            tally_before = _tally([bool(grade.passed) for _, grade in earlier.get(key, [])])
            tally = Tally(len(verdicts) - len(failed), len(verdicts))
            misses.append(
                Miss("assertion", [trial for trial, _ in failed], failed[0][1], tally, tally_before)
            )
    return misses


def _scored(case: CaseResult, variant: str | None) -> list[TrialResult]:
    return [trial for trial in case.trials if trial.variant == variant and trial.status != "error"]


def _finished(trial: TrialResult) -> bool:
    return trial.ending not in _UNFINISHED


def _tally(outcomes: Sequence[bool]) -> Tally | None:
    return Tally(sum(outcomes), len(outcomes)) if outcomes else None


def _missed_by_trials(
    about: Literal["ending", "trigger"],
    now: Sequence[TrialResult],
    before: Sequence[TrialResult],
    holds: Callable[[TrialResult], bool],
) -> Iterator[Miss]:
    if failed := [trial for trial in now if not holds(trial)]:
        tally = Tally(len(now) - len(failed), len(now))
        yield Miss(about, failed, None, tally, _tally([holds(trial) for trial in before]))


def _verdicts(trials: Sequence[TrialResult]) -> dict[tuple[str, str], list[tuple[TrialResult, Grade]]]:
    """By text as well as id, since a variant may bring assertions of its own."""
    verdicts: dict[tuple[str, str], list[tuple[TrialResult, Grade]]] = {}
    for trial in trials:
        for grade in trial.assertions:
            repeats_trigger = trial.wrong_trigger and grade.id == TRIGGER
            if grade.weight and grade.passed is not None and not repeats_trigger:
                verdicts.setdefault((grade.id, grade.text), []).append((trial, grade))
    return verdicts
