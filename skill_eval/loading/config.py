"""Options from flags, action inputs and `eval-config.yaml`, all checked against `Settings`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator

from skill_eval.errors import InputError
from skill_eval.loading.documents import read_tree
from skill_eval.loading.file_names import CONFIG_FILES
from skill_eval.loading.native.context import ParseContext
from skill_eval.loading.native.variants import read_variants
from skill_eval.models.case import Variant
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, absolute
from skill_eval.models.file_fields import Many, Unparsed, find_path, posix_path, read_tool_rules
from skill_eval.models.file_model import FileModel
from skill_eval.models.located import Located, as_validation_error, from_file
from skill_eval.models.skill import Skill
from skill_eval.models.spelling import canonical, nearest
from skill_eval.models.suite import Suite
from skill_eval.settings import FLAGS_ONLY, USER_INPUT, Settings
from skill_eval.system.git import repository_root


def read_settings(values: Mapping[str, object], spell: Callable[[str], str]) -> Settings:
    """Settings from flags or inputs. None and blank text are unset. `spell` names an option in messages."""
    given, problems = {}, []
    for name, value in values.items():
        if name not in Settings.model_fields:
            meant = nearest(name, Settings.model_fields)
            problems.append(
                f"{spell(name)}: unknown option." + (f" Did you mean {spell(meant)}?" if meant else "")
            )
        elif value is not None and not (isinstance(value, str) and not value.strip()):
            try:
                given[name] = _parse_option(name, value.strip() if isinstance(value, str) else value)
            except ValueError as error:
                problems.append(f"{spell(name)}: {error}.")
    if problems:
        raise InputError(*problems)
    return Settings.model_construct(**given)


def _parse_option(name: str, value: object) -> Any:
    try:
        return getattr(Settings.model_validate({name: value}, context=USER_INPUT), name)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            message = f'"{first["loc"][-1]}" is not known here. {Settings.model_fields[name].description}'
        elif first["type"] != "value_error":
            message = f'"{first["input"]}" is invalid. {message.replace("Input", "It", 1)}'
        raise ValueError(message.removesuffix(".")) from None


class ConfigFile(Settings, FileModel):
    """Settings for one skill, or for a whole repository."""

    spellings = {"tags": "tag", "cases": "case", "treatments": "treatment", "runs": "trials"}
    ignored = ("$schema", "notes")

    variants: Unparsed | None = Field(
        None,
        description="Run every case under each of these variants, and compare the results. The first is the baseline.",
        examples=[
            [
                "no-skill",
                "full",
                {"name": "lite", "skill": "../../tf-guide-lite"},
                {"name": "on-sonnet", "model": "sonnet"},
            ]
        ],
    )
    private: Many[Annotated[Path, from_file(lambda node: _beside(node, posix_path(node)))]] = Field(
        (),
        description="Leave these paths out of any fixture, skill or plugin that holds them, so that the agent "
        "cannot read them.",
    )

    @field_validator("allowed_tools", "disallowed_tools", mode="before")
    @classmethod
    def _join_rules(cls, value: Located) -> tuple[str, ...]:
        with as_validation_error():
            return read_tool_rules(value.node)

    @field_validator("simulator_prompt", mode="before")
    @classmethod
    def _find_file(cls, value: Located) -> Path:
        with as_validation_error():
            return find_path(value.node, "file")


def _beside(node: Node, path: str | Path) -> Path:
    return absolute(node.document.path.parent / path)


class _Config:
    """One `eval-config.yaml`, read."""

    def __init__(self, path: Path, log: Diagnostics) -> None:
        self.path, self._log = path, log
        self.settings = Settings.model_construct()
        self.private: tuple[Path, ...] = (path,)
        self._variants: Node | None = None
        with log.catching():
            self._read(read_tree(path))

    def variants(self, skill: Skill | None) -> tuple[Variant, ...]:
        if not self._variants:
            return ()
        return read_variants(
            self._variants, skill, ParseContext(self.path, skill.path if skill else None, self._log)
        )

    def _read(self, root: Node) -> None:
        file = ConfigFile.parse(self._without_flags(root), self._log)
        if file is None:
            return
        given = {name: value for name, value in file.stated().items() if name in Settings.model_fields}
        # A path in the file starts from the file, while a flag's starts from the current folder.
        for name, value in given.items():
            if isinstance(value, Path):
                given[name] = _beside(root, value)
        if "variant" in given:
            given["variant"] = tuple(_with_full_path(entry, root) for entry in file.variant)
        self.settings = Settings.model_construct(**given)
        self.private += file.private
        self._variants = file.variants

    def _without_flags(self, root: Node) -> Node:
        refused = []
        for key, node in root.mapping.items():
            name = canonical(key)
            if name in FLAGS_ONLY and not node.is_null:
                fix = f"Give --{name.replace('_', '-')}, or the action's input."
                self._log.error(node, f'"{key}" is not read from this file, since {FLAGS_ONLY[name]}. {fix}')
                refused.append(key)
        return root.without(*refused) if refused else root


def _with_full_path(variant: str, root: Node) -> str:
    name, equals, path = variant.partition("=")
    return f"{name}={_beside(root, path.strip())}" if equals else variant


class Configs:
    """The config files of one run, each read once."""

    def __init__(self, flags: Settings, log: Diagnostics) -> None:
        self.flags, self.log = flags, log
        self._shared: dict[Path, _Config] = {}

    def apply(self, suite: Suite) -> Suite:
        """`suite` under the flags, its own file and the repository's file, strongest first."""
        log = Diagnostics()
        shared = self._repository_config(suite.root)
        folders = [suite.root]
        if suite.skill and suite.skill.path:
            folders += [suite.skill.path / "evals", suite.skill.path]
        path = _config_in(*folders)
        own = _Config(path, log) if path and not (shared and shared.path == path) else None
        configs = [config for config in (own, shared) if config]
        settings = suite.settings
        for layer in (*(config.settings for config in reversed(configs)), self.flags):
            settings = layer.over(settings)
        added = own.variants(suite.skill) if own else ()
        if shared and not added and not suite.variants:
            added = shared.variants(suite.skill)
        return suite.model_copy(
            update={
                "settings": settings,
                "variants": tuple({each.name: each for each in suite.variants + added}.values()),
                "private": suite.private + tuple(path for config in configs for path in config.private),
                "problems": suite.problems + log.problems,
            }
        )

    def _repository_config(self, folder: Path) -> _Config | None:
        """Outside git, the current folder stands for the repository's root."""
        root = repository_root(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else None)
        path = _config_in(root) if root else None
        if path and path not in self._shared:
            self._shared[path] = _Config(path, self.log)
        return self._shared[path] if path else None


def _config_in(*folders: Path) -> Path | None:
    candidates = (folder / name for folder in folders for name in CONFIG_FILES)
    return next((path for path in candidates if path.is_file()), None)
