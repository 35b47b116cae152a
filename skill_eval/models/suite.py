"""A suite as every format loads it. What differs between formats is data here, never a format's name."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from skill_eval.models.base import FrozenModel, Problem, Source
from skill_eval.models.check_types import AnyAssertion
from skill_eval.models.config import (
    Conditions,
    Container,
    McpMock,
    MockRule,
    PluginPart,
    SimulatedUser,
    Skill,
)
from skill_eval.models.fields import Activation
from skill_eval.models.gate import AnyGateRule, Gate, GateRule, parse_gate_rule
from skill_eval.models.script import Script
from skill_eval.settings import Settings

WITH_SKILL = "with-skill"
WITHOUT_SKILL = "without-skill"
BASE = "base"


class Variant(Conditions):
    name: str
    skill: Skill | None = None
    """The skill under test: the one that is forced, and whose triggering is read."""
    companions: tuple[Skill, ...] = ()
    """Installed beside it."""
    overlay: Path | None = None
    """A folder of agent config, laid over the workspace."""
    prompt: str | None = None
    assertions: tuple[AnyAssertion, ...] | None = None
    """In `Case.variants` only: graded in place of the case's own."""

    @property
    def is_bare(self) -> bool:
        """Whether the agent gets no guidance at all, as under `without-skill`."""
        return not (self.skill or self.plugins or self.system_prompt or self.overlay)


class Solution(FrozenModel):
    """A right answer, for `prove`."""

    output: str = ""
    script: Script | None = None


class ComparativeJudging(FrozenModel):
    """One judge call rates the variants' passing outputs against each other."""

    criteria: tuple[str, ...]
    model: str | None = None
    max_chars: int | None = None


class Case(Conditions):
    id: str
    """Unique within the suite."""
    name: str
    source: Source
    prompt: str
    category: str | None = None
    tags: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    """An invalid case still loads, as far as it can, so that it hides nothing from `list`."""

    assertions: tuple[AnyAssertion, ...] = ()
    expect_skill: bool | None = True
    """None expects nothing."""
    pass_threshold: float = 1
    min_pass_share: float = 1
    required: bool = False
    solution: Solution | None = None
    compare: ComparativeJudging | None = None

    timeout: float | None = None
    activation: Activation | None = None
    trials: int | None = None
    defaults: Settings = Settings.model_construct()
    """What the case's format does when nobody says otherwise: the weakest layer of settings."""
    variants: tuple[Variant, ...] = ()
    """This case's own versions of the suite's variants, matched by name."""

    left_out: tuple[str, ...] = ()
    """Once planned, the variants that this case is not run under."""

    serial: bool = False
    requires: tuple[str, ...] = ()
    setup: tuple[Script, ...] = ()
    teardown: tuple[Script, ...] = ()
    mocks: dict[str, tuple[MockRule, ...]] = {}
    mcp_mocks: tuple[McpMock, ...] = ()
    network: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    read_only_dirs: tuple[Path, ...] = ()
    plugin_parts: tuple[PluginPart, ...] = ()
    """What else to load from the plugin that the skill is part of."""
    history: Path | None = None
    """A Claude Code session file to resume."""
    container: Container | None = None
    user: SimulatedUser | None = None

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

    def under(self, variant: Variant) -> Variant:
        return next((own for own in self.variants if own.name == variant.name), variant)


class Suite(FrozenModel):
    name: str
    """Unique within a run."""
    root: Path
    """The folder that holds the eval files, where exports go."""
    skill: Skill | None = None
    cases: tuple[Case, ...] = ()
    variants: tuple[Variant, ...] = ()
    """As loaded, those that the suite declares. Once planned, all that run, in order."""
    subject: str | None = None
    """The variant that gates. Once planned, always set."""
    settings: Settings = Settings.model_construct()
    """Flags, over the skill's file, over the repository's file."""
    gates: tuple[AnyGateRule, ...] = ()
    """Rules of the suite's own, besides those in `Settings`."""
    private: tuple[Path, ...] = ()
    """The eval's own files and folders, left out of any skill, plugin or fixture that contains them."""
    case_files: tuple[Path, ...] = ()
    case_inputs: tuple[Path, ...] = ()
    """Like `case_files`, for all cases in `root`, selected or not: their fixtures, files and scripts there."""
    problems: tuple[Problem, ...] = ()

    @property
    def gate(self) -> Gate:
        """`gates`, as version 1.0 gave them."""
        return Gate.from_rules(self.gates)

    @model_validator(mode="before")
    @classmethod
    def _accept_gate(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "gate" in fields:
            return _with_gate_as_rules(fields, ())
        return fields

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        if update and "gate" in update:
            update = _with_gate_as_rules(update, self.gates)
        return super().model_copy(update=update, deep=deep)

    def settings_for(self, case: Case) -> Settings:
        return self.settings.over(case.defaults)


def _with_gate_as_rules(fields: Mapping[str, Any], gates: tuple[GateRule, ...]) -> dict[str, Any]:
    changed = dict(fields)
    gate = Gate.model_validate(changed.pop("gate"))
    changed["gates"] = gate.merge_into(map(parse_gate_rule, changed.get("gates", gates)))
    return changed


class Catalog(FrozenModel):
    """Everything found under the paths given."""

    paths: tuple[Path, ...] = ()
    flags: Settings = Settings.model_construct()
    """Those that it was loaded with."""
    suites: tuple[Suite, ...] = ()
    untested: tuple[Skill, ...] = ()
    """Skills with no evals."""
    problems: tuple[Problem, ...] = ()
    """Those that belong to no suite."""

    def all_problems(self) -> Iterator[Problem]:
        yield from self.problems
        for suite in self.suites:
            yield from suite.problems
            for case in suite.cases:
                yield from case.problems

    def errors(self) -> list[Problem]:
        return [problem for problem in self.all_problems() if problem.severity == "error"]
