"""The subject as it is at the merge base."""

import tempfile
from pathlib import Path

from skill_eval import formats
from skill_eval.domain.suite import Suite, Variant
from skill_eval.errors import InputError
from skill_eval.running import sources
from skill_eval.system import git


class Base:
    def __init__(self, suite: Suite, subject: Variant, ref: str, scratch: Path) -> None:
        self._suite = suite
        self._ref = ref
        skill = subject.skill.path if subject.skill else None
        folders = [*filter(None, [skill, subject.overlay]), *(subject.plugins or ())]
        self._then = {folder: self._export(folder, scratch) for folder in folders}
        if skill and (then := self._then[skill]) and not formats.skill_file(then):
            self._then[skill] = None

    @property
    def private(self) -> tuple[Path, ...]:
        """The suite's private paths, and their twins in the export."""
        twins = (
            then / path.relative_to(now)
            for now, then in self._then.items()
            for path in self._suite.private
            if then and path.is_relative_to(now)
        )
        return (*self._suite.private, *twins)

    @property
    def reason_not_to_compare(self) -> str | None:
        name = self._suite.name
        if not self._then:
            return f"{name} installs no skill, so it is not compared with {self._ref}."
        if None in self._then.values():
            return f"{name} is new since {self._ref}, so it is not compared with it."
        private = sources.private_paths(self._suite.model_copy(update={"private": self.private}))
        if all(
            sources.digest(now, private) == sources.digest(then, private)
            for now, then in self._then.items()
            if then
        ):
            return f"{name} is unchanged since {self._ref}, so it is not compared with it."
        return None

    def rewound(self, variant: Variant) -> Variant:
        skill = variant.skill
        if skill and skill.path and (then := self._then.get(skill.path)):
            skill = formats.read_skill(then).model_copy(update={"name": skill.name})
        plugins = variant.plugins and tuple(self._then.get(plugin) or plugin for plugin in variant.plugins)
        overlay = variant.overlay and self._then.get(variant.overlay, variant.overlay)
        return variant.model_copy(update={"skill": skill, "plugins": plugins, "overlay": overlay})

    def _export(self, folder: Path, scratch: Path) -> Path | None:
        if self._ref == "auto":
            raise InputError(
                "--base-ref: only the action knows what auto means. Name a ref, such as origin/main."
            )
        export = git.export(folder, git.merge_base(folder, self._ref), Path(tempfile.mkdtemp(dir=scratch)))
        # What git ignores, such as installed packages, belongs to neither commit. Both sides get today's.
        if export and (ignored := git.ignored(folder)):
            for name, source in sources.listing(folder, sources.private_paths(self._suite), fixture=False):
                if source.is_file() and not ignored.isdisjoint((name, *name.parents)):
                    sources.copy(source, export / name)
        return export
