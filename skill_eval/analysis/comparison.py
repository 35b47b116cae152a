"""The figures of one comparison: the test's, and what it shows about single cases and assertions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from skill_eval.analysis import cost, wording
from skill_eval.analysis.interval import difference_interval
from skill_eval.analysis.pairing import Metric, Pair
from skill_eval.analysis.significance import DifferenceTest, SignificanceTest
from skill_eval.analysis.statistics import mean, mean_of_known, percent, points, rounded
from skill_eval.analysis.suite_scores import CaseScores, name_models, pass_rate
from skill_eval.models.results import AssertionEffect, Comparison, Verdict

_KINDS: dict[tuple[bool, bool], Literal["both", "only_subject", "neither", "only_against"]] = {
    (True, True): "both",
    (True, False): "only_subject",
    (False, False): "neither",
    (False, True): "only_against",
}
"""By whether the assertion passes under the subject, and under the other variant."""


def compare(test: SignificanceTest) -> Comparison:
    pairing = test.pairing
    broken: list[str] = []
    effects: list[AssertionEffect] = []
    # On different models, no single case or assertion says anything about the variants either.
    if test.left_open_by != "models":
        for pair in pairing.scored:
            effects += _assertion_effects(pair, pairing.metric)
            if _is_broken(pair, pairing.metric):
                broken.append(pair.case.id)
    details = {
        "unscored_cases": tuple(pairing.unscored),
        "sentence": wording.comparison(test, broken),
        "broken_cases": tuple(broken),
        "effects": tuple(effects),
    }
    return measure(test).model_copy(update=details)


def measure(test: DifferenceTest) -> Comparison:
    """The figures that one suite's comparison and a pooled one have in common."""
    decision = test.decision
    subject, against = test.pairings[0].subject, test.pairings[0].against
    pairs = [pair for pairing in test.pairings for pair in pairing.scored]
    subject_rate, against_rate = _pass_rate(test, subject), _pass_rate(test, against)
    interval = difference_interval(test)
    return Comparison(
        subject=subject,
        against=against,
        subject_pass_rate=subject_rate,
        against_pass_rate=against_rate,
        pass_rates_disagree=_disagree(test.verdict, subject_rate, against_rate),
        subject_score=percent(mean_of_known(mean(case.subject) for case in test.samples)),
        against_score=percent(mean_of_known(mean(case.against) for case in test.samples)),
        delta=points(decision.delta) if decision else None,
        low=points(interval.low) if interval else None,
        high=points(interval.high) if interval else None,
        confidence=rounded(100 * (1 - test.level), 4) if interval else None,
        p_value=_round_p(decision.p_value) if decision else None,
        adjusted_p_value=_round_p(decision.adjusted_p) if decision else None,
        verdict=test.verdict,
        left_open_by=test.left_open_by,
        model=name_models(cell for pair in pairs for cell in pair),
        target=test.pairings[0].scores.suite.target,
        cases=len(pairs),
        cost_delta_usd=_extra_use(cost.dollars, pairs),
        tokens_delta=_extra_use(cost.tokens, pairs),
        duration_delta_s=_extra_use(cost.duration, pairs),
    )


def _pass_rate(test: DifferenceTest, variant: str) -> float | None:
    return percent(pass_rate([cell for pairing in test.pairings for cell in pairing.scores.column(variant)]))


def _disagree(verdict: Verdict, subject_rate: float | None, against_rate: float | None) -> bool:
    """Pass rates weigh a case by its assertions and count cases that are not compared, so they can."""
    if verdict == "unclear" or subject_rate is None or against_rate is None:
        return False
    return subject_rate <= against_rate if verdict == "better" else subject_rate >= against_rate


def _round_p(p_value: float) -> float:
    """To significant digits, since a p-value may be far below any number of decimals."""
    return float(f"{p_value:.6g}")


def _extra_use(resource: cost.Resource, pairs: Sequence[Pair]) -> float | None:
    """How much more a trial of the subject uses. It is taken case by case, so that errors cannot bias it."""
    differences = []
    for pair in pairs:
        subject = cost.average(resource, pair.subject.scored)
        against = cost.average(resource, pair.against.scored)
        if subject is not None and against is not None:
            differences.append(subject - against)
    return rounded(mean_of_known(differences))


def _is_broken(pair: Pair, metric: Metric) -> bool:
    """Whether it always passed under the other variant and never under the subject, not only by timing out."""
    return (
        all(map(metric.passed, pair.against.scored))
        and not any(map(metric.passed, pair.subject.scored))
        and pair.subject.timeouts < len(pair.subject.scored)
    )


def _assertion_effects(pair: Pair, metric: Metric) -> list[AssertionEffect]:
    against = _shares_held(pair.against, metric)
    effects = []
    for (assertion_id, text), share in _shares_held(pair.subject, metric).items():
        other_share = against.get((assertion_id, text))
        if other_share is None:
            continue
        effect = AssertionEffect(
            case=pair.case.id,
            id=assertion_id,
            text=text,
            kind=_KINDS[share > 0.5, other_share > 0.5],
            subject_rate=round(100 * share, 1),
            against_rate=round(100 * other_share, 1),
        )
        effects.append(effect)
    return effects


def _shares_held(cell: CaseScores, metric: Metric) -> dict[tuple[str, str], float]:
    # By text as well as id: a variant may bring assertions of its own.
    held: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for trial in cell.scored:
        for grade in metric.grades(trial):
            held[grade.id, grade.text].append(metric.held(trial, grade))
    return {assertion: mean(results) for assertion, results in held.items()}
