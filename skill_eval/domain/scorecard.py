"""Scorecards: weighted dimensions that are reported beside a trial's verdict."""

from typing import ClassVar, Literal

from skill_eval.domain.assertion import BaseAssertion
from skill_eval.domain.record import Record
from skill_eval.domain.values import Profile


class ScorecardCheck(BaseAssertion):
    """Fills in a scorecard, after the other checks. It fails only on a rule that its profile makes binding."""

    needs_workspace: ClassVar[bool] = True

    type: Literal["scorecard"] = "scorecard"
    profile: Profile = "generic"

    def describe(self) -> str:
        return f"The {self.profile} scorecard's binding rules hold"


class Dimension(Record):
    name: str
    weight: float
    score: float | None
    """None where the dimension does not apply."""
    reason: str = ""


class Scorecard(Record):
    profile: str
    weighted_score: float | None
    dimensions: tuple[Dimension, ...]
