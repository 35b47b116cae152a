"""The plots of the history: on a page of their own, and as a section of a run's page."""

from collections.abc import Sequence

from skill_eval.english import pluralize
from skill_eval.models.history import Drop, Trend
from skill_eval.reports import figures, history
from skill_eval.reports.page.document import build_document, embed_data
from skill_eval.reports.page.view import View, section

_STYLES = ["base.css", "overview.css", "trends.css", "touch.css"]
_SCRIPTS = ["dom.js", "text.js", "charts.js", "trends.js", "history.js"]
_MOST_RUNS = 150
"""A plot goes further back only to show a drop that has not recovered."""


def render(trends: Sequence[Trend], problems: Sequence[str] = ()) -> bytes:
    headline = history.headline(trends)
    drops = [drop for trend in trends for drop in trend.drops]
    status = "inconclusive" if any(drop.is_open for drop in drops) else "passed"
    caveats = history.caveats(trends)
    if problems:
        caveats.append(f"{pluralize(len(problems), 'record')} could not be read.")
    page = {
        "headline": headline,
        "status": "failed" if any(map(history.open_drops, trends)) else status,
        "caveats": caveats,
        "trends": list(map(_describe, history.worst_first(trends))),
    }
    return build_document(headline, "The history folder", _STYLES, _SCRIPTS, [embed_data("history", page)])


def history_section(trends: Sequence[Trend]) -> View:
    """For the trends that have more than one whole run."""
    plots = [_describe(trend) for trend in trends if sum(not point.partial for point in trend.points) > 1]
    return section("History", "trends", plots)


def _describe(trend: Trend) -> View:
    # A third of the plot shows the level before the drop.
    starts = [
        drop.after_run - (len(trend.points) - drop.after_run) // 2 for drop in trend.drops if drop.is_open
    ]
    start = max(min([len(trend.points) - _MOST_RUNS, *starts]), 0)
    points = []
    for index, point in enumerate(trend.points[start:], start):
        new_trials = trend.new_trials[index] if trend.new_trials else None
        kind = "whole" if new_trials != 0 else "reused"
        if point.rate is None:
            kind = "partial" if point.partial else "gap"
        mark = history.describe_changes(point) if point.changes else ""
        note = history.describe_point(point, new_trials)
        points.append((history.name_run(point.run), point.rate, kind, mark, note))
    latest = trend.latest
    facts = [pluralize(len(trend.points), "run")]
    if start:
        facts = [f"the last {len(points):,} of {facts[0]}"]
    if latest:
        run = latest.run
        facts.append(run["model"] or run["agent"])
        if run["lift"] is not None:
            facts.append(f"lift {figures.points(run['lift'])}")
        if run["recall"] is not None:
            facts.append(f"recall {figures.percent(run['recall'])}")
    return {
        "name": history.name_trend(trend),
        "rate": figures.percent(latest.rate) if latest else "",
        "facts": " · ".join(facts),
        "points": points,
        "drops": [_describe_drop(trend, drop, start) for drop in reversed(trend.drops)],
    }


def _describe_drop(trend: Trend, drop: Drop, start: int) -> View:
    tone = "unclear"
    if drop.is_open:
        tone = "failed" if drop in history.open_drops(trend) else "inconclusive"
    return {
        "text": history.describe_drop(trend, drop),
        "label": history.name_run(trend.points[drop.first_bad].run),
        "tone": tone,
        "first": drop.first_bad - start,
        "last": drop.last_bad - start,
    }
