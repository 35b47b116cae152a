"""Where a suite keeps its parts."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skill_eval.loading.reading import absolute, mentions
from skill_eval.system.environment import home_of

_TASK_KEYS = re.compile(rb"\b(?:default_treatments|test_scripts|target_artifacts)\b")


def is_task(folder: Path) -> bool:
    """Other tools have a `task.toml` too. One that has lost its `instruction.md` is known by its keys."""
    config = folder / "task.toml"
    has_both = os.path.isfile(config) and os.path.isfile(folder / "instruction.md")  # noqa: PTH113 (never raises)
    return has_both or mentions(config, _TASK_KEYS)


def task_folders(holder: Path) -> list[Path]:
    return [folder for folder in sorted(holder.glob("[!.]*")) if is_task(folder)]


@dataclass(frozen=True)
class Layout:
    root: Path
    tasks: Path
    treatments: Path
    skills: Path
    environ: Mapping[str, str]

    @classmethod
    def at(cls, root: Path, environ: Mapping[str, str]) -> Self:
        def place(variable: str, default: Path) -> Path:
            return absolute(Path(environ[variable])) if environ.get(variable) else default

        root = place("BENCH_SUITE_ROOT", root)
        return cls(
            root=root,
            tasks=place("BENCH_TASKS_DIR", root / "tasks"),
            treatments=place("BENCH_TREATMENTS_DIR", root / "treatments"),
            skills=place("BENCH_SKILLS_DIR", root / "skills"),
            environ=environ,
        )

    @classmethod
    def around(cls, tasks: Path, environ: Mapping[str, str]) -> Self:
        """The suite to which this folder of tasks belongs."""
        is_nested = tasks.name == "tasks" or (tasks.parent / "treatments").is_dir()
        return replace(cls.at(tasks.parent if is_nested else tasks, environ), tasks=tasks)

    def locate(self, name: str) -> Path | None:
        """A path from the current folder, from the folder above the suite's root, or from that root."""
        if name.startswith("~/") and (home := home_of(self.environ)):
            name = str(home / name[2:])
        places = (absolute(base / name) for base in (Path.cwd(), self.root.parent, self.root))
        return next(filter(os.path.exists, places), None)
