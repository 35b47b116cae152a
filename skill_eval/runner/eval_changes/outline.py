"""Reduces a loaded suite to what decides its verdict, in a form that holds wherever its files lie."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from skill_eval.checks.base import Check
from skill_eval.models.assertion import LABELS, Assertion
from skill_eval.models.case import Case, Variant
from skill_eval.models.gate import Stricter
from skill_eval.models.script import Script
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.eval_changes.trees import Trees
from skill_eval.runner.script_inputs import Files, ScriptInputs
from skill_eval.settings import FLAGS_ONLY, Settings
from skill_eval.workspace.copy import private_paths

WITHOUT_EFFECT = {
    *("jobs", "max_retries", "retry_delay", "max_cost", "no_cache", "keep_workspace", "ranking"),
    *("out", "export", "append", "suggest", "verbose", "serial", "solution", "left_out", *FLAGS_ONLY),
    *("case", "tag"),  # They show as the cases that they leave out.
}
"""These cannot turn a failure into a pass. Any other setting or field counts, so a new one is not forgotten."""
_BESIDE_THE_SETTING = ("pass_threshold", "ignore", "disallowed_tools")
"""A case's field of one of these names does not replace the setting."""
_BY_NAME = ("plugins", "overlay", "config_dir", "cache_dir")
"""What is in these folders is no part of the evals: it is under test, or was written by a run."""


@dataclass(frozen=True)
class Value:
    data: Any = None
    """Plain JSON, in which a path stands for its content."""
    files: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The content of each file behind `data`."""
    read: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The same for the files that its scripts may read."""
    stricter: Stricter | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        return json.dumps(self.data, sort_keys=True)


@dataclass(frozen=True)
class AssertionOutline:
    id: str
    type: str
    label: str
    variant: str | None
    weight: float
    compared: bool
    definition: Value


@dataclass(frozen=True, eq=False)
class CaseOutline:
    case: Case
    file: str | None
    assertions: tuple[AssertionOutline, ...]
    fields: dict[str, Value]
    settings: dict[str, Value]
    """As they hold for this case, from whichever layer."""


class Outliner:
    """For one suite, on one side of the change."""

    def __init__(self, suite: Suite, trees: Trees, *, at_base: bool) -> None:
        self._suite = suite
        self._trees = trees
        self._at_base = at_base
        self._scripts = ScriptInputs(suite)
        self._skill = trees.name_of(suite.skill.path) if suite.skill and suite.skill.path else None
        self._root = trees.name_of(suite.root)
        self._private = [name for name in map(trees.name_of, private_paths(suite)) if name]
        self._case_files = set(map(trees.name_of, suite.case_files))
        self._contents: dict[Path, dict[str, str]] = {}
        self._gates = self._gate_values()

    def outline(self, case: Case) -> CaseOutline:
        workspace = case.workspace
        config = TrialConfig(prompt=case.prompt, fixture=workspace.fixture, files=workspace.files)
        settings = dict(self._suite.settings_for(case))
        fields: dict[str, Any] = {"prompt": case.prompt, "expect_skill": case.expect_skill, "user": case.user}
        for name, value in (*case.agent_config, *workspace, *case.policy):
            if name not in Settings.model_fields or name in _BESIDE_THE_SETTING:
                fields[name] = value
            elif value is not None:
                settings[name] = value
        if self._suite.skill and not self._suite.skill.model_invocable:
            settings["activation"] = "forced"
        settings["skill installed"] = self._suite.skill is not None
        settings["subject"] = self._suite.subject
        variants = {each.name: each for each in (*self._suite.variants, *case.variants)}
        settings["variants"] = [_without_assertions(each) for each in variants.values()]

        values = self._values(fields, case)
        for name in ("setup", "teardown"):
            read = self._scripts.of_attempt(config.model_copy(update={name: fields[name]}), case)
            values[name] = self._value(fields[name], case, read=self._read(read, fields[name]))
        assertions = [self._assertion(each, None, config, case) for each in case.assertions]
        for variant in case.variants:
            assertions += [
                self._assertion(each, variant.name, config, case) for each in variant.assertions or ()
            ]
        return CaseOutline(
            case=case,
            file=self._trees.name_of(case.source.file),
            assertions=tuple(assertions),
            fields=values,
            settings=self._values(settings, case) | self._gates,
        )

    def _gate_values(self) -> dict[str, Value]:
        values = {}
        for rule in self._suite.gates:
            values[rule.type] = Value(True, stricter="higher" if rule.only_adds else None)
            for name, option in rule.record().options.items():
                values[f"{rule.type}.{name}"] = Value(option, stricter=rule.stricter.get(name))
        return values

    def _assertion(
        self, assertion: Assertion, variant: str | None, config: TrialConfig, case: Case
    ) -> AssertionOutline:
        read = self._scripts.of_check(assertion, config, case) if isinstance(assertion, Check) else []
        options = {name: value for name, value in assertion if name not in LABELS}
        return AssertionOutline(
            id=assertion.id,
            type=assertion.type,
            label=self._without_places(assertion.label, case),
            variant=variant,
            weight=assertion.weight,
            compared=assertion.compared,
            definition=self._value(options, case, read=self._read(read, assertion.commands)),
        )

    def _values(self, given: Mapping[str, Any], case: Case) -> dict[str, Value]:
        return {
            name: self._value(value, case, name)
            for name, value in given.items()
            if name not in WITHOUT_EFFECT
        }

    def _value(self, given: Any, case: Case, name: str = "", read: Mapping[str, str] | None = None) -> Value:
        files: dict[str, str] = {}

        def plain(value: Any, name: str) -> Any:
            if value is None or isinstance(value, bool | int | float):
                return value
            if isinstance(value, Skill):
                return (
                    "the skill" if self._suite.skill and value.path == self._suite.skill.path else value.name
                )
            if isinstance(value, Script):
                return plain(value.run, name)  # Its sources may be the whole folder of cases.
            if isinstance(value, BaseModel | dict):
                return {str(key): plain(entry, key) for key, entry in dict(value).items()}
            if isinstance(value, list | tuple):
                return [plain(entry, name) for entry in value]
            if isinstance(value, set | frozenset):
                return sorted(map(str, value))
            if not isinstance(value, Path) or not value.is_absolute():
                return self._without_places(str(value), case)
            place = self._trees.name_of(value)
            if place is None or name in _BY_NAME:
                return value.name if place != "." else place
            contents = self._contents_of(value, place)
            files.update(contents)
            return {file.removeprefix(place): content for file, content in contents.items()}

        return Value(plain(given, name), files, read or {})

    def _contents_of(self, path: Path, place: str) -> dict[str, str]:
        """Without the skill and the evals that a folder holds, as a fixture may be the whole repository."""
        if path not in self._contents:
            held = [each for each in (self._skill, *self._private) if each and each != place]
            left_out = {
                name for each in held if _is_under(each, place) for name in self._trees.names_under(each)
            }
            if self._skill == place:
                left_out.update(self._trees.names_under(place))
            self._contents[path] = self._by_name(set(self._trees.names_under(place)) - left_out)
        return self._contents[path]

    def _read(self, read: Iterable[Files], scripts: Iterable[Script]) -> dict[str, str]:
        """Unless a script names them, case files count as they are loaded, and the skill's own are under test."""
        named = {self._trees.name_of(source) for script in scripts for source in script.sources}
        names: set[str] = set()
        for files in read:
            for name in filter(None, map(self._trees.name_of, files.stamps)):
                if name in named or not (name in self._case_files or self._is_part_of_skill(name)):
                    names.update(self._trees.names_under(name))
        return self._by_name(names)

    def _is_part_of_skill(self, name: str) -> bool:
        among_evals = self._root != self._skill and _is_under(name, self._root)
        return _is_under(name, self._skill) and not among_evals

    def _by_name(self, names: Iterable[str]) -> dict[str, str]:
        contents = {name: self._trees.content(name, at_base=self._at_base) for name in sorted(names)}
        return {name: content for name, content in contents.items() if content}

    def _without_places(self, text: str, case: Case) -> str:
        """Loading writes full paths into commands, and those differ between the two sides."""
        if os.sep not in text:
            return text
        skill = self._suite.skill.path if self._suite.skill else None
        for folder in (case.folder, self._suite.root, skill, self._trees.export, self._trees.top):
            if folder:
                text = text.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
        return text


def _without_assertions(variant: Variant) -> dict[str, Any]:
    """They are compared one by one, so only whether it has its own is kept."""
    return dict(variant) | {"assertions": variant.assertions is not None}


def _is_under(name: str, folder: str | None) -> bool:
    return folder is not None and (folder in (".", name) or name.startswith(f"{folder}/"))
