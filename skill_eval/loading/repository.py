"""Which files around a skill a trial may be given."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from skill_eval.loading.file_names import CONFIG_FILES, EVAL_FILE
from skill_eval.loading.skill import skill_file
from skill_eval.system import git

CACHES = frozenset({".git", ".skill-eval", ".venv", "node_modules", "__pycache__", ".DS_Store"})
_SECRETS = re.compile(
    r"\.env(\.(?!example|sample|template).*)?|\.(credentials\.json|netrc|npmrc|pypirc|ssh|aws)"
)


class Repository:
    def __init__(self, top: Path | None) -> None:
        """`top` is None outside git, where nothing tells how far a project reaches."""
        self.top = top

    def why_withheld(self, path: Path, skill: Path, private: Collection[Path]) -> str | None:
        """Completes "it ...", for a file that the skill in the folder `skill` cannot have."""
        for each in dict.fromkeys((path, Path(os.path.realpath(path)))):
            if self.top and not each.is_relative_to(self.top):
                return "is outside the repository"
            # The folders above the skill say nothing about the file: they may well be called evals.
            for part in (each, *each.parents):
                if skill.is_relative_to(part):
                    break
                if reason := self._why_part_is_withheld(part, private):
                    return reason
        return None

    def files_in(
        self, path: Path, skill: Path, private: Collection[Path], *, include_skills: bool
    ) -> list[Path]:
        """The fewest paths that cover what a trial may have of `path`, with or without other skills' folders."""
        if path.name in CACHES or path == skill or self.why_withheld(path, skill, private):
            return []
        if not path.is_dir():
            return [path] if path.exists() else []
        if not include_skills and skill_file(path):
            return []
        if path.is_symlink():
            return [] if skill.is_relative_to(path.resolve()) else [path]
        children = [child for child in sorted(path.iterdir()) if child.name not in CACHES]
        found: list[Path] = []
        for child in children:
            found += self.files_in(child, skill, private, include_skills=include_skills)
        holds_packages = any((path / name).exists() for name in ("node_modules", ".venv"))
        if found and found == children and not holds_packages:
            return [path]
        return found

    def _why_part_is_withheld(self, path: Path, private: Collection[Path]) -> str | None:
        if path in private or path.name in ("evals", *CONFIG_FILES) or EVAL_FILE.fullmatch(path.name):
            return "is part of the evals"
        if os.path.isfile(path / "run.json") and os.path.isdir(path / "trials"):  # noqa: PTH112, PTH113
            return "holds the results of a run"
        if _SECRETS.fullmatch(path.name) or path.name == ".git":
            return "may hold secrets"
        if path in self._ignored:
            return "is ignored by git"
        return None

    @cached_property
    def _ignored(self) -> frozenset[Path]:
        if not (self.top and (self.top / ".git").exists()):
            return frozenset()
        try:
            return frozenset(self.top / name for name in git.ignored(self.top))
        except git.GitError:
            return frozenset()


def walk_files(folder: Path) -> Iterator[Path]:
    """The files of a skill or of a shared folder, without evals and caches."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in CACHES and name != "evals")
        yield from (Path(parent, name) for name in sorted(files) if not EVAL_FILE.fullmatch(name))
