"""Finds the Claude Code plugin that a skill is part of, by `plugin.json` or by its marketplace's entry."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_eval.loading.documents import read_tree
from skill_eval.loading.skill import skill_file
from skill_eval.models.document import input_error

ROOT_VARIABLE = "CLAUDE_PLUGIN_ROOT"
_MANIFEST = ".claude-plugin/plugin.json"
_MARKETPLACE = ".claude-plugin/marketplace.json"
_MAX_LEVELS_UP = 6


@dataclass(frozen=True)
class PluginFolder:
    """A plugin as it is in the repository."""

    root: Path
    manifest: dict[str, Any]
    only_listed_skills: bool = False
    """A marketplace may cut one folder of skills into several plugins."""

    @property
    def name(self) -> str:
        return str(self.manifest.get("name") or self.root.name)

    @property
    def skills(self) -> list[Path]:
        places = self.paths("skills")
        if not (places and self.only_listed_skills):
            # With no skills folder and none listed, the plugin's root may itself be the skill.
            usual = self.root / "skills"
            places.append(usual if places or usual.is_dir() else self.root)
        found: list[Path] = []
        for place in places:
            if skill_file(place):
                found.append(place)
            else:
                found += [folder for folder in sorted(place.glob("*/")) if skill_file(folder)]
        return list(dict.fromkeys(found))

    @property
    def has_hooks(self) -> bool:
        return "hooks" in self.manifest or (self.root / "hooks" / "hooks.json").is_file()

    def paths(self, key: str) -> list[Path]:
        """The files and folders that an entry of the manifest names."""
        names = [name for name in _as_list(self.manifest.get(key)) if isinstance(name, str)]
        return [Path(os.path.normpath(self.root / name)) for name in names]

    def mcp_servers(self) -> dict[str, Any]:
        files = [path for path in (self.root / ".mcp.json", *self.paths("mcpServers")) if path.is_file()]
        inline = [each for each in _as_list(self.manifest.get("mcpServers")) if isinstance(each, dict)]
        servers: dict[str, Any] = {}
        for config in (*map(_read_object, files), *inline):
            servers |= config.get("mcpServers", config)
        return servers


def plugin_at(root: Path) -> PluginFolder:
    """A folder that is loaded as a plugin, which needs no manifest. Raises `InputError` for a broken one."""
    return PluginFolder(root, _read_object(root / _MANIFEST) if (root / _MANIFEST).is_file() else {})


def find_plugin(skill: Path, top: Path | None) -> PluginFolder | None:
    """The nearest plugin that loads the skill, up to the folder `top`. Raises `InputError` for a broken manifest."""
    for folder in (skill, *skill.parents[:_MAX_LEVELS_UP]):
        for plugin in _plugins_declared_in(folder):
            if skill in plugin.skills:
                return plugin
        if folder == top:
            break
    return None


def _plugins_declared_in(folder: Path) -> Iterator[PluginFolder]:
    if (folder / _MANIFEST).is_file():
        yield PluginFolder(folder, _read_object(folder / _MANIFEST))
    if not (folder / _MARKETPLACE).is_file():
        return
    marketplace = _read_object(folder / _MARKETPLACE)
    metadata = marketplace.get("metadata")
    plugin_root = metadata.get("pluginRoot", ".") if isinstance(metadata, dict) else "."
    for entry in _as_list(marketplace.get("plugins")):
        source = entry.get("source") if isinstance(entry, dict) else None
        if isinstance(source, str):  # Any other source is in another repository.
            base = folder if (folder / source).is_dir() else folder / str(plugin_root)
            root = Path(os.path.normpath(base / source))
            yield PluginFolder(root, plugin_at(root).manifest | entry, only_listed_skills=root == folder)


def _read_object(path: Path) -> dict[str, Any]:
    data = read_tree(path).data()
    if not isinstance(data, dict):
        raise input_error(
            path, 1, 'this is not a JSON object, so Claude Code cannot load it. Start it with "{".'
        )
    return data


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
