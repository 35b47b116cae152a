"""`coverage.json`: which parts of a skill its evals reach, and which change the score."""

from typing import Literal

from skill_eval.models.base import FrozenModel
from skill_eval.models.results import Comparison
from skill_eval.models.transcript import Usage

COVERAGE_FORMAT = 1
COVERAGE_JSON = "coverage.json"
COVERAGE_PAGE = "coverage.html"

RuleStatus = Literal["followed", "broken", "not-exercised", "unknown"]


class FileCoverage(FrozenModel):
    path: str
    """From the skill's folder."""
    status: Literal["opened", "never", "unknown"]
    opened_in: int | None
    """The number of trials that read or ran it. None where that is unknown."""
    failed_in: int = 0
    """The number of trials that tried to, in calls that all failed or were refused."""
    why_unknown: str | None = None


class RuleObservation(FrozenModel):
    """What one trial did about a rule that applied to it."""

    case: str
    index: int
    followed: bool
    evidence: str = ""
    """A verified quote from the trial. Empty where the finding rests on an absence."""
    reason: str = ""


class NoticingAssertion(FrozenModel):
    case: str
    id: str
    text: str


class Rule(FrozenModel):
    text: str
    """In a model's words."""
    quote: str
    """As it stands in `SKILL.md`."""
    line: int
    last_line: int
    status: RuleStatus = "unknown"
    """`broken` if any trial broke it."""
    observations: tuple[RuleObservation, ...] = ()
    noticed_by: tuple[NoticingAssertion, ...] = ()
    """The assertions that would fail if it were broken, in the cases that exercise it."""
    tested: bool | None = None
    """Whether there is such an assertion. None where a trial that could have shown one was not read."""


class SectionEffect(FrozenModel):
    heading: str
    headings: tuple[str, ...] = ()
    """All that it holds. There are several where the budget could not carry each section by itself."""
    line: int
    last_line: int
    tokens: int
    effect: float | None
    """The mean score with it, less that without it, in points."""
    p_value: float | None = None
    adjusted_p_value: float | None = None
    """Corrected for the number of sections."""
    verdict: Literal["matters", "not-detected"] | None
    """None where errors or timeouts left no measurement."""

    @property
    def hurts(self) -> bool:
        return self.verdict == "matters" and (self.effect or 0) < 0


class Trimmed(FrozenModel):
    """The skill without the sections that were not seen to help, against the whole, on fresh trials."""

    removed: tuple[int, ...]
    """The first line of each of those sections."""
    tokens_saved: int
    trials: int
    errors: int
    comparison: Comparison
    largest_loss: float | None
    """In points: the largest that the comparison's interval does not rule out."""


class Ablation(FrozenModel):
    budget: int
    rows: int
    """Of the design: the versions of the skill that one case is run under."""
    cases: tuple[str, ...]
    trials: int
    """Those of the screening."""
    scored: int
    """Those of them that have a score, and in which the skill loaded."""
    tokens: int
    """Of the whole `SKILL.md`."""
    trimmed: Trimmed | None = None


class TrialCounts(FrozenModel):
    """Of the suite's own trials, without those of an ablation."""

    total: int = 0
    reused: int = 0
    not_run: int = 0
    """For want of a login, or of room in `--budget`. They are not in `total`."""
    errors: int = 0
    not_loaded: int = 0
    unfinished: int = 0
    read: int = 0
    """Those that a model checked against the rules."""


class Coverage(FrozenModel):
    format: int = COVERAGE_FORMAT
    skill: str
    """The path of its folder, from `--out` where there is such a path."""
    suite: str
    complete: bool = True
    """False if a fault or a limit left part of it unknown."""
    trials: TrialCounts = TrialCounts.model_construct()
    files: tuple[FileCoverage, ...] = ()
    rules: tuple[Rule, ...] = ()
    rules_error: str | None = None
    """Why the rules could not be listed."""
    sections: tuple[SectionEffect, ...] = ()
    ablation: Ablation | None = None
    notes: tuple[str, ...] = ()
    spent: Usage = Usage.model_construct()
    saved: Usage = Usage.model_construct()

    @property
    def tested_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.tested]

    @property
    def undecided_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.tested is None]

    @property
    def broken_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.status == "broken"]

    @property
    def unexercised_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.status == "not-exercised"]

    @property
    def unchecked_rules(self) -> list[Rule]:
        """Those that a case exercises, and whose breach no assertion would notice."""
        return [rule for rule in self.rules if rule.observations and rule.tested is False]

    @property
    def unopened_files(self) -> list[FileCoverage]:
        return [file for file in self.files if file.status == "never"]
