"""What a check may look at, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.errors import TrialError
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.suite import Suite
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial import Attempt, Grade, Part, ReadBlob
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.redaction import Redactor
from skill_eval.system.trial_environment import LONGEST_OUTPUT_BYTES, TrialEnvironment


class CutOutputError(TrialError):
    def __init__(self) -> None:
        super().__init__(
            f"the output is over {LONGEST_OUTPUT_BYTES >> 20} MB, so its middle was not kept, and the verdict "
            "depends on it. Have it written to a file, and check that with a command"
        )


@dataclass(frozen=True)
class CheckContext:
    """One attempt, as a check or the judge sees it."""

    attempt: Attempt
    read_blob: ReadBlob
    config: TrialConfig
    variant: str
    case_dir: Path
    trial_env: TrialEnvironment | None
    """Still open, so the agent's services live. None when a stored attempt is graded."""
    earlier: tuple[Grade, ...] = ()
    """The grades given so far."""
    redactor: Redactor = field(default_factory=Redactor)
    offers_workspace: bool = True
    """False for a check that does not declare `needs_workspace`."""
    suite: Suite | None = None
    """Tells the judge which skill is under test, also in a variant without it."""

    @property
    def prompt(self) -> str:
        return self.config.prompt

    @property
    def transcript(self) -> Transcript:
        return self.attempt.transcript

    @property
    def output(self) -> str:
        """The agent's final text, or in a conversation that of every turn. Only ever the whole of it."""
        if self.output_cut:
            raise CutOutputError
        return self.kept_output

    @property
    def output_cut(self) -> bool:
        return self.transcript.output_cut

    @property
    def kept_output(self) -> str:
        """The output, without its middle if `output_cut`."""
        return self.transcript.output

    @property
    def created(self) -> list[str]:
        """The paths of the files that the agent added."""
        return [change.path for change in self.attempt.changes if change.kind == "added"]

    @property
    def workspace(self) -> Path:
        """The folder that the agent worked in."""
        # Without the declaration, the check would work today and break once its attempt is reused.
        if not self.offers_workspace:
            raise TrialError("this check reads the workspace. Set `needs_workspace = True` in its class")
        return self.live_trial_env.workspace

    @property
    def live_trial_env(self) -> TrialEnvironment:
        if self.trial_env is None:
            raise TrialError("this check needs the trial's workspace, which is gone. Run the case again")
        return self.trial_env


@dataclass(frozen=True)
class CheckResult:
    """What a check found. A check that breaks finds nothing: it raises."""

    passed: bool
    reason: str = ""
    evidence: str = ""
    """A quote that shows it."""
    parts: tuple[Part, ...] = ()
    scorecard: Scorecard | None = None
    timed_out: bool = False
    """The verdict came from running out of time, so it is never reused."""
