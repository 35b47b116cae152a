"""`--base-ref`: exports the skill as it is at the merge base, and makes a variant of it."""

import tempfile
from pathlib import Path

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.loading.claude_plugin import ROOT_VARIABLE
from skill_eval.loading.repository import walk_files
from skill_eval.models.case import Variant
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.system import git, references
from skill_eval.workspace import copy
from skill_eval.workspace.install import contents_of


def merge_base(folder: Path, ref: str) -> str:
    if ref == "auto":
        raise InputError(
            "--base-ref: only the action knows what auto means. Name a ref, such as origin/main."
        )
    return git.merge_base(folder, ref)


class BaseCheckout:
    def __init__(
        self, suite: Suite, subject: Variant, ref: str, scratch: Path, packager: loading.Packager
    ) -> None:
        self._suite = suite
        self._subject = subject
        self._ref = ref
        self._packager = packager
        skill = subject.skill.path if subject.skill else None
        folders = [*filter(None, [skill, subject.overlay]), *(subject.agent_config.plugins or ())]
        self._exports = {folder: self._export(folder, scratch) for folder in folders}
        """Each folder under test at the merge base. None for one that did not exist there."""
        export = self._exports[skill] if skill else None
        if not (subject.skill and skill and export):
            return
        if not loading.skill_file(export):
            self._exports[skill] = None
        elif self._needs_surroundings(subject.skill, export):
            self._exports = {folder: self._export_in_place(folder, scratch) for folder in folders}

    @property
    def private(self) -> tuple[Path, ...]:
        """The suite's private paths, and the same paths in the exports."""
        paths = list(self._suite.private)
        for folder, export in self._exports.items():
            for path in self._suite.private:
                if export and path.is_relative_to(folder):
                    paths.append(export / path.relative_to(folder))
        return tuple(paths)

    @property
    def reason_not_to_compare(self) -> str | None:
        name = self._suite.name
        if not self._exports:
            return f"{name} installs no skill, so it is not compared with {self._ref}."
        if None in self._exports.values():
            return f"{name} is new since {self._ref}, so it is not compared with it."
        private = copy.private_paths(self._suite.model_copy(update={"private": self.private}))
        at_base = self.variant_at_base(self._subject)
        if self._contents(self._subject, private) == self._contents(at_base, private):
            return f"{name} is unchanged since {self._ref}, so it is not compared with it."
        return None

    def variant_at_base(self, variant: Variant) -> Variant:
        skill = variant.skill
        if skill and skill.path and (at_base := self._exports.get(skill.path)):
            skill = loading.read_skill(at_base).model_copy(update={"name": skill.name})
        plugins = variant.agent_config.plugins and tuple(
            self._exports.get(plugin) or plugin for plugin in variant.agent_config.plugins
        )
        overlay = variant.overlay and self._exports.get(variant.overlay, variant.overlay)
        return variant.model_copy(update={"skill": skill, "plugins": plugins, "overlay": overlay})

    def _contents(self, variant: Variant, private: frozenset[Path]) -> list[object]:
        folders = [*filter(None, [variant.overlay]), *(variant.agent_config.plugins or ())]
        contents: list[object] = [copy.digest(folder, private) for folder in folders]
        if variant.skill:
            parts = {part for case in self._suite.cases for part in case.workspace.plugin_parts}
            contents.append(contents_of(self._packager.package(variant.skill, parts).skill, private))
        return contents

    def _needs_surroundings(self, skill: Skill, export: Path) -> bool:
        """Whether the skill uses, or used, files outside its own folder."""
        if self._packager.plugin_of(skill):
            return True
        for folder in filter(None, [skill.path, export]):
            for file in walk_files(folder):
                text = references.read_source(file)
                if ROOT_VARIABLE in text or any(references.find_upward(text)):
                    return True
        return False

    def _export(self, folder: Path, scratch: Path) -> Path | None:
        export = git.export(folder, merge_base(folder, self._ref), Path(tempfile.mkdtemp(dir=scratch)))
        if export:
            self._add_ignored(folder, export)
        return export

    def _export_in_place(self, folder: Path, scratch: Path) -> Path | None:
        """Inside an export of the whole repository, which all suites share."""
        commit, top = merge_base(folder, self._ref), git.repository_root(folder)
        assert top
        export = scratch / commit / top.name
        if not export.exists():
            git.export(top, commit, export)
        self._packager.add_export(export, top)
        at_base = export / folder.resolve().relative_to(top)
        if not at_base.exists():
            return None
        self._add_ignored(folder, at_base)
        return at_base

    def _add_ignored(self, folder: Path, export: Path) -> None:
        """What git ignores, such as installed packages, belongs to neither commit. Both sides get today's."""
        if ignored := git.ignored(folder):
            for name, source in copy.list_entries(folder, copy.private_paths(self._suite), fixture=False):
                if source.is_file() and not ignored.isdisjoint((name, *name.parents)):
                    copy.copy(source, export / name)
