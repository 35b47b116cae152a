"""A calibration as printed: the agreement, its table by kind, each disagreement, and what to do next."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from skill_eval.english import join_names, pluralize
from skill_eval.models.calibration import Calibration, JudgedLabel
from skill_eval.reports import figures, wording
from skill_eval.reports.screen import Screen
from skill_eval.reports.tables import Table
from skill_eval.reports.text import clip, one_line

_LONGEST_TEXT = 600
_MOST_ERRORS = 5
_MOST_WITHOUT_REPEATING = 5
"""More disagreements than this push the answer off the screen."""


def show(calibration: Calibration, file: Path | None, stream: TextIO) -> None:
    screen = Screen(stream)
    style = "" if calibration.status == "measured" else "yellow"
    screen.heading(_headline(calibration), style)
    for sentence in _figures(calibration):
        screen.say(sentence)
    screen.paragraph([*_caveats(calibration), *calibration.notes], "yellow")
    if calibration.kinds and calibration.total:
        screen.table(_table_of_kinds(calibration))
    for each in calibration.disagreements:
        _show_label(screen, "False pass" if each.verdict == "pass" else "False failure", each)
    for each in calibration.unanswered:
        if each.verdict == "not_shown":
            _show_label(screen, "Not shown, and not counted", each)
    screen.section("Errors, not counted", _errors(calibration), "yellow")
    if len(calibration.disagreements) + calibration.not_shown > _MOST_WITHOUT_REPEATING:
        screen.heading(_headline(calibration), style)
    screen.paragraph(_next_steps(calibration))
    if file:
        screen.path("Written to: ", file)


def _headline(calibration: Calibration) -> str:
    judges = join_names(calibration.judges)
    if calibration.status == "inconclusive":
        asked = calibration.total + calibration.without_verdict
        return f"No answer: {judges} gave a verdict on {calibration.total:,} of {_criteria(asked)}."
    agrees = "agrees" if len(calibration.judges) == 1 else "agree"
    labels = "the bundled set" if calibration.labels == "bundled" else "your labels"
    return (
        f"{judges} {agrees} with {labels} on {calibration.agreed:,} of {_criteria(calibration.total)}: "
        f"{figures.percent(calibration.agreement)} "
        f"(95% interval {figures.percent(calibration.low)} to {figures.percent(calibration.high)})."
    )


def _figures(calibration: Calibration) -> Iterator[str]:
    if calibration.labelled_fail:
        yield (
            f"False passes: {calibration.false_passes:,} of {calibration.labelled_fail:,} that should fail "
            f"({figures.percent(calibration.false_pass_rate)})."
        )
    if calibration.labelled_pass:
        yield (
            f"False failures: {calibration.false_fails:,} of {calibration.labelled_pass:,} that should pass "
            f"({figures.percent(calibration.false_fail_rate)})."
        )
    # With one kind of label, it is 0 or undefined whatever the judge says.
    if calibration.kappa is not None and "one_sided" not in calibration.caveats:
        yield f"Kappa: {calibration.kappa:.2f}, where 1 is full agreement and 0 is no better than chance."
    if calibration.without_verdict:
        causes = []
        if calibration.errors:
            causes.append(f"{calibration.errors:,} with an error")
        if calibration.not_shown:
            causes.append(f"{calibration.not_shown:,} where the judge was not shown what it needed")
        yield f"Not counted: {join_names(causes)}."
    if calibration.unverified_passes:
        yield f"Passes on a quote that is not in the record: {calibration.unverified_passes:,}."
    yield _cost(calibration)
    if calibration.model_labelled:
        yield "The bundled runs and criteria are model-written, and their truth is known by construction."


def _cost(calibration: Calibration) -> str:
    cost = f"Cost: {figures.dollars(calibration.spent.cost_usd)}"
    if calibration.spent.tokens:
        cost += f", for {figures.whole(calibration.spent.tokens)} tokens"
    if not calibration.reused:
        return f"{cost}."
    reused = f"The answers on {_criteria(calibration.reused)} were reused"
    if calibration.saved.cost_usd is not None:
        reused += f", and had cost {figures.dollars(calibration.saved.cost_usd)}"
    return f"{cost}. {reused}. --no-cache asks again."


def _caveats(calibration: Calibration) -> Iterator[str]:
    if calibration.interrupted:
        yield "The calibration was interrupted."
    if "many_without_verdict" in calibration.caveats and calibration.total:
        yield "Little can be concluded: many criteria got no verdict, and they may be the hard ones."
    elif "few_labels" in calibration.caveats:
        yield f"Little can be concluded from {_criteria(calibration.total)}."
    if "one_sided" in calibration.caveats:
        label, mistakes = ("pass", "passes") if calibration.labelled_pass else ("fail", "failures")
        yield f"Every label that was counted says {label}, so false {mistakes} were not measured."


def _table_of_kinds(calibration: Calibration) -> Table:
    columns = ["Kind", "Agreed", "False passes", "False failures", "Not counted"]
    rows = []
    for kind, each in calibration.kinds.items():
        counts = (each.false_passes, each.false_fails, each.without_verdict)
        rows.append([kind, f"{each.agreed}/{each.total}", *map(str, counts)])
    table = Table("By kind of criterion", columns, rows)
    return table if calibration.without_verdict else table.without("Not counted")


def _show_label(screen: Screen, title: str, judged: JudgedLabel) -> None:
    screen.heading(f"{title}: {_shorten(judged.criterion)}")
    screen.path(f"  {one_line(judged.name)}{f' ({judged.kind})' if judged.kind else ''}, ", judged.source)
    screen.say(f"{judged.judge}: {_shorten(judged.reason)}", margin="  ")
    if judged.evidence.strip():
        screen.say(clip(judged.evidence.strip("\n"), _LONGEST_TEXT), "dim", margin="  | ")
        if not judged.verified:
            screen.say(f"({wording.UNVERIFIED})", "yellow", margin="  ")
    if judged.note:
        screen.say(f"The label: {_shorten(judged.note)}", margin="  ")


def _errors(calibration: Calibration) -> list[str]:
    by_message: dict[str, list[str]] = {}
    for each in calibration.unanswered:
        if each.verdict == "error":
            by_message.setdefault(each.reason, []).append(each.name)
    lines = []
    for message, names in by_message.items():
        lines.append(one_line(f"{_criteria(len(names))} of {join_names(dict.fromkeys(names), 2)}: {message}"))
    if len(lines) > _MOST_ERRORS + 1:
        lines[_MOST_ERRORS:] = [f"{len(lines) - _MOST_ERRORS:,} more are in calibration.json."]
    return lines


def _next_steps(calibration: Calibration) -> Iterator[str]:
    is_bundled = calibration.labels == "bundled"
    if calibration.interrupted:
        yield "Run the command again to go on. Cached answers are not paid for twice."
        return
    if calibration.errors:
        yield "Fix the cause of the errors, and run the command again. Cached answers are not paid for twice."
    if calibration.status == "inconclusive":
        if not calibration.errors:
            yield "Try another judge with --judge-model, or reword the criteria to ask about what it is shown."
        return
    if calibration.disagreements and not is_bundled:
        yield "Read each disagreement. It often means a vague criterion or a wrong label, and not a bad judge."
    if "few_labels" in calibration.caveats and not is_bundled:
        yield "Add labels with `skill-eval label`, or try the judge with `skill-eval calibrate --bundled`."
    other = "a stronger or a cheaper" if calibration.disagreements else "a cheaper"
    yield f"To compare {other} judge, run the command again with --judge-model NAME and another --out."
    if is_bundled:
        yield "Your own criteria may be harder: `skill-eval label` and `skill-eval calibrate PATH` measure those."


def _criteria(number: int) -> str:
    return pluralize(number, "criterion", "criteria")


def _shorten(text: str) -> str:
    return clip(one_line(text), _LONGEST_TEXT)
