"""Scorecards: each profile is a function that gives weighted dimensions and the binding rules that broke."""

from collections.abc import Callable

from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.formats.comet.scorecards.authoring import authoring
from skill_eval.formats.comet.scorecards.card import Card
from skill_eval.formats.comet.scorecards.generic import generic
from skill_eval.formats.comet.scorecards.workflow import workflow
from skill_eval.models.scorecard import Scorecard, ScorecardCheck

PROFILES: dict[str, Callable[[ScorecardCheck, CheckContext], Card]] = {
    "generic": generic,
    "comet-workflow": workflow,
    "authoring-skill": authoring,
}


def scorecard(check: ScorecardCheck, evidence: CheckContext) -> CheckResult:
    card = PROFILES[check.profile](check, evidence)
    scored = [(each.score, each.weight) for each in card.dimensions if each.score is not None]
    total = sum(score * weight for score, weight in scored) / sum(weight for _, weight in scored)
    filled = Scorecard(profile=check.profile, weighted_score=total, dimensions=tuple(card.dimensions))
    reason = ". ".join([f"Weighted score {total:.2f}", *card.broken_rules])
    return CheckResult(not card.broken_rules, reason, scorecard=filled)
