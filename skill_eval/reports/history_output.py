"""What `history` prints: the trends for a terminal, or the runs as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from pydantic_core import to_json

from skill_eval.models.history import Drop, Point, SuiteRun, Trend
from skill_eval.reports import figures, history
from skill_eval.reports.console import printable
from skill_eval.reports.tables import Table

_BARS = "▁▂▃▄▅▆▇█"
_PLAIN_BARS = "_.:-=+*#"
_GAP, _MARK = "?", "|"
_MOST_BARS = 30
_MOST_RUNS = 10
_MOST_DROPS = 10


def show(trends: Sequence[Trend], page: Path | None, stream: TextIO, *, verbose: bool = False) -> None:
    from skill_eval.reports.screen import Screen

    screen, trends = Screen(stream), history.worst_first(trends)
    has_dropped = any(map(history.open_drops, trends))
    screen.say(history.headline(trends), "bold red" if has_dropped else "bold")
    screen.paragraph(history.caveats(trends))

    drops = [(trend, drop) for trend in trends for drop in reversed(trend.drops)]
    drops.sort(key=lambda pair: not pair[1].is_open)
    lines = [f"{history.name_trend(trend)}: {history.describe_drop(trend, drop)}" for trend, drop in drops]
    if len(lines) > _MOST_DROPS + 1 and not verbose:
        lines[_MOST_DROPS:] = [f"and {len(lines) - _MOST_DROPS:,} more, which --verbose lists"]
    screen.paragraph(lines)

    bars = _BARS if printable(_BARS, stream) == _BARS else _PLAIN_BARS
    table = _skills_table(trends, bars)
    screen.table(table)
    screen.paragraph([_explain_bars("".join(row[1] for row in table.rows))], "dim")
    if verbose or len({trend.suite for trend in trends}) == 1:
        for trend in trends:
            screen.table(_runs_table(trend, verbose=verbose))
    if page:
        screen.say("")
        screen.path("Plot: ", page)


def _skills_table(trends: Sequence[Trend], bars: str) -> Table:
    rows = []
    for trend in trends:
        latest = trend.latest
        rates = _rates(latest.run) if latest else [figures.UNKNOWN, "", ""]
        runs = f"{len(trend.points):,}"
        rows.append([history.name_trend(trend), _draw(trend, bars), *rates, runs, history.status(trend)])
    columns = ["Skill", "Trend", "Pass rate", "Lift", "Recall", "Runs", "Finding"]
    return _without_empty_columns(Table("", columns, rows, [False, False, True, True, True, True, False]))


def _rates(run: SuiteRun) -> list[str]:
    lift = "" if run["lift"] is None else figures.points(run["lift"])
    recall = "" if run["recall"] is None else figures.percent(run["recall"])
    return [figures.percent(run["pass_rate"]), lift, recall]


def _without_empty_columns(table: Table) -> Table:
    return table.select(
        [index for index in range(len(table.columns)) if any(row[index] for row in table.rows)]
    )


def _draw(trend: Trend, bars: str) -> str:
    drawn = ""
    for point in reversed(trend.points):
        if len(drawn) >= _MOST_BARS:
            break
        if not point.partial:
            bar = _GAP if point.rate is None else bars[round(max(point.rate, 0) / 100 * (len(bars) - 1))]
            drawn = (_MARK if point.changes else "") + bar + drawn
    return drawn


def _explain_bars(drawn: str) -> str:
    if not drawn:
        return "Every run was partial, so there is no trend. Run a whole suite."
    sentences = ["Each bar is one of the last whole runs, from 0% to 100%."]
    if _GAP in drawn:
        sentences.append(f"{_GAP} is a run in which errors left a case unscored.")
    if _MARK in drawn:
        sentences.append(f"{_MARK} marks a change of the cases, the model, the judge or the agent.")
    return " ".join(sentences)


def _runs_table(trend: Trend, *, verbose: bool) -> Table:
    """The last runs, and those on both sides of each drop."""
    every = range(len(trend.points))
    shown = set(every if verbose else every[-_MOST_RUNS:])
    for drop in trend.drops[-_MOST_DROPS:]:
        shown |= {drop.last_good, drop.first_bad}
    began = {drop.first_bad for drop in trend.drops if drop.p_value is not None}
    rows: list[list[str]] = []
    for index in sorted(shown):
        if index - 1 not in shown and rows:
            rows.append(["...", *[""] * 6])
        point = trend.points[index]
        run, note = point.run, history.describe_point(point, trend.new_trials[index])
        note = "; ".join(filter(None, ["first run of a drop" if index in began else "", note]))
        rates = ["", "", ""] if point.rate is None else _rates(run)
        cost = "" if run["cost_usd"] is None else figures.dollars(run["cost_usd"])
        commit = history.name_run(run) if run["commit"] else ""
        rows.append([history.name_time(run), commit, *rates, cost, note])
    columns = ["Started (UTC)", "Commit", "Pass rate", "Lift", "Recall", "Cost", "Notes"]
    title = f"Runs of {history.name_trend(trend)}"
    return _without_empty_columns(Table(title, columns, rows, [False, False, True, True, True, True, False]))


def render_json(runs: Sequence[SuiteRun], trends: Sequence[Trend]) -> bytes:
    """One object for each of `runs` that is in a trend, in their order."""
    entries = {}
    for trend in trends:
        drops = {drop.first_bad: drop for drop in trend.drops if drop.p_value is not None}
        for index, (point, new_trials) in enumerate(zip(trend.points, trend.new_trials, strict=True)):
            drop = _describe_drop(trend.points, drops[index]) if index in drops else None
            entry = {**point.run, "partial": point.partial, "new_trials": new_trials}
            entry["changes"], entry["drop"] = point.changes, drop
            del entry["scores"]
            entries[id(point.run)] = entry
    return to_json([entries[id(run)] for run in runs if id(run) in entries])


def _describe_drop(points: Sequence[Point], drop: Drop) -> dict[str, object]:
    return {
        "before": drop.before,
        "after": drop.after,
        "p_value": drop.p_value,
        "after_commit": points[drop.after_run].run["commit"],
        "until_commit": points[drop.until_run].run["commit"],
        "skill_changed": drop.skill_changed,
        "changes": drop.changes,
        "recovered": drop.recovered is not None,
        "recovered_commit": None if drop.recovered is None else points[drop.recovered].run["commit"],
    }
