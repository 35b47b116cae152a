"""Reads the one comparison that can show a gain: the winner against the original, on the held-out cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skill_eval.analysis.comparison import compare
from skill_eval.analysis.gate import check_lift
from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.analysis.significance import ERROR_RATE, p_value, run_tests
from skill_eval.analysis.statistics import Samples, at_least, mean_difference
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.english import join_names
from skill_eval.models.improvement import ORIGINAL, SearchOutcome
from skill_eval.models.results import Comparison

_LEAST_TAKES = 2
_LEAST_RISE = 0.5


@dataclass(frozen=True)
class Conclusion:
    outcome: SearchOutcome
    reason: str = ""
    comparison: Comparison | None = None


def conclude(scores: SuiteScores, sibling_cases: Sequence[str]) -> Conclusion:
    (test,) = run_tests([scores])[scores.suite.name]
    comparison = compare(test)
    takes = {
        case: count_takes(scores.cells[case, scores.subject].scored, scores.cells[case, ORIGINAL].scored)
        for case in sibling_cases
    }
    if stolen := find_stolen(takes):
        return Conclusion("steals", describe_theft(stolen), comparison)
    # The gate's own rule, which also knows when lost trials and timeouts could hide the answer.
    result = check_lift(test, 0)
    if result.status == "failed":
        return Conclusion("no-gain", comparison=comparison)
    unchecked = [case for case in sibling_cases if not all(takes[case])]
    if result.status == "passed" and not unchecked:
        return Conclusion("gain", comparison=comparison)
    reason = result.sentence
    if result.status == "passed":
        reason = f"It is open whether the winner takes {join_names(unchecked, 3)}."
    if test.left_open_by == "models":
        reason = comparison.sentence
    errors = [each for cell in scores.cells.values() for each in cell.trials if isinstance(each, Unscored)]
    return Conclusion("inconclusive", f"{reason} {describe_error(errors)}".strip(), comparison)


def count_takes(candidate: Sequence[Scored], original: Sequence[Scored]) -> Samples:
    """For one of a sibling's prompts: 1 for each trial that loaded this skill."""
    return Samples(
        tuple(float(bool(each.trial.triggered)) for each in candidate),
        tuple(float(bool(each.trial.triggered)) for each in original),
    )


def find_stolen(takes: Mapping[str, Samples]) -> list[str]:
    """The siblings' prompts that the candidate takes more than the original does, by more than a stray trial."""
    scored = {case: each for case, each in takes.items() if all(each)}
    samples = list(scored.values())
    if samples and mean_difference(samples) > 0 and at_least(ERROR_RATE, p_value(samples)):
        return [case for case, each in scored.items() if each.difference > 0]
    return [
        case
        for case, each in scored.items()
        if sum(each.subject) >= _LEAST_TAKES and at_least(each.difference, _LEAST_RISE)
    ]


def describe_theft(stolen: Sequence[str]) -> str:
    return f"It takes prompts of other skills: {join_names(stolen, 5)}."


def describe_error(errors: Sequence[Unscored]) -> str:
    return f"The first error, in {errors[0].trial.case}: {errors[0].fault.message}" if errors else ""
