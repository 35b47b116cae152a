"""Orders the variants by a weighted blend of correctness, cost, duration, tokens and quality."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import median

from skill_eval.analysis import spending
from skill_eval.analysis.estimates import (
    Samples,
    mean,
    mean_difference,
    mean_of_known,
    rounded,
    weighted_mean,
)
from skill_eval.analysis.models import pairs_on_different_models
from skill_eval.analysis.pairing import Measure, Pairing
from skill_eval.analysis.scoresheet import Cell, Scoresheet
from skill_eval.analysis.verdicts import Decision, error_share, p_value
from skill_eval.analysis.wording import p_text, sentences
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Rank

METERS: dict[str, spending.Meter] = {
    "cost": spending.cost,
    "duration": spending.duration,
    "tokens": spending.uncached_tokens,
}

Row = Mapping[str, Cell]
"""One case's cells, by variant."""


def rank(sheet: Scoresheet) -> tuple[tuple[Rank, ...], str | None]:
    """The variants, best first, and what the order means."""
    if not _is_wanted(sheet):
        return (), None
    names = [variant.name for variant in sheet.suite.variants if sheet.scored(variant.name)]
    measure = Measure.among(sheet.suite, *names)
    rows = _shared_cases(sheet, names, measure)
    if len(names) < 2 or not rows:
        return (), "There is no ranking, because the variants have no scored case in common."
    if any(pairs_on_different_models(Pairing(sheet, *two)) for two in combinations(names, 2)):
        return (), "There is no ranking, because variants that asked for one model ran on different ones."
    weights = {dimension: weight for dimension, weight in sheet.suite.settings.ranking if weight}
    parts = {name: _parts(sheet, rows, name, measure) for name in names}
    # A dimension that is unknown for one variant counts for none: any stand-in would move it up or down.
    unknown = [dimension for dimension in weights if any(each[dimension] is None for each in parts.values())]
    if len(unknown) == len(weights):
        return (), f"There is no ranking, because not every variant has a figure for {join_names(unknown)}."
    ranks = sorted(
        (_rank(name, parts[name], weights, unknown) for name in names),
        key=lambda each: (-each.composite, each.variant),
    )
    unranked = [variant.name for variant in sheet.suite.variants if variant.name not in names]
    # The top two were picked for their results, out of every pair that could have been.
    correction = math.comb(len(names), 2) / error_share(sheet)
    return tuple(ranks), sentences(
        _top_two(ranks[0], ranks[1], rows, measure, correction),
        f"Left out, as not known for every variant: {join_names(unknown)}." if unknown else None,
        f"Not ranked, as nothing was scored: {join_names(unranked)}." if unranked else None,
    )


def _is_wanted(sheet: Scoresheet) -> bool:
    """Two variants have their comparison, so they are ranked only where the suite sets weights."""
    asked = "ranking" in sheet.suite.settings.model_fields_set
    return len(sheet.suite.variants) >= (2 if asked else 3)


def _shared_cases(sheet: Scoresheet, names: Sequence[str], measure: Measure) -> list[Row]:
    cases = [case for case in sheet.suite.cases if measure.covers(case, *names)]
    rows = ({name: sheet.cells[case.id, name] for name in names} for case in cases)
    return [row for row in rows if all(cell.scored for cell in row.values())]


def _parts(sheet: Scoresheet, rows: Sequence[Row], name: str, measure: Measure) -> dict[str, float | None]:
    return {
        "correctness": mean(mean(_passes(row[name], measure)) for row in rows),
        **{key: mean_of_known(_thrift(row, name, meter) for row in rows) for key, meter in METERS.items()},
        "quality": _quality(sheet, name),
    }


def _passes(cell: Cell, measure: Measure) -> tuple[float, ...]:
    return tuple(float(measure.passed(trial)) for trial in cell.scored)


def _thrift(row: Row, name: str, meter: spending.Meter) -> float | None:
    """The lowest median in this case, as a share of this variant's."""
    readings = {
        key: [value for value in map(meter, cell.scored) if value is not None] for key, cell in row.items()
    }
    if not readings[name]:
        return None
    own = median(readings[name])
    return min(median(values) for values in readings.values() if values) / own if own > 0 else 1


def _quality(sheet: Scoresheet, name: str) -> float | None:
    """Only passing outputs are rated, so where others have ratings, a variant with none has earned 0."""
    if not sheet.suite.ratings:
        return None
    return mean_of_known(rating.score for rating in sheet.suite.ratings if rating.variant == name) or 0.0


def _rank(
    name: str, parts: Mapping[str, float | None], weights: Mapping[str, float], unknown: Sequence[str]
) -> Rank:
    known = {key: value for key, value in parts.items() if value is not None and key not in unknown}
    composite = weighted_mean((known[key], weight) for key, weight in weights.items() if key in known)
    return Rank(
        variant=name, composite=round(composite, 6), parts={key: rounded(parts[key]) for key in weights}
    )


def _top_two(first: Rank, second: Rank, rows: Sequence[Row], measure: Measure, correction: float) -> str:
    samples = [
        Samples(_passes(row[first.variant], measure), _passes(row[second.variant], measure)) for row in rows
    ]
    p = p_value(samples)
    verdict = Decision(mean_difference(samples), p, p * correction).verdict
    cases = pluralize(len(rows), "case")
    if first.composite == second.composite:
        return f"{first.variant} and {second.variant} tie for first over {cases}, and cannot be told apart."
    lead = f"{first.variant} ranks first over {cases}"
    if verdict == "unclear":
        return f"{lead}, but it and {second.variant} cannot be told apart by their passed trials."
    if verdict == "better":
        return f"{lead}, and passes more often than {second.variant}, the next ({p_text(p)})."
    return f"{lead}, though it passes less often than {second.variant}, the next ({p_text(p)})."
