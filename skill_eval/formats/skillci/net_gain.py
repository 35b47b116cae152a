"""SkillCI's verdict: a rule on scores, with no test of chance."""

import math
from typing import ClassVar

from skill_eval.analysis.pairing import Pair, PairedScores
from skill_eval.analysis.statistics import at_least, mean
from skill_eval.analysis.suite_scores import CaseScores, SuiteScores
from skill_eval.english import join_names, pluralize
from skill_eval.models.gate import GateResult, GateRule, RuleOutcome
from skill_eval.models.results import NetVerdict, Status

_STATUSES: dict[NetVerdict | None, Status] = {
    "improved": "passed",
    "neutral": "passed",
    "regressed": "failed",
    None: "inconclusive",
}


class NetGain(GateRule):
    """Judges the subject against the first other variant, by the sum of the cases' differences in score.

    Where there is something to compare, this replaces the pass threshold.
    """

    type: ClassVar[str] = "net_gain"

    min_gain: float = 0.01
    max_drop: float = 0.05

    def evaluate(self, scores: SuiteScores) -> RuleOutcome:
        if not scores.others:
            return RuleOutcome()
        pairing = PairedScores(scores, scores.subject, scores.others[0].name)
        if not pairing.pairs:
            return RuleOutcome()
        if pairing.on_different_models:
            return _outcome(None, f"The net gain against {pairing.against} is open.")
        outcome = self._compare(pairing)
        if pairing.timeouts() and self._compare(pairing.without_timeouts).net_verdict != outcome.net_verdict:
            timeouts = pluralize(pairing.timeouts(), "trial")
            return _outcome(
                None, f"The verdict against {pairing.against} hangs on {timeouts} that ran out of time."
            )
        return outcome

    def _compare(self, pairing: PairedScores) -> RuleOutcome:
        against = pairing.against
        dropped = tuple(pair.case.id for pair in pairing.scored if self._is_hard_regression(pair))
        if dropped:
            why = f"passed fewer checks or lost more than {self.max_drop:g} in score"
            return _outcome(
                "regressed", f"Regressed against {against}: {join_names(dropped)} {why}.", dropped
            )
        if pairing.unscored:
            return _outcome(
                None,
                f"The verdict against {against} hangs on unscored cases: {join_names(pairing.unscored)}.",
            )
        net = math.fsum(map(_gain, pairing.pairs))
        verdict: NetVerdict = "neutral"
        if at_least(net, self.min_gain):
            verdict = "improved"
        elif at_least(-net, self.min_gain):
            verdict = "regressed"
        return _outcome(
            verdict, f"{verdict.capitalize()} against {against}: the net gain in score is {net:+.3f}."
        )

    def _is_hard_regression(self, pair: Pair) -> bool:
        kept_checks = at_least(_checks_passed(pair.subject), _checks_passed(pair.against))
        return not (kept_checks and at_least(_gain(pair), -self.max_drop))


def _outcome(verdict: NetVerdict | None, sentence: str, regressed: tuple[str, ...] = ()) -> RuleOutcome:
    result = GateResult(_STATUSES[verdict], sentence)
    return RuleOutcome((result,), replaces_threshold=True, regressed_cases=regressed, net_verdict=verdict)


def _gain(pair: Pair) -> float:
    subject = mean(trial.credit for trial in pair.subject.scored)
    against = mean(trial.credit for trial in pair.against.scored)
    return subject - against


def _checks_passed(cell: CaseScores) -> float:
    """In a trial, on average."""
    counts = []
    for trial in cell.scored:
        counts.append(sum(bool(grade.passed) for grade in trial.counted if not grade.judged))
    return mean(counts)
