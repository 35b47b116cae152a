"""Orders the variants by a weighted blend of correctness, cost, duration, tokens and quality."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import median

from skill_eval.analysis import cost, wording
from skill_eval.analysis.pairing import Metric, PairedScores
from skill_eval.analysis.significance import Decision, error_share, p_value
from skill_eval.analysis.statistics import (
    Samples,
    mean,
    mean_difference,
    mean_of_known,
    rounded,
    weighted_mean,
)
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.models.results import Rank

_RESOURCES: dict[str, cost.Resource] = {
    "cost": cost.dollars,
    "duration": cost.duration,
    "tokens": cost.uncached_tokens,
}

Row = Mapping[str, CaseScores]
"""One case's scores, by variant."""
Parts = dict[str, float | None]
"""A variant's figure in each dimension, from 0 to 1, where 1 is best. None where it is unknown."""


def rank(scores: SuiteScores) -> tuple[tuple[Rank, ...], str | None]:
    """The variants, best first, and what the order means."""
    if not _is_wanted(scores):
        return (), None
    names = [variant.name for variant in scores.suite.variants if scores.scored(variant.name)]
    metric = Metric.among(scores.suite, *names)
    rows = _shared_cases(scores, names, metric)
    if len(names) < 2 or not rows:
        return (), wording.NO_SHARED_CASE
    if any(PairedScores(scores, *two).on_different_models for two in combinations(names, 2)):
        return (), wording.NO_SHARED_MODEL

    weights = {dimension: weight for dimension, weight in scores.suite.settings.ranking if weight}
    parts = {name: _parts(scores, rows, name, metric) for name in names}
    # A dimension that is unknown for one variant counts for none: any guess would move that one up or down.
    unknown = [dimension for dimension in weights if any(each[dimension] is None for each in parts.values())]
    if len(unknown) == len(weights):
        return (), wording.no_shared_dimension(unknown)
    ranks = [_rank(name, parts[name], weights, unknown) for name in names]
    ranks.sort(key=lambda each: (-each.composite, each.variant))

    first, second = ranks[:2]
    samples = [
        Samples(_passes(row[first.variant], metric), _passes(row[second.variant], metric)) for row in rows
    ]
    p = p_value(samples)
    # The top two were picked for their results, out of every pair that could have been.
    correction = math.comb(len(names), 2) / error_share(scores)
    verdict = Decision(mean_difference(samples), p, p * correction).verdict
    unranked = [variant.name for variant in scores.suite.variants if variant.name not in names]
    return tuple(ranks), wording.sentences(
        wording.top_two(first, second, len(rows), verdict, p), *wording.left_out_of_ranking(unknown, unranked)
    )


def _is_wanted(scores: SuiteScores) -> bool:
    """Two variants have their comparison, so they are ranked only where the suite sets weights."""
    asked = "ranking" in scores.suite.settings.model_fields_set
    return len(scores.suite.variants) >= (2 if asked else 3)


def _shared_cases(scores: SuiteScores, names: Sequence[str], metric: Metric) -> list[Row]:
    """The cases that apply to all of these variants, and were scored under each."""
    rows: list[Row] = []
    for case in scores.suite.cases:
        row = {name: scores.cells[case.id, name] for name in names}
        if metric.covers(case, *names) and all(cell.scored for cell in row.values()):
            rows.append(row)
    return rows


def _parts(scores: SuiteScores, rows: Sequence[Row], name: str, metric: Metric) -> Parts:
    parts: Parts = {"correctness": mean(mean(_passes(row[name], metric)) for row in rows)}
    for dimension, resource in _RESOURCES.items():
        parts[dimension] = mean_of_known(_efficiency(row, name, resource) for row in rows)
    parts["quality"] = _quality(scores, name)
    return parts


def _passes(cell: CaseScores, metric: Metric) -> tuple[float, ...]:
    return tuple(float(metric.passed(trial)) for trial in cell.scored)


def _efficiency(row: Row, name: str, resource: cost.Resource) -> float | None:
    """The lowest median use in this case, as a share of this variant's."""
    medians = {}
    for variant, cell in row.items():
        known = [value for value in map(resource, cell.scored) if value is not None]
        if known:
            medians[variant] = median(known)
    if name not in medians:
        return None
    return min(medians.values()) / medians[name] if medians[name] > 0 else 1


def _quality(scores: SuiteScores, name: str) -> float | None:
    """Only passing outputs are rated, so where others have ratings, a variant with none has earned 0."""
    if not scores.suite.ratings:
        return None
    return mean_of_known(rating.score for rating in scores.suite.ratings if rating.variant == name) or 0.0


def _rank(name: str, parts: Parts, weights: Mapping[str, float], unknown: Sequence[str]) -> Rank:
    known = {key: value for key, value in parts.items() if value is not None and key not in unknown}
    composite = weighted_mean((known[key], weight) for key, weight in weights.items() if key in known)
    return Rank(
        variant=name, composite=round(composite, 6), parts={key: rounded(parts[key]) for key in weights}
    )
