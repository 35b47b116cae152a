"""Finds the drops in the trends of a library: where each began, what changed there, and whether it recovered."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skill_eval.analysis.change_points import Integers, Scan, Series, find_cuts
from skill_eval.analysis.history import get_setup, list_changes
from skill_eval.analysis.significance import ERROR_RATE
from skill_eval.analysis.statistics import holm_level
from skill_eval.models.history import Drop, SuiteRun, Trend

_TRIAL = np.dtype([("id", ">u8"), ("credit", "u1"), ("weight", "u1"), ("passed", "u1")])
"""`TRIAL`, with the case and the attempt as one number."""
_WORTH_A_MENTION = 0.2
"""The smallest fall that is mentioned although there are too few trials to test it."""


def with_drops(trends: Sequence[Trend]) -> list[Trend]:
    """All of them share one error rate, by Holm's method."""
    lines = [_split(trend) for trend in trends]
    p_values = [min((line.p_value for line in own), default=1) for own in lines]
    tested = [index for index, own in enumerate(lines) if any(len(line.series) > 1 for line in own)]
    completed = []
    for index, (trend, own) in enumerate(zip(trends, lines, strict=True)):
        level = holm_level(ERROR_RATE, [p_values[other] for other in tested if other != index])
        drops: list[Drop] = []
        new_trials = [0] * len(trend.points)
        for line in own:
            drops += line.find_drops(level)
            for point, count in zip(line.counted, line.series.sizes.tolist(), strict=True):
                new_trials[point] = count
        drops.sort(key=lambda drop: drop.first_bad)
        completed.append(replace(trend, drops=tuple(drops), new_trials=tuple(new_trials)))
    return completed


def _split(trend: Trend) -> list["_Line"]:
    by_setup: dict[object, list[int]] = defaultdict(list)
    current: list[int] = []
    for index, point in enumerate(trend.points):
        if not point.partial and point.run["scores"]:
            if point.changes or not current:
                current = by_setup[get_setup(point.run)]
            current.append(index)
    total = sum(map(len, by_setup.values()))
    newest_start = max((points[0] for points in by_setup.values()), default=0)
    last = max((points[-1] for points in by_setup.values()), default=0)
    lines = []
    for points in by_setup.values():
        is_current = points[-1] == last or points[-1] > newest_start
        lines.append(_Line(trend, points, share=len(points) / total, is_current=is_current))
    return lines


class _Line:
    """The whole runs of a trend that have one agent, model and judge. They get `share` of its error rate."""

    def __init__(self, trend: Trend, points: list[int], *, share: float, is_current: bool) -> None:
        self._trend = trend
        self._points = points
        self._share = share
        self._is_current = is_current

        packed = [bytes.fromhex(trend.points[index].run["scores"]) for index in points]
        sizes = np.array([len(each) // _TRIAL.itemsize for each in packed])
        trials = np.frombuffer(b"".join(packed), _TRIAL)
        cases, first, last = _find_reuse(trials["id"].astype(np.uint64))
        # A reused trial counts in the first run that had it, with the grade that it got last.
        is_new = first == np.arange(len(first))
        graded = trials[last[is_new]]
        runs = np.repeat(np.arange(len(points)), sizes)
        counts = np.bincount(runs[is_new])
        counted = np.flatnonzero(counts)

        self.series = Series(
            counts[counted], cases[is_new], graded["credit"] / 100, np.maximum(graded["weight"], 1.0)
        )
        self.counted: list[int] = [points[run] for run in counted.tolist()]
        """For each run of the series, its point."""
        newest_source = np.maximum.reduceat(runs[first], sizes.cumsum() - sizes)
        self._sources: list[int] = np.searchsorted(counted, newest_source).tolist()
        """For each of `points`, the last run of the series that made one of its trials."""
        self._last_cases = cases[-sizes[-1] :]
        self._scan = Scan(self.series)
        self.p_value = min(1, self._scan.best_stretch().p_value / share) if len(self.series) > 1 else 1

    def find_drops(self, level: float) -> list[Drop]:
        cuts = find_cuts(self._scan, level * self._share) if self.p_value <= level else {}
        spans = [range(*ends) for ends in pairwise([0, *cuts, len(self.series)])]
        drops = [self._describe(spans, index, p_value) for index, p_value in enumerate(cuts.values())]
        return list(filter(None, [*drops, self._find_untested(spans[-1])]))

    def _find_untested(self, span: range) -> Drop | None:
        """A clean fall of the last level, just where the skill changed, that has too few trials to be tested."""
        if len(span) < 2:
            return None
        scan = self._scan if len(span) == len(self.series) else Scan(self.series.take(span))
        cut = scan.best_step().start
        if not scan.series.falls_in_every_case(cut):
            return None
        drop = self._describe([span[:cut], span[cut:]], 0, None)
        if (
            drop
            and drop.is_open
            and drop.skill_changed
            and drop.before - drop.after >= 100 * _WORTH_A_MENTION
        ):
            return None if drop.changes else drop
        return None

    def _describe(self, spans: list[range], index: int, p_value: float | None) -> Drop | None:
        """The change from level `index` to the next. None if it is a rise."""
        good, bad = spans[index : index + 2]
        both = self.series.take(good, bad)
        rates = both.rates_around(len(good))
        if rates is None or rates[1] >= rates[0]:
            return None
        likely = Scan(both).likely_steps(len(good))
        earliest, latest = (self.counted[good.start + run] for run in (likely[0], likely[-1]))
        after_run = self._point_before(earliest)
        around = [self._run(point) for point in self._points if after_run <= point <= latest]
        changes = {change: None for pair in pairwise(around) for change in list_changes(*pair)}

        last_good = self._point_before(self.counted[bad.start])
        first_bad = self._as_committed(self.counted[bad.start])
        recovered = self._find_recovery(spans, index, rates)
        still_bad = self._points[-1] if recovered is None else self._point_before(recovered)
        bad_cases = both.cases[both.offsets[len(good)] :]
        return Drop(
            last_good=last_good,
            first_bad=first_bad,
            last_bad=max(first_bad, min(still_bad, self._last_point_of(bad))),
            before=round(100 * rates[0], 1),
            after=round(100 * rates[1], 1),
            p_value=p_value,
            after_run=after_run,
            until_run=max(latest, first_bad),
            skipped_commits=_skips_commits(self._run(last_good), self._run(first_bad)),
            skill_changed=len({run["skill_digest"] for run in around}) > 1,
            changes=tuple(changes),
            recovered=recovered,
            is_outdated=not (self._is_current and np.isin(self._last_cases, bad_cases).any()),
        )

    def _find_recovery(self, spans: list[range], index: int, rates: tuple[float, float]) -> int | None:
        """The first point that is back at level `index`. A revert makes no new trial, so it goes by whose it reuses."""
        starts = [span.start for span in spans]
        is_back = {index: True, index + 1: False}
        recovered = None
        for point, source in zip(self._points, self._sources, strict=True):
            if point <= self.counted[spans[index + 1].start]:
                continue
            level = max(bisect.bisect(starts, source) - 1, 0)
            if level not in is_back:
                is_back[level] = self._is_as_good(spans[index], spans[level], rates[0] - rates[1])
            if recovered is None and is_back[level]:
                recovered = point
            elif level == index + 1 and self.counted[source] != point:
                recovered = None  # The revert was itself taken back.
        return recovered

    def _is_as_good(self, good: range, other: range, fall: float) -> bool:
        """It has made up more than half of the fall, and the rest may be chance."""
        both = self.series.take(good, other)
        rates = both.rates_around(len(good))
        if rates is None or rates[0] - rates[1] >= fall / 2:
            return False
        return rates[1] >= rates[0] or Scan(both).p_value(len(good), len(both)) > ERROR_RATE

    def _as_committed(self, point: int) -> int:
        """An edit is often run before it is committed. The run of that commit then stands for it."""
        run = self._run(point)
        if not run["dirty"] or run["skill_digest"] == self._run(self._point_before(point))["skill_digest"]:
            return point
        for later in self._points[bisect.bisect(self._points, point) :]:
            if self._run(later)["skill_digest"] != run["skill_digest"]:
                break
            if not self._run(later)["dirty"]:
                return later
        return point

    def _last_point_of(self, span: range) -> int:
        return (
            self._point_before(self.counted[span.stop]) if span.stop < len(self.series) else self._points[-1]
        )

    def _point_before(self, point: int) -> int:
        return self._points[bisect.bisect_left(self._points, point) - 1]

    def _run(self, point: int) -> SuiteRun:
        return self._trend.points[point].run


def _find_reuse(ids: NDArray[np.uint64]) -> tuple[Integers, Integers, Integers]:
    """For each trial: a number for its case, and the first and the last place at which it occurs."""
    order = ids.argsort(kind="stable")
    ordered, rank = ids[order], np.empty_like(order)
    rank[order] = np.arange(len(order))
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    is_last = np.append(is_first[1:], True)
    trial = (is_first.cumsum() - 1)[rank]
    case_keys = ordered >> np.uint64(32)
    cases = np.append(False, case_keys[1:] != case_keys[:-1]).cumsum()[rank]
    return cases, order[is_first][trial], order[is_last][trial]


def _skips_commits(good: SuiteRun, bad: SuiteRun) -> bool:
    if not (good["commit"] and bad["commit"]) or good["commit"] == bad["commit"]:
        return False
    # With uncommitted changes on top of it, the later commit itself was not measured either.
    return bad["dirty"] or good["commit"] != bad["parent"]
