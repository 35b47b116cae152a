"""From the history's records to a trend for each skill, and to the cases that are flaky in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter

from skill_eval.models.history import TRIAL, Change, Point, SuiteRun, Trend

get_setup = itemgetter("agent", "model", "judge", "subject")
"""Only runs that are alike in these are tested against each other."""

_CHANGES: dict[str, Change] = {
    "cases_digest": "cases",
    "model": "model",
    "judge": "judge",
    "agent": "agent",
    "subject": "subject",
    "version_digest": "version",
}
_get_conditions = itemgetter(*_CHANGES)
_FLAKY_TRIALS = 20
"""How many of a case's latest trials tell whether it is flaky."""


def build_trends(runs: Iterable[SuiteRun]) -> list[Trend]:
    """By name, and with no drop yet. `runs` are oldest first."""
    by_suite: dict[tuple[str, bool], list[SuiteRun]] = defaultdict(list)
    for run in runs:
        by_suite[run["suite"], run["triggers_only"]].append(run)
    return [Trend(*key, _list_points(by_suite[key])) for key in sorted(by_suite)]


def _list_points(runs: list[SuiteRun]) -> tuple[Point, ...]:
    # By commit, so that a job that ends late, or an old commit that is run to narrow a range, falls into place.
    runs.sort(key=lambda run: run["committed_at"] or run["started_at"])
    cases = next((run["cases"] for run in runs if run["partial"] is None), 0)
    points = []
    previous = None
    for run in runs:
        partial = run["partial"]
        if partial is None:
            cases = run["cases"]
        elif partial == "path" and run["cases"] >= cases:
            partial = None  # The file or subfolder that it was given holds every case.
        changes: tuple[Change, ...] = ()
        if not partial and run["scores"]:
            changes = list_changes(previous, run) if previous else ()
            previous = run
        rate = None if partial or run["unscored_cases"] else run["pass_rate"]
        points.append(Point(run, partial, rate, changes))
    return tuple(points)


def list_changes(earlier: SuiteRun, later: SuiteRun) -> tuple[Change, ...]:
    """What differs besides the skill."""
    before, after = _get_conditions(earlier), _get_conditions(later)
    if before == after:
        return ()
    return tuple(
        change for change, old, new in zip(_CHANGES.values(), before, after, strict=True) if old != new
    )


def count_flaky(runs: Sequence[SuiteRun], like: SuiteRun) -> dict[bytes, tuple[int, int]]:
    """For each flaky case, its passed and all trials, in the whole runs of a suite that are set up like this one."""
    alike = [run for run in runs if run["suite"] == like["suite"] and get_setup(run) == get_setup(like)]
    trends = build_trends(run for run in alike if run["triggers_only"] == like["triggers_only"])
    whole = [point.run for trend in trends for point in trend.points if not point.partial]
    # By case and attempt, so that a reused trial counts once.
    of_any_version: dict[bytes, dict[bytes, int]] = defaultdict(dict)
    of_last_version: dict[bytes, dict[bytes, int]] = defaultdict(dict)
    for run in whole:
        for case, attempt, _, _, passed in TRIAL.iter_unpack(bytes.fromhex(run["scores"])):
            of_any_version[case][attempt] = passed
            if run["skill_digest"] == whole[-1]["skill_digest"]:
                of_last_version[case][attempt] = passed
    flaky = {}
    for case, trials in of_last_version.items():
        outcomes, fewest_flips = list(trials.values())[-_FLAKY_TRIALS:], 1
        if len(outcomes) == 1:
            # Earlier versions of the skill must speak, and two flips may be a regression and its fix.
            outcomes, fewest_flips = list(of_any_version[case].values())[-_FLAKY_TRIALS:], 3
        if sum(earlier != later for earlier, later in pairwise(outcomes)) >= fewest_flips:
            flaky[case] = (sum(outcomes), len(outcomes))
    return flaky
