"""Lines two variants up case by case, on a measure that is fair to both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import NamedTuple

from skill_eval.analysis.estimates import Samples, reaches
from skill_eval.analysis.scoresheet import Cell, Scoresheet
from skill_eval.analysis.scoring import Scored, counted_assertions, weighted_score
from skill_eval.models.run import CaseRecord, SuiteRecord
from skill_eval.models.trial import Grade


@dataclass(frozen=True)
class Measure:
    """Credit, unless one side has no skill: it cannot miss a trigger, or meet what only a skill can."""

    with_bare: bool

    @classmethod
    def among(cls, suite: SuiteRecord, *names: str) -> "Measure":
        sides = [variant for variant in suite.variants if variant.name in names]
        only_some_have_skills = len({side.has_skill for side in sides}) > 1
        return cls(only_some_have_skills or any(side.is_bare for side in sides))

    def covers(self, case: CaseRecord, *variants: str) -> bool:
        if any(variant in case.left_out for variant in variants):
            return False
        if not self.with_bare:
            return True
        return not case.is_negative and all(_can_hold_unaided(case, variant) for variant in variants)

    def grades(self, trial: Scored) -> list[Grade]:
        return [grade for grade in trial.counted if grade.compared or not self.with_bare]

    def value(self, trial: Scored) -> float:
        return weighted_score(self.grades(trial)) if self.with_bare else trial.credit

    def passed(self, trial: Scored) -> bool:
        return trial.attempt.transcript.finished and reaches(self.value(trial), trial.threshold)

    def held(self, trial: Scored, grade: Grade) -> bool:
        return bool(grade.passed) and (self.with_bare or not trial.wrong_trigger)


def _can_hold_unaided(case: CaseRecord, variant: str) -> bool:
    assertions = counted_assertions(case, variant)
    return any(each.compared for each in assertions) if assertions else case.expect_skill is None


class Pair(NamedTuple):
    subject: Cell
    against: Cell

    @property
    def case(self) -> CaseRecord:
        return self.subject.case

    @property
    def is_scored(self) -> bool:
        return bool(self.subject.scored and self.against.scored)


@dataclass(frozen=True)
class Pairing:
    sheet: Scoresheet
    subject: str
    against: str

    @cached_property
    def measure(self) -> Measure:
        return Measure.among(self.sheet.suite, self.subject, self.against)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every case on which the two can be compared, scored or not."""
        pairs = map(Pair, self.sheet.column(self.subject), self.sheet.column(self.against))
        return [pair for pair in pairs if self.measure.covers(pair.case, self.subject, self.against)]

    @cached_property
    def scored(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.is_scored]

    @property
    def unscored(self) -> list[str]:
        return [pair.case.id for pair in self.pairs if not pair.is_scored]

    @cached_property
    def samples(self) -> list[Samples]:
        return [Samples(self._values(pair.subject), self._values(pair.against)) for pair in self.scored]

    @cached_property
    def lost_trials(self) -> int:
        """How many planned trials have no score."""
        return sum(self.sheet.planned(cell.case) - len(cell.scored) for pair in self.pairs for cell in pair)

    def timeouts(self, *variants: str) -> int:
        """How many compared trials of these variants ran out of time. By default, of both."""
        cells = [cell for pair in self.scored for cell in pair]
        return sum(cell.timeouts for cell in cells if not variants or cell.variant in variants)

    @cached_property
    def without_timeouts(self) -> "Pairing":
        return Pairing(self.sheet.without_timeouts, self.subject, self.against)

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

    def _values(self, cell: Cell) -> tuple[float, ...]:
        return tuple(map(self.measure.value, cell.scored))

    def _filled(self, cell: Cell, stand_ins: Sequence[float]) -> tuple[float, ...]:
        lost = self.sheet.planned(cell.case) - len(cell.scored)
        return (*self._values(cell), *islice(cycle(stand_ins), lost))
