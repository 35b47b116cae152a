"""Scorecards: a profile scores weighted dimensions. Its binding rules, if it has any, can fail the trial."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.formats.comet.scorecards.authoring import score_authoring
from skill_eval.formats.comet.scorecards.card import Card
from skill_eval.formats.comet.scorecards.generic import score_generic
from skill_eval.formats.comet.scorecards.workflow import score_workflow
from skill_eval.models.fields import Profile
from skill_eval.models.file_fields import Choice, Many, Text
from skill_eval.models.file_model import InFile
from skill_eval.models.scorecard import Scorecard

PROFILES: dict[str, Callable[["ScorecardCheck", CheckContext], Card]] = {
    "generic": score_generic,
    "comet-workflow": score_workflow,
    "authoring-skill": score_authoring,
}


class ScorecardCheck(Check):
    """The check fills in a Comet scorecard after the other checks.

    It fails only on a rule that its profile makes binding.

    Example: scorecard: {profile: generic, expected_artifacts: [README.md]}
    """

    needs_workspace = True
    reads_grades = True

    type: Annotated[str, InFile.NEVER] = "scorecard"
    profile: Choice[Profile] = Field(
        "generic", description="Use this scorecard: `generic`, `comet-workflow` or `authoring-skill`."
    )
    required_skills: Many[Text] = Field((), description="Expect the agent to invoke these skills.")
    require_skills: bool = Field(
        False, description="Fail the trial if the agent did not invoke one of `required_skills`."
    )
    expected_artifacts: Many[Text] = Field((), description="Expect these paths in the workspace.")
    control: bool = Field(
        False, description="Treat the trial as a control, which is not expected to follow a workflow."
    )
    node_order: Many[Text] = Field(
        (), description="Expect the skill's workflow to declare these nodes, in this order."
    )
    node_skills: Many[Text] = Field(
        (), description="Expect these skill folders beside the skill, for the nodes of its workflow."
    )
    sources: Annotated[tuple[Path, ...], InFile.NEVER] = ()
    """Files of the skill that are scored but never installed. Editing one ends reuse."""

    @property
    def has_binding_rules(self) -> bool:
        if self.profile == "comet-workflow":
            return not self.control
        return self.profile == "authoring-skill" or bool(self.require_skills and self.required_skills)

    def expand(self) -> tuple[Check, ...]:
        """Unless it is given a weight, it counts in the score only if it has a rule that can fail."""
        if "weight" in self.model_fields_set:
            return (self,)
        return (self.model_copy(update={"weight": float(self.has_binding_rules)}),)

    def describe(self) -> str:
        label = f"The {self.profile} scorecard"
        if self.has_binding_rules:
            label += "'s binding rules hold"
        inputs = []
        if self.required_skills:
            inputs.append(f"skills: {', '.join(self.required_skills)}")
        if self.expected_artifacts:
            inputs.append(f"artifacts: {', '.join(self.expected_artifacts)}")
        return f"{label} ({'; '.join(inputs)})" if inputs else label

    def evaluate(self, context: CheckContext) -> CheckResult:
        card = PROFILES[self.profile](self, context)
        scored = [(each.score, each.weight) for each in card.dimensions if each.score is not None]
        total = sum(score * weight for score, weight in scored) / sum(weight for _, weight in scored)
        filled = Scorecard(profile=self.profile, weighted_score=total, dimensions=tuple(card.dimensions))
        reason = ". ".join([f"Weighted score {total:.2f}", *card.broken_rules])
        return CheckResult(not card.broken_rules, reason, scorecard=filled)
