"""Works out what a skill's users get with it: the files that it links to, and its plugin."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skill_eval.loading.assembly import scripts
from skill_eval.loading.claude_plugin import ROOT_VARIABLE, PluginFolder, find_plugin
from skill_eval.loading.links import PROJECT_DOCS, Links
from skill_eval.loading.repository import Repository, walk_files
from skill_eval.loading.skill import read_skill, skill_file
from skill_eval.models.base import Problem
from skill_eval.models.skill import Plugin, PluginPart, SharedFile, Skill
from skill_eval.models.suite import Suite
from skill_eval.system import git, references

_ALWAYS_INSTALLED = ("agents", "bin")
"""What Claude Code finds in a plugin by itself, and a skill may rely on without naming its path."""
_NEVER_INSTALLED = ("monitors", "output-styles", "themes", "workflows", "settings.json")
"""Parts of a plugin that would steer the agent, so that the skill would get the credit."""
_MANIFESTS = re.compile(r"[\w-]*(requirements|constraints)[\w-]*\.txt|pyproject\.toml|package(-lock)?\.json")
"""The files that declare packages, and those that they include."""
_PLUGIN_KEYS: dict[PluginPart | None, tuple[str, ...]] = {
    None: ("agents", "userConfig"),
    "hooks": ("hooks",),
    "commands": ("commands",),
}
"""The manifest's keys that go with each part. Those under None are always kept."""


@dataclass(frozen=True)
class Package:
    skill: Skill
    """With `linked`, `plugin` and `manifests` filled in."""
    problems: tuple[Problem, ...] = ()
    """Warnings about what it refers to and cannot be given."""
    depends_on: tuple[Path, ...] = ()
    """The files and folders outside the skill's own in which a change may change it. Some may be gone."""

    @property
    def outside_paths(self) -> list[Path]:
        """The paths outside the skill's folder that are installed with it."""
        files = list(self.skill.linked)
        if self.skill.plugin:
            files += self.skill.plugin.files
        return [file.source for file in files]


class Packager:
    """For one suite. `written` are the folders that runs write to."""

    def __init__(self, suite: Suite, written: Collection[Path] = ()) -> None:
        # A script that a check runs is no secret if the skill's users get it too.
        graders = {path for case in suite.cases for script in scripts(case) for path in script.sources}
        self._private = {path.resolve() for path in (*suite.private, *written) if path not in graders}
        self._repositories: dict[Path | None, Repository] = {}
        self._packages: dict[tuple[Path, frozenset[PluginPart]], Package] = {}

    def add_export(self, export: Path, repository: Path) -> None:
        """`export` holds `repository` as it is at another commit."""
        self._repositories[export] = Repository(export)
        inside = [path for path in self._private if path.is_relative_to(repository)]
        self._private |= {export / path.relative_to(repository) for path in inside}

    def plugin_of(self, skill: Skill) -> PluginFolder | None:
        if not skill.path:
            return None
        folder = skill.path.resolve()
        if plugin := find_plugin(folder, self._repository(folder).top):
            return plugin
        # A manifest is optional, and then only the variable tells a plugin from a folder of skills.
        main, root = skill_file(folder), folder.parent.parent
        is_in_place = folder.parent.name == "skills" and not root.name.startswith(".")
        if main and is_in_place and ROOT_VARIABLE in references.read_source(main):
            return PluginFolder(root, {})
        return None

    def siblings(self, skill: Skill) -> tuple[Skill, ...]:
        """The skills beside it, and the others of its plugin."""
        if not skill.path:
            return ()
        plugin = self.plugin_of(skill)
        beside = [folder for folder in sorted(skill.path.parent.iterdir()) if (folder / "SKILL.md").is_file()]
        in_plugin = plugin.skills if plugin else ()
        folders = {folder.resolve(): folder for folder in (*in_plugin, *beside)}
        folders.pop(skill.path.resolve(), None)
        return tuple(map(read_skill, folders.values()))

    def package(self, skill: Skill, parts: Iterable[PluginPart] = ()) -> Package:
        """Raises `InputError` for a broken manifest."""
        if not skill.path:
            return Package(skill)
        key = (skill.path, frozenset(parts))
        if key not in self._packages:
            self._packages[key] = self._build_package(skill, *key)
        found = self._packages[key]
        update = {name: getattr(found.skill, name) for name in ("linked", "plugin", "manifests")}
        return replace(found, skill=skill.model_copy(update=update))

    def _build_package(self, skill: Skill, path: Path, parts: frozenset[PluginPart]) -> Package:
        folder, plugin = path.resolve(), self.plugin_of(skill)
        links = Links(folder, plugin.root if plugin else None, self._repository(folder), self._private)
        links.follow(links.own_files())
        installed = self._build_plugin(plugin, folder, parts, links) if plugin else None
        manifests = _shared_files(_find_manifests(folder, links.paths, plugin), folder)
        update = {"linked": _shared_files(links.paths, folder), "plugin": installed, "manifests": manifests}
        depends_on = [*links.paths, *links.missing, *(file.source for file in manifests)]
        if plugin and installed:
            depends_on += [*(file.source for file in installed.files), plugin.root / ".claude-plugin"]
            if "mcp_servers" in parts:
                depends_on.append(plugin.root / ".mcp.json")
        return Package(skill.model_copy(update=update), tuple(links.problems), tuple(depends_on))

    def _build_plugin(
        self, plugin: PluginFolder, skill: Path, parts: frozenset[PluginPart], links: Links
    ) -> Plugin:
        entries = [plugin.root / name for name in _ALWAYS_INSTALLED] + plugin.paths("agents")
        links.follow(file for entry in entries for file in walk_files(entry))
        # A skill that never looks outside its folder is not rerun for every edit of a large repository.
        if links.refers_outside or parts - {"commands"}:
            entries += [path for path in sorted(plugin.root.iterdir()) if _is_shared(path)]
        if "commands" in parts:
            entries += [plugin.root / "commands", *plugin.paths("commands")]
        if "hooks" in parts:
            entries += plugin.paths("hooks")

        files: list[Path] = []
        if skill != plugin.root:
            for entry in dict.fromkeys(entries):
                files += self._repository(skill).files_in(entry, skill, self._private, include_skills=False)
        manifest: dict[str, Any] = {}
        for part in (None, *parts):
            for key in _PLUGIN_KEYS.get(part, ()):
                if key in plugin.manifest:
                    manifest[key] = plugin.manifest[key]
        return Plugin(
            name=plugin.name,
            skills_place="" if skill == plugin.root else _relative(skill.parent, plugin.root),
            manifest=manifest,
            files=_shared_files(files, plugin.root),
            parts=tuple(sorted(parts)),
            mcp_servers=plugin.mcp_servers() if "mcp_servers" in parts else {},
        )

    def _repository(self, folder: Path) -> Repository:
        exports = [top for top in self._repositories if top and not (top / ".git").exists()]
        top = next(filter(folder.is_relative_to, exports), None) or git.repository_root(folder)
        return self._repositories.setdefault(top, Repository(top))


def _find_manifests(skill: Path, linked: Iterable[Path], plugin: PluginFolder | None) -> list[Path]:
    """The files that declare the skill's packages. Those in `assets/` and the like are templates, and do not count."""
    beside = [file for folder in (skill / "scripts", *linked) for file in walk_files(folder)]
    files = [*skill.iterdir(), *beside, *linked]
    found = [file for file in files if _MANIFESTS.fullmatch(file.name)]
    if plugin:
        # A plugin's own may be there to build its website, so they count only for a language that the skill uses.
        suffixes = {file.suffix for file in files}
        for file in plugin.root.iterdir():
            languages = {".js", ".mjs", ".cjs", ".ts"} if file.suffix == ".json" else {".py"}
            if _MANIFESTS.fullmatch(file.name) and suffixes & languages:
                found.append(file)
    return found


def _is_shared(path: Path) -> bool:
    """Whether an entry at the top of a plugin is installed with a skill that refers outside its folder."""
    is_project_doc = PROJECT_DOCS.fullmatch(path.name) is not None and path.is_file()
    return not (path.name.startswith(".") or path.name in (*_NEVER_INSTALLED, "commands") or is_project_doc)


def _shared_files(paths: Iterable[Path], base: Path) -> tuple[SharedFile, ...]:
    """In a fixed order, and without those that a folder among them holds."""
    given = set(paths)
    outermost = sorted(path for path in given if given.isdisjoint(path.parents))
    return tuple(SharedFile(source=path, place=_relative(path, base)) for path in outermost)


def _relative(path: Path, base: Path) -> str:
    return Path(os.path.relpath(path, base)).as_posix()
