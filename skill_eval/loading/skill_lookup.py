"""Pairs a folder of evals with its skill, which may be above it, beside it or in another tree."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.skill import declared_name, skill_file

EVAL_FOLDERS = ("evals", "eval", "evaluations", "tests", "test")
_SHELVES = ("skills", ".claude/skills", ".agents/skills", ".cursor/skills", "skill")
_LEVELS = 4


def surroundings(folder: Path) -> Iterator[Path]:
    """`folder` and the few above it, up to the repository's root. Home is not among them: its skills are copies."""
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib raises where there is no home)
    for each in (folder, *folder.parents[:-1][:_LEVELS]):
        if str(each) == home and each != folder:
            return
        yield each
        if (each / ".git").exists():
            return


def skill_of(folder: Path, wanted: str | None) -> Path | None:
    if own := next((each for each in (folder, folder.parent) if skill_file(each)), None):
        return own
    for name in (wanted, None if folder.name in EVAL_FOLDERS else folder.name):
        if name and (found := find(name, folder)):
            return found
    if above := next((each for each in surroundings(folder) if skill_file(each)), None):
        return above
    beside = _shelved(folder.parent) or [each for each in folder.parent.glob("*/") if skill_file(each)]
    return beside[0] if len(beside) == 1 and folder.name in EVAL_FOLDERS else None


def find(name: str, near: Path) -> Path | None:
    """The nearest skill that goes by this name, as a folder or in its frontmatter."""
    name = bare_name(name)
    return (named(name, near) or _declaring(name, near)) if _is_plain(name) else None


def is_called(skill: Path | None, name: str) -> bool:
    name = bare_name(name)
    return skill is not None and (name == skill.name or name == declared_name(skill))


def named(name: str, near: Path) -> Path | None:
    """The nearest skill whose folder has this name."""
    for base in surroundings(near.parent):
        direct = (base / shelf / name for shelf in (*_SHELVES, "."))
        grouped = (
            (*base.glob(f"skills/*/{name}"), *base.glob(f"plugins/*/skills/{name}"))
            if _is_plain(name)
            else ()
        )
        if found := next((each for each in (*direct, *sorted(grouped)) if skill_file(each)), None):
            return found
    return None


def _declaring(name: str, near: Path) -> Path | None:
    for base in surroundings(near.parent):
        for skill in _shelved(base):
            with contextlib.suppress(InputError):
                if declared_name(skill) == name:
                    return skill
    return None


def _shelved(base: Path) -> list[Path]:
    """The skills on the first shelf that has any. Other shelves often hold links to them."""
    shelves = ([each for each in sorted((base / shelf).glob("*/")) if skill_file(each)] for shelf in _SHELVES)
    return next(filter(None, shelves), [base / "skill"] if skill_file(base / "skill") else [])


def bare_name(name: str) -> str:
    """`/guide` and `plugin:guide` are `guide`."""
    return name.strip().lstrip("/").rpartition(":")[2]


def _is_plain(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]{0,99}", name) is not None
