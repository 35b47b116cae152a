"""Lines two variants up case by case, on a metric that is fair to both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import NamedTuple

from skill_eval.analysis.scoring import Scored, counted_assertions, weighted_score
from skill_eval.analysis.statistics import Samples, at_least
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores, recorded_models
from skill_eval.models.run import CaseRecord, SuiteRecord
from skill_eval.models.trial import Grade


@dataclass(frozen=True)
class Metric:
    """What trials are compared on. It is their credit, unless one side has no skill.

    Such a side cannot miss a trigger, or meet an assertion that only a skill can. Both are then left out.
    """

    ignores_skill_use: bool

    @classmethod
    def among(cls, suite: SuiteRecord, *names: str) -> "Metric":
        sides = [variant for variant in suite.variants if variant.name in names]
        only_some_have_skills = len({side.has_skill for side in sides}) > 1
        return cls(only_some_have_skills or any(side.is_bare for side in sides))

    def covers(self, case: CaseRecord, *variants: str) -> bool:
        if any(variant in case.left_out for variant in variants):
            return False
        if not self.ignores_skill_use:
            return True
        return not case.is_negative and all(_can_hold_unaided(case, variant) for variant in variants)

    def grades(self, trial: Scored) -> list[Grade]:
        return [grade for grade in trial.counted if grade.compared or not self.ignores_skill_use]

    def value(self, trial: Scored) -> float:
        return weighted_score(self.grades(trial)) if self.ignores_skill_use else trial.credit

    def passed(self, trial: Scored) -> bool:
        return trial.attempt.transcript.finished and at_least(self.value(trial), trial.threshold)

    def held(self, trial: Scored, grade: Grade) -> bool:
        return bool(grade.passed) and (self.ignores_skill_use or not trial.wrong_trigger)


def _can_hold_unaided(case: CaseRecord, variant: str) -> bool:
    assertions = counted_assertions(case, variant)
    return any(each.compared for each in assertions) if assertions else case.expect_skill is None


class Pair(NamedTuple):
    subject: CaseScores
    against: CaseScores

    @property
    def case(self) -> CaseRecord:
        return self.subject.case

    @property
    def is_scored(self) -> bool:
        return bool(self.subject.scored and self.against.scored)


@dataclass(frozen=True)
class PairedScores:
    """The scores of two variants of one suite, case by case."""

    scores: SuiteScores
    subject: str
    against: str

    @cached_property
    def metric(self) -> Metric:
        return Metric.among(self.scores.suite, self.subject, self.against)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every case on which the two can be compared, scored or not."""
        pairs = map(Pair, self.scores.column(self.subject), self.scores.column(self.against))
        return [pair for pair in pairs if self.metric.covers(pair.case, self.subject, self.against)]

    @cached_property
    def scored(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.is_scored]

    @property
    def unscored(self) -> list[str]:
        return [pair.case.id for pair in self.pairs if not pair.is_scored]

    @cached_property
    def on_different_models(self) -> list[Pair]:
        """The cases whose two sides asked for the same model, and ran on different ones."""
        found = []
        for pair in self.scored:
            both_recorded = all(recorded_models([cell]) for cell in pair)
            requested = pair.case.requested_models
            same_request = requested.get(self.subject) == requested.get(self.against)
            if both_recorded and same_request and len(recorded_models(pair)) > 1:
                found.append(pair)
        return found

    @cached_property
    def samples(self) -> list[Samples]:
        return [Samples(self._values(pair.subject), self._values(pair.against)) for pair in self.scored]

    @cached_property
    def lost_trials(self) -> int:
        """How many planned trials have no score."""
        return sum(self._lost(pair.subject) + self._lost(pair.against) for pair in self.pairs)

    def timeouts(self, *variants: str) -> int:
        """How many compared trials of these variants ran out of time. By default, of both."""
        cells = [cell for pair in self.scored for cell in pair]
        return sum(cell.timeouts for cell in cells if not variants or cell.variant in variants)

    @cached_property
    def without_timeouts(self) -> "PairedScores":
        return PairedScores(self.scores.without_timeouts, self.subject, self.against)

    def at_best(self) -> list[Samples]:
        """The samples if every lost trial had gone the subject's way."""
        return [
            Samples(self._filled(pair.subject, [1]), self._filled(pair.against, [0])) for pair in self.pairs
        ]

    def at_worst(self) -> list[Samples]:
        """The samples if every unscored side had gone against the subject.

        A side with some scores repeats them, or a few stray errors would leave every gate undecided.
        """
        return [
            Samples(
                self._filled(pair.subject, self._values(pair.subject) or [0]),
                self._filled(pair.against, self._values(pair.against) or [1]),
            )
            for pair in self.pairs
        ]

    def _values(self, cell: CaseScores) -> tuple[float, ...]:
        return tuple(map(self.metric.value, cell.scored))

    def _filled(self, cell: CaseScores, fillers: Sequence[float]) -> tuple[float, ...]:
        return (*self._values(cell), *islice(cycle(fillers), self._lost(cell)))

    def _lost(self, cell: CaseScores) -> int:
        return self.scores.planned(cell.case) - len(cell.scored)
