"""What a change did to the evals, and what a run did not test. Both are in `results.json`."""

from typing import Literal

from skill_eval.models.base import FrozenModel

Part = Literal["suite", "case", "assertion", "label", "setting", "workflow"]
Action = Literal["added", "removed", "edited", "renamed", "moved", "skipped", "unread"]
Effect = Literal["weaker", "unknown", "none"]
"""Whether the evals became easier to pass. Only a reader can tell for `unknown`, as for a reworded criterion."""


class EvalChange(FrozenModel):
    part: Part
    action: Action
    effect: Effect
    suite: str | None = None
    case: str | None = None
    what: str = ""
    """The assertion's text, the label's criterion, the start of the prompt, or the name of a field or setting."""
    before: str | None = None
    after: str | None = None
    detail: str = ""
    """Such as the files that were edited, or why a case is skipped."""
    file: str | None = None
    """From the repository's root."""
    cases: int = 0
    """For a whole suite, how many it holds."""
    protected: bool = False
    """`fail-on-weakened-evals` holds for it."""

    @property
    def blocks(self) -> bool:
        """Whether it keeps the gate from passing."""
        return self.protected and self.effect != "none"


class EvalChanges(FrozenModel):
    """Of all the evals under the paths given, whichever of them ran."""

    base_ref: str
    commit: str | None = None
    """The merge base. None if it could not be found."""
    changes: tuple[EvalChange, ...] = ()
    changed_skills: tuple[str, ...] = ()
    """The suites whose skill is new or edited."""
    changed_descriptions: tuple[str, ...] = ()
    """Those of them whose skill has another description."""
    changed_without_evals: tuple[str, ...] = ()
    """The skills that are new or edited, and have no suite."""


class NotTested(FrozenModel):
    suite: str
    """For `no-evals`, the skill."""
    what: Literal["triggering", "description", "siblings", "cases", "skill", "statements"]
    """`description` is triggering where the description changed, and `siblings` whether one takes a prompt."""
    reason: Literal["forced", "not-expected", "agent", "invalid", "not-selected", "no-evals", "unknown-field"]
    cases: int = 0
    field: str | None = None
    """For `statements`, the field of the eval file that holds them."""
