"""The `qualityGates` of a manifest: limits that each case must keep under the subject."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from skill_eval.analysis.statistics import at_least, mean_of_known
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.analysis.wording import in_percent
from skill_eval.english import join_names
from skill_eval.models.gate import GateResult, GateRule, RuleOutcome

Figures = dict[str, float | None]
"""By case id. None where it is unknown."""


class QualityGates(GateRule):
    type: ClassVar[str] = "quality_gates"
    stricter = {"min_scorecard": "higher", "min_pass_at_1": "higher", "max_instability": "lower"}
    only_adds = True

    min_scorecard: float | None = None
    min_pass_at_1: float | None = None
    max_instability: float | None = None

    def evaluate(self, scores: SuiteScores) -> RuleOutcome:
        cells = scores.column(scores.subject)
        results: list[GateResult] = []
        if self.min_scorecard:
            results += _check_minimum("The scorecard", _measure(cells, _scorecard), self.min_scorecard)
        if self.min_pass_at_1:
            results += _check_minimum("pass@1", _measure(cells, _pass_at_1), self.min_pass_at_1)
        if self.max_instability is not None:
            results += _check_instability(_measure(cells, _instability), self.max_instability)
        return RuleOutcome(tuple(results))


def _measure(cells: Sequence[CaseScores], read: Callable[[CaseScores], float | None]) -> Figures:
    figures: Figures = {}
    for cell in cells:
        # One case decides the gate, so a few of its trials cannot speak for the rest.
        is_known = cell.scored and not cell.is_mostly_errors
        figures[cell.case.id] = read(cell) if is_known else None
    return figures


def _scorecard(cell: CaseScores) -> float | None:
    """An agent that did not finish earned nothing. A scorecard that broke is unknown."""
    return mean_of_known(trial.scorecard if trial.attempt.transcript.finished else 0 for trial in cell.scored)


def _pass_at_1(cell: CaseScores) -> float:
    return cell.passes / len(cell.scored)


def _instability(cell: CaseScores) -> float:
    """pass@1 minus pass^n, which is 0 for a case that always passes or always fails."""
    return _pass_at_1(cell) if cell.flaky else 0


def _check_minimum(name: str, figures: Figures, minimum: float) -> Iterator[GateResult]:
    limit = in_percent(minimum)
    under = [case for case, value in figures.items() if value is not None and not at_least(value, minimum)]
    unknown = [case for case, value in figures.items() if value is None]
    if under:
        yield GateResult("failed", f"{name} is under {limit} in {join_names(under)}.")
    if unknown:
        yield GateResult(
            "inconclusive", f"{name} must reach {limit}, and is unknown in {join_names(unknown)}."
        )


def _check_instability(gaps: Figures, maximum: float) -> Iterator[GateResult]:
    limit = in_percent(maximum)
    over = [case for case, gap in gaps.items() if gap is not None and not at_least(maximum, gap)]
    unknown = [case for case, gap in gaps.items() if gap is None]
    if over:
        yield GateResult("failed", f"The instability gap is over {limit} in {join_names(over)}.")
    if unknown and maximum < 1:
        sentence = f"The instability gap must stay within {limit}, and is unknown in {join_names(unknown)}."
        yield GateResult("inconclusive", sentence)
