"""The closed-form statistics. Everything here is a fraction, until `percent` makes it a figure to show."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

Z_95 = 1.959964
TOLERANCE = 1e-9


class Samples(NamedTuple):
    """One case's measurements, from 0 to 1, under the two variants that are compared."""

    subject: tuple[float, ...]
    against: tuple[float, ...]

    @property
    def difference(self) -> float:
        return mean(self.subject) - mean(self.against)


def at_least(value: float, threshold: float) -> bool:
    """`>=`, but 0.7 + 0.1 reaches 0.8."""
    return value >= threshold - TOLERANCE


def mean(values: Iterable[float]) -> float:
    """Summed exactly, so that the order of the values cannot change it."""
    return fmean(values)


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean(known) if known else None


def weighted_mean(values_and_weights: Iterable[tuple[float, float]]) -> float:
    listed = list(values_and_weights)
    return math.fsum(value * weight for value, weight in listed) / math.fsum(weight for _, weight in listed)


def rounded(value: float | None, digits: int = 6) -> float | None:
    return None if value is None else round(value, digits) + 0.0  # The sum turns -0.0 into 0.0.


def percent(share: float | None) -> float | None:
    return None if share is None else rounded(100 * share, 1)


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials passes."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """The chance that all of k trials pass."""
    return math.comb(passes, k) / math.comb(trials, k)


def wilson_interval(trials: int, passes: int) -> tuple[float, float]:
    centre = passes + Z_95**2 / 2
    margin = Z_95 * math.sqrt(passes * (trials - passes) / trials + Z_95**2 / 4)
    return (centre - margin) / (trials + Z_95**2), (centre + margin) / (trials + Z_95**2)


def mean_difference(cases: Sequence[Samples]) -> float:
    return mean(case.difference for case in cases)


def difference_interval(cases: Sequence[Samples]) -> tuple[float, float]:
    """A 95% interval for the mean difference in these cases."""
    subject = [_smoothed(case.subject, 1 / len(cases)) for case in cases]
    against = [_smoothed(case.against, 1 / len(cases)) for case in cases]
    centre = mean(level for level, _ in subject) - mean(level for level, _ in against)
    margin = Z_95 * math.sqrt(math.fsum(variance for _, variance in subject + against)) / len(cases)
    observed = mean_difference(cases)
    return max(-1, min(observed, centre - margin)), min(1, max(observed, centre + margin))


def _smoothed(values: Sequence[float], pseudo: float) -> tuple[float, float]:
    """A mean and its variance. Part of a pass and of a fail is added, or equal results would give no variance."""
    weighted = [(0.0, pseudo), (1.0, pseudo), *((value, 1.0) for value in values)]
    count = len(values) + 2 * pseudo
    level = weighted_mean(weighted)
    squares = math.fsum(weight * (value - level) ** 2 for value, weight in weighted)
    return level, squares / (count - 1) / count


def smallest_p(sizes: Iterable[tuple[int, int]]) -> float:
    """The p-value if every trial on one side beat every trial on the other, given each case's two sample sizes."""
    return min(1, 2 / math.prod(math.comb(subject + against, subject) for subject, against in sizes))


def holm(p_value: float, others: Sequence[float]) -> float:
    """`p_value`, corrected for the other tests in its family."""
    family = sorted([p_value, *others])
    return min(1, max((len(family) - rank) * each for rank, each in enumerate(family) if each <= p_value))
