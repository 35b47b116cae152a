"""A case and its variants, as every format loads them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import Field, model_validator

from skill_eval.models.agent_config import AgentConfig
from skill_eval.models.base import FrozenModel, Problem, Source
from skill_eval.models.check_types import AnyAssertion
from skill_eval.models.fields import Activation
from skill_eval.models.file_fields import (
    Choice,
    Duration,
    ExistingFolder,
    Labels,
    Many,
    PositiveCount,
    Printed,
    Share,
    Words,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.script import ShellCommand
from skill_eval.models.sections import SectionedModel
from skill_eval.models.skill import SkillOrFolder
from skill_eval.models.user import SimulatedUser
from skill_eval.models.workspace_config import WorkspaceConfig, WorkspaceContents
from skill_eval.settings import Settings

Section = TypeVar("Section", bound=FrozenModel)

IN_CODE = Source.model_construct(file=Path("<python>"))
"""The source of a case that was built in code."""


def _empty(section: type[FrozenModel]) -> Any:
    """A default that all cases share. pydantic would make a deep copy of a plain one for each case."""
    shared = section.model_construct()
    return Field(default_factory=lambda: shared)


class Solution(FileModel):
    """`solution` is a right answer to the case. `skill-eval prove` uses it to show that the checks can pass."""

    shorthand = "output"

    output: Printed = Field("", description="Use this text as the agent's answer.")
    script: ShellCommand | None = Field(
        None, alias="run", description="Run this command in the workspace, to do the agent's work."
    )


class ComparativeJudging(FileModel):
    """With `compare`, one call of the judge rates the outputs of the variants that passed against each other."""

    shorthand = "criteria"

    criteria: Many[Words] = Field(description="Rate the outputs on these qualities.")
    model: Words | None = Field(
        None, description="Rate the outputs with this model. The default is the `judge-model` setting."
    )
    max_chars: PositiveCount | None = Field(
        None, description="Show the judge only this many characters from the start of each output."
    )


class Policy(FileModel):
    """These fields say how a case is run and scored."""

    activation: Choice[Activation] | None = Field(
        None,
        description="Let the agent decide whether to load the skill (`natural`), or load the skill for it (`forced`).",
    )
    timeout: Duration | None = Field(
        None,
        description="Give the agent this much time. An agent that runs out of time fails the trial.",
        examples=["5m"],
    )
    trials: PositiveCount | None = Field(None, description="Run the case this many times.")
    pass_threshold: Share = Field(
        1,
        description="Pass a trial when this share of its assertions holds, counted by weight. The setting of the "
        "same name is for a whole suite.",
        examples=["75%"],
    )
    min_pass_share: Share = Field(
        1, description="Pass the case when this share of its trials passes.", examples=["50%"]
    )
    required: bool = Field(
        False,
        description="Fail the gate if this case fails. If most of its trials are errors, the gate is inconclusive.",
    )
    serial: bool = Field(
        False,
        description="Run nothing else while this case runs. Use it for a case that needs a fixed port or path.",
    )
    solution: Solution | None = Field(
        None,
        description="Give a right answer, for `skill-eval prove`.",
        examples=[{"run": "echo 2.0.0 > VERSION", "output": "I set the version to 2.0.0."}],
    )
    compare: ComparativeJudging | None = Field(
        None,
        description="Have the judge rate the variants against each other.",
        examples=[{"criteria": ["Is easy to follow", "Is short"], "max_chars": 4000}],
    )
    left_out: Annotated[tuple[str, ...], InFile.NEVER] = ()
    """Once planned, the variants that the case is not run under."""
    shared_with: Annotated[tuple[str, ...], InFile.NEVER] = ()
    """Once planned under `triggers-only`, the other skills that expect the same prompt."""


class _CaseOrVariant(SectionedModel):
    agent_config: AgentConfig = _empty(AgentConfig)
    workspace: WorkspaceContents = _empty(WorkspaceContents)

    @property
    def copied_paths(self) -> list[Path]:
        """Its fixture and the files that it copies, which end up in the workspace."""
        paths = [self.workspace.fixture, *(file.origin for file in self.workspace.files)]
        return [path for path in paths if path]

    @property
    def agent_folders(self) -> list[Path]:
        """Its plugins and its config folder."""
        folders = [self.agent_config.config_dir, *(self.agent_config.plugins or ())]
        return [folder for folder in folders if folder]

    @model_validator(mode="before")
    @classmethod
    def _take_criteria_and_checks(cls, given: Any) -> Any:
        """Code may use the two words that files use for assertions."""
        if not (isinstance(given, dict) and given.keys() & {"criteria", "checks"}):
            return given
        fields = dict(given)
        assertions: list[Any] = []
        for name in ("assertions", "criteria", "checks"):
            listed = fields.pop(name, None) or ()
            assertions += listed if isinstance(listed, list | tuple) else [listed]
        return fields | {"assertions": assertions}


class Variant(_CaseOrVariant):
    """One side of a comparison. It states only what it changes in a case."""

    sections = {"agent_config": AgentConfig, "workspace": WorkspaceContents}

    name: str
    skill: SkillOrFolder | None = None
    """The skill under test: the one that is forced, and whose triggering is read."""
    companions: tuple[SkillOrFolder, ...] = ()
    """Installed beside it."""
    overlay: ExistingFolder | None = None
    """A folder of agent config, laid over the workspace."""
    prompt: str | None = None
    assertions: tuple[AnyAssertion, ...] | None = None
    """In `Case.variants` only: graded in place of the case's own."""

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...

    @property
    def is_bare(self) -> bool:
        """Whether the agent gets no guidance at all, as under `without-skill`."""
        return not (
            self.skill or self.overlay or self.agent_config.plugins or self.agent_config.system_prompt
        )


class Case(_CaseOrVariant):
    """A prompt, and what should hold of the agent's answer.

    It takes the fields of an eval file as keywords: `Case(prompt="Hi", criteria=["Greets"], timeout=30)`.
    """

    sections = {"agent_config": AgentConfig, "workspace": WorkspaceConfig, "policy": Policy}

    id: str = ""
    """Unique within the suite. A case that is built without one is numbered when it is run."""
    name: str = ""
    source: Source = IN_CODE
    prompt: str
    category: str | None = None
    tags: Labels = ()

    assertions: tuple[AnyAssertion, ...] = ()
    """Its criteria and checks."""
    expect_skill: bool | None = True
    """None expects nothing."""

    agent_config: AgentConfig = _empty(AgentConfig)
    workspace: WorkspaceConfig = _empty(WorkspaceConfig)
    user: SimulatedUser | None = None
    policy: Policy = _empty(Policy)

    variants: tuple[Variant, ...] = ()
    """This case's own versions of the suite's variants, matched by name."""
    defaults: Settings = Settings.model_construct()
    """What the case's format does when nobody says otherwise: the weakest layer of settings."""
    problems: tuple[Problem, ...] = ()
    """An invalid case still loads, as far as it can, so that it hides nothing from `list`."""

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...

    @property
    def folder(self) -> Path:
        """Where its scripts and files are looked for."""
        return self.source.file.absolute().parent

    @property
    def is_valid(self) -> bool:
        return not any(problem.severity == "error" for problem in self.problems)

    @property
    def is_negative(self) -> bool:
        return self.expect_skill is False

    @property
    def is_trigger_only(self) -> bool:
        """Whether the trigger is its one assertion."""
        return self.expect_skill is not None and not any(each.weight for each in self.assertions)

    @property
    def all_assertions(self) -> tuple[AnyAssertion, ...]:
        """Its own, and those of its variants."""
        return self.assertions + tuple(each for variant in self.variants for each in variant.assertions or ())

    def under(self, variant: Variant) -> Variant:
        """Its own version of a variant of the suite, or else that variant."""
        return next((own for own in self.variants if own.name == variant.name), variant)


def merge(section: Section, changes: FrozenModel) -> Section:
    """A case's section under a variant's. What has an empty default adds up, and the rest is replaced if given."""
    update = {}
    for name, value in changes:
        default = type(changes).model_fields[name].default
        if default == ():
            update[name] = getattr(section, name) + value
        elif default == {}:
            update[name] = getattr(section, name) | value
        elif value is not None:
            update[name] = value
    return section.model_copy(update=update)
