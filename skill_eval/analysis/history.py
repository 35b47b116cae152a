"""From the history's records to a trend for each skill, and to the cases that are flaky in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
    """By case, the passed and all trials, where the last version of the skill that was run both passed and failed it.

    A case that failed before the skill was fixed is not flaky, so trials of different versions are never mixed.
    """
    key = (like["suite"], like["triggers_only"], get_setup(like))
    alike = [run for run in runs if (run["suite"], run["triggers_only"], get_setup(run)) == key]
    trends = build_trends(alike)
    whole = [point.run for point in trends[0].points if not point.partial] if trends else []
    outcomes: dict[bytes, dict[bytes, bool]] = defaultdict(dict)
    for run in whole:
        if run["skill_digest"] == whole[-1]["skill_digest"]:
            for case, attempt, _, _, passed in TRIAL.iter_unpack(bytes.fromhex(run["scores"])):
                outcomes[case][attempt] = bool(passed)
    counts = {case: (sum(trials.values()), len(trials)) for case, trials in outcomes.items()}
    return {case: (passed, trials) for case, (passed, trials) in counts.items() if 0 < passed < trials}
