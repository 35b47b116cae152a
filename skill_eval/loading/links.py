"""Follows a skill's references to files outside its own folder."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from skill_eval.loading.claude_plugin import ROOT_VARIABLE
from skill_eval.loading.repository import Repository, walk_files
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem
from skill_eval.models.document import source
from skill_eval.system import references
from skill_eval.system.references import Reference

PROJECT_DOCS = re.compile(
    r"(?i)(readme|changelog|license|contributing|code_of_conduct|security|release.notes)\b.*"
)
"""Files about a repository. They link to everything, and an agent is not sent to them."""
_MAX_LEVELS_UP = 4
"""A trial's home is this far above an installed skill."""


class Links:
    """`paths` are the files and folders to install with the skill. `problems` name those that cannot be."""

    def __init__(
        self, skill: Path, plugin_root: Path | None, repository: Repository, private: Collection[Path]
    ) -> None:
        self._skill = skill
        self._plugin_root = plugin_root
        self._repository = repository
        self._private = private
        self._followed: set[Path] = set()
        self._pending: list[Path] = []
        self.paths: dict[Path, None] = {}
        self.missing: list[Path] = []
        """Paths that it refers to and that do not exist, perhaps because a change has just removed it."""
        self.problems: dict[Problem, None] = {}
        self.refers_outside = False
        """Whether it refers to anything outside its folder, even if only to a folder above it."""

    def follow(self, files: Iterable[Path]) -> None:
        self._pending += files
        while self._pending:
            file = self._pending.pop()
            if file not in self._followed:
                self._followed.add(file)
                self._follow_file(file)

    def own_files(self) -> Iterator[Path]:
        """The skill's files whose references are followed. A README counts only if SKILL.md names it."""
        main = skill_file(self._skill)
        instructions = references.read_source(main) if main else ""
        for file in walk_files(self._skill):
            if not PROJECT_DOCS.fullmatch(file.name) or file.name in instructions:
                yield file

    def _follow_file(self, file: Path) -> None:
        text = references.read_source(file)
        found = list(references.find_upward(text))
        if file.suffix == ".md" and not file.is_relative_to(self._skill):
            found += references.find_in_markdown(text)
        for reference in found:
            target = reference.resolve(file.parent)
            # A skill's documents often write a path from the skill's folder, wherever they are in it.
            if target is None and file.suffix == ".md" and file.is_relative_to(self._skill):
                target = reference.resolve(self._skill)
            if target:
                self._add(target, file, reference)
            else:
                self.missing.append(reference.first_guess(file.parent))
        for reference in references.find_after(ROOT_VARIABLE, text):
            self._add_from_plugin_root(file, reference)

    def _add_from_plugin_root(self, file: Path, reference: Reference) -> None:
        self.refers_outside = True
        is_instructions = file == skill_file(self._skill)
        if not self._plugin_root:
            if is_instructions:
                fix = "Put the skill in a plugin's skills folder, or use ${CLAUDE_SKILL_DIR}."
                self._warn(file, reference, f"${{{ROOT_VARIABLE}}} is not filled in outside a plugin. {fix}")
        elif target := reference.resolve(self._plugin_root):
            self._add(target, file, reference)
        else:
            self.missing.append(reference.first_guess(self._plugin_root))
            if is_instructions:
                name = Path(os.path.relpath(self.missing[-1], self._plugin_root)).as_posix()
                self._warn(file, reference, f'the plugin has no "{name}". Add the file, or fix the path.')

    def _add(self, target: Path, file: Path, reference: Reference) -> None:
        if target.is_relative_to(self._skill):
            if file.suffix == ".md" and target.is_relative_to(self._skill / "evals"):
                self._warn_withheld(target, file, reference, "is part of the evals")
            return
        self.refers_outside = True
        if self._skill.is_relative_to(target):
            return
        if reason := self._why_withheld(target):
            self._warn_withheld(target, file, reference, reason)
            return
        for path in (target, *self._imports_of(target)):
            for each in self._repository.files_in(path, self._skill, self._private, include_skills=True):
                if each not in self.paths:
                    self.paths[each] = None
                    files = walk_files(each) if each.is_dir() else [each]
                    self._pending += [file for file in files if not PROJECT_DOCS.fullmatch(file.name)]

    def _why_withheld(self, target: Path) -> str | None:
        if reason := self._repository.why_withheld(target, self._skill, self._private):
            return reason
        if self._plugin_root:
            return None
        steps = Path(os.path.relpath(target, self._skill)).parts
        if steps.count("..") > _MAX_LEVELS_UP:
            return f"is more than {_MAX_LEVELS_UP} folders above the skill"
        is_in_agents_folder = steps[:-1] == ("..", "..") or target.parent.name == ".claude"
        if is_in_agents_folder and re.fullmatch(r"settings(\.local)?\.json", target.name):
            return "would become the agent's own settings"
        return None

    def _imports_of(self, target: Path) -> list[Path]:
        """A script may import or read whatever lies beside it."""
        if not references.is_script(target):
            return []
        if not self._skill.is_relative_to(target.parent):
            return [target.parent]
        return [path for path in sorted(target.parent.iterdir()) if references.is_script(path)]

    def _warn_withheld(self, target: Path, file: Path, reference: Reference, reason: str) -> None:
        name = Path(os.path.relpath(target, file.parent)).as_posix()
        fix = "Move what the skill needs into its folder."
        self._warn(file, reference, f'"{name}" {reason}, so no trial gets it. {fix}')

    def _warn(self, file: Path, reference: Reference, message: str) -> None:
        problem = Problem(source=source(file, reference.line), message=message, severity="warning")
        self.problems[problem] = None
