"""Where a plugin, its folder of evals and its cases are."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.loading.reading import (
    Diagnostics,
    Fields,
    mentions,
    parse_yaml,
    read,
    read_tree,
    workspace_path,
)
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem

PROMPT_FILE, CASE_FILE, GRADERS = "prompt.md", "case.yaml", "graders"
NOT_CASES = ("mocks", "results", "node_modules", ".git")
MANIFEST_FOLDER = ".claude-plugin"
_OWN_KEYS = re.compile(rb"""\b(schema_version|execution|graders)["']?\s*:""")
_PARTS = ("skills", "commands", "agents", "hooks")


@dataclass(frozen=True)
class Plugin:
    path: Path
    manifest: Fields | None = field(compare=False)

    @classmethod
    def at(cls, path: Path) -> "Plugin":
        """A manifest that cannot be read is an empty one, with the reason in its log."""
        files = (path / MANIFEST_FOLDER / "plugin.json", path / "plugin.json")
        file, log = next(filter(os.path.isfile, files), None), Diagnostics()
        if file is None:
            return cls(path, None)
        with log.catching():
            return cls(path, Fields(read_tree(file), log))
        return cls(path, Fields(parse_yaml("", file), log))

    @property
    def name(self) -> str:
        return (self.manifest and self.manifest.get("name", read.words)) or self.path.name

    @property
    def evals(self) -> Path:
        moved = self.manifest and self.manifest.section("experimental").get("evals", workspace_path)
        return self.path / (moved or "evals")

    @property
    def exists(self) -> bool:
        """A manifest is optional, and a skill's own folder loads as a plugin too."""
        has_parts = any((self.path / part).is_dir() for part in _PARTS)
        return bool(self.manifest or skill_file(self.path) or has_parts)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.manifest.log.problems if self.manifest else ()

    def servers(self) -> set[str]:
        """The names of the MCP servers that it ships."""
        declared = self.manifest.entries("mcpServers") if self.manifest else []
        names = [".mcp.json", *(node.value for node in declared if isinstance(node.value, str))]
        files = filter(os.path.isfile, (self.path / name for name in names if name.endswith(".json")))
        trees = (*declared, *map(read_tree, files))
        return {name for tree in trees for name in tree.mapping.get("mcpServers", tree).mapping}


def home(case: Path) -> tuple[Plugin, Path]:
    """The nearest plugin above a case, and the folder of evals that the case is in."""
    above = [Plugin.at(path) for path in case.parents]
    holder = next((each for each in above if case.is_relative_to(each.evals)), None)
    nearer = above[: above.index(holder)] if holder else above
    plugin = next((each for each in nearer if each.manifest), holder or above[0])
    return plugin, holder.evals if holder else case.parent


def is_case(folder: Path) -> bool:
    """Whether it is surely one. Other tools have a `prompt.md` or a `case.yaml` too."""
    has_graders = os.path.isfile(folder / PROMPT_FILE) and any((folder / GRADERS).glob("*.md"))  # noqa: PTH113
    return has_graders or mentions(folder / CASE_FILE, _OWN_KEYS)


def case_folders(top: Path) -> list[Path]:
    """Beside a sure case, a `prompt.md` with no graders is a case that lacks them."""
    folders = list(_prompted(top))
    return folders if any(map(is_case, folders)) else []


def _prompted(top: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(top):
        folders[:] = sorted(set(folders) - set(NOT_CASES))
        if is_case(Path(name)) or (PROMPT_FILE in files and Path(name) != top):
            folders.clear()
            yield Path(name)
