"""Scorecards: weighted dimensions that are reported beside a trial's verdict."""

from pathlib import Path
from typing import ClassVar, Literal

from skill_eval.models.base import FrozenModel
from skill_eval.models.check import BaseAssertion
from skill_eval.models.fields import Profile


class ScorecardCheck(BaseAssertion):
    """Fills in a scorecard, after the other checks. It fails only on a rule that its profile makes binding."""

    needs_workspace: ClassVar[bool] = True

    type: Literal["scorecard"] = "scorecard"
    profile: Profile = "generic"
    required_skills: tuple[str, ...] = ()
    require_skills: bool = False
    """Whether a required skill that was not invoked fails the trial, besides lowering the score."""
    expected_artifacts: tuple[str, ...] = ()
    control: bool = False
    """A control is not expected to follow a workflow."""
    node_order: tuple[str, ...] = ()
    """The route that the skill's workflow protocol should declare."""
    node_skills: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    """Files of the skill that are scored but never installed. Editing one ends reuse."""

    @property
    def has_binding_rules(self) -> bool:
        if self.profile == "comet-workflow":
            return not self.control
        return self.profile == "authoring-skill" or bool(self.require_skills and self.required_skills)

    def describe(self) -> str:
        claim = "'s binding rules hold" if self.has_binding_rules else ""
        lists = {"skills": self.required_skills, "artifacts": self.expected_artifacts}
        inputs = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in lists.items() if names)
        return f"The {self.profile} scorecard{claim}" + (f" ({inputs})" if inputs else "")


class Dimension(FrozenModel):
    name: str
    weight: float
    score: float | None
    """None where the dimension does not apply."""
    reason: str = ""


class Scorecard(FrozenModel):
    profile: str
    weighted_score: float | None
    dimensions: tuple[Dimension, ...]
