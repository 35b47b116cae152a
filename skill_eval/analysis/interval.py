"""The interval of a difference. It comes from the test that gives the verdict, so the two always agree."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from skill_eval.analysis.significance import Decision, DifferenceTest
from skill_eval.analysis.statistics import Samples, mean, weighted_mean


class Interval(NamedTuple):
    low: float
    high: float


def difference_interval(test: DifferenceTest) -> Interval | None:
    """It leaves out 0 if, and only if, there is a verdict. None if nothing measured the variants."""
    if test.decision is None or test.left_open_by == "models":
        return None
    interval = _interval(test.samples, test.decision, test.level)
    if test.left_open_by == "timeouts":
        in_time = test.decision_without_timeouts
        if in_time is None:
            return None
        # The verdict needs both readings to agree, so the interval allows for either.
        return _spanning(interval, _interval(test.samples_without_timeouts, in_time, test.level))
    return interval


def _interval(cases: Sequence[Samples], decision: Decision, level: float) -> Interval:
    delta = decision.delta
    inverted = _spanning(_invert_test(cases, level), Interval(delta, delta))
    # Shuffles know only the scores that were seen: equal ones would give an interval of no width.
    low, high = _spanning(inverted, normal_interval(cases, level))
    # The end that decides a verdict stays where the test put it.
    if decision.verdict == "better":
        low = inverted.low
    elif decision.verdict == "worse":
        high = inverted.high
    else:
        # The inverted test reaches 0 already, but may do so only to within a rounding error.
        low, high = min(low, 0), max(high, 0)
    return Interval(max(-1, low), min(1, high))


def _spanning(*intervals: Interval) -> Interval:
    return Interval(min(each.low for each in intervals), max(each.high for each in intervals))


def _invert_test(cases: Sequence[Samples], level: float) -> Interval:
    """Every difference that, taken from the observed one, leaves no more than the shuffles put down to chance."""
    varying = [case for case in cases if case.varies]
    if not varying:
        return Interval(0, 0)
    from skill_eval.analysis.permutation import critical_values  # numpy is slow to import.

    lower, upper = critical_values(varying, level)
    observed = math.fsum(case.difference for case in varying)
    return Interval((observed - upper) / len(cases), (observed - lower) / len(cases))


def normal_interval(cases: Sequence[Samples], level: float) -> Interval:
    subject = [_smoothed(case.subject, 1 / len(cases)) for case in cases]
    against = [_smoothed(case.against, 1 / len(cases)) for case in cases]
    centre = mean(score for score, _ in subject) - mean(score for score, _ in against)
    standard_error = math.sqrt(math.fsum(variance for _, variance in subject + against)) / len(cases)
    continuity_correction = 1 / sum(len(case.subject) + len(case.against) for case in cases)
    margin = NormalDist().inv_cdf(1 - level / 2) * standard_error + continuity_correction
    return Interval(centre - margin, centre + margin)


def _smoothed(values: Sequence[float], pseudo: float) -> tuple[float, float]:
    """A mean and its variance. Part of a pass and of a fail is added, or equal results would give no variance."""
    weighted = [(0.0, pseudo), (1.0, pseudo), *((value, 1.0) for value in values)]
    count = len(values) + 2 * pseudo
    score = weighted_mean(weighted)
    squares = math.fsum(weight * (value - score) ** 2 for value, weight in weighted)
    return score, squares / (count - 1) / count
