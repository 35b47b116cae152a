"""A screening design, in which every trial tells about every factor, and its test."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple

from skill_eval.analysis.significance import ERROR_RATE, Decision, p_value
from skill_eval.analysis.statistics import Samples, at_least, holm, mean_difference, smallest_p

Row = tuple[bool, ...]
"""For each factor, whether it is present."""

_MOST_IN_FULL = 3
"""Up to here a design has every combination. A smaller one could not tell a factor from a pair of others."""
_FEWEST_BLOCKS = 2
_CASES_BEFORE_DETAIL = 4
"""Factors are merged rather than screened on fewer cases than this."""
_FEWEST_TO_CONFIRM = 8
"""The fewest trials in which a comparison of one case can reach a verdict."""


def count_rows(factors: int) -> int:
    if factors <= _MOST_IN_FULL:
        return 1 << factors
    return next(rows for rows in count(12, 4) if rows > factors and _is_prime(rows - 1))


def build_rows(factors: int) -> list[Row]:
    """Each factor is in half of the rows, and each pair of factors in a quarter."""
    if factors <= _MOST_IN_FULL:
        return list(product((True, False), repeat=factors))
    # Plackett-Burman, by Paley's construction: the shifts of the squares modulo a prime, and an empty row.
    prime = count_rows(factors) - 1
    squares = {number * number % prime for number in range(prime)}
    rows = [tuple((factor - shift) % prime in squares for factor in range(factors)) for shift in range(prime)]
    return [*rows, (False,) * factors]


def mirror(rows: Iterable[Row]) -> list[Row]:
    """With its mirror image, a design no longer credits a factor with what two others do together."""
    return [tuple(not present for present in row) for row in rows]


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


@dataclass(frozen=True)
class Allocation:
    """How a budget of trials is spent. A block is one case under every row of the design."""

    factors: int
    blocks: tuple[int, ...]
    """For each case that is screened."""
    confirming_cases: int
    confirming_trials: int
    """For each of those cases, on each side."""

    @property
    def rows(self) -> int:
        return count_rows(self.factors)

    @property
    def screening_total(self) -> int:
        return self.rows * sum(self.blocks)

    @property
    def confirming_total(self) -> int:
        return 2 * self.confirming_cases * self.confirming_trials


def allocate(budget: int, factors: int, cases: int) -> Allocation | None:
    """With as many of the factors as the budget can carry. None if it cannot give a verdict on one."""
    to_screen = budget - max(budget // 4, _FEWEST_TO_CONFIRM)
    fewest_blocks = max(_FEWEST_BLOCKS, min(cases, _CASES_BEFORE_DETAIL))
    for carried in range(factors, 0, -1):
        rows = count_rows(carried)
        total = to_screen // rows
        if total < fewest_blocks:
            continue
        blocks = tuple(len(range(case, total, cases)) for case in range(min(cases, total)))
        if _can_conclude([(each * rows // 2,) * 2 for each in blocks], carried):
            pairs = (budget - rows * total) // 2
            confirming_cases = min(cases, pairs)
            return Allocation(carried, blocks, confirming_cases, pairs // confirming_cases)
    return None


class Outcome(NamedTuple):
    """One scored trial."""

    case: str
    row: Row
    score: float
    timed_out: bool = False


def screen(outcomes: Sequence[Outcome], factors: int) -> list[Decision | None]:
    """For each factor, the trials with it against those without, case by case, corrected by Holm's method.

    None where too few trials are left for any verdict, or where the verdict rests on timeouts.
    """
    decisions = _decide(outcomes, factors)
    in_time = [outcome for outcome in outcomes if not outcome.timed_out]
    if len(in_time) == len(outcomes):
        return decisions
    confirmed: list[Decision | None] = []
    for decision, other in zip(decisions, _decide(in_time, factors), strict=True):
        holds = decision and other and decision.verdict in ("unclear", other.verdict)
        confirmed.append(decision if holds else None)
    return confirmed


def _decide(outcomes: Sequence[Outcome], factors: int) -> list[Decision | None]:
    samples = [_split(outcomes, factor) for factor in range(factors)]
    p_values = [p_value(cases) for cases in samples]
    decisions: list[Decision | None] = []
    for factor, cases in enumerate(samples):
        if _can_conclude([(len(case.subject), len(case.against)) for case in cases], factors):
            adjusted = holm(p_values[factor], p_values[:factor] + p_values[factor + 1 :])
            decisions.append(Decision(mean_difference(cases), p_values[factor], adjusted))
        else:
            decisions.append(None)
    return decisions


def _split(outcomes: Iterable[Outcome], factor: int) -> list[Samples]:
    """The scores with and without the factor, of each case that has both."""
    scores: dict[str, dict[bool, list[float]]] = defaultdict(lambda: {True: [], False: []})
    for outcome in outcomes:
        scores[outcome.case][outcome.row[factor]].append(outcome.score)
    return [Samples(tuple(case[True]), tuple(case[False])) for case in scores.values() if all(case.values())]


def _can_conclude(sizes: Sequence[tuple[int, ...]], factors: int) -> bool:
    return at_least(ERROR_RATE, factors * smallest_p((first, second) for first, second in sizes))
