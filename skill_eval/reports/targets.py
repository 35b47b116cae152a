"""What reports say of `--models` and `--agents`: one table of skills by target, and what to do about it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Lift, Results, SkillOnTarget, SuiteResult
from skill_eval.models.suite import BASE
from skill_eval.models.targets import SMALL_LIFT, CannotRun, Finding
from skill_eval.reports import figures, routing, tables
from skill_eval.reports.names import VariantNames
from skill_eval.reports.screen import Screen
from skill_eval.reports.text import start_of

_MOST_NAMED = 4
_LONGEST_NAME = 60
_LONGEST_NEWS = 100
_OWN_SETTINGS = "Own settings"
_WORST_FIRST = ["failed", "inconclusive", "passed"]
_ADVICE: dict[Finding, str] = {
    "no-longer-needed": f"The agent passes without it, and the lift is under {SMALL_LIFT} points. "
    "If the cases cover what it is for, you can remove it there.",
    "hurts": "The agent does better without it. Rewrite it or remove it.",
    "fails-either-way": "The cases fail with the skill as they do without it. Check them, and what it teaches.",
    "never-loaded": "Its instructions were not measured. Fix its description, or give --activation forced.",
    "rarely-loaded": "Most trials did not use it. Fix its description, or give --activation forced.",
    "errors": "Too many trials have no score to tell. Fix the errors, and run again.",
    "timeouts": "Trials that ran out of time hide the answer. Raise --timeout.",
    "no-lift-in-these-cases": "Not every case was compared, so it may be needed for the others.",
    "too-few-trials": "Give more --trials. Finished trials are reused.",
    "not-compared": "No case could be compared with no skill on one model.",
}


class Cell(NamedTuple):
    summary: str = "-"
    figures: str = ""
    suite: SuiteResult | None = None


def lay_out(results: Results, names: VariantNames) -> tuple[list[str], dict[str, list[Cell]]]:
    """The titles of the columns, and each skill's cells."""
    suites = {suite.name: suite for suite in results.suites}
    columns: dict[str, dict[str, Cell]] = {}
    for target in results.targets:
        column = columns[target.name] = {}
        for skill in target.skills:
            if suite := suites.get(skill.suite or ""):
                shown = _figures(skill.lift) if skill.lift else _usage(suite)
                column[skill.name] = Cell(_summary(skill, suite, names), shown, suite)
            else:
                column[skill.name] = Cell("cannot run")
    # A settings file may name models for some skills only.
    if others := [suite for suite in results.suites if not suite.target]:
        columns[_OWN_SETTINGS] = {suite.name: Cell(_result(suite, names), "", suite) for suite in others}
    rows = {name: [column.get(name, Cell()) for column in columns.values()] for name in _worst_first(results)}
    return list(columns), rows


def show_table(
    results: Results, names: VariantNames, screen: Screen, *, only: Collection[str] | None = None
) -> None:
    wide = table(results, names, only=only)
    screen.table(wide if screen.fits(wide) else table(results, names, only=only, two_lines=True))


def table(
    results: Results, names: VariantNames, *, only: Collection[str] | None = None, two_lines: bool = False
) -> tables.Table:
    """A row for each skill, or for `only` these. With `two_lines`, its figures have a second row."""
    titles, cells = lay_out(results, names)
    rows = []
    for skill, row in cells.items():
        if only is not None and skill not in only:
            continue
        if two_lines:
            rows.append([skill, *(cell.summary for cell in row)])
            if any(cell.figures for cell in row):
                rows.append(["", *(cell.figures for cell in row)])
        else:
            rows.append([skill, *(": ".join(filter(None, [cell.summary, cell.figures])) for cell in row)])
    return tables.Table("", ["Skill", *titles], rows, [False] * (len(titles) + 1))


def _worst_first(results: Results) -> list[str]:
    statuses = [(suite.own_name, suite.status) for suite in results.suites]
    statuses.sort(key=lambda each: _WORST_FIRST.index(each[1]))
    not_run = [skill.name for target in results.targets for skill in target.skills]
    return list(dict.fromkeys([*(name for name, _ in statuses), *not_run]))


def _summary(skill: SkillOnTarget, suite: SuiteResult, names: VariantNames) -> str:
    parts = [_result(suite, names)]
    if skill.cannot_run:
        parts.append(f"{pluralize(len(skill.cannot_run), 'case')} not run")
    if skill.errors:
        parts.append(pluralize(skill.errors, "error"))
    if skill.lift and not (skill.errors and skill.lift.finding == "errors"):
        parts.append(_words(skill.lift.finding))
    return ", ".join(parts)


def _result(suite: SuiteResult, names: VariantNames) -> str:
    if suite.pass_rate is None:
        return "not scored"
    result = figures.percent(suite.pass_rate)
    if suite.status != "passed":
        result += f" {suite.status}"
    for comparison in suite.comparisons:
        if comparison.against == BASE and comparison.verdict != "unclear":
            result += f", {comparison.verdict} than {names.of(BASE, suite)}"
    return result


def _words(finding: Finding) -> str:
    return finding.replace("-", " ")


def _figures(lift: Lift) -> str:
    if lift.delta is None or lift.low is None or lift.high is None:
        return ""
    shown = f"{_points(lift.delta)} ({_points(lift.low)} to {_points(lift.high)})"
    if lift.tokens_delta is None:
        return shown
    return f"{shown}, {figures.change(lift.tokens_delta, figures.whole)} tokens"


def _usage(suite: SuiteResult) -> str:
    """What the agent takes for a trial, as far as it reports that."""
    subject = next(each for each in suite.variants if each.name == suite.subject)
    if subject.duration_s is None:
        return ""
    parts = [figures.seconds(subject.duration_s)]
    if subject.tokens is not None:
        parts.append(f"{figures.whole(subject.tokens)} tokens")
    if subject.cost_usd is not None:
        parts.append(figures.dollars(subject.cost_usd))
    return ", ".join(parts)


def _points(value: float) -> str:
    """Whole points, unless rounding would move the figure onto 0 or onto the margin."""
    if value and value != round(value) and abs(round(value)) in (0, SMALL_LIFT):
        return figures.points(value)
    return f"{value:+.0f}" if value else "0"


def describe(results: Results) -> Iterator[str]:
    """How to read the table, and what to do about each finding in it."""
    if not results.targets:
        return
    lifts = [skill.lift for target in results.targets for skill in target.skills if skill.lift]
    if any(map(_figures, lifts)):
        has_tokens = any(lift.tokens_delta is not None for lift in lifts)
        tokens = ", and the tokens that it adds to a trial" if has_tokens else ""
        yield f"Each cell of the table has the pass rate, then the skill's lift in points with its interval{tokens}."
    elif not lifts and not routing.is_trigger_run(results):
        yield (
            "Each cell of the table has the pass rate, then what the agent takes for a trial. "
            "--baseline shows the lift instead."
        )
    for finding, advice in _ADVICE.items():
        found = [lift for lift in lifts if lift.finding == finding]
        if found:
            yield f"{_words(finding).capitalize()}: {_places(results, finding)}. {advice}{_more_advice(found)}"
    yield from describe_not_run(
        CannotRun(suite=skill.name, target=target.name, case=case, reason=reason)
        for target in results.targets
        for skill in target.skills
        for case, reason in skill.cannot_run.items()
    )


def _more_advice(lifts: Sequence[Lift]) -> str:
    if needed := [lift.trials_needed for lift in lifts if lift.trials_needed]:
        return f" {_describe_needs(needed)}"
    if lifts[0].finding == "no-longer-needed" and any(lift.loaded is None for lift in lifts):
        return " This agent does not show whether it loaded the skill."
    return ""


def _describe_needs(needed: Collection[int]) -> str:
    trials = " to ".join(map(str, dict.fromkeys([min(needed), max(needed)])))
    return f"To show a lift under {SMALL_LIFT} points takes at least {trials} trials a case."


def describe_too_small(needed: Mapping[str, int]) -> Iterator[str]:
    """For a plan. `needed` has the trials a case, by skill."""
    if needed:
        yield f'Too few trials for "no longer needed": {_join(list(needed))}. {_describe_needs(needed.values())}'


def _places(results: Results, finding: Finding) -> str:
    """Such as `guide and maps on opus; guide on sonnet`. Targets with the same skills are named together."""
    targets_of: dict[tuple[str, ...], list[str]] = {}
    for target in results.targets:
        skills = tuple(skill.name for skill in target.skills if _has(skill, finding))
        if skills:
            targets_of.setdefault(skills, []).append(target.name)
    return "; ".join(f"{_join(skills)} on {_join(targets)}" for skills, targets in targets_of.items())


def _has(skill: SkillOnTarget, finding: Finding) -> bool:
    return skill.lift is not None and skill.lift.finding == finding


def _join(names: Sequence[str]) -> str:
    return join_names([start_of(name, _LONGEST_NAME) for name in names], _MOST_NAMED)


def describe_not_run(left_out: Iterable[CannotRun]) -> Iterator[str]:
    cases_with: dict[tuple[str, str], list[str]] = {}
    for each in left_out:
        cases_with.setdefault((each.target, each.reason), []).append(f"{each.suite}/{each.case}")
    for (target, reason), cases in cases_with.items():
        yield f"Not run on {target}, and not scored: {_join(cases)} ({reason})."


def describe_pass(results: Results) -> str:
    """The headline of a run in which every suite passed, without the findings."""
    skills = list(dict.fromkeys(suite.own_name for suite in results.suites if not suite.trigger_check_of))
    who = f"All {len(skills)} skills" if len(skills) > 2 else _join(skills)
    ran = [target for target in results.targets if any(skill.suite for skill in target.skills)]
    if any(sum(bool(skill.suite) for skill in target.skills) < len(skills) for target in ran):
        return f"{who} passed wherever they ran"
    return f"{who} passed on {_join([target.name for target in ran])}"


def describe_news(results: Results) -> Iterator[str]:
    """What a headline adds, since the gate says nothing of it."""
    findings: tuple[Finding, ...] = ("hurts", "no-longer-needed")
    for finding in findings:
        found = [each for target in results.targets for each in target.skills if _has(each, finding)]
        places = _places(results, finding)
        if len(places) > _LONGEST_NEWS:
            places = f"{pluralize(len({each.name for each in found}), 'skill')}, as the table shows"
        if found:
            yield f"{_words(finding).capitalize()}: {places}"
    left_out = [target.name for target in results.targets if any(each.cannot_run for each in target.skills)]
    if left_out:
        yield f"Some cases cannot run on {_join(left_out)}"
