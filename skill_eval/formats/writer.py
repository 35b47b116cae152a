"""Spells cases, variants and settings as native YAML. Paths are written from the folder that will hold it."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from skill_eval.domain.assertion import CASE_DIR, Criterion, Script
from skill_eval.domain.checks import Assertion, ToolPattern
from skill_eval.domain.conditions import Program, SimulatedUser, Skill, WorkspaceFile
from skill_eval.domain.settings import FLAGS_ONLY
from skill_eval.domain.suite import Case, Solution, Suite, Variant
from skill_eval.formats.reading import absolute

_RENAMED = {"texts": "text", "paths": "path", "tools": "tool", "script": "run", "json_schema": "schema"}
_NUMBERED = re.compile(r"[ck]\d+")
_CASE_DIR = re.compile(rf"\$(?:{CASE_DIR}\b|\{{{CASE_DIR}\}})")


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def spell_case(case: Case, folder: Path) -> dict[str, Any]:
    speller = _Speller(folder, absolute(case.source.file).parent)
    apart = ("source", "problems", "assertions", "defaults", "variants", "expect_skill")
    data = {"id": case.id, "name": case.name, "prompt": case.prompt} | speller.fields(case, *apart)
    for name, value in case.defaults.given().items():
        if name in Case.model_fields and getattr(case, name) in (None, ()):
            data[name] = speller.value(value)
    if case.expect_skill is not True or case.is_trigger_only:
        data["expect_skill"] = "any" if case.expect_skill is None else case.expect_skill
    variants = {"variants": [speller.variant(own) for own in case.variants]} if case.variants else {}
    return data | speller.assertions(case.assertions) | variants


def spell_config(suite: Suite, folder: Path) -> dict[str, Any]:
    speller = _Speller(folder, suite.root)
    given: dict[str, Any] = {"baseline": True} if any(case.defaults.baseline for case in suite.cases) else {}
    given |= suite.settings.given() | ({"subject": suite.subject} if suite.subject else {})
    data = {name: speller.value(given[name]) for name in sorted(given) if name not in FLAGS_ONLY}
    lists = {"variants": list(map(speller.variant, suite.variants)), "private": speller.value(_hidden(suite))}
    return data | {name: listed for name, listed in lists.items() if listed}


def _hidden(suite: Suite) -> list[Path]:
    """The original's own files that would otherwise be copied to the agent, with the answers in them."""
    variants = (*suite.variants, *(own for case in suite.cases for own in case.variants))
    copied = {path for each in (*suite.cases, *variants) for path in (each.fixture, *(each.plugins or ()))}
    copied |= {skill.path for skill in (suite.skill, *(each.skill for each in variants)) if skill}
    return [path for path in suite.private if path.exists() and copied.intersection(path.parents)]


class _Speller:
    def __init__(self, folder: Path, origin: Path) -> None:
        self.folder, self.origin = folder, origin

    def fields(self, record: BaseModel, *apart: str) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        known = type(record).model_fields
        return {
            name: self.value(value)
            for name, value in record
            if name not in apart and (known[name].is_required() or value != known[name].default)
        }

    def value(self, value: Any) -> Any:
        match value:
            case Path():
                return Path(os.path.relpath(value, self.folder)).as_posix()
            case tuple() | list():
                return [self.value(entry) for entry in value]
            case dict():
                return {key: self.value(entry) for key, entry in value.items()}
            case BaseModel():
                return self._record(value)
        return value

    def _record(self, record: BaseModel) -> Any:
        match record:
            case Script():
                return self._script(record)
            case Skill():
                return self.value(record.path) if record.path else "none"
            case WorkspaceFile():
                content = (
                    {"from": self.value(record.origin)} if record.origin else {"content": record.content}
                )
                return {"path": record.path, **content, **({"named": True} if record.named else {})}
            case ToolPattern():
                narrowed = self.fields(record, "rule")
                return {"tool": record.rule, **narrowed} if narrowed else record.rule
            case Solution():
                return {_RENAMED.get(name, name): value for name, value in self.fields(record).items()}
            case SimulatedUser():
                data = self.fields(record)
                return data | {
                    name: [{"pattern": each} for each in data[name]]
                    for name in data
                    if name.endswith("_when")
                }
        return self.fields(record, *(("sources",) if isinstance(record, Program) else ()))

    def _script(self, script: Script) -> str:
        """Its files stay where they are, so the way there from the new folder is added."""
        way = self.value(self.origin)
        return script.run if way == "." else _CASE_DIR.sub(lambda match: f"{match[0]}/{way}", script.run)

    def assertions(self, assertions: tuple[Assertion, ...]) -> dict[str, Any]:
        criteria = [self._criterion(each) for each in assertions if isinstance(each, Criterion)]
        checks = [self._check(each) for each in assertions if not isinstance(each, Criterion)]
        return {name: listed for name, listed in (("criteria", criteria), ("checks", checks)) if listed}

    def _criterion(self, criterion: Criterion) -> Any:
        options = self._options(criterion, "text")
        return {"description": criterion.text, **options} if options else criterion.text

    def _check(self, check: Assertion) -> dict[str, Any]:
        return {
            check.type: {
                _RENAMED.get(name, name): value for name, value in self._options(check, "sources").items()
            }
        }

    def variant(self, variant: Variant) -> dict[str, Any]:
        own = {"name": variant.name, "skill": self.value(variant.skill) or "none"}
        return (
            own
            | self.fields(variant, "name", "skill", "assertions")
            | self.assertions(variant.assertions or ())
        )

    def _options(self, assertion: Assertion, *apart: str) -> dict[str, Any]:
        numbered = ("id",) if _NUMBERED.fullmatch(assertion.id) else ()
        weight = {"weight": assertion.weight} if assertion.type == "scorecard" else {}
        return self.fields(assertion, "type", "line", *numbered, *apart) | weight
