"""Where a suite keeps its files, and how they are recognized."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.format import Folder
from skill_eval.models.document import absolute
from skill_eval.system.environment import home_of

_MANIFEST_NAMES = ("eval.yaml", "eval.yml")
_MANIFEST_MARK = re.compile(rb"SkillEvalManifest|comet\.eval/")
_TASK_KEYS = re.compile(rb"\b(?:default_treatments|test_scripts|target_artifacts)\b")


def find_manifest(folder: Folder) -> Path | None:
    """It is found from the skill's folder too, so that its tasks are not taken for a suite of their own."""
    paths = [folder.path / name for name in folder.files if name in _MANIFEST_NAMES or name == folder.chosen]
    if "comet" in folder.folders:
        paths += [folder.path / "comet" / name for name in _MANIFEST_NAMES]
    for path in paths:
        if path.suffix in (".yaml", ".yml") and mentions(path, _MANIFEST_MARK):
            return path
    return None


def is_task(folder: Path) -> bool:
    """Other tools have a `task.toml` too. A task that lacks its `instruction.md` is recognized by its keys."""
    config = folder / "task.toml"
    has_both = os.path.isfile(config) and os.path.isfile(folder / "instruction.md")  # noqa: PTH113 (never raises)
    return has_both or mentions(config, _TASK_KEYS)


def list_task_folders(parent: Path) -> list[Path]:
    return [folder for folder in sorted(parent.glob("[!.]*")) if is_task(folder)]


@dataclass(frozen=True)
class Layout:
    root: Path
    tasks: Path
    treatments: Path
    skills: Path
    environ: Mapping[str, str]

    @classmethod
    def at(cls, root: Path, environ: Mapping[str, str]) -> Self:
        """The suite in `root`. Comet's variables can move each of its folders."""

        def choose(variable: str, default: Path) -> Path:
            return absolute(Path(environ[variable])) if environ.get(variable) else default

        root = choose("BENCH_SUITE_ROOT", root)
        return cls(
            root=root,
            tasks=choose("BENCH_TASKS_DIR", root / "tasks"),
            treatments=choose("BENCH_TREATMENTS_DIR", root / "treatments"),
            skills=choose("BENCH_SKILLS_DIR", root / "skills"),
            environ=environ,
        )

    @classmethod
    def around(cls, tasks: Path, environ: Mapping[str, str]) -> Self:
        """The suite to which this folder of tasks belongs."""
        is_nested = tasks.name == "tasks" or (tasks.parent / "treatments").is_dir()
        root = tasks.parent if is_nested else tasks
        return replace(cls.at(root, environ), tasks=tasks)

    @property
    def index(self) -> Path:
        return self.tasks / "index.yaml"

    def locate(self, name: str) -> Path | None:
        """Look in the current folder, then in the folder above the suite's root, then in that root."""
        home = home_of(self.environ)
        if home and name.startswith("~/"):
            name = str(home / name[2:])
        for base in (Path.cwd(), self.root.parent, self.root):
            path = absolute(base / name)
            if os.path.exists(path):  # noqa: PTH110 (never raises)
                return path
        return None
