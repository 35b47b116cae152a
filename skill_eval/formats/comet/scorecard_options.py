"""What a task, a treatment's skill and a manifest can each say about the scorecard."""

from skill_eval.formats.comet.fields import Artifact
from skill_eval.models.fields import Profile
from skill_eval.models.file_fields import Choice, Many, Words
from skill_eval.models.file_model import FileModel


class ScorecardOptions(FileModel):
    """Files put these keys among others, so the models of those mappings derive from this one."""

    profile: Choice[Profile] | None = None
    required_skills: Many[Words] = ()
    expected_artifacts: Many[Artifact] = ()
    require_skill_invocation: bool = False

    def over(self, weaker: "ScorecardOptions") -> "ScorecardOptions":
        """These options, with `weaker` filling in those that are empty."""
        names = ScorecardOptions.model_fields
        return ScorecardOptions(**{name: getattr(self, name) or getattr(weaker, name) for name in names})
