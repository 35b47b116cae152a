"""Options from flags, action inputs and `eval-config.yaml`, all checked against `Settings`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skill_eval.errors import InputError
from skill_eval.loading.native.aliases import CONFIG_FILES
from skill_eval.loading.native.variants import read_variants
from skill_eval.loading.reading import Diagnostics, Fields, Node, absolute, existing, read, read_tree
from skill_eval.loading.reading.paths import posix_words
from skill_eval.models.config import Skill
from skill_eval.models.spelling import nearest
from skill_eval.models.suite import Suite, Variant
from skill_eval.settings import FLAGS_ONLY, USER_INPUT, Settings
from skill_eval.system.git import repository_root

_ALIASES = {"tags": "tag", "cases": "case", "treatments": "treatment", "runs": "trials"}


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
                given[name] = _checked(name, value.strip() if isinstance(value, str) else value)
            except ValueError as error:
                problems.append(f"{spell(name)}: {error}.")
    if problems:
        raise InputError(*problems)
    return Settings.model_construct(**given)


def _checked(name: str, value: object) -> Any:
    try:
        return getattr(Settings.model_validate({name: value}, context=USER_INPUT), name)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            message = f'"{first["loc"][-1]}" is not known here. {Settings.model_fields[name].description}'
        elif first["type"] != "value_error":
            message = f'"{first["input"]}" will not do. {message.replace("Input", "It", 1)}'
        raise ValueError(message.removesuffix(".")) from None


class _Config:
    """One `eval-config.yaml`."""

    def __init__(self, path: Path, log: Diagnostics) -> None:
        self.path, self.log = path, log
        self.settings = Settings.model_construct()
        self.private: tuple[Path, ...] = (path,)
        self._variants: Node | None = None
        with log.catching():
            self._read(Fields(read_tree(path), log, _ALIASES))

    def variants(self, skill: Skill | None) -> tuple[Variant, ...]:
        return read_variants(self._variants, skill, self.log) if self._variants else ()

    def _read(self, fields: Fields) -> None:
        for name in FLAGS_ONLY:
            if node := fields.at(name):
                reason = FLAGS_ONLY[name]
                mend = f"Give --{name.replace('_', '-')}, or the action's input."
                self.log.error(node, f'"{node.key}" is not read from this file, since {reason}. {mend}')
        names = (name for name in Settings.model_fields if name not in FLAGS_ONLY)
        given = {name: value for name in names if (value := fields.get(name, self._option(name))) is not None}
        self.settings = Settings.model_construct(**given)
        self._variants = fields.at("variants")
        self.private += tuple(
            absolute(self.path.parent / each) for each in fields.get("private", read.each(posix_words), ())
        )
        fields.skip("$schema", "notes")
        fields.finish()

    def _option(self, name: str) -> read.Reader[Any]:
        def option(node: Node) -> Any:
            if name == "simulator_prompt":
                return existing("file")(node)
            if name.endswith("allowed_tools"):
                return read.tool_rules(node)
            try:
                value = _checked(name, _as_typed(node))
            except ValueError as error:
                raise node.error(f'"{node.key}": {error}.') from None
            if name == "variant":
                return tuple(map(self._from_here, value))
            return absolute(self.path.parent / value) if isinstance(value, Path) else value

        return option

    def _from_here(self, variant: str) -> str:
        name, equals, path = variant.partition("=")
        return f"{name}={absolute(self.path.parent / path.strip())}" if equals else variant


def _as_typed(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _as_typed(value) for key, value in node.value.items()}
    return read.texts(node) if isinstance(node.value, list) else node.value.strip()


class Configs:
    """The config files of one run, each read once."""

    def __init__(self, flags: Settings, log: Diagnostics) -> None:
        self.flags, self.log = flags, log
        self._shared: dict[Path, _Config] = {}

    def apply(self, suite: Suite) -> Suite:
        """`suite` under the flags, its own file and the repository's file, strongest first."""
        log = Diagnostics()
        shared = self._repository_config(suite.root)
        skill = suite.skill.path if suite.skill else None
        path = _config_in(suite.root, *((skill / "evals", skill) if skill else ()))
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
