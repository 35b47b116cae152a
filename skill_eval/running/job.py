from dataclasses import dataclass
from functools import cached_property

from skill_eval.domain.assertion import Criterion
from skill_eval.domain.checks import Assertion, Probe
from skill_eval.domain.scorecard import ScorecardCheck
from skill_eval.domain.settings import Settings
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.suite import Case, Suite, Variant
from skill_eval.domain.trial import Place
from skill_eval.grading import JUDGE_PROMPT
from skill_eval.running.conversation import needs_model
from skill_eval.running.keys import Keys
from skill_eval.running.plan import assertions_of


@dataclass(frozen=True)
class Job:
    """A trial that is still to be made."""

    suite: Suite
    case: Case
    variant: Variant
    spec: AttemptSpec
    index: int
    key: str
    """The attempt's reuse key."""
    shape: str
    """The part of `key` that is the same on every machine."""
    keys: Keys
    expected_trigger: bool | None

    @property
    def place(self) -> Place:
        return self.suite.name, self.case.id, self.variant.name, self.index

    @property
    def label(self) -> str:
        variant = f" {self.variant.name}" if len(self.suite.variants) > 1 else ""
        return f"{self.suite.name}/{self.case.id}{variant}" + (f" #{self.index + 1}" if self.index else "")

    @cached_property
    def settings(self) -> Settings:
        return self.suite.settings_for(self.case)

    @property
    def assertions(self) -> tuple[Assertion, ...]:
        return assertions_of(self.case, self.variant)

    @property
    def runs_alone(self) -> bool:
        """A probe would find the service of another trial on the same port."""
        return self.case.serial or any(isinstance(each, Probe) for each in self.assertions)

    @property
    def only_trigger_matters(self) -> bool:
        return self.expected_trigger is not None and not self.assertions

    @property
    def asks_claude(self) -> bool:
        """Whether a judge or a simulated person takes part."""
        return needs_model(self.spec) or any(isinstance(each, Criterion) for each in self.assertions)

    @cached_property
    def grade_keys(self) -> dict[str, str]:
        """By assertion id. A grade is stored with its attempt, so the attempt needs no part in the key."""
        return {each.id: self.keys.of_assertion(each, self._context(each)) for each in self.assertions}

    def _context(self, assertion: Assertion) -> object:
        if isinstance(assertion, Criterion):
            return assertion.judge_model or self.settings.judge_model, JUDGE_PROMPT
        if isinstance(assertion, ScorecardCheck):
            return [self.keys.of_assertion(each) for each in self.assertions]
        return None
