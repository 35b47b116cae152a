"""Pairs a folder of evals with its skill, which may be above it, beside it or in another tree."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.skill import declared_name, skill_file

SUITE_FOLDERS = ("evals", "eval", "evaluations", "evaluation")
EVAL_FOLDERS = (*SUITE_FOLDERS, "tests", "test")
_SKILLS_FOLDERS = ("skills", ".claude/skills", ".agents/skills", ".cursor/skills", "skill")
_MAX_LEVELS_UP = 4
_KIND_OF_FILE = re.compile(r"([_-](evals?|triggers?|cases|tests|prompts|queries))+$")


def surroundings(folder: Path) -> Iterator[Path]:
    """`folder` and the few above it, up to the repository's root. Home is not among them: its skills are copies."""
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib raises where there is no home)
    for each in (folder, *folder.parents[:-1][:_MAX_LEVELS_UP]):
        if str(each) == home and each != folder:
            return
        yield each
        if (each / ".git").exists():
            return


def skill_of(folder: Path, declared: str | None) -> Path | None:
    """The skill that a folder of evals tests. `declared` is the name that its files give, if any."""
    for each in (folder, folder.parent):
        if skill_file(each):
            return each
    for name in (declared, None if folder.name in EVAL_FOLDERS else folder.name):
        if name and (found := find(name, folder)):
            return found
    for each in surroundings(folder):
        if skill_file(each):
            return each
    beside = skills_beside(folder) if folder.name in EVAL_FOLDERS else []
    return beside[0] if len(beside) == 1 else None


def skills_beside(folder: Path) -> list[Path]:
    return _skills_under(folder.parent) or sorted(filter(skill_file, folder.parent.glob("*/")))


def of_file_name(path: Path) -> Path | None:
    """The skill that a file such as `guide.json` or `guide-triggers.json` is named after."""
    stem = path.name.partition(".")[0]
    for name in dict.fromkeys([stem, _KIND_OF_FILE.sub("", stem)]):
        if name and (skill := named(name, path.parent)):
            return skill
    return None


def likely_skills(path: Path) -> list[Path]:
    """The skill that a file which is not read is about, going by its name and place. One or none."""
    folder = path.parent
    evals = next((each for each in path.parents[:3] if each.name in EVAL_FOLDERS), folder / "evals")
    skill = of_file_name(path) or skill_of(folder, None) or skill_of(evals, None)
    return [skill] if skill else []


def is_skill_content(folder: Path) -> bool:
    """An `evals.json` in a skill's `assets/` is a template that the skill hands out."""
    return folder.name not in EVAL_FOLDERS and any(map(skill_file, folder.parents[:2]))


def find(name: str, near: Path) -> Path | None:
    """The nearest skill that goes by this name, as a folder or in its frontmatter."""
    name = bare_name(name)
    if not _is_plain_name(name):
        return None
    return named(name, near) or _find_by_declared_name(name, near)


def is_called(skill: Path | None, name: str) -> bool:
    name = bare_name(name)
    return skill is not None and (name == skill.name or name == declared_name(skill))


def named(name: str, near: Path) -> Path | None:
    """The nearest skill whose folder has this name."""
    for base in surroundings(near.parent):
        candidates = [base / folder / name for folder in (*_SKILLS_FOLDERS, ".")]
        if _is_plain_name(name):  # Any other could act as a glob.
            candidates += sorted([*base.glob(f"skills/*/{name}"), *base.glob(f"plugins/*/skills/{name}")])
        for candidate in candidates:
            if skill_file(candidate):
                return candidate
    return None


def _find_by_declared_name(name: str, near: Path) -> Path | None:
    for base in surroundings(near.parent):
        for skill in _skills_under(base):
            with contextlib.suppress(InputError):
                if declared_name(skill) == name:
                    return skill
    return None


def _skills_under(base: Path) -> list[Path]:
    """The skills in the first skills folder that has any. The other folders often hold links to them."""
    for folder in _SKILLS_FOLDERS:
        if skills := [each for each in sorted((base / folder).glob("*/")) if skill_file(each)]:
            return skills
    return [base / "skill"] if skill_file(base / "skill") else []


def bare_name(name: str) -> str:
    """`/guide` and `plugin:guide` are `guide`."""
    return name.strip().lstrip("/").rpartition(":")[2]


def _is_plain_name(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]{0,99}", name) is not None
