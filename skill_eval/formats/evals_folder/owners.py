"""Which skill a file or a case is about, where its place alone does not say."""

import contextlib
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.evals_json.spellings import case_field
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.file_names import EVAL_FILE
from skill_eval.loading.skill_lookup import EVAL_FOLDERS, bare_name, find, is_called, of_file_name
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node

_SKILL_NAME = re.compile(r"""(?m)(?:"skill_name"|^ {0,4}"skill"|^skill(?:_name)?)\s*:[ \t]*["']?([\w.:-]+)""")
_EXPECTED_SKILL_KEYS = (
    "expected_skill",
    "expected_skills",
    "expect_skill",
    "expect",
    "expected",
    "forbidden_skills",
)


def declared_skill_name(paths: Sequence[Path]) -> str | None:
    """The skill that the files say they test."""
    for path in paths:
        if EVAL_FILE.fullmatch(path.name) or len(paths) == 1:
            with contextlib.suppress(InputError):
                if match := _SKILL_NAME.search(read_text(path)):
                    return bare_name(match[1])
    return None


class SkillResolver:
    """Finds the skill of each file and case in one folder of evals."""

    def __init__(self, folder: Path, default: Path | None) -> None:
        """`default` is the skill that `folder` as a whole goes with."""
        self.default = default
        self._uses_hints = not default or (folder.name in EVAL_FOLDERS and default not in folder.parents)
        """In a folder that is one skill's own, a name may be stale, or be a topic that another skill shares."""
        self._find = cache(partial(find, near=folder))
        self._of_file_name = cache(of_file_name)
        self._is_default = cache(partial(is_called, default))

    def of_file(self, path: Path, hints: Sequence[str] = ()) -> Path | None:
        if not self._uses_hints:
            return self.default
        for hint in hints:
            if skill := self._find_skill(hint):
                return skill
        return self._of_file_name(path) or self.default

    def of_case(self, case: Node, headings: Sequence[str], log: Diagnostics) -> Path | None:
        stated = _stated_skill(case)
        if stated and (found := self._find_skill(str(stated.value))):
            return found
        hints = list(headings)
        if not self.default:
            expected = [case.mapping[key] for key in _EXPECTED_SKILL_KEYS if key in case.mapping]
            hints += [name.text for node in expected for name in node.entries if name.is_scalar]
        skill = self.of_file(case.document.path, hints)
        if stated and skill:
            log.warn(stated, f'no skill "{stated.value}" is near, so {skill.name} is tested. Fix the name.')
        elif stated:
            log.error(
                stated, f'no skill "{stated.value}" is near. Put the case in the evals folder of the skill.'
            )
        return skill

    def _find_skill(self, name: str) -> Path | None:
        return self.default if self._is_default(name) else self._find(name)


def _stated_skill(case: Node) -> Node | None:
    """The value of the case's `skill` field, if it names exactly one."""
    for key, node in case.mapping.items():
        if case_field(key) in ("skill", "skills") and len(node.entries) == 1:
            name = node.entries[0]
            if name.is_scalar and name.value:
                return name
    return None
