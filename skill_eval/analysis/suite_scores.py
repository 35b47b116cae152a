"""A run's trials, scored and laid out by suite, case and variant, whatever order they came in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from skill_eval.analysis.scoring import Scored, Unscored, counted_assertions, score_trial
from skill_eval.analysis.statistics import at_least, mean, weighted_mean
from skill_eval.models.results import Outcome
from skill_eval.models.run import CaseRecord, Run, SuiteRecord, VariantRecord
from skill_eval.models.suite import BASE, WITHOUT_SKILL
from skill_eval.models.trial import Fault, Trial

INTERIM_LOOKS = (3, 6, 10)
"""The numbers of trials after which `--trials auto` decides whether to go on."""


@dataclass(frozen=True)
class CaseScores:
    """The trials of one case under one variant, in order."""

    case: CaseRecord
    variant: str
    trials: tuple[Scored | Unscored, ...]

    @cached_property
    def scored(self) -> list[Scored]:
        return [each for each in self.trials if isinstance(each, Scored)]

    @cached_property
    def passes(self) -> int:
        return sum(each.passed for each in self.scored)

    @property
    def status(self) -> Outcome:
        if not self.scored:
            return "error"
        # A required case decides the gate alone, so a few of its trials cannot speak for the rest.
        if self.case.required and self.is_mostly_errors:
            at_best = (self.passes + self.errors) / len(self.trials)
            return "error" if at_least(at_best, self.case.min_pass_share) else "failed"
        return "passed" if at_least(self.passes / len(self.scored), self.case.min_pass_share) else "failed"

    @property
    def errors(self) -> int:
        return len(self.trials) - len(self.scored)

    @property
    def is_mostly_errors(self) -> bool:
        return self.errors > len(self.scored)

    @property
    def timeouts(self) -> int:
        return sum(each.timed_out for each in self.scored)

    def without_timeouts(self) -> "CaseScores":
        trials: list[Scored | Unscored] = []
        for each in self.trials:
            if isinstance(each, Scored) and each.timed_out:
                trials.append(Unscored(each.trial, Fault(message="The time ran out.", timed_out=True)))
            else:
                trials.append(each)
        return CaseScores(self.case, self.variant, tuple(trials))

    @property
    def flaky(self) -> bool:
        return 0 < self.passes < len(self.scored)

    @property
    def credit(self) -> float | None:
        return mean(each.credit for each in self.scored) if self.scored else None

    @property
    def weight(self) -> int:
        """The number of assertions, which is the case's weight in a pass rate."""
        if self.scored:
            return len(self.scored[0].counted)
        return len(counted_assertions(self.case, self.variant)) or 1


@dataclass(frozen=True)
class SuiteScores:
    """A table of one suite's scores, with a row for each case and a column for each variant."""

    suite: SuiteRecord
    cells: dict[tuple[str, str], CaseScores]
    """By case id and variant name."""

    @property
    def subject(self) -> str:
        return self.suite.subject

    @property
    def others(self) -> list[VariantRecord]:
        return [variant for variant in self.suite.variants if variant.name != self.subject]

    @property
    def baseline(self) -> str | None:
        names = [variant.name for variant in self.others]
        return WITHOUT_SKILL if WITHOUT_SKILL in names else next(iter(names), None)

    def is_reference(self, variant: str) -> bool:
        """Whether doing worse than this variant is a regression."""
        return variant in (BASE, self.baseline)

    def column(self, variant: str) -> list[CaseScores]:
        return [self.cells[case.id, variant] for case in self.suite.cases]

    def row(self, case: CaseRecord) -> list[CaseScores]:
        return [self.cells[case.id, variant.name] for variant in self.suite.variants]

    def scored(self, variant: str) -> list[Scored]:
        return [trial for cell in self.column(variant) for trial in cell.scored]

    @cached_property
    def without_timeouts(self) -> "SuiteScores":
        """The scores as they would be if the trials that ran out of time had no score."""
        return SuiteScores(self.suite, {key: cell.without_timeouts() for key, cell in self.cells.items()})

    @cached_property
    def look(self) -> int | None:
        """The look that `--trials auto` has reached. None with a fixed number of trials."""
        cases = [case for case in self.suite.cases if is_auto(self.suite, case)]
        if not cases:
            return None
        started = max(map(self._started, cases))
        return next((look for look in INTERIM_LOOKS if look >= started), INTERIM_LOOKS[-1])

    def planned(self, case: CaseRecord) -> int:
        """How many trials each variant would have had, with no error and no early end."""
        wanted = case.trials or self.suite.settings.trials
        planned = self.look if wanted == "auto" else wanted
        return max(planned or 1, self._started(case))

    def _started(self, case: CaseRecord) -> int:
        return max((each.trial.index + 1 for cell in self.row(case) for each in cell.trials), default=0)


def is_auto(suite: SuiteRecord, case: CaseRecord) -> bool:
    return case.trials is None and suite.settings.trials == "auto"


def score_run(run: Run, trials: Iterable[Trial]) -> list[SuiteScores]:
    grouped: dict[tuple[str, str, str], list[Trial]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.index):
        grouped[trial.suite, trial.case, trial.variant].append(trial)

    suites = []
    for suite in run.suites:
        cells = {}
        for case in suite.cases:
            for variant in suite.variants:
                scored = tuple(score_trial(case, each) for each in grouped[suite.name, case.id, variant.name])
                cells[case.id, variant.name] = CaseScores(case, variant.name, scored)
        suites.append(SuiteScores(suite, cells))
    return suites


def pass_rate(cells: Sequence[CaseScores]) -> float | None:
    """The mean credit of each scored case, weighted by its number of assertions."""
    scored = [(cell.credit, cell.weight) for cell in cells if cell.credit is not None]
    return weighted_mean(scored) if scored else None


def recorded_models(cells: Iterable[CaseScores]) -> list[str]:
    """The models that the scored trials ran on. Not every agent records one."""
    models = {trial.attempt.transcript.model for cell in cells for trial in cell.scored}
    return sorted(filter(None, models))


def name_models(cells: Iterable[CaseScores]) -> str | None:
    return ", ".join(recorded_models(cells)) or None
