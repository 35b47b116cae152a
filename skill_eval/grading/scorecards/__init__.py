"""Scorecards: each profile is a function that gives weighted dimensions and the binding rules that broke."""

from collections.abc import Callable

from skill_eval.domain.scorecard import Scorecard, ScorecardCheck
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding
from skill_eval.grading.scorecards.authoring import authoring
from skill_eval.grading.scorecards.card import Card
from skill_eval.grading.scorecards.generic import generic
from skill_eval.grading.scorecards.workflow import workflow

PROFILES: dict[str, Callable[[ScorecardCheck, Evidence], Card]] = {
    "generic": generic,
    "comet-workflow": workflow,
    "authoring-skill": authoring,
}


def scorecard(check: ScorecardCheck, evidence: Evidence) -> Finding:
    card = PROFILES[check.profile](check, evidence)
    scored = [(each.score, each.weight) for each in card.dimensions if each.score is not None]
    total = sum(score * weight for score, weight in scored) / sum(weight for _, weight in scored)
    filled = Scorecard(profile=check.profile, weighted_score=total, dimensions=tuple(card.dimensions))
    reason = ". ".join([f"Weighted score {total:.2f}", *card.broken_rules])
    return Finding(not card.broken_rules, reason, scorecard=filled)
