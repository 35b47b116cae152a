"""Finds the files that a case names: fixtures, inputs and scripts."""

# os.path answers False where pathlib raises for an odd name.
# ruff: noqa: PTH110, PTH112

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

from skill_eval.loading.documents import read_tree
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.fixtures import find_fixture, refuse_links_out
from skill_eval.loading.native.scripts import missing_parts, script
from skill_eval.loading.skill import skill_file
from skill_eval.loading.skill_lookup import SUITE_FOLDERS, surroundings
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, absolute
from skill_eval.models.file_fields import Text, find_path, posix_path
from skill_eval.models.file_model import InFile
from skill_eval.models.script import Script
from skill_eval.models.workspace_config import WorkspaceContents
from skill_eval.system.files import is_inside


class _Task(WorkspaceContents):
    """What the agent is given to start with."""

    unknown_keys = "ignore"

    prompt: Annotated[Text, InFile.OR_FILE] = ""


@dataclass
class ParseContext:
    """Where one case or variant is written. Each method raises `InputError` at its node."""

    file: Path
    skill: Path | None
    log: Diagnostics = field(default_factory=Diagnostics)
    inputs: set[Path] = field(default_factory=set)
    """Gathers the files that it copies, runs or reads, which are then no case files themselves."""
    case: Node | None = None
    skill_first: bool = False
    """A file to copy is looked for in the skill's folder before this file's."""
    translate_assertions: Callable[[Node], Node] = lambda node: node
    """Puts a variant's assertions into the native spelling."""

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def _data_folders(self) -> list[Path]:
        """Those beside the file, and those of the folder of evals that it is in."""
        evals = [each for each in self.folder.parents[:3] if each.name in SUITE_FOLDERS][:1]
        return [folder / name for folder in (self.folder, *evals) for name in ("files", "fixtures")]

    def read_text(self, node: Node) -> str:
        return read_text(self._find_file(node))

    def read_tree(self, node: Node) -> Node:
        return read_tree(self._find_file(node))

    def find_fixture(self, node: Node) -> Path:
        bases = [self.folder, self.folder / "fixtures", *filter(None, [self.skill]), *self._data_folders]
        base = next((each for each in bases if os.path.isdir(each / posix_path(node))), self.folder)
        return find_fixture(node, base)

    def find_input(self, node: Node) -> Path:
        name = posix_path(node)
        near = [self.skill, self.folder] if self.skill_first else [self.folder, self.skill]
        bases = list(dict.fromkeys([*filter(None, near), *surroundings(self.folder)]))
        candidates = (base / name for base in (*bases, *self._data_folders))
        found = next((absolute(path) for path in candidates if os.path.exists(path)), None)
        if found is None:
            where = "beside this file, in the skill's folder or in a folder above"
            raise node.error(f'"{name}" is not {where}. Add it, or give its text as {{path, content}}.')
        if found.is_relative_to(bases[-1]) and not any(is_inside(found, base) for base in bases):
            raise node.error(f'"{name}" leads outside the repository. Put a copy beside this file.')
        if self.skill and found == skill_file(self.skill):
            self.log.warn(
                node, f'"{name}" is the skill itself, so a run without the skill reads it too. Remove it.'
            )
        self.inputs.add(found)
        return refuse_links_out(node, found) if found.is_dir() else found

    def read_script(self, node: Node) -> Script:
        found = script(node.words, self.folder, self._is_in_workspace)
        self.inputs.update(found.sources)
        for path in missing_parts(found.run, self.folder):
            self.log.warn(node, f'there is no "{path}" beside this file. Add it, or fix its name.')
        return found

    def _find_file(self, node: Node) -> Path:
        path = find_path(node, "file")
        self.inputs.add(path)
        return path

    def _is_in_workspace(self, path: str) -> bool:
        """A file that the prompt names is the agent's to write, even if a right answer lies beside the case."""
        task = self._task
        if task.fixture and os.path.lexists(task.fixture / path):
            return True
        if any(f"{path}/".startswith(f"{file.path}/") for file in task.files):
            return True
        return re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", task.prompt) is not None

    @cached_property
    def _task(self) -> _Task:
        """Parsed ahead of the case, whose own parsing reports the problems."""
        quiet = replace(self, log=Diagnostics())
        return (self.case and _Task.parse(self.case, quiet.log, quiet)) or _Task()
