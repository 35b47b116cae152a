"""What is stored about a run besides its trials. The two together are all that `analyse` needs."""

from pathlib import Path

from skill_eval.models.base import FORMAT, FrozenModel, Problem
from skill_eval.models.suite import Suite
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings


class Rating(FrozenModel):
    """A variant's quality in one case, from comparative judging."""

    case: str
    variant: str
    score: float
    reason: str = ""


class SkippedCase(FrozenModel):
    id: str
    problems: tuple[Problem, ...]


class SuiteRun(FrozenModel):
    suite: Suite
    """As planned: the selected cases, every variant, the subject and the settings in force."""
    cases_found: int
    skipped: tuple[SkippedCase, ...] = ()
    notes: tuple[str, ...] = ()
    """Plain sentences for the reader: an unchanged skill, a missing sandbox, added grants."""
    ratings: tuple[Rating, ...] = ()
    suggestions: tuple[str, ...] = ()
    """From a model, with `--suggest`."""
    extra_usage: Usage | None = None
    """What ratings and suggestions cost."""
    previous: dict[str, str] = {}
    """Each case's status in the last run into the same folder."""


class Run(FrozenModel):
    format: int = FORMAT
    version: str = ""
    started_at: str = ""
    """ISO 8601, in UTC."""
    duration_s: float = 0
    suites: tuple[SuiteRun, ...] = ()
    cases_found: int = 0
    untested: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    scripted: bool = False
    interrupted: bool = False
    shard: str | None = None
    fingerprint: str = ""
    """Equal for the shards of one run."""
    paths: tuple[Path, ...] = ()
    flags: Settings = Settings.model_construct()
    """With `paths`, what `regrade` needs to read the eval files again."""
