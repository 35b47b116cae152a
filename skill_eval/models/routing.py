"""Which skill each skill's prompts went to. It is `routing` in `results.json`."""

from skill_eval.models.base import FrozenModel
from skill_eval.models.transcript import Listed


class Choices(FrozenModel):
    """What the agent chose for one skill's prompts under one variant. Every count is of trials."""

    recall: float | None = None
    """`loaded` of `positives`, in percent. None if the skill was not always offered with its description."""
    positives: int = 0
    loaded: int = 0
    taken_by: dict[str, int] = {}
    """The skills that were loaded in its place, the most frequent first."""
    none: int = 0
    """No skill was loaded."""
    negatives: int = 0
    false_triggers: int = 0
    errors: int = 0
    """They are in no other figure."""
    listed: Listed | None = None
    """The least of its description that a trial was sent. None where the agent does not show it."""


class SkillRouting(Choices):
    name: str
    suites: tuple[str, ...] = ()
    """Those that its prompts came from. Empty for a skill that was only installed."""
    base: Choices | None = None
    """The same under `base`, if it was compared."""


class Routing(FrozenModel):
    skills: tuple[SkillRouting, ...] = ()
