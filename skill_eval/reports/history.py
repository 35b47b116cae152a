"""The history in words, which the terminal and the pages share."""

from collections.abc import Sequence

from skill_eval.english import join_names, pluralize
from skill_eval.models.history import SCRIPTED_MARK, Change, Drop, Partial, Point, SuiteRun, Trend
from skill_eval.reports import figures

_CHANGED: dict[Change, str] = {
    "cases": "the cases",
    "model": "the model",
    "judge": "the judge",
    "agent": "the agent",
    "subject": "the subject",
    "version": "the version of skill-eval or the agent",
}
_PARTIAL: dict[Partial, str] = {
    "interrupted": "interrupted",
    "budget": "stopped by --max-cost",
    "filtered": "only some cases",
    "path": "only some cases",
}


def name_trend(trend: Trend) -> str:
    return f"{trend.suite} (triggers)" if trend.triggers_only else trend.suite


def name_run(run: SuiteRun) -> str:
    """Short, for a table or an axis. A plus sign stands for uncommitted changes."""
    if run["commit"] is None:
        return name_time(run)
    return run["commit"][:7] + ("+" if run["dirty"] else "")


def name_time(run: SuiteRun) -> str:
    return run["started_at"][:16].replace("T", " ")


def _place(run: SuiteRun) -> str:
    if run["commit"] is None:
        return f"in the run of {name_time(run)} UTC"
    return f"with uncommitted changes to {run['commit'][:7]}" if run["dirty"] else f"at {run['commit'][:7]}"


def _range(earlier: SuiteRun, later: SuiteRun) -> str:
    if not (earlier["commit"] and later["commit"]) or earlier["commit"] == later["commit"]:
        return f"between the runs of {name_time(earlier)} and {name_time(later)} UTC"
    uncommitted = " or in uncommitted changes" if later["dirty"] else ""
    return f"in {earlier['commit'][:7]}..{later['commit'][:7]}{uncommitted}"


def where(trend: Trend, drop: Drop) -> str:
    good, bad = trend.points[drop.last_good].run, trend.points[drop.first_bad].run
    return _range(good, bad) if drop.skipped_commits else _place(bad)


def open_drops(trend: Trend) -> list[Drop]:
    """Those that are real, have not recovered, and did not come with a change of the cases or the like."""
    return [drop for drop in trend.drops if drop.is_open and drop.p_value is not None and not drop.changes]


def worst_first(trends: Sequence[Trend]) -> list[Trend]:
    def rank(trend: Trend) -> tuple[float, bool, bool]:
        fall = sum(drop.before - drop.after for drop in open_drops(trend))
        return -fall, not any(drop.is_open for drop in trend.drops), not trend.drops

    return sorted(trends, key=rank)


def headline(trends: Sequence[Trend]) -> str:
    dropped = [trend for trend in worst_first(trends) if open_drops(trend)]
    if len(dropped) == 1:
        drop = max(open_drops(dropped[0]), key=lambda each: each.before - each.after)
        return f"{name_trend(dropped[0])} dropped {where(dropped[0], drop)}: {_fall(drop)}"
    if dropped:
        return f"{len(dropped)} of {len(trends):,} skills dropped: {join_names(map(name_trend, dropped), 3)}"
    scope = name_trend(trends[0]) if len(trends) == 1 else f"any of {len(trends):,} skills"
    drops = [drop for trend in trends for drop in trend.drops]
    if any(drop.is_open for drop in drops):
        fell = [name_trend(trend) for trend in trends if any(drop.is_open for drop in trend.drops)]
        return f"The pass rate of {join_names(fell, 3)} is lower, but the skill is not shown to be the cause"
    if drops and all(drop.recovered is not None for drop in drops):
        return f"No drop remains in {scope}: {pluralize(len(drops), 'drop')} recovered"
    if not any(sum(map(bool, trend.new_trials)) > 1 for trend in trends):
        return "Nothing to compare yet: a trend needs two whole runs with trials of their own"
    return f"No drop seen in {scope}" + (" as it is now measured" if drops else "")


def caveats(trends: Sequence[Trend]) -> list[str]:
    runs = [point.run for trend in trends for point in trend.points]
    scripted = sum(run["agent"].endswith(SCRIPTED_MARK) for run in runs)
    if not scripted:
        return []
    which = "These runs" if scripted == len(runs) else "Some of these runs"
    return [f"{which} had scripted replies, so their figures measure no real model."]


def status(trend: Trend) -> str:
    """A few words for the skill's row."""
    if drops := open_drops(trend):
        return f"dropped {where(trend, drops[-1])}"
    if not trend.drops:
        return ""
    drop = max(trend.drops, key=lambda each: (each.is_open, each.first_bad))
    if drop.recovered is not None:
        return f"recovered {_place(trend.points[drop.recovered].run)}"
    if drop.is_outdated:
        return "dropped, and not comparable since"
    if drop.p_value is None:
        return "lower, with too few trials to tell"
    return "lower, where more than the skill changed"


def _fall(drop: Drop) -> str:
    return f"{figures.percent(drop.before)} → {figures.percent(drop.after)}"


def describe_drop(trend: Trend, drop: Drop) -> str:
    place = where(trend, drop)
    if drop.p_value is None:
        return (
            f"{_fall(drop)} {place}, where the skill changed, but there are too few trials to tell it from chance. "
            "Run it and the version before it again with more --trials."
        )
    sentences = [f"{_fall(drop)} {place}."]
    if (drop.after_run, drop.until_run) != (drop.last_good, drop.first_bad):
        span = _range(trend.points[drop.after_run].run, trend.points[drop.until_run].run)
        sentences.append(f"That is the likeliest place, but it may have begun anywhere {span}.")
    elif drop.skipped_commits and drop.is_open:
        sentences.append("Not every commit in that range was run. Run the others to narrow it.")
    if drop.changes:
        changed = join_names(_CHANGED[change] for change in drop.changes)
        sentences.append(f"It is not put down to the skill, since {changed} changed there.")
    elif drop.skill_changed:
        sentences.append("The skill changed there, and the cases, the model and the judge did not.")
    else:
        sentences.append(
            "The skill did not change there, so look at the model or at what the cases depend on."
        )
    if drop.recovered is not None:
        sentences.append(f"It recovered {_place(trend.points[drop.recovered].run)}.")
    elif drop.is_outdated:
        sentences.append(
            "Later runs have other cases, or another model or judge, so they cannot show a recovery."
        )
    else:
        sentences.append("It has not recovered.")
    return " ".join(sentences)


def describe_point(point: Point, new_trials: int | None) -> str:
    """What sets a run apart from the others. `new_trials` is None if that is not known."""
    run, notes = point.run, []
    if point.partial:
        notes.append(f"partial: {_PARTIAL[point.partial]}")
    elif run["unscored_cases"]:
        notes.append(f"no score for {run['unscored_cases']:,} of {pluralize(run['cases'], 'case')}")
    elif run["errors"]:
        notes.append(pluralize(run["errors"], "error"))
    if new_trials == 0 and point.rate is not None:
        notes.append("reused, but for grading or another variant" if run["cost_usd"] else "all reused")
    if point.changes:
        notes.append(describe_changes(point))
    return "; ".join(notes)


def describe_changes(point: Point) -> str:
    return f"{join_names(point.changes)} changed"
