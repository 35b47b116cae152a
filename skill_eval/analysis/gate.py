"""Whether a suite passes. A rule that errors or unrun trials could tip either way is inconclusive."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from skill_eval.analysis import wording
from skill_eval.analysis.eval_changes import check_eval_changes
from skill_eval.analysis.routing import hides_misses
from skill_eval.analysis.significance import Decision, SignificanceTest
from skill_eval.analysis.statistics import at_least, mean, weighted_mean
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.errors import InputError
from skill_eval.models.eval_changes import EvalChange
from skill_eval.models.gate import GateResult, RuleOutcome, parse_gate_rule
from skill_eval.models.results import Status
from skill_eval.models.suite import BASE

SEVERITY: tuple[Status, ...] = ("passed", "inconclusive", "failed")


def worst_status(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=SEVERITY.index, default="passed")


def evaluate_rules(scores: SuiteScores) -> list[RuleOutcome]:
    """The outcome of each of the suite's own rules."""
    outcomes = []
    for record in scores.suite.gates:
        try:
            rule = parse_gate_rule(record)
        except (ValueError, InputError):
            # Its plugin is gone or has changed. The rule may have replaced the threshold, so that cannot fail.
            result = GateResult("inconclusive", wording.unavailable_rule(record.type))
            outcomes.append(RuleOutcome((result,), replaces_threshold=True))
        else:
            outcomes.append(rule.evaluate(scores))
    return outcomes


def apply_gate(
    scores: SuiteScores,
    tests: Sequence[SignificanceTest],
    rules: Sequence[RuleOutcome],
    changes: Sequence[EvalChange],
) -> list[GateResult]:
    """The results that are worth a sentence, the worst first."""
    cells = scores.column(scores.subject)
    if not cells:
        return [GateResult("inconclusive", wording.NO_CASE_RUN)]
    if scores.suite.trigger_check_of:
        return [_check_triggering(tests)]
    results: list[GateResult] = []
    further: list[GateResult] = []
    for rule in rules:
        if rule.replaces_threshold:
            results += rule.results
        else:
            further += rule.results
    if not any(rule.replaces_threshold for rule in rules):
        results.append(_check_threshold(scores, cells))
    results += _check_required(cells)
    if scores.suite.settings.triggers_only and hides_misses(scores):
        results.append(GateResult("inconclusive", wording.NOT_ALWAYS_OFFERED))
    results += further
    results += check_eval_changes(change for change in changes if change.suite == scores.suite.own_name)

    for test in tests:
        if test.left_open_by == "models":
            results.append(GateResult("inconclusive", wording.not_comparable(test.pairing)))
    against = {test.pairing.against: test for test in tests}
    if BASE in against:
        results += _check_not_worse(against[BASE])
    if (points := scores.suite.settings.min_lift) is not None:
        results.append(check_lift(against.get(scores.baseline or ""), points / 100))
    return sorted(results, key=lambda result: -SEVERITY.index(result.status))


def _check_triggering(tests: Sequence[SignificanceTest]) -> GateResult:
    """Nobody set a bar for a trigger check, so it can fail only by being worse."""
    test = next(test for test in tests if test.pairing.against == BASE)
    if test.verdict == "worse":
        return GateResult("failed", wording.Claim.worse(test.pairing).holds())
    if test.decision is None or test.left_open_by:
        return GateResult("passed", wording.TRIGGERING_NOT_COMPARED)
    return GateResult("passed", wording.TRIGGERING_NOT_WORSE)


def _check_threshold(scores: SuiteScores, cells: Sequence[CaseScores]) -> GateResult:
    if not any(cell.scored for cell in cells):
        return GateResult("inconclusive", wording.NO_CASE_SCORED)
    settings = scores.suite.settings
    measure = _share_of_cases if settings.gate == "cases" else _pass_rate
    lowest, highest = measure(cells, unscored_as=0), measure(cells, unscored_as=1)
    status: Status = "inconclusive"
    if at_least(lowest, settings.pass_threshold):
        status = "passed"
    elif not at_least(highest, settings.pass_threshold):
        status = "failed"
    return GateResult(status, wording.threshold(status, lowest, highest, settings))


def _pass_rate(cells: Sequence[CaseScores], unscored_as: float) -> float:
    return weighted_mean((unscored_as if cell.credit is None else cell.credit, cell.weight) for cell in cells)


def _share_of_cases(cells: Sequence[CaseScores], unscored_as: float) -> float:
    return mean(unscored_as if cell.status == "error" else cell.status == "passed" for cell in cells)


def _check_required(cells: Sequence[CaseScores]) -> Iterator[GateResult]:
    required = [cell for cell in cells if cell.case.required]
    failed = [cell.case.id for cell in required if cell.status == "failed"]
    unscored = [cell.case.id for cell in required if not cell.scored]
    mostly_errors = [cell.case.id for cell in required if cell.scored and cell.status == "error"]
    if failed:
        yield GateResult("failed", wording.required_failed(failed))
    if unscored:
        yield GateResult("inconclusive", wording.required_unscored(unscored))
    if mostly_errors:
        yield GateResult("inconclusive", wording.required_mostly_errors(mostly_errors))


def _check_not_worse(test: SignificanceTest) -> Iterator[GateResult]:
    pairing = test.pairing
    claim = wording.Claim.worse(pairing)
    if test.left_open_by == "models":
        return  # That has a result of its own.
    if test.verdict == "worse":
        yield GateResult("failed", claim.holds())
    elif test.left_open_by == "timeouts" or _timeouts_may_hide_a_regression(test):
        yield GateResult("inconclusive", claim.open_by_timeouts())
    elif _lost_trials_may_hide_a_regression(test):
        yield GateResult("inconclusive", claim.open_by_lost_trials(pairing.lost_trials))


def _timeouts_may_hide_a_regression(test: SignificanceTest) -> bool:
    if not test.pairing.timeouts():
        return False
    in_time = test.decision_without_timeouts
    # Timeouts under base make the subject look better than it is.
    return in_time is None or (in_time.verdict == "worse" and test.pairing.timeouts(BASE) > 0)


def _lost_trials_may_hide_a_regression(test: SignificanceTest) -> bool:
    pairing = test.pairing
    if not pairing.lost_trials:
        return False
    return not pairing.scored or test.with_samples(pairing.at_worst()).verdict == "worse"


def check_lift(test: SignificanceTest | None, least: float) -> GateResult:
    if test is None or not test.pairing.pairs:
        return GateResult("inconclusive", wording.NO_BASELINE)
    pairing = test.pairing
    claim = wording.Claim.better(pairing, least)

    def lifts(decision: Decision | None) -> bool:
        return decision is not None and decision.verdict == "better" and at_least(decision.delta, least)

    if test.left_open_by == "models":
        return GateResult("inconclusive", claim.open())
    if test.left_open_by == "timeouts" or _timeouts_decide(test, lifts):
        return GateResult("inconclusive", claim.open_by_timeouts())
    answers = {lifts(test.decision)}
    if pairing.lost_trials:
        answers.add(lifts(test.with_samples(pairing.at_worst())))
        answers.add(lifts(test.with_samples(pairing.at_best())))
    if len(answers) > 1 or not pairing.scored:
        return GateResult("inconclusive", claim.open_by_lost_trials(pairing.lost_trials))
    if True in answers:
        return GateResult("passed", claim.holds())
    return GateResult("failed", claim.lift_not_shown())


def _timeouts_decide(test: SignificanceTest, lifts: Callable[[Decision | None], bool]) -> bool:
    """Whether the lift is shown only through the baseline's timeouts, or missed only through the subject's."""
    pairing = test.pairing
    if lifts(test.decision):
        return pairing.timeouts(pairing.against) > 0 and not lifts(test.decision_without_timeouts)
    if not pairing.timeouts(pairing.subject):
        return False
    if test.decision_without_timeouts is None:
        return True
    return lifts(test.with_samples(pairing.without_timeouts.at_best()))
