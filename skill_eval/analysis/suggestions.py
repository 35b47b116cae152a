"""Changes to the skill or its cases, by rule. Each says what was seen, and points at the trials that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from skill_eval.analysis import wording
from skill_eval.analysis.diagnosis import refusals
from skill_eval.analysis.pairing import Metric
from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.models.results import AssertionEffect, Comparison, Refusal, Suggestion


def suggest(scores: SuiteScores, comparisons: Sequence[Comparison]) -> tuple[Suggestion, ...]:
    """In the order in which to fix things: the case itself, then triggering, then what the skill says."""
    cells = scores.column(scores.subject)
    references = [each for each in comparisons if scores.is_reference(each.against)]
    suggestions: list[Suggestion] = []
    for rule in (_broken_case, _refused_tools, _unfinished, _wrong_trigger):
        for cell in cells:
            suggestions += rule(cell)
    lost = set()
    for comparison in references:
        for effect in comparison.effects:
            if effect.subject_rate == 0 and effect.against_rate == 100:
                lost.add((effect.case, effect.id))
                suggestions += _lost_assertion(scores, comparison.against, effect)
    for cell in cells:
        suggestions += _failed_assertions(cell, lost)
    for comparison in references:
        suggestions += _too_easy(scores, comparison)
    suggestions += [Suggestion(text=text, model_written=True) for text in scores.suite.suggestions]
    return tuple(suggestions)


def _about(cell: CaseScores, text: str, trials: Iterable[Scored | Unscored]) -> Suggestion:
    labels = (f"{each.trial.case}/{each.trial.variant}/{each.trial.index}" for each in trials)
    return Suggestion(text=f"{cell.case.id}: {text}", trials=tuple(labels))


def _broken_case(cell: CaseScores) -> Iterator[Suggestion]:
    broken = [each for each in cell.trials if isinstance(each, Unscored) and each.fault.cause == "task"]
    if broken:
        yield _about(cell, wording.broken_case(len(broken), broken[0].fault.message), broken)


def _refused_tools(cell: CaseScores) -> Iterator[Suggestion]:
    """One for each fix, which names the first call that needs it."""
    first: dict[str, Refusal] = {}
    trials: dict[str, dict[int, Scored]] = defaultdict(dict)
    for each in cell.scored:
        if each.passed:
            continue
        for refusal in refusals(each.attempt.transcript):
            fix = wording.fix_for_refusal(refusal)
            first.setdefault(fix, refusal)
            trials[fix][each.trial.index] = each
    for fix, refusal in first.items():
        yield _about(cell, wording.refused_call(refusal), trials[fix].values())


def _unfinished(cell: CaseScores) -> Iterator[Suggestion]:
    for ending in ("timeout", "max_turns", "max_budget"):
        stopped = [each for each in cell.scored if each.attempt.transcript.ending == ending]
        if stopped:
            yield _about(cell, wording.unfinished(ending, len(stopped), len(cell.scored)), stopped)


def _wrong_trigger(cell: CaseScores) -> Iterator[Suggestion]:
    wrong = [each for each in cell.scored if each.wrong_trigger]
    if not wrong:
        return
    if cell.case.is_negative:
        text = wording.false_trigger(len(wrong), len(cell.scored))
    else:
        taken_by = Counter(each.taken_by for each in wrong if each.taken_by)
        text = wording.missed_trigger(len(wrong), len(cell.scored), taken_by)
    yield _about(cell, text, wrong)


def _unhindered_trials(cell: CaseScores) -> list[Scored]:
    """The trials that say something about the skill's text: no trigger, limit or refusal got in the way."""
    finished = (each for each in cell.scored if each.attempt.transcript.finished)
    return [each for each in finished if not each.wrong_trigger and (each.passed or not each.refusals)]


def _lost_assertion(scores: SuiteScores, variant: str, effect: AssertionEffect) -> Iterator[Suggestion]:
    """For one that always held under `variant`, and never under the subject."""
    subject, against = scores.cells[effect.case, scores.subject], scores.cells[effect.case, variant]
    if failures := _unhindered_trials(subject):
        text = wording.lost_assertion(effect.text, len(against.scored), subject.variant, against.variant)
        yield _about(subject, text, [*failures, *against.scored])


def _failed_assertions(cell: CaseScores, lost: set[tuple[str, str]]) -> Iterator[Suggestion]:
    """Those in `lost`, by case and id, have a suggestion already."""
    trials = _unhindered_trials(cell)
    failed: dict[str, list[Scored]] = defaultdict(list)
    for each in trials:
        for grade in each.counted:
            if not grade.passed and (cell.case.id, grade.id) not in lost:
                failed[grade.text].append(each)
    for text, failures in failed.items():
        yield _about(cell, wording.failed_assertion(text, len(failures), len(trials)), failures)


def _too_easy(scores: SuiteScores, comparison: Comparison) -> Iterator[Suggestion]:
    """For each case that always passes with no skill too."""
    if not Metric.among(scores.suite, comparison.against).ignores_skill_use:
        return
    always_held: dict[str, list[bool]] = defaultdict(list)
    for effect in comparison.effects:
        always_held[effect.case].append(effect.subject_rate == effect.against_rate == 100)
    for case, held in always_held.items():
        if all(held):
            cell = scores.cells[case, comparison.against]
            yield _about(cell, wording.too_easy(cell.variant, len(cell.scored)), cell.scored)
