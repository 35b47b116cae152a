"""Which skill a file or a case is about, where its place alone does not say."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.evals_json.spellings import case_field
from skill_eval.loading.documents.text import mentions, read_text
from skill_eval.loading.file_names import DATA_SUFFIXES, EVAL_FILE
from skill_eval.loading.skill import skill_file
from skill_eval.loading.skill_lookup import (
    EVAL_FOLDERS,
    bare_name,
    find,
    is_called,
    named,
    skill_of,
    surroundings,
)
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node

_SKILL_NAME = re.compile(r"""(?m)(?:"skill_name"|^ {0,4}"skill"|^skill(?:_name)?)\s*:[ \t]*["']?([\w.:-]+)""")
_EXPECTING = ("expected_skill", "expect_skill", "expect", "expected")


def wanted_name(paths: Sequence[Path]) -> str | None:
    """The skill that the files say they test."""
    for path in paths:
        if EVAL_FILE.fullmatch(path.name) or len(paths) == 1:
            with contextlib.suppress(InputError):
                if match := _SKILL_NAME.search(read_text(path)):
                    return bare_name(match[1])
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
            log.warn(stated, f'no skill "{stated.value}" is near, so {skill.name} is tested. Fix the name.')
        elif stated:
            log.error(
                stated, f'no skill "{stated.value}" is near. Put the case in the evals folder of the skill.'
            )
        return skill

    def _skill(self, name: str) -> Path | None:
        return self.usual if self._is_usual(name) else self._find(name)


def _stated(case: Node) -> Iterator[Node]:
    for key, node in case.mapping.items():
        if case_field(key) in ("skill", "skills") and len(node.entries) == 1:
            yield from (name for name in node.entries if name.is_scalar and name.value)
