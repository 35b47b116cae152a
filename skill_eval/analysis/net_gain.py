"""The net-gain verdict: a rule on scores, with no test of chance, for suites that are written for it."""

import math
from dataclasses import dataclass

from skill_eval.analysis.estimates import mean, reaches
from skill_eval.analysis.models import pairs_on_different_models
from skill_eval.analysis.pairing import Pair, Pairing
from skill_eval.analysis.scoresheet import Cell, Scoresheet
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import NetVerdict
from skill_eval.models.suite import NetGain


@dataclass(frozen=True)
class NetResult:
    verdict: NetVerdict | None
    """None if it hangs on unscored cases, on timeouts or on a difference in model."""
    sentence: str
    regressions: tuple[str, ...] = ()


def net_result(sheet: Scoresheet) -> NetResult | None:
    """None unless the suite asks for this verdict and has something to compare."""
    rule = sheet.suite.gate.net_gain
    if rule is None or not sheet.others:
        return None
    pairing = Pairing(sheet, sheet.subject, sheet.others[0].name)
    if not pairing.pairs:
        return None
    if pairs_on_different_models(pairing):
        return NetResult(None, f"The net gain against {pairing.against} is open.")
    result = _apply(rule, pairing)
    if pairing.timeouts() and _apply(rule, pairing.without_timeouts).verdict != result.verdict:
        timeouts = pluralize(pairing.timeouts(), "trial")
        return NetResult(
            None, f"The verdict against {pairing.against} hangs on {timeouts} that ran out of time."
        )
    return result


def _apply(rule: NetGain, pairing: Pairing) -> NetResult:
    against, pairs = pairing.against, pairing.pairs
    if dropped := tuple(pair.case.id for pair in pairs if pair.is_scored and _is_hard_regression(pair, rule)):
        why = f"passed fewer checks or lost more than {rule.max_drop:g} in score"
        return NetResult("regressed", f"Regressed against {against}: {join_names(dropped)} {why}.", dropped)
    if unscored := [pair.case.id for pair in pairs if not pair.is_scored]:
        return NetResult(
            None, f"The verdict against {against} hangs on unscored cases: {join_names(unscored)}."
        )
    net = math.fsum(map(_gain, pairs))
    verdict = _verdict(net, rule)
    return NetResult(
        verdict, f"{verdict.capitalize()} against {against}: the net gain in score is {net:+.3f}."
    )


def _verdict(net: float, rule: NetGain) -> NetVerdict:
    if reaches(net, rule.min_gain):
        return "improved"
    return "regressed" if reaches(-net, rule.min_gain) else "neutral"


def _gain(pair: Pair) -> float:
    subject, against = (mean(trial.credit for trial in cell.scored) for cell in pair)
    return subject - against


def _is_hard_regression(pair: Pair, rule: NetGain) -> bool:
    kept_checks = reaches(_checks_passed(pair.subject), _checks_passed(pair.against))
    return not (kept_checks and reaches(_gain(pair), -rule.max_drop))


def _checks_passed(cell: Cell) -> float:
    return mean(
        sum(bool(grade.passed) for grade in trial.counted if not grade.judged) for trial in cell.scored
    )
