"""Writes suites as native YAML, then loads that back to learn what did not carry over."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from skill_eval.checks.tools import ToolPattern
from skill_eval.errors import InputError
from skill_eval.loading.assembly import unique
from skill_eval.loading.discovery import discover
from skill_eval.loading.native.skill_lookup import skill_of
from skill_eval.loading.reading import absolute
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.config import Program, SimulatedUser, Skill, WorkspaceFile
from skill_eval.models.document import shown
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.models.suite import WITH_SKILL, WITHOUT_SKILL, Case, Solution, Suite, Variant
from skill_eval.settings import FLAGS_ONLY, Settings

_PLACE_BOUND = frozenset({"line", "source", "sources", "problems", "defaults"})
_WAY_BACK = re.compile(r"(\$\{?SKILL_EVAL_CASE_DIR\}?)\S*")


def convert(path: Path, out: Path, environ: Mapping[str, str]) -> list[str]:
    """Write each suite under `path` to `out/NAME/evals/`, and say what was done. Never overwrites."""
    catalog = discover([path], Settings(), environ)
    lines = [str(problem) for problem in catalog.all_problems()]
    suites = [suite for suite in catalog.suites if any(case.is_valid for case in suite.cases)]
    if not suites:
        raise InputError(*lines, f"{path}: there is no valid case to convert.")
    names = unique([_file_name(suite.name) for suite in suites])
    folders = [absolute(out) / name / "evals" for name in names]
    files = {path: text for pair in zip(suites, folders, strict=True) for path, text in _files(*pair).items()}
    _write(files)
    for suite, folder in zip(suites, folders, strict=True):
        count = sum(case.is_valid for case in suite.cases)
        lines.append(f"{suite.name}: wrote {count} of {len(suite.cases)} cases to {shown(folder)}")
        lines += [f"  not carried over: {loss}" for loss in _losses(suite, folder, environ)]
    return lines


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:60] or "case"


def _files(suite: Suite, folder: Path) -> dict[Path, str]:
    cases = [case for case in suite.cases if case.is_valid]
    width = max(3, len(str(len(cases))))
    files = {
        folder / f"{number:0{width}}-{_file_name(case.id)}.yaml": to_yaml(spell_case(case, folder))
        for number, case in enumerate(cases, 1)
    }
    config = spell_config(_naming_its_skill(suite, folder), folder)
    return files | {folder / "eval-config.yaml": to_yaml(config)} if config else files


def _naming_its_skill(suite: Suite, folder: Path) -> Suite:
    """Away from its skill, a suite names it through variants."""
    if suite.variants or not suite.skill or skill_of(folder, None) == suite.skill.path:
        return suite
    has_baseline = any(suite.settings_for(case).baseline for case in suite.cases)
    variants = [Variant(name=WITHOUT_SKILL)] * has_baseline + [Variant(name=WITH_SKILL, skill=suite.skill)]
    return suite.model_copy(update={"variants": tuple(variants)})


def _write(files: dict[Path, str]) -> None:
    if taken := next((path for path in files if path.exists() or path.is_symlink()), None):
        raise InputError(f"{shown(taken)}: this file exists, so nothing was written. Choose another --out.")
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another --out.") from None


def _losses(suite: Suite, folder: Path, environ: Mapping[str, str]) -> Iterator[str]:
    catalog = discover([folder], Settings(), environ)
    yield from map(str, catalog.errors())
    cases = {case.id: case for each in catalog.suites for case in each.cases}
    for case in suite.cases:
        if not case.is_valid:
            yield f"{case.id}: the case is invalid, so it was left out"
        elif case.id in cases:
            yield from (f"{case.id}: {loss}" for loss in _case_losses(case, cases[case.id]))
    variants = {variant.name: variant for each in catalog.suites for variant in each.variants}
    for variant in suite.variants:
        if lost := _differences(variant, variants.get(variant.name, Variant(name=variant.name))):
            yield f"variant {variant.name}: {lost}"
    for rule in suite.gates:
        yield f"the suite's own gate ({rule.describe()}); --pass-threshold applies instead"


def _case_losses(case: Case, loaded: Case) -> Iterator[str]:
    defaults = {name: value for name, value in case.defaults.given().items() if name in Case.model_fields}
    update = {name: value for name, value in defaults.items() if getattr(case, name) in (None, ())}
    expected = case.model_copy(update=update)
    if lost := _differences(expected, loaded):
        yield lost.replace("variants", "what it sets for each variant")


def _differences(original: Case | Variant, loaded: Case | Variant) -> str:
    before, after = _meaning(original.model_dump()), _meaning(loaded.model_dump())
    return ", ".join(name for name in before if before[name] != after[name])


def _meaning(data: Any) -> Any:
    """`data` less what depends on where it is written."""
    if isinstance(data, dict):
        if listed := data.get("assertions"):  # Criteria are written before checks.
            data = data | {"assertions": sorted(listed, key=lambda each: each["type"] != "criterion")}
        return {key: _meaning(value) for key, value in data.items() if key not in _PLACE_BOUND}
    if isinstance(data, tuple | list):
        return [_meaning(entry) for entry in data]
    return _WAY_BACK.sub(r"\1", data).strip() if isinstance(data, str) else data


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
