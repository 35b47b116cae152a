from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.trial import Attempt, Grade, ReadBlob
from skill_eval.errors import TrialError
from skill_eval.system.secrets import Redactor
from skill_eval.system.site import Site


@dataclass(frozen=True)
class Evidence:
    """All that a grader may look at."""

    attempt: Attempt
    read_blob: ReadBlob
    spec: AttemptSpec
    variant: str
    case_dir: Path
    site: Site | None
    """Still open, so the agent's services live. None when a stored attempt is graded."""
    earlier: tuple[Grade, ...] = ()
    """The grades given so far, for a scorecard."""
    redactor: Redactor = field(default_factory=Redactor)

    @property
    def output(self) -> str:
        return self.attempt.transcript.output

    @property
    def output_cut(self) -> bool:
        return self.attempt.transcript.output_cut

    @property
    def created(self) -> list[str]:
        return [change.path for change in self.attempt.changes if change.kind == "added"]

    @property
    def live_site(self) -> Site:
        if self.site is None:
            raise TrialError("this check needs the trial's workspace, which is gone. Run the case again")
        return self.site
