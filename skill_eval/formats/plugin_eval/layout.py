"""Where a plugin, its folder of evals and its cases are."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.foreign import mentions
from skill_eval.formats.reading import Node, absolute, read_tree
from skill_eval.formats.skill import skill_file

PROMPT_FILE, CASE_FILE, GRADERS = "prompt.md", "case.yaml", "graders"
NOT_CASES = ("mocks", "results", "node_modules", ".git")
MANIFEST_FOLDER = ".claude-plugin"
_OWN_KEYS = re.compile(r"""\b(schema_version|execution|graders)["']?\s*:""")
_PARTS = ("skills", "commands", "agents", "hooks")


@dataclass(frozen=True)
class Plugin:
    path: Path

    @cached_property
    def manifest(self) -> dict[str, Node]:
        for path in (self.path / MANIFEST_FOLDER / "plugin.json", self.path / "plugin.json"):
            if os.path.isfile(path):  # noqa: PTH113 (no error for a folder that is closed to us)
                return read_tree(path).mapping
        return {}

    @property
    def name(self) -> str:
        return str(self.manifest["name"].value) if "name" in self.manifest else self.path.name

    @property
    def evals(self) -> Path:
        experimental = self.manifest.get("experimental")
        folder = experimental.mapping.get("evals") if experimental else None
        return absolute(self.path / (folder.value if folder and isinstance(folder.value, str) else "evals"))

    @property
    def exists(self) -> bool:
        """A manifest is optional, and a skill's own folder loads as a plugin too."""
        return bool(self.manifest or skill_file(self.path)) or any(
            (self.path / part).is_dir() for part in _PARTS
        )

    def servers(self) -> set[str]:
        """The names of the MCP servers that it ships."""
        declared = self.manifest["mcpServers"].entries if "mcpServers" in self.manifest else []
        files = [".mcp.json", *(node.value for node in declared if isinstance(node.value, str))]
        trees = [
            read_tree(self.path / name)
            for name in files
            if name.endswith(".json") and (self.path / name).is_file()
        ]
        return {name for tree in declared + trees for name in tree.mapping.get("mcpServers", tree).mapping}


def home(folder: Path) -> tuple[Plugin, Path]:
    """The plugin that the case in `folder` tests unless it names another, and the folder of evals that it is in."""
    above = [Plugin(path) for path in folder.parents]
    for plugin in above:
        with suppress(InputError):  # A broken manifest far above is not this case's concern.
            if folder.is_relative_to(plugin.evals):
                owner = next(
                    (each for each in above if each.path.is_relative_to(plugin.path) and each.manifest),
                    plugin,
                )
                return owner, plugin.evals
    return next(
        (each for each in above if (each.path / MANIFEST_FOLDER).is_dir()), Plugin(folder.parent)
    ), folder.parent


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
