"""Pairs a folder of evals with its skill, which may be above it, beside it or in another tree."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.native import aliases
from skill_eval.loading.native.aliases import DATA_SUFFIXES, EVAL_FILE
from skill_eval.loading.reading import Diagnostics, Node, mentions, read_text
from skill_eval.loading.skill import declared_name, skill_file

EVAL_FOLDERS = ("evals", "eval", "evaluations", "tests", "test")
_SHELVES = ("skills", ".claude/skills", ".agents/skills", ".cursor/skills", "skill")
_SKILL_NAME = re.compile(r"""(?m)(?:"skill_name"|^ {0,4}"skill"|^skill(?:_name)?)\s*:[ \t]*["']?([\w.:-]+)""")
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


def wanted_name(paths: Sequence[Path]) -> str | None:
    """The skill that the files say they test."""
    for path in paths:
        if EVAL_FILE.fullmatch(path.name) or len(paths) == 1:
            with contextlib.suppress(InputError):
                if match := _SKILL_NAME.search(read_text(path)):
                    return _bare(match[1])
    return None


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
    name = _bare(name)
    return (named(name, near) or _declaring(name, near)) if _is_plain(name) else None


def is_called(skill: Path | None, name: str) -> bool:
    name = _bare(name)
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


def evals_apart(skill: Path) -> Path | None:
    """The folder elsewhere in the repository that holds this skill's evals."""
    for base in surroundings(skill.parent):
        shelves = [base / "evals"]
        if (base / "skills").is_dir():
            shelves += sorted(each / "evals" for each in base.glob("*/") if not skill_file(each))
        for shelf in filter(os.path.isdir, shelves):
            if (shelf / skill.name).is_dir() and named(skill.name, shelf / skill.name) == skill:
                return None if shelf / skill.name == skill else shelf / skill.name
            if shelf.parent == base and _belongs_to(shelf, skill):
                return shelf
    return None


def is_about(file: Path, skill: Path) -> bool:
    """Whether a file that several skills share may hold a case of this one."""
    name = re.escape(skill.name.encode(errors="replace"))
    named_in = rb"""(skills?|skill_name|expect|expected)\W+([\w-]+:)?%b(?![\w-])|["\s]%b"?\s*:""" % (
        name,
        name,
    )
    return file.name.partition(".")[0] == skill.name or mentions(file, re.compile(named_in))


def is_content_of_a_skill(folder: Path) -> bool:
    """An `evals.json` in a skill's `assets/` is a template that the skill hands out."""
    return folder.name not in EVAL_FOLDERS and any(map(skill_file, folder.parents[:2]))


def _belongs_to(shelf: Path, skill: Path) -> bool:
    files = sorted(path for path in shelf.glob("*") if EVAL_FILE.fullmatch(path.name))
    return skill_of(shelf, wanted_name(files)) == skill or any(
        is_about(path, skill) for path in shelf.glob("*") if path.suffix in DATA_SUFFIXES
    )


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


def _bare(name: str) -> str:
    """`/guide` and `plugin:guide` are `guide`."""
    return name.strip().lstrip("/").rpartition(":")[2]


def _is_plain(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]{0,99}", name) is not None


_EXPECTING = ("expected_skill", "expect_skill", "expect", "expected")


class Owners:
    def __init__(self, folder: Path, usual: Path | None) -> None:
        """`usual` is the skill that `folder` as a whole goes with."""
        self.usual = usual
        self._takes_hints = not usual or (folder.name in EVAL_FOLDERS and usual not in folder.parents)
        """In a folder that is one skill's own, a name may be stale, or be a topic that another skill shares."""
        self._find = cache(partial(find, near=folder))
        self._is_usual = cache(partial(is_called, usual))

    def of_file(self, path: Path, hints: Sequence[str] = ()) -> Path | None:
        if not self._takes_hints:
            return self.usual
        hinted = next(filter(None, map(self._skill, hints)), None)
        return hinted or named(path.name.partition(".")[0], path.parent) or self.usual

    def of_case(self, case: Node, headings: Sequence[str], log: Diagnostics) -> Path | None:
        stated = next(_stated(case), None)
        if stated and (found := self._skill(str(stated.value))):
            return found
        expected = [] if self.usual else [case.mapping[key] for key in _EXPECTING if key in case.mapping]
        hints = (*headings, *(str(node.value) for node in expected if node.is_scalar))
        skill = self.of_file(case.document.path, hints)
        if stated and skill:
            log.warn(stated, f'no skill "{stated.value}" is near, so {skill.name} is tested. Mend the name.')
        elif stated:
            log.error(
                stated, f'no skill "{stated.value}" is near. Put the case in the evals folder of the skill.'
            )
        return skill

    def _skill(self, name: str) -> Path | None:
        return self.usual if self._is_usual(name) else self._find(name)


def _stated(case: Node) -> Iterator[Node]:
    for key, node in case.mapping.items():
        if aliases.case_field(key) in ("skill", "skills") and len(node.entries) == 1:
            yield from (name for name in node.entries if name.is_scalar and name.value)
