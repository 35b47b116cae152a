"""The sentences in `results.json`: a suite's headline, its comparisons, its ranking and its suggestions.

The other modules decide what is so, and this one says it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from skill_eval.analysis.pairing import PairedScores
from skill_eval.analysis.scoring import Unscored
from skill_eval.analysis.significance import ERROR_RATE, Decision, SignificanceTest
from skill_eval.analysis.statistics import TOLERANCE, at_least
from skill_eval.analysis.suite_scores import SuiteScores, recorded_models
from skill_eval.english import join_names, pluralize
from skill_eval.models.gate import GateResult
from skill_eval.models.results import Rank, Refusal, Status, Verdict
from skill_eval.settings import Settings


def in_percent(share: float, beside: float | None = None) -> str:
    """In full. `beside` a limit, with the fewest decimals that leave it on its true side of that."""
    digits = 6
    if beside is not None:
        for fewer in range(1, 6):
            if at_least(round(share, fewer + 2), beside) == at_least(share, beside):
                digits = fewer
                break
    return f"{round(100 * share, digits):.9g}%"


def in_points(difference: float) -> str:
    points = round(abs(100 * difference), 1)
    return f"{points:g} point{'' if points == 1 else 's'}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


# The gate

UNDER_THRESHOLD = "under the threshold"
NO_CASE_RUN = "No case was run."
NOT_ALWAYS_OFFERED = "The skill was not offered with its description, so its misses have no score."
TRIGGERING_NOT_WORSE = "Its triggering is not shown to be worse than under base."
TRIGGERING_NOT_COMPARED = "Its triggering could not be compared with base, which does not fail the gate."
NO_CASE_SCORED = "No case was scored, so nothing was measured."
NO_BASELINE = "min-lift needs a baseline and a case to compare with it. Add --baseline."


def threshold(status: Status, lowest: float, highest: float, settings: Settings) -> str:
    """`lowest` and `highest` differ where cases are unscored."""
    rate = "share of right choices" if settings.triggers_only else "pass rate"
    figure = "share of passed cases" if settings.gate == "cases" else rate
    limit = in_percent(settings.pass_threshold)
    low = in_percent(lowest, beside=settings.pass_threshold)
    high = in_percent(highest, beside=settings.pass_threshold)
    if status == "inconclusive":
        return f"Unscored cases leave the {figure} anywhere from {low} to {high}, against the threshold of {limit}."
    if lowest < highest:
        low, high = f"at least {low}", f"at most {high}"
    if status == "passed":
        return f"The {figure} is {low}, which meets the threshold of {limit}."
    return f"The {figure} is {high}, {UNDER_THRESHOLD} of {limit}."


def required_failed(cases: Sequence[str]) -> str:
    return f"A required case failed: {join_names(cases)}."


def required_unscored(cases: Sequence[str]) -> str:
    return f"A required case has no score: {join_names(cases)}."


def required_mostly_errors(cases: Sequence[str]) -> str:
    return f"Most trials of a required case were errors: {join_names(cases)}."


def not_comparable(pairing: PairedScores) -> str:
    return f"{pairing.subject} and {pairing.against} ran on different models, so they cannot be compared."


def unavailable_rule(name: str) -> str:
    return (
        f'The gate rule "{name}" could not be applied. Install the version of its plugin that made this run.'
    )


@dataclass(frozen=True)
class Claim:
    """What a gate asks about two variants, such as that with-skill is worse than base."""

    subject: str
    relation: str

    @classmethod
    def worse(cls, pairing: PairedScores) -> Self:
        return cls(pairing.subject, f"worse than {pairing.against}")

    @classmethod
    def better(cls, pairing: PairedScores, least: float) -> Self:
        margin = f" by at least {in_points(least)}" if least else ""
        return cls(pairing.subject, f"better than {pairing.against}{margin}")

    def __str__(self) -> str:
        return f"{self.subject} is {self.relation}"

    def holds(self) -> str:
        return f"{self}."

    def lift_not_shown(self) -> str:
        return f"{self.subject} was not shown to be {self.relation}, which min-lift asks."

    def open(self) -> str:
        return f"It is open whether {self}."

    def open_by_timeouts(self) -> str:
        return f"Timeouts leave it open whether {self}."

    def open_by_lost_trials(self, trials: int) -> str:
        return f"With {pluralize(trials, 'unscored trial')}, it is open whether {self}."


# A suite's headline


def headline(scores: SuiteScores, gate: Sequence[GateResult]) -> str:
    reasons = [result.sentence for result in gate]
    return sentences(*reasons, *_timeouts(scores), *_failures(scores), *_errors(scores))


def _timeouts(scores: SuiteScores) -> Iterator[str]:
    slow: Counter[str] = Counter()
    silent: Counter[str] = Counter()
    limits = set()
    for cell in scores.cells.values():
        unanswered = sum(isinstance(each, Unscored) and each.fault.timed_out for each in cell.trials)
        if cell.timeouts:
            slow[cell.variant] += cell.timeouts
        if unanswered:
            silent[cell.variant] += unanswered
        if cell.timeouts or unanswered:
            # A case's own limit wins over the flag, so raising the flag would not help it.
            limits.add("the case's own timeout" if cell.case.has_own_timeout else "--timeout")
    if slow:
        yield f"The agent ran out of time in {_by_variant(slow)}, which counts as failing."
    if silent:
        yield f"The time ran out while the API was silent in {_by_variant(silent)}."
    if limits:
        remedy = "To allow more time" if slow else "Run again, or to allow more time"
        yield f"{remedy}, raise {join_names(sorted(limits))}."


def _by_variant(trials: Counter[str]) -> str:
    return join_names(f"{pluralize(number, 'trial')} under {variant}" for variant, number in trials.items())


def _failures(scores: SuiteScores) -> Iterator[str]:
    failed = [cell.case.id for cell in scores.column(scores.subject) if cell.status == "failed"]
    refused = [trial for trial in scores.scored(scores.subject) if trial.refusals and not trial.passed]
    if failed:
        yield f"{pluralize(len(failed), 'case')} failed: {join_names(failed)}."
    if refused:
        yield f"{pluralize(len(refused), 'failure')} followed a refused tool."


def _errors(scores: SuiteScores) -> Iterator[str]:
    unscored = [cell.case.id for cell in scores.column(scores.subject) if not cell.scored]
    faults = []
    for cell in scores.cells.values():
        faults += [each.fault for each in cell.trials if isinstance(each, Unscored)]
    over_budget = sum(fault.over_budget for fault in faults)
    errors = len(faults) - over_budget
    if unscored:
        yield f"{pluralize(len(unscored), 'case')} went unscored: {join_names(unscored)}."
    if errors:
        yield f"{pluralize(errors, 'trial')} ended in an error, which counts as neither a pass nor a failure."
    if over_budget:
        yield f"The budget left {pluralize(over_budget, 'trial')} unscored."


# Comparisons


def comparison(test: SignificanceTest, broken_cases: Sequence[str]) -> str:
    pairing = test.pairing
    parts = [_finding(test)]
    if broken_cases:
        names = join_names(broken_cases)
        noun = "case" if len(broken_cases) == 1 else "cases"
        parts.append(
            f"{noun} {names} passed every trial under {pairing.against} and none under {pairing.subject}"
        )
    if pairing.scored and pairing.unscored:
        parts.append(f"left out as unscored: {join_names(pairing.unscored)}")
    return "; ".join(parts) + "."


def _finding(test: SignificanceTest) -> str:
    pairing, decision = test.pairing, test.decision
    subject, against = pairing.subject, pairing.against
    if decision is None:
        why = "no case was scored under both" if pairing.pairs else "no case applies to both"
        return f"{subject} could not be compared with {against}: {why}"
    if test.left_open_by == "models":
        return _different_models(pairing)
    cases, gap = pluralize(len(pairing.scored), "case"), in_points(decision.delta)
    if test.verdict != "unclear":
        return (
            f"{subject} is {test.verdict} than {against} by {gap} over {cases} ({p_text(decision.p_value)})"
        )
    if abs(decision.delta) < TOLERANCE:
        return f"{subject} and {against} tie over {cases}: {_meaning_of_tie(pairing)}"
    side = "above" if decision.delta > 0 else "below"
    return f"{subject} scores {gap} {side} {against} over {cases}, {_why_unclear(test, decision)}"


def _different_models(pairing: PairedScores) -> str:
    pairs = pairing.on_different_models
    ours = join_names(recorded_models(pair.subject for pair in pairs))
    theirs = join_names(recorded_models(pair.against for pair in pairs))
    return (
        f"There is no verdict: {pairing.subject} ran on {ours} and {pairing.against} on {theirs} "
        f"in {pluralize(len(pairs), 'case')}, although both asked for the same model. "
        "Give --model a full model name, or give each variant its own model if they are meant to differ"
    )


def _meaning_of_tie(pairing: PairedScores) -> str:
    if not pairing.without_timeouts.scored:
        return "in each of them one side always ran out of time, so they show nothing of the difference"
    values = [value for case in pairing.samples for value in case.subject + case.against]
    if at_least(min(values), 1):
        return "both meet every assertion, so these cases show no difference between them"
    if max(values) == 0:
        return "neither earns any credit, so these cases show no difference between them"
    if any(abs(case.difference) > TOLERANCE for case in pairing.samples):
        return "gains in some cases cancel losses in others"
    return "each case scores the same under both"


def _why_unclear(test: SignificanceTest, decision: Decision) -> str:
    if test.left_open_by == "timeouts":
        timeouts = pluralize(test.pairing.timeouts(), "trial")
        return f"but that rests on {timeouts} that ran out of time, so there is no verdict"
    if not at_least(ERROR_RATE, decision.p_value):
        if test.is_too_small:
            return "but so few trials cannot tell that from chance"
        return f"which could be chance ({p_text(decision.p_value)})"
    corrections = []
    if test.pairing.scores.look:
        corrections.append("repeated looks")
    if test.family_p_values:
        corrections.append(f"{len(test.family_p_values) + 1} suites")
    return (
        f"which could be chance ({p_text(decision.adjusted_p)} after allowing for {join_names(corrections)})"
    )


def nothing_to_compare(suite: str, against: str) -> str:
    return f"{suite} has no case to compare with {against}. Add one with criteria or checks."


def too_few_trials(suite: str, against: str, trials_per_case: Sequence[int], needed: int) -> str:
    trials, cases = pluralize(sum(trials_per_case), "trial"), pluralize(len(trials_per_case), "case")
    return (
        f"{suite} is too small for a verdict against {against}: {trials} a variant in {cases} can only be unclear. "
        f"It takes at least {needed} trials a case (--trials {needed})."
    )


# The ranking

NO_SHARED_CASE = "There is no ranking, because the variants have no scored case in common."
NO_SHARED_MODEL = "There is no ranking, because variants that asked for one model ran on different ones."


def no_shared_dimension(unknown: Sequence[str]) -> str:
    return f"There is no ranking, because not every variant has a figure for {join_names(unknown)}."


def top_two(first: Rank, second: Rank, cases: int, verdict: Verdict, p_value: float) -> str:
    over = f"over {pluralize(cases, 'case')}"
    if first.composite == second.composite:
        return f"{first.variant} and {second.variant} tie for first {over}, and cannot be told apart."
    lead = f"{first.variant} ranks first {over}"
    if verdict == "unclear":
        return f"{lead}, but it and {second.variant} cannot be told apart by their passed trials."
    if verdict == "better":
        return f"{lead}, and passes more often than {second.variant}, the next ({p_text(p_value)})."
    return f"{lead}, though it passes less often than {second.variant}, the next ({p_text(p_value)})."


def left_out_of_ranking(dimensions: Sequence[str], variants: Sequence[str]) -> Iterator[str]:
    if dimensions:
        yield f"Left out, as not known for every variant: {join_names(dimensions)}."
    if variants:
        yield f"Not ranked, as nothing was scored: {join_names(variants)}."


# Suggestions. Each follows the id of a case.

_LIMITS = {
    "timeout": ("time", "timeout"),
    "max_turns": ("turns", "max_turns"),
    "max_budget": ("money", "its budget"),
}
"""For each unfinished ending: what ran out, and what sets it."""


def _how_often(some: int, trials: int) -> str:
    return f"{some} of {pluralize(trials, 'trial')}"


def broken_case(trials: int, error: str) -> str:
    first_line = error.strip().partition("\n")[0]
    return f"fix the case, which left {pluralize(trials, 'trial')} unscored. {first_line}"


def fix_for_refusal(refusal: Refusal) -> str:
    if refusal.advice:
        return refusal.advice
    if refusal.allow_with:
        return f'To allow it, add "{refusal.allow_with}" to allowed_tools.'
    return "If that is meant, have the skill steer the agent away from it."


def refused_call(refusal: Refusal) -> str:
    return f"{refusal.call} was refused. {fix_for_refusal(refusal)}"


def unfinished(ending: str, some: int, trials: int) -> str:
    resource, setting = _LIMITS[ending]
    seen = f"the agent ran out of {resource} in {_how_often(some, trials)}"
    return f"{seen}. Raise {setting}, or give the agent less to do."


def false_trigger(some: int, trials: int) -> str:
    seen = f"the skill loaded in {_how_often(some, trials)}, and should not"
    return f"{seen}. Narrow its description, or say what it is not for."


def missed_trigger(some: int, trials: int, taken_by: Counter[str]) -> str:
    seen = f"the skill did not load in {_how_often(some, trials)}"
    if not taken_by:
        return f"{seen}. Name this kind of request in its description."
    return (
        f"{seen}, and {join_names(taken_by)} took the prompt in {taken_by.total()}. "
        "Make the descriptions say which skill is for what."
    )


def lost_assertion(assertion: str, trials: int, subject: str, against: str) -> str:
    return (
        f'"{assertion}" held in {_how_often(trials, trials)} under {against} and in none under {subject}. '
        f"Look for what works against it in {subject}."
    )


def failed_assertion(assertion: str, some: int, trials: int) -> str:
    if trials == 1:
        fix = "Run more trials to see whether it always does."
    elif some < trials:
        fix = "Make the instruction for it plainer, or the assertion less open to reading."
    else:
        fix = "Add an instruction for it, or check that the prompt asks for it."
    return f'"{assertion}" failed in {_how_often(some, trials)}. {fix}'


def too_easy(variant: str, trials: int) -> str:
    return (
        f"every assertion also held under {variant}, in {_how_often(trials, trials)}, "
        "so the case does not show what the skill adds. Assert something that only the skill knows."
    )
