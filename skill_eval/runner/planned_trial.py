"""A trial that is still to be made, with its reuse keys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from skill_eval.checks.base import Check
from skill_eval.checks.command import Command
from skill_eval.checks.network import Probe
from skill_eval.judge.prompt import JUDGE_PROMPT, RECORD_VERSION
from skill_eval.judge.skill_criteria import SkillUnderTest, exclude_from_comparison
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.case import Case, Variant
from skill_eval.models.providers import Provider, is_foreign, usable_model
from skill_eval.models.script import Script
from skill_eval.models.suite import Suite
from skill_eval.models.trial import TrialId
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.conversation import needs_model
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.resolve import assertions_of
from skill_eval.runner.script_inputs import Files, ScriptInputs
from skill_eval.settings import Settings
from skill_eval.workspace.copy import InputCopies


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
    """Gives the model that a judge's name stands for under this login or on this server."""
    expected_trigger: bool | None
    inputs: InputCopies | None = None
    """The copies that `key` was made from. None for an attempt that is only graded."""
    kept_keys: Mapping[str, str] = field(default_factory=dict)
    """By id, the stored grade keys of the criteria that `regrade` does not ask about again."""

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

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        provider = self.suite.settings.judge_provider
        given = [_without_foreign_judge(each, provider) for each in assertions_of(self.case, self.variant)]
        return exclude_from_comparison(given, self.suite)

    @property
    def checks(self) -> list[Check]:
        return [each for each in self.assertions if isinstance(each, Check)]

    @property
    def criteria(self) -> list[Criterion]:
        return [each for each in self.assertions if isinstance(each, Criterion)]

    @property
    def runs_alone(self) -> bool:
        """A probe would find the service of another trial on the same port."""
        return self.case.policy.serial or any(isinstance(each, Probe) for each in self.assertions)

    @property
    def only_trigger_matters(self) -> bool:
        return self.expected_trigger is not None and not self.assertions

    @property
    def asks_judge(self) -> bool:
        """Whether a judge or a simulated user takes part."""
        return needs_model(self.config) or bool(self.criteria)

    @property
    def judge_models(self) -> set[str]:
        """Every model but the agent's that may be asked about this trial."""
        default = self.settings.judge_model
        models = {criterion.judge_model or default for criterion in self.criteria}
        if needs_model(self.config):
            models.add(default)
        if compare := self.case.policy.compare:
            models.add(usable_model(compare.model, self.settings.judge_provider) or default)
        if self.settings.suggest:
            models.add(self.suite.settings.judge_model)
        return models

    @cached_property
    def judges(self) -> dict[str, str]:
        """By criterion id, the model that grades it."""
        return {
            each.id: self.judge_id(each.judge_model or self.settings.judge_model) for each in self.criteria
        }

    @cached_property
    def grade_keys(self) -> dict[str, str]:
        """By assertion id. A grade is stored with its attempt, so the attempt needs no part in the key."""
        keys: dict[str, str] = {}
        for criterion in self.criteria:
            keys[criterion.id] = self.kept_keys.get(criterion.id) or self._hash_criterion(criterion)
        last_to_act: list[str] = []
        for check in self.checks:
            reads = [files.digest for files in self.script_inputs.of_check(check, self.config, self.case)]
            if check.changes_workspace:
                # They take turns in one workspace, so each finds what those before it have left.
                keys[check.id] = self.keys.hash_assertion(_without_sources(check), reads, last_to_act)
                last_to_act = [keys[check.id]]
            else:
                keys[check.id] = self.keys.hash_assertion(check, reads or None)
        summaries = {check.id: check for check in self.checks if check.reads_grades}
        others = [keys[each.id] for each in self.assertions if each.id not in summaries]
        for check in summaries.values():
            keys[check.id] = self.keys.hash_assertion(check, others)
        return {each.id: keys[each.id] for each in self.assertions}

    def _hash_criterion(self, criterion: Criterion) -> str:
        question: list[object] = [self.judges[criterion.id], JUDGE_PROMPT, RECORD_VERSION]
        if SkillUnderTest(self.suite.skill or self.config.skill, self.suite).is_subject_of(criterion):
            # The judge is given the skill's text, which the key of an attempt without the skill does not cover.
            question.append(self.config.skill or self.suite.skill)
        return self.keys.hash_assertion(criterion, question)

    def script_files(self) -> list[Files]:
        read = self.script_inputs.of_attempt(self.config, self.case)
        for check in self.checks:
            read += self.script_inputs.of_check(check, self.config, self.case)
        return read

    def scripts_were_edited(self) -> bool:
        """Whether a file that its scripts may have read has changed since its keys were made."""
        return any(files.were_edited() for files in self.script_files())


def _without_foreign_judge(assertion: Assertion, provider: Provider) -> Assertion:
    if isinstance(assertion, Criterion) and is_foreign(assertion.judge_model or "", provider):
        return assertion.model_copy(update={"judge_model": None})
    return assertion


def _without_sources(check: Check) -> Check:
    """A source may be the whole folder of cases. What the script reads of it is keyed apart."""
    if isinstance(check, Command):
        return check.model_copy(update={"script": Script(run=check.script.run)})
    return check
