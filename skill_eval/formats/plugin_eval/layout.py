"""Where a plugin, its folder of evals and its cases are."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.loading.documents import read_tree
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.file_fields import Many, Unparsed, WorkspacePath
from skill_eval.models.file_model import FileModel

PROMPT_FILE = "prompt.md"
CASE_FILE = "case.yaml"
GRADERS = "graders"
MANIFEST_FOLDER = ".claude-plugin"
NOT_CASES = ("mocks", "results", "node_modules", ".git")
_OWN_KEYS = re.compile(rb"""\b(schema_version|execution|graders)["']?\s*:""")
_PLUGIN_PARTS = ("skills", "commands", "agents", "hooks")


class Experimental(FileModel):
    unknown_keys = "ignore"

    evals: WorkspacePath | None = None


class Manifest(FileModel):
    """What evals need from `plugin.json`."""

    unknown_keys = "ignore"

    name: Unparsed | None = None
    """Only mocks need it, so a bad one is reported only for them."""
    mcp_servers: Many[Unparsed] = ()
    """Each is a mapping of servers, or the path of a file that holds one."""
    experimental: Experimental | None = None


@dataclass(frozen=True)
class PluginRoot:
    """A folder that may be a plugin."""

    path: Path
    manifest: Manifest | None = field(default=None, compare=False)
    problems: tuple[Problem, ...] = field(default=(), compare=False)

    @classmethod
    def at(cls, path: Path) -> "PluginRoot":
        """A manifest that cannot be read counts as an empty one, with the reason in `problems`."""
        files = (path / MANIFEST_FOLDER / "plugin.json", path / "plugin.json")
        file = next(filter(os.path.isfile, files), None)
        if file is None:
            return cls(path)
        log = Diagnostics()
        manifest = None
        with log.catching():
            manifest = Manifest.parse(read_tree(file), log)
        return cls(path, manifest or Manifest(), log.problems)

    @property
    def name(self) -> str:
        return self.manifest.name.words if self.manifest and self.manifest.name else self.path.name

    @property
    def evals(self) -> Path:
        experimental = self.manifest.experimental if self.manifest else None
        return self.path / (experimental.evals if experimental and experimental.evals else "evals")

    @property
    def exists(self) -> bool:
        """A manifest is optional, and a skill's own folder loads as a plugin too."""
        has_parts = any((self.path / part).is_dir() for part in _PLUGIN_PARTS)
        return bool(self.manifest or skill_file(self.path) or has_parts)

    def read_server_names(self) -> set[str]:
        """The MCP servers that it ships."""
        trees = list(self.manifest.mcp_servers) if self.manifest else []
        file_names = [".mcp.json", *(tree.text for tree in trees if tree.is_scalar)]
        for name in file_names:
            if name.endswith(".json") and os.path.isfile(self.path / name):  # noqa: PTH113
                trees.append(read_tree(self.path / name))
        names: set[str] = set()
        for tree in trees:
            names.update(tree.mapping.get("mcpServers", tree).mapping)
        return names


def find_plugin_and_evals(case: Path) -> tuple[PluginRoot, Path]:
    """The nearest plugin above a case, and the folder of evals that the case is in."""
    nearest = None
    for folder in case.parents:
        plugin = PluginRoot.at(folder)
        if plugin.manifest and nearest is None:
            nearest = plugin
        if case.is_relative_to(plugin.evals):
            return nearest or plugin, plugin.evals
    return nearest or PluginRoot(case.parent), case.parent


def is_case(folder: Path) -> bool:
    """Whether it is certainly one. Other tools have a `prompt.md` or a `case.yaml` too."""
    has_graders = os.path.isfile(folder / PROMPT_FILE) and any((folder / GRADERS).glob("*.md"))  # noqa: PTH113
    return has_graders or mentions(folder / CASE_FILE, _OWN_KEYS)


def find_case_folders(top: Path) -> list[Path]:
    """Once one case is certain, any other `prompt.md` under `top` is a case too, which lacks its graders."""
    found = []
    for name, folders, files in os.walk(top):
        folder = Path(name)
        folders[:] = sorted(set(folders) - set(NOT_CASES))
        if is_case(folder) or (PROMPT_FILE in files and folder != top):
            folders.clear()  # What is inside a case is its data.
            found.append(folder)
    return found if any(map(is_case, found)) else []
