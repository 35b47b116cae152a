"""A trial that is still to be made, with its reuse keys."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from skill_eval.checks.specs import Assertion, Command, Probe
from skill_eval.judge.prompt import JUDGE_PROMPT
from skill_eval.models.check import Criterion, Script
from skill_eval.models.scorecard import ScorecardCheck
from skill_eval.models.suite import Case, Suite, Variant
from skill_eval.models.trial import TrialId
from skill_eval.models.trial_config import TrialConfig
from skill_eval.models.validation import ValidationScripts
from skill_eval.runner.conversation import needs_model
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.resolve import assertions_of
from skill_eval.runner.script_inputs import ScriptInputs
from skill_eval.settings import Settings
from skill_eval.workspace.copy import Inputs


@dataclass(frozen=True)
class PlannedTrial:
    """A trial that is still to be made."""

    suite: Suite
    case: Case
    variant: Variant
    config: TrialConfig
    index: int
    key: str
    """The attempt's reuse key."""
    config_hash: str
    """The part of `key` that is the same on every machine."""
    keys: CacheKeys
    script_inputs: ScriptInputs
    judge_id: Callable[[str], str]
    """Gives the model that a judge's name stands for under this login."""
    expected_trigger: bool | None
    inputs: Inputs | None = None
    """The copies that `key` was made from. None for an attempt that is only graded."""

    @property
    def id(self) -> TrialId:
        return TrialId(self.suite.name, self.case.id, self.variant.name, self.index)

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
        return needs_model(self.config) or any(isinstance(each, Criterion) for each in self.assertions)

    @cached_property
    def grade_keys(self) -> dict[str, str]:
        """By assertion id. A grade is stored with its attempt, so the attempt needs no part in the key."""
        keys: dict[str, str] = {}
        acted_before: list[str] = []
        for each in self.assertions:
            if isinstance(each, Criterion):
                model = self.judge_id(each.judge_model or self.settings.judge_model)
                keys[each.id] = self.keys.hash_assertion(each, (model, JUDGE_PROMPT))
            elif isinstance(each, Command | ValidationScripts | Probe):
                # They take turns in one workspace, so each finds what those before it have left.
                reads = [files.digest for files in self.script_inputs.of_check(each, self.config, self.case)]
                keys[each.id] = self.keys.hash_assertion(_without_sources(each), reads, acted_before[-1:])
                acted_before.append(keys[each.id])
            elif not isinstance(each, ScorecardCheck):
                keys[each.id] = self.keys.hash_assertion(each, None)
        others = list(keys.values())
        for each in self.assertions:
            if isinstance(each, ScorecardCheck):
                keys[each.id] = self.keys.hash_assertion(each, others)
        return {each.id: keys[each.id] for each in self.assertions}

    def scripts_were_edited(self) -> bool:
        """Whether a file that its scripts may have read has changed since its keys were made."""
        read = self.script_inputs.of_attempt(self.config, self.case)
        for each in self.assertions:
            read += self.script_inputs.of_check(each, self.config, self.case)
        return any(files.were_edited() for files in read)


def _without_sources(check: Assertion) -> Assertion:
    """A source may be the whole folder of cases. What the script reads of it is keyed apart."""
    if isinstance(check, Command):
        return check.model_copy(update={"script": Script(run=check.script.run)})
    return check
