"""Where the level of a series of runs changes, by more than chance allows among all the places looked at.

The test is the permutation test of the comparisons: if nothing changed, each case's trials could be shuffled
among the runs. A thousand places need p-values far below what drawn shuffles can show, so the tail is worked
out from the first three moments of that distribution.
"""

import functools
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_eval.analysis.statistics import TOLERANCE, smallest_p

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_LIKELY_PLACES = 7.35
"""Places whose likelihood-ratio statistic is within this of the best form a 95% confidence set (Siegmund, 1988)."""
_FEW_TRIALS = 200
"""Below this, the p-value is held to the smallest that the exact test could give."""
_GROWTH = 1.5
"""From one length of a stretch to the next that is tried."""


@dataclass(frozen=True)
class Series:
    """Trials in the order of their runs."""

    sizes: Integers
    """For each run, its number of trials, which is at least one."""
    cases: Integers
    scores: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.sizes)

    @functools.cached_property
    def offsets(self) -> Integers:
        return np.concatenate([[0], self.sizes.cumsum()])

    def take(self, *spans: range) -> "Series":
        """The runs of these spans, joined."""
        runs = [slice(span.start, span.stop) for span in spans]
        trials = [slice(self.offsets[span.start], self.offsets[span.stop]) for span in spans]
        return Series(
            np.concatenate([self.sizes[part] for part in runs]),
            np.concatenate([self.cases[part] for part in trials]),
            np.concatenate([self.scores[part] for part in trials]),
            np.concatenate([self.weights[part] for part in trials]),
        )

    def rates_around(self, cut: int) -> tuple[float, float] | None:
        """The pass rate before run `cut` and from it on, over the cases that both sides have. None if none."""
        size, split = int(self.cases.max()) + 1, self.offsets[cut]
        sides = (slice(split), slice(split, None))
        counts = [np.bincount(self.cases[side], minlength=size) for side in sides]
        shared = (counts[0] > 0) & (counts[1] > 0)
        if not shared.any():
            return None
        weights = np.zeros(size)
        weights[self.cases] = self.weights
        rates = []
        for side, count in zip(sides, counts, strict=True):
            sums = np.bincount(self.cases[side], self.scores[side], minlength=size)
            rates.append(float(np.average(sums[shared] / count[shared], weights=weights[shared])))
        return rates[0], rates[1]

    def falls_in_every_case(self, cut: int) -> bool:
        """Whether no trial from run `cut` on beat any earlier trial of its case, and no case was unsteady."""
        size, split = int(self.cases.max()) + 1, self.offsets[cut]
        lowest_before, highest_after = np.full(size, np.inf), np.full(size, -np.inf)
        np.minimum.at(lowest_before, self.cases[:split], self.scores[:split])
        np.maximum.at(highest_after, self.cases[split:], self.scores[split:])
        varies = np.bincount(self.cases, np.abs(_residuals(self)), minlength=size) > TOLERANCE
        return bool((highest_after < lowest_before)[varies].all())


class Stretch(NamedTuple):
    """The runs from `start` up to `stop`, tested against all the others."""

    start: int
    stop: int
    p_value: float


class Scan:
    """The tests of one series. Every p-value is two-sided."""

    def __init__(self, series: Series) -> None:
        self.series = series
        cases, residuals = series.cases, _residuals(series)
        counts = np.bincount(cases).astype(float)
        squares = residuals * residuals
        # The unbiased cumulants of each case, from which the moments of a sample without replacement follow.
        second = np.bincount(cases, squares) / np.maximum(counts - 1, 1)
        third = np.bincount(cases, squares * residuals) * counts / np.maximum((counts - 1) * (counts - 2), 1)
        self._sums, self._variances, self._skews = (
            np.concatenate([[0], values.cumsum()])[series.offsets]
            for values in (residuals, second[cases], third[cases])
        )
        self._freedom = int((counts[second > TOLERANCE] - 1).sum())
        # Scores come in steps, and a smooth curve fits such a sum best half a step short of it.
        gaps = np.diff(np.sort(series.scores))
        gaps = gaps[gaps > TOLERANCE]
        self._half_step = float(gaps.min()) / 2 if len(gaps) else 0

    def best_step(self) -> Stretch:
        """The likeliest single change, with its p-value corrected for every place at which it could be."""
        runs = len(self.series)
        start = int(self._step_statistics.argmax()) + 1
        return Stretch(start, runs, min(1, self.p_value(start, runs) * (runs - 1)))

    def best_stretch(self) -> Stretch:
        """Or the likeliest stretch that differs from the runs on both sides, such as a drop that recovered."""
        step = self.best_step()
        starts, stops = _inner_stretches(len(self.series))
        if not len(starts):
            return step
        best = int(self._surprise(starts, stops).argmax())
        start, stop = int(starts[best]), int(stops[best])
        inner = Stretch(start, stop, self.p_value(start, stop) * len(starts))
        # The two kinds share the error rate equally.
        found = min(step, inner, key=lambda stretch: stretch.p_value)
        return found._replace(p_value=min(1, 2 * found.p_value))

    def p_value(self, start: int, stop: int) -> float:
        """For this stretch alone, as if no other had been looked at."""
        surprise = float(self._surprise(np.array([start]), np.array([stop]))[0])
        dispersion, pairs = self._dispersion(start, stop)
        surprise /= dispersion
        if dispersion > 1:
            # The excess is only estimated, which makes the tail Student's. Neighbouring pairs share a run.
            freedom = 2 / 3 * pairs * dispersion / (dispersion - 1)
            surprise = freedom / 2 * math.log1p(2 * surprise / freedom)
        p_value = math.erfc(math.sqrt(surprise))
        series = self.series
        if len(series.scores) >= _FEW_TRIALS:
            return p_value
        counts = np.bincount(series.cases)
        inside = np.bincount(
            series.cases[series.offsets[start] : series.offsets[stop]], minlength=len(counts)
        )
        varies = np.bincount(series.cases, np.abs(_residuals(series))) > TOLERANCE
        sizes = zip(inside[varies].tolist(), (counts - inside)[varies].tolist(), strict=True)
        return max(p_value, smallest_p(sizes))

    def likely_steps(self, cut: int) -> range:
        """The runs at which the change that was found at `cut` may have begun."""
        statistics = self._step_statistics
        unexplained = max(1 - statistics[cut - 1] / max(self._freedom, 1), TOLERANCE)
        margin = _LIKELY_PLACES * unexplained * self._dispersion(cut, len(self.series))[0]
        likely = np.flatnonzero(statistics >= statistics[cut - 1] - margin) + 1
        return range(int(likely[0]), int(likely[-1]) + 1)

    @functools.cached_property
    def _step_statistics(self) -> Floats:
        """The squared z-score of a change at each run but the first."""
        starts = np.arange(1, len(self.series))
        sums, variances, _ = self._moments(starts, np.full_like(starts, len(self.series)))
        return sums * sums / variances

    def _moments(self, starts: Integers, stops: Integers) -> tuple[Floats, Floats, Floats]:
        """Each stretch's sum of residuals, that sum's variance, and its third moment divided by the variance."""
        inside = np.maximum(self._variances[stops] - self._variances[starts], TOLERANCE)
        share = np.minimum(inside / max(self._variances[-1], TOLERANCE), 1)
        lean = (self._skews[stops] - self._skews[starts]) / inside * (1 - 2 * share)
        return self._sums[stops] - self._sums[starts], np.maximum(inside * (1 - share), TOLERANCE), lean

    def _surprise(self, starts: Integers, stops: Integers) -> Floats:
        """Half the square of each stretch's z-score, made smaller where its tail is the long one.

        Rare failures come in numbers like a Poisson count's, which a normal curve would find far too surprising.
        """
        sums, variances, lean = self._moments(starts, stops)
        distance = np.maximum(np.abs(sums) - self._half_step, 0)
        skew = np.maximum(lean * np.sign(sums) * distance / variances, 1e-4)
        poisson = ((1 + skew) * np.log1p(skew) - skew) / (skew * skew)
        surprise: Floats = distance * distance / variances * poisson
        return surprise

    def _dispersion(self, start: int, stop: int) -> tuple[float, int]:
        """How much more neighbouring runs differ than their trials explain, and how many pairs show it.

        They do when a service has bad days.
        """
        sums, variances = np.diff(self._sums), np.diff(self._variances)
        runs = np.flatnonzero(variances > TOLERANCE)
        inside = (start <= runs) & (runs < stop)
        jumps = np.diff(sums[runs] / variances[runs]) ** 2
        expected = 1 / variances[runs[1:]] + 1 / variances[runs[:-1]]
        ratios = (jumps / expected)[inside[1:] == inside[:-1]]
        return (max(1, float(ratios.mean())) if len(ratios) else 1), len(ratios)


def _residuals(series: Series) -> Floats:
    means = np.bincount(series.cases, series.scores) / np.maximum(np.bincount(series.cases), 1)
    residuals: Floats = series.scores - means[series.cases]
    return residuals


@functools.lru_cache(maxsize=16)
def _inner_stretches(runs: int) -> tuple[Integers, Integers]:
    """Those with a run on each side. Long ones overlap so much that only some are tried."""
    starts, stops = [np.arange(0)], [np.arange(0)]
    length = 1
    while length <= runs - 2:
        starts.append(np.arange(1, runs - length, max(1, length // 4)))
        stops.append(starts[-1] + length)
        length = max(length + 1, int(length * _GROWTH))
    return np.concatenate(starts), np.concatenate(stops)


def find_cuts(whole: Scan, level: float) -> dict[int, float]:
    """The runs at which a new level begins, in order, each with its p-value against the level before it."""
    series = whole.series

    @functools.cache
    def scan(start: int, stop: int) -> Scan:
        return whole if stop - start == len(series) else Scan(series.take(range(start, stop)))

    edges, pending = {0, len(series)}, [(0, len(series))]
    while pending:
        start, stop = pending.pop()
        found = scan(start, stop).best_stretch() if stop - start > 1 else None
        if found and found.p_value <= level:
            bounds = sorted({start, start + found.start, start + found.stop, stop})
            edges.update(bounds)
            pending += pairwise(bounds)

    @functools.cache
    def test(start: int, cut: int, stop: int) -> float:
        return min(1, scan(start, stop).p_value(cut - start, stop - start) * (stop - start - 1))

    @functools.cache
    def place(start: int, stop: int) -> int:
        return start + scan(start, stop).best_step().start

    # A stretch's ends were only roughly placed, and one of them may be no change at all.
    cuts = sorted(edges)
    while len(cuts) > 2:
        inner = range(1, len(cuts) - 1)
        for index in inner:
            cuts[index] = place(cuts[index - 1], cuts[index + 1])
        p_values = {cuts[index]: test(*cuts[index - 1 : index + 2]) for index in inner}
        weakest = max(p_values, key=lambda cut: p_values[cut])
        if p_values[weakest] <= level:
            return p_values
        cuts.remove(weakest)
    return {}
