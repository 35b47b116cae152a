"""What a check may look at, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.errors import TrialError
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.trial import Attempt, Grade, Part, ReadBlob
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.redaction import Redactor
from skill_eval.system.trial_environment import TrialEnvironment


@dataclass(frozen=True)
class CheckContext:
    """All that a grader may look at."""

    attempt: Attempt
    read_blob: ReadBlob
    spec: TrialConfig
    variant: str
    case_dir: Path
    site: TrialEnvironment | None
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
    def live_site(self) -> TrialEnvironment:
        if self.site is None:
            raise TrialError("this check needs the trial's workspace, which is gone. Run the case again")
        return self.site


@dataclass(frozen=True)
class CheckResult:
    """What a check found. A check that breaks finds nothing: it raises `BrokenCaseError` or `TrialError`."""

    passed: bool
    reason: str
    evidence: str = ""
    parts: tuple[Part, ...] = ()
    scorecard: Scorecard | None = None
    timed_out: bool = False
