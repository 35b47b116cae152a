"""A suite as every format loads it. What differs between formats is data here, never a format's name."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from skill_eval.models.base import FrozenModel, Problem
from skill_eval.models.case import Case as Case
from skill_eval.models.case import ComparativeJudging as ComparativeJudging
from skill_eval.models.case import Solution as Solution
from skill_eval.models.case import Variant as Variant
from skill_eval.models.gate import AnyGateRule, Gate, GateRule, parse_gate_rule
from skill_eval.models.skill import Skill, SkillOrFolder
from skill_eval.models.targets import name_without_target
from skill_eval.settings import Settings

WITH_SKILL = "with-skill"
WITHOUT_SKILL = "without-skill"
BASE = "base"


class Suite(FrozenModel):
    """The cases of one skill, and the variants that they are run under."""

    name: str = ""
    """Unique within a run. By default, the skill's."""
    root: Path = Field(default_factory=Path.cwd)
    """The folder that holds the eval files, where exports go."""
    skill: SkillOrFolder | None = None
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
    trigger_check_of: str | None = None
    """The suite whose prompts this one sends, only to compare their triggering with the base."""
    target: str | None = None
    """The entry of `models` or `agents` that it runs on. Its name then ends with `@` and this."""

    @property
    def own_name(self) -> str:
        """Its name without the target."""
        return name_without_target(self.name, self.target)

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

    @property
    def all_variants(self) -> tuple[Variant, ...]:
        """Its own, and its cases' versions of them."""
        return self.variants + tuple(variant for case in self.cases for variant in case.variants)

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
    unread: tuple[Skill, ...] = ()
    """Skills whose only evals are in files that are not read, such as another tool's. `problems` names those."""
    trigger_checks: tuple[Suite, ...] = ()
    """Run beside `suites`, where the action has added them."""
    library: tuple[Skill, ...] = ()
    """Every skill that was found, where `changed-only` has since narrowed `suites` and `untested`."""
    problems: tuple[Problem, ...] = ()
    """Those that belong to no suite."""

    @property
    def without_suite(self) -> tuple[Skill, ...]:
        return self.untested + self.unread

    def all_problems(self) -> Iterator[Problem]:
        yield from self.problems
        for suite in self.suites:
            yield from suite.problems
            for case in suite.cases:
                yield from case.problems

    def errors(self) -> list[Problem]:
        return [problem for problem in self.all_problems() if problem.severity == "error"]
