"""Writes cases and settings in the native spelling, going by the models that read it."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.case import Case, Variant
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.models.skill import Skill
from skill_eval.models.user import SimulatedUser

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


class Writer:
    """Turns models into the plain data of a file."""

    def __init__(self, folder: Path, origin: Path) -> None:
        """`folder` is where the file goes, and `origin` where its scripts stay."""
        self._folder, self._origin = folder, origin

    def case(self, case: Case) -> dict[str, Any]:
        data: dict[str, Any] = {"id": case.id, "name": case.name, "prompt": case.prompt}
        data |= self._fields(case, "source", "problems", "assertions", "defaults", "variants", "expect_skill")
        if case.expect_skill is not True or case.is_trigger_only:
            data["expect_skill"] = "any" if case.expect_skill is None else case.expect_skill
        data |= self._assertions(case.assertions)
        if case.variants:
            data["variants"] = self.value(case.variants)
        return data

    def value(self, value: Any) -> Any:
        match value:
            case Path():
                return Path(os.path.relpath(value, self._folder)).as_posix()
            case tuple() | list():
                return [self.value(entry) for entry in value]
            case dict():
                return {key: self.value(entry) for key, entry in value.items()}
            case Script():
                return self._script(value)
            case Skill():
                return self.value(value.path) or "none"
            case Variant():
                return self._variant(value)
            case SimulatedUser():
                return self._user(value)
            case BaseModel():
                return self._shortened(value)
        return value

    def _fields(self, model: BaseModel, *left_out: str) -> dict[str, Any]:
        """Those that a file can give and that differ from their defaults, by their names in a file."""
        data: dict[str, Any] = {}
        for name, field in type(model).model_fields.items():
            value = getattr(model, name)
            if name in left_out or InFile.NEVER in field.metadata:
                continue
            if name in getattr(model, "sections", ()):
                data |= self._fields(value)
            elif value != field.default:
                data[field.alias or name] = self.value(value)
        return data

    def _shortened(self, model: BaseModel) -> Any:
        data = self._fields(model)
        if isinstance(model, FileModel) and list(data) == [model.shorthand]:
            return data[str(model.shorthand)]
        return data

    def _script(self, script: Script) -> str:
        """Its files stay where they are, so the way there from the new folder is added."""
        way = self.value(self._origin)
        return script.run if way == "." else _CASE_DIR.sub(lambda match: f"{match[0]}/{way}", script.run)

    def _user(self, user: SimulatedUser) -> dict[str, Any]:
        data = self._fields(user)
        for name in data.keys() & {"done_when", "not_done_when", "asks_when"}:
            data[name] = [{"pattern": each} for each in data[name]]
        return data

    def _variant(self, variant: Variant) -> dict[str, Any]:
        data = {"name": variant.name, "skill": self.value(variant.skill) or "none"}
        data |= self._fields(variant, "name", "skill", "assertions")
        return data | self._assertions(variant.assertions or ())

    def _assertions(self, assertions: tuple[Assertion, ...]) -> dict[str, Any]:
        lists: dict[str, list[Any]] = {"criteria": [], "checks": []}
        for assertion in assertions:
            options = self._fields(assertion)
            if _NUMBERED.fullmatch(assertion.id):
                del options["id"]
            if "weight" in assertion.model_fields_set:  # Some checks work out a default of their own.
                options["weight"] = assertion.weight
            if not isinstance(assertion, Criterion):
                lists["checks"].append({assertion.type: options})
            elif len(options) == 1:
                lists["criteria"].append(assertion.text)
            else:
                lists["criteria"].append({"description": options.pop("text"), **options})
        return {name: entries for name, entries in lists.items() if entries}
