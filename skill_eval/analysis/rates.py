"""Figures over many cases: for each variant, for each category, and for triggering."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from skill_eval.analysis import cost
from skill_eval.analysis.statistics import (
    mean,
    mean_of_known,
    pass_all_k,
    pass_at_k,
    percent,
    rounded,
    wilson_interval,
)
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores, name_models, pass_rate
from skill_eval.models.results import Category, Triggering, VariantResult

USUAL_KS = (1, 2, 3, 5, 10)


def variant_result(scores: SuiteScores, variant: str) -> VariantResult:
    cells, scored = scores.column(variant), scores.scored(variant)
    trials = sum(len(cell.trials) for cell in cells)
    passes = sum(cell.passes for cell in cells)
    low, high = wilson_interval(len(scored), passes) if scored else (None, None)
    return VariantResult(
        name=variant,
        pass_rate=percent(pass_rate(cells)),
        trials=trials,
        passed_trials=passes,
        errors=trials - len(scored),
        model=name_models(cells),
        low=percent(low),
        high=percent(high),
        pass_at_k=_by_k(pass_at_k, cells),
        pass_all_k=_by_k(pass_all_k, cells),
        cost_usd=rounded(cost.average(cost.dollars, scored)),
        tokens=rounded(cost.average(cost.tokens, scored), 1),
        duration_s=rounded(cost.average(cost.duration, scored), 3),
        scorecard=rounded(mean_of_known(trial.scorecard for trial in scored)),
    )


def _by_k(chance: Callable[[int, int, int], float], cells: Sequence[CaseScores]) -> dict[int, float]:
    """Up to the fewest trials that a scored case has, so that every k speaks of the same cases."""
    counts = [(len(cell.scored), cell.passes) for cell in cells if cell.scored]
    if not counts:
        return {}
    fewest = min(trials for trials, _ in counts)
    ks = [*(k for k in USUAL_KS if k < fewest), fewest]
    return {k: round(100 * mean(chance(trials, passes, k) for trials, passes in counts), 1) for k in ks}


def categories(scores: SuiteScores) -> tuple[Category, ...]:
    grouped: dict[str, list[CaseScores]] = defaultdict(list)
    for cell in scores.column(scores.subject):
        if cell.case.category:
            grouped[cell.case.category].append(cell)
    return tuple(
        Category(name=name, pass_rate=percent(pass_rate(cells)), cases=len(cells))
        for name, cells in grouped.items()
    )


def triggering(scores: SuiteScores) -> Triggering | None:
    """Over the subject's finished trials whose trigger was under test."""
    finished = [each for each in scores.scored(scores.subject) if each.attempt.transcript.finished]
    shown = [each.trial for each in finished if each.shows_trigger]
    positives = [bool(trial.triggered) for trial in shown if trial.expected_trigger is True]
    negatives = [bool(trial.triggered) for trial in shown if trial.expected_trigger is False]
    if not positives and not negatives:
        return None
    return Triggering(
        recall=percent(mean_of_known(positives)),
        false_trigger_rate=percent(mean_of_known(negatives)),
        positives=len(positives),
        negatives=len(negatives),
        taken_by=dict(Counter(each.taken_by for each in finished if each.taken_by).most_common()),
    )
