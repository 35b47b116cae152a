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

    @property
    def varies(self) -> bool:
        """A case in which every trial scored the same cannot move a permutation test."""
        values = self.subject + self.against
        return max(values) - min(values) > TOLERANCE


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


def points(difference: float | None) -> float | None:
    """Like `percent`, but a small difference keeps its sign, where one decimal would make it 0."""
    shown = percent(difference)
    if difference is not None and shown == 0 and abs(difference) > TOLERANCE:
        return float(f"{100 * difference:.1g}")
    return shown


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


def smallest_p(sizes: Iterable[tuple[int, int]]) -> float:
    """The p-value if every trial on one side beat every trial on the other, given each case's two sample sizes."""
    return min(1, 2 / math.prod(math.comb(subject + against, subject) for subject, against in sizes))


def holm(p_value: float, others: Sequence[float]) -> float:
    """`p_value`, corrected for the other tests in its family."""
    family = sorted([p_value, *others])
    return min(1, max((len(family) - rank) * each for rank, each in enumerate(family) if each <= p_value))


def holm_level(error_rate: float, others: Sequence[float]) -> float:
    """The largest p-value that `holm` leaves at or under the error rate, beside these others."""
    remaining = len(others) + 1
    for other in sorted(others):
        if not at_least(error_rate, remaining * other):
            break
        remaining -= 1
    return error_rate / remaining
