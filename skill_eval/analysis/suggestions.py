"""Changes to the skill or its cases, by rule. Each says what was seen, and points at the trials that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from skill_eval.analysis.diagnosis import refusals
from skill_eval.analysis.pairing import Measure
from skill_eval.analysis.scoresheet import Cell, Scoresheet
from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import AssertionEffect, Comparison, Refusal, Suggestion

LIMITS = {
    "timeout": ("time", "timeout"),
    "max_turns": ("turns", "max_turns"),
    "max_budget": ("money", "its budget"),
}
"""For each unfinished ending: what ran out, and what sets it."""


def suggest(sheet: Scoresheet, comparisons: Sequence[Comparison]) -> tuple[Suggestion, ...]:
    """What to mend first comes first: the case itself, then triggering, then what the skill says."""
    cells = sheet.column(sheet.subject)
    references = [each for each in comparisons if sheet.is_reference(each.against)]
    rules = (_broken_case, _refused_tools, _unfinished, _wrong_trigger)
    explained = {
        (effect.case, effect.id) for each in references for effect in each.effects if _is_lost(effect)
    }
    return (
        *(suggestion for rule in rules for cell in cells for suggestion in rule(cell)),
        *(suggestion for each in references for suggestion in _regressions(sheet, each)),
        *(suggestion for cell in cells for suggestion in _missed_assertions(cell, explained)),
        *(suggestion for each in references for suggestion in _too_easy(sheet, each)),
        *(Suggestion(text=text, model_written=True) for text in sheet.suite.suggestions),
    )


def _about(cell: Cell, text: str, trials: Iterable[Scored | Unscored]) -> Suggestion:
    labels = (f"{each.trial.case}/{each.trial.variant}/{each.trial.index}" for each in trials)
    return Suggestion(text=f"{cell.case.id}: {text}", trials=tuple(labels))


def _how_often(some: Sequence[Scored], of: Sequence[Scored]) -> str:
    return f"{len(some)} of {pluralize(len(of), 'trial')}"


def _broken_case(cell: Cell) -> Iterator[Suggestion]:
    if broken := [each for each in cell.trials if isinstance(each, Unscored) and each.fault.cause == "task"]:
        why = broken[0].fault.message.strip().partition("\n")[0]
        yield _about(
            cell, f"mend the case, which left {pluralize(len(broken), 'trial')} unscored. {why}", broken
        )


def _refused_tools(cell: Cell) -> Iterator[Suggestion]:
    """One for each fix, which names the first call that needs it."""
    first_calls: dict[str, str] = {}
    trials: dict[str, dict[int, Scored]] = defaultdict(dict)
    for each in cell.scored:
        for refusal in () if each.passed else refusals(each.attempt.transcript):
            fix = _fix_for(refusal)
            first_calls.setdefault(fix, refusal.call)
            trials[fix][each.trial.index] = each
    for fix, call in first_calls.items():
        yield _about(cell, f"{call} was refused. {fix}", trials[fix].values())


def _fix_for(refusal: Refusal) -> str:
    if refusal.advice:
        return refusal.advice
    if refusal.allow_with:
        return f'To allow it, add "{refusal.allow_with}" to allowed_tools.'
    return "If that is meant, have the skill steer the agent away from it."


def _unfinished(cell: Cell) -> Iterator[Suggestion]:
    for ending, (resource, setting) in LIMITS.items():
        if cut := [each for each in cell.scored if each.attempt.transcript.ending == ending]:
            seen = f"the agent ran out of {resource} in {_how_often(cut, cell.scored)}"
            yield _about(cell, f"{seen}. Raise {setting}, or give the agent less to do.", cut)


def _wrong_trigger(cell: Cell) -> Iterator[Suggestion]:
    if not (wrong := [each for each in cell.scored if each.wrong_trigger]):
        return
    often = _how_often(wrong, cell.scored)
    if cell.case.is_negative:
        text = (
            f"the skill loaded in {often}, and should not. Narrow its description, or say what it is not for."
        )
    elif takers := Counter(each.taken_by for each in wrong if each.taken_by):
        text = (
            f"the skill did not load in {often}, and {join_names(takers)} took the prompt in {takers.total()}. "
            "Make the descriptions say which skill is for what."
        )
    else:
        text = f"the skill did not load in {often}. Name this kind of request in its description."
    yield _about(cell, text, wrong)


def _is_lost(effect: AssertionEffect) -> bool:
    return effect.subject_rate == 0 and effect.against_rate == 100


def _followed_skill(cell: Cell) -> list[Scored]:
    """The trials that say something about the skill's text: no trigger, limit or refusal got in the way."""
    finished = (each for each in cell.scored if each.attempt.transcript.finished)
    return [each for each in finished if not each.wrong_trigger and (each.passed or not each.refusals)]


def _regressions(sheet: Scoresheet, comparison: Comparison) -> Iterator[Suggestion]:
    for effect in filter(_is_lost, comparison.effects):
        subject, against = (
            sheet.cells[effect.case, name] for name in (comparison.subject, comparison.against)
        )
        if failures := _followed_skill(subject):
            text = (
                f'"{effect.text}" held in {_how_often(against.scored, against.scored)} under {against.variant} '
                f"and in none under {subject.variant}. Look for what works against it in {subject.variant}."
            )
            yield _about(subject, text, [*failures, *against.scored])


def _missed_assertions(cell: Cell, explained: set[tuple[str, str]]) -> Iterator[Suggestion]:
    trials = _followed_skill(cell)
    missed: dict[str, list[Scored]] = defaultdict(list)
    for each in trials:
        for grade in each.counted:
            if not grade.passed and (cell.case.id, grade.id) not in explained:
                missed[grade.text].append(each)
    for text, failures in missed.items():
        if len(trials) == 1:
            mend = "Run more trials to see whether it always does."
        elif len(failures) < len(trials):
            mend = "Make the instruction for it plainer, or the assertion less open to reading."
        else:
            mend = "Add an instruction for it, or check that the prompt asks for it."
        yield _about(cell, f'"{text}" failed in {_how_often(failures, trials)}. {mend}', failures)


def _too_easy(sheet: Scoresheet, comparison: Comparison) -> Iterator[Suggestion]:
    if not Measure.among(sheet.suite, comparison.against).with_bare:
        return
    always: dict[str, list[bool]] = defaultdict(list)
    for effect in comparison.effects:
        always[effect.case].append(effect.subject_rate == effect.against_rate == 100)
    for case in (case for case, held in always.items() if all(held)):
        cell = sheet.cells[case, comparison.against]
        text = (
            f"every assertion also held under {cell.variant}, in {_how_often(cell.scored, cell.scored)}, "
            "so the case does not show what the skill adds. Assert something that only the skill knows."
        )
        yield _about(cell, text, cell.scored)
