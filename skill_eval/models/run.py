"""`run.json`: what is stored about a run besides its trials. The two together are all that `analyse` needs.

These records are a storage format, and `Suite`, `Case` and the checks are not. They hold plain data, so that
a run opens without the plugin that defined one of its checks or agents.
"""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from skill_eval.models.base import FrozenModel, Problem, Source
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.gate import GateRecord
from skill_eval.models.targets import CannotRun, name_without_target
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings

RUN_FORMAT = 2
"""Raising it needs a tested migration in `runner/migrations.py`."""


class CriterionRecord(FrozenModel):
    """What the judge is asked, so that `regrade` can ask again when the eval file is gone."""

    text: str
    scaled: bool = False
    context: str | None = None
    judge_model: str | None = None
    about_skill: bool | None = None
    """As the author gave it."""

    @property
    def wording(self) -> tuple[str, str | None]:
        """What a label is a verdict on. Which model is asked, and on what scale, is no part of it."""
        return self.text, self.context


class AssertionRecord(FrozenModel):
    id: str
    type: str
    label: str
    weight: float = 1
    compared: bool = True
    criterion: CriterionRecord | None = None
    """None for a check."""


class SkillRecord(FrozenModel):
    """What grading needs to know of an installed skill: its names, its files, and when it is offered."""

    name: str
    path: Path | None = None
    text: str | None = None
    alias: str | None = None
    model_invocable: bool = True
    conditional: bool = False
    linked: tuple[tuple[Path, str], ...] = ()
    """Each file from outside its folder, and where it was installed."""
    plugin: str | None = None
    plugin_skills_place: str = ""


class ConfigRecord(FrozenModel):
    """What grading needs to know of how a case was run under one variant."""

    prompt: str | None = None
    """The variant's own."""
    skill: int | None = None
    companions: tuple[int, ...] = ()
    """Like `skill`, indexes into the suite's `skills`."""
    plugins: tuple[Path, ...] = ()
    overlay: Path | None = None
    config_dir: Path | None = None
    ignore: tuple[str, ...] = ()
    mcp_mocks: tuple[tuple[str, str], ...] = ()
    """Each mock's server and tool."""
    default_shell: bool = False
    """The agent got a shell that the case did not ask for."""
    forced: bool = False


class CaseRecord(FrozenModel):
    id: str
    name: str
    source: Source
    prompt: str
    category: str | None = None

    assertions: tuple[AssertionRecord, ...] = ()
    variant_assertions: dict[str, tuple[AssertionRecord, ...]] = {}
    """By variant, those that it is graded on in place of the case's."""
    ungraded: tuple[str, ...] = ()
    """The fields of its file that state expectations and are not read."""
    expect_skill: bool | None = True
    pass_threshold: float = 1
    min_pass_share: float = 1
    required: bool = False
    default_judge_model: str | None = None
    """The case's own, for when no setting names one."""

    trials: int | None = None
    """None under `--trials auto`."""
    has_own_timeout: bool = False
    left_out: tuple[str, ...] = ()
    """The variants that it was not run under."""
    shared_with: tuple[str, ...] = ()
    """Under `triggers-only`, the other skills that expect the same prompt."""
    requested_models: dict[str, str] = {}
    """By variant, a digest of everything that chooses the model. Equal digests should give one model."""
    configs: dict[str, ConfigRecord] = {}
    """By variant."""

    @property
    def is_negative(self) -> bool:
        return self.expect_skill is False

    def assertions_under(self, variant: str) -> tuple[AssertionRecord, ...]:
        return self.variant_assertions.get(variant, self.assertions)


class VariantRecord(FrozenModel):
    name: str
    has_skill: bool = True
    """It installs a skill or a plugin, in at least one case."""
    is_bare: bool = False
    """It gives the agent no guidance in any case, as `without-skill` does."""


class Rating(FrozenModel):
    """A variant's quality in one case, from comparative judging."""

    case: str
    variant: str
    score: float
    reason: str = ""


class LabelRecord(FrozenModel):
    """What overriding needs of a label, so that `merge` and `report` can do without its file."""

    file: str
    attempt: str
    criterion: CriterionRecord
    passed: bool
    note: str = ""


class SkippedCase(FrozenModel):
    id: str
    problems: tuple[Problem, ...]


class Checkout(FrozenModel):
    """The state of a suite's repository when the run began."""

    commit: str
    parent: str | None = None
    committed_at: str | None = None
    dirty: bool = False
    """Its skills or evals differed from the commit."""


class CaseDigests(FrozenModel):
    inputs: str
    """Of all that the agent is given, but for the skill."""
    assertions: str
    judges: tuple[str, ...] = ()


class Digests(FrozenModel):
    """What the subject was measured with, so that the history can tell what changed between two runs."""

    skill: str
    agent: str
    agent_version: str
    model: str | None = None
    """The one that was asked for."""
    cases: dict[str, CaseDigests] = {}


class SuiteRecord(FrozenModel):
    """A suite as it was planned: the selected cases, every variant and the settings in force."""

    name: str
    root: Path
    subject: str
    variants: tuple[VariantRecord, ...]
    cases: tuple[CaseRecord, ...]
    skills: tuple[SkillRecord, ...] = ()
    """Each skill that a trial installs, once."""
    settings: Settings = Settings.model_construct()
    gates: tuple[GateRecord, ...] = ()
    trigger_check_of: str | None = None
    """The suite whose prompts this one sends, only to compare their triggering with the base."""
    target: str | None = None
    """The entry of `models` or `agents` that it runs on. Its name then ends with `@` and this."""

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
    labels: tuple[LabelRecord, ...] = ()
    """As their files were when the reports were last written."""
    checkout: Checkout | None = None
    digests: Digests | None = None
    """None in a run that an earlier release stored."""

    @property
    def own_name(self) -> str:
        """Its name without the target."""
        return name_without_target(self.name, self.target)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if self.subject not in (variant.name for variant in self.variants):
            raise ValueError(f'the subject "{self.subject}" is no variant')
        for case in self.cases:
            for config in case.configs.values():
                indexes = {config.skill, *config.companions}
                if not indexes <= {None, *range(len(self.skills))}:
                    raise ValueError(f'the case "{case.id}" refers to a skill that is not listed')
        return self


class Run(FrozenModel):
    # `runner/ownership.py` recognises the file by its first three fields.
    format: int = RUN_FORMAT
    version: str = ""
    started_at: str = ""
    """ISO 8601, in UTC."""
    duration_s: float = 0
    suites: tuple[SuiteRecord, ...] = ()
    cases_found: int = 0
    targets: tuple[str, ...] = ()
    """The entries of `models` or `agents`, in order."""
    cannot_run: tuple[CannotRun, ...] = ()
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
    eval_changes: EvalChanges | None = None
    """None if there was no base to compare the evals with."""
    history_record: str | None = None
    """The name of its file in the history."""

    def count_cannot_run(self, suite: SuiteRecord) -> int:
        """Those of its `cases_found` that its target cannot run, and that no filter left out."""
        return sum((each.suite, each.target) == (suite.own_name, suite.target) for each in self.cannot_run)
