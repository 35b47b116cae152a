"""The permutation test: if the variant made no difference, its labels could be shuffled within each case."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_eval.analysis.statistics import TOLERANCE, Samples

SEED = 0
DRAWS = 19_999
EXACT_LIMIT = 20_000
"""The most terms in one step of an exact calculation. Past it, shuffles are drawn."""
CASE_LIMIT = 4_000
"""The same for one case's own distribution, which is counted in plain Python."""
DEALING_LIMIT = 300
"""Past this many scores, as when suites are pooled, dealing them one by one is slow."""
LISTING_LIMIT = 1_000
"""The most labellings of one case that are listed instead."""
TIE = 1e-7
GRID = 720_720_000
"""Scores are counted in whole steps of 1/GRID, on which thirds, sevenths and thousandths are exact."""

Floats = NDArray[np.float64]


class Distribution(NamedTuple):
    values: Floats
    chances: Floats


def two_sided_p(cases: Sequence[Samples]) -> float:
    """Twice the tail beyond the summed differences. The order of cases and trials has no effect."""
    observed = _summed_differences(cases)
    if abs(observed) <= TIE:
        return 1.0
    null = _null_distribution(cases)
    beyond = null.values >= observed - TIE if observed > 0 else null.values <= observed + TIE
    return min(1.0, 2 * float(null.chances[beyond].sum()))


def critical_values(cases: Sequence[Samples], level: float) -> tuple[float, float]:
    """The summed differences below and above which the p-value is at most `level`."""
    null = _null_distribution(cases)
    mirrored = Distribution(-null.values[::-1], null.chances[::-1])
    return -_upper_critical_value(mirrored, level), _upper_critical_value(null, level)


def _upper_critical_value(null: Distribution, level: float) -> float:
    """Few trials give few sums, so it is interpolated between the last that gives no verdict and the next."""
    p_values = 2 * null.chances[::-1].cumsum()[::-1]
    last = int(np.count_nonzero(p_values > level + TOLERANCE)) - 1
    if last == len(p_values) - 1:
        return float(null.values[last])
    share = (p_values[last] - level) / (p_values[last] - p_values[last + 1])
    # Short of the next sum even where its p-value is exactly the level, since that one has a verdict.
    return float(null.values[last] + min(share, 0.99) * (null.values[last + 1] - null.values[last]))


def _summed_differences(cases: Sequence[Samples]) -> float:
    return math.fsum(case.difference for case in cases)


def _null_distribution(cases: Sequence[Samples]) -> Distribution:
    pools = sorted((tuple(sorted(case.subject + case.against)), len(case.subject)) for case in cases)
    return _shuffle(tuple(pools), _summed_differences(cases))


@lru_cache(maxsize=128)
def _shuffle(pools: tuple[tuple[tuple[float, ...], int], ...], observed: float) -> Distribution:
    """In rising order. It is kept, because the correction, the verdict and the interval all read it."""
    return _exact(pools) or _drawn(pools, observed)


def _exact(pools: Sequence[tuple[tuple[float, ...], int]]) -> Distribution | None:
    total = Distribution(np.zeros(1), np.ones(1))
    for pool, size in pools:
        case = _case_distribution(pool, size)
        if case is None or len(total.values) * len(case.values) > EXACT_LIMIT:
            return None
        total = _convolve(total, case)
    return total


def _convolve(first: Distribution, second: Distribution) -> Distribution:
    values = np.add.outer(first.values, second.values).ravel()
    chances = np.multiply.outer(first.chances, second.chances).ravel()
    return _merge_ties(values, chances)


def _merge_ties(values: Floats, chances: Floats) -> Distribution:
    order = values.argsort(kind="stable")
    distinct = np.flatnonzero(np.diff(values[order], prepend=-np.inf) > TIE)
    return Distribution(values[order][distinct], np.add.reduceat(chances[order], distinct))


def _drawn(pools: Sequence[tuple[tuple[float, ...], int]], observed: float) -> Distribution:
    generator = np.random.default_rng(SEED)
    is_large = sum(len(pool) for pool, _ in pools) > DEALING_LIMIT
    totals = np.zeros(DRAWS)
    for pool, size in pools:
        if is_large and math.comb(len(pool), size) <= LISTING_LIMIT:
            totals += _picked_differences(pool, size, generator)
        else:
            totals += _shuffled_differences(pool, size, generator)
    # Counting the observed labelling as a draw keeps the test valid, and p above zero.
    return _merge_ties(np.append(totals, observed), np.full(DRAWS + 1, 1 / (DRAWS + 1)))


def _picked_differences(pool: tuple[float, ...], size: int, generator: np.random.Generator) -> Floats:
    """Lists every labelling and picks among them, which takes one random number a case, not one a score."""
    sums = np.array([math.fsum(chosen) for chosen in combinations(pool, size)])
    return _differences(sums, pool, size).take(generator.integers(len(sums), size=DRAWS))


def _shuffled_differences(pool: tuple[float, ...], size: int, generator: np.random.Generator) -> Floats:
    """Deals each score to the subject with the chance that leaves it `size` in the end, in all draws at once."""
    sums, wanted = np.zeros(DRAWS), np.full(DRAWS, float(size))
    for dealt, value in enumerate(pool):
        taken = generator.random(DRAWS) * (len(pool) - dealt) < wanted
        wanted -= taken
        sums += taken * value
    return _differences(sums, pool, size)


def _differences(subject_sums: Floats, pool: tuple[float, ...], size: int) -> Floats:
    return subject_sums / size - (math.fsum(pool) - subject_sums) / (len(pool) - size)


@lru_cache(maxsize=1024)
def _case_distribution(pool: tuple[float, ...], size: int) -> Distribution | None:
    """The difference of means, over every way to give `size` of the pooled scores to the subject."""
    ways = _subset_sums([round(value * GRID) for value in pool], size)
    if ways is None:
        return None
    differences = _differences(np.array(list(ways)) / GRID, pool, size)
    labellings = math.comb(len(pool), size)
    return Distribution(differences, np.array([count / labellings for count in ways.values()]))


def _subset_sums(pool: Sequence[int], size: int) -> dict[int, int] | None:
    """How many subsets of this size have each sum. None if there are too many sums to count."""
    ways = {(0, 0): 1}
    left = len(pool)
    for value, copies in Counter(pool).items():
        if len(ways) * (copies + 1) > CASE_LIMIT:
            return None
        left -= copies
        grown: dict[tuple[int, int], int] = defaultdict(int)
        for (taken, total), count in ways.items():
            for more in range(max(0, size - taken - left), min(copies, size - taken) + 1):
                grown[taken + more, total + more * value] += count * math.comb(copies, more)
        ways = grown
    return {total: count for (_, total), count in ways.items()}
