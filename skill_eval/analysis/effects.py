"""What a comparison shows about single cases and assertions, whatever its verdict."""

from collections import defaultdict
from typing import Literal

from skill_eval.analysis.estimates import mean
from skill_eval.analysis.pairing import Measure, Pair, Pairing
from skill_eval.analysis.scoresheet import Cell
from skill_eval.models.results import AssertionEffect

_KINDS: dict[tuple[bool, bool], Literal["both", "only_subject", "neither", "only_against"]] = {
    (True, True): "both",
    (True, False): "only_subject",
    (False, False): "neither",
    (False, True): "only_against",
}


def broken_cases(pairing: Pairing) -> tuple[str, ...]:
    """Those that always passed under the other variant, and always failed under the subject, not only by timing out."""
    passed = pairing.measure.passed
    return tuple(
        pair.case.id
        for pair in pairing.scored
        if all(map(passed, pair.against.scored))
        and not any(map(passed, pair.subject.scored))
        and pair.subject.timeouts < len(pair.subject.scored)
    )


def assertion_effects(pairing: Pairing) -> tuple[AssertionEffect, ...]:
    return tuple(effect for pair in pairing.scored for effect in _effects(pair, pairing.measure))


def _effects(pair: Pair, measure: Measure) -> list[AssertionEffect]:
    subject, against = _shares_held(pair.subject, measure), _shares_held(pair.against, measure)
    return [
        AssertionEffect(
            case=pair.case.id,
            id=identifier,
            text=text,
            kind=_KINDS[share > 0.5, against[identifier, text] > 0.5],
            subject_rate=round(100 * share, 1),
            against_rate=round(100 * against[identifier, text], 1),
        )
        for (identifier, text), share in subject.items()
        if (identifier, text) in against
    ]


def _shares_held(cell: Cell, measure: Measure) -> dict[tuple[str, str], float]:
    # By text as well as id: a variant may bring assertions of its own.
    held: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for trial in cell.scored:
        for grade in measure.grades(trial):
            held[grade.id, grade.text].append(measure.held(trial, grade))
    return {assertion: mean(results) for assertion, results in held.items()}
