"""Which skill each case is for, since one folder or one file may hold the cases of several."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from skill_eval.formats.native import aliases, owner
from skill_eval.formats.reading import Log, Node

_EXPECTING = ("expected_skill", "expect_skill", "expect", "expected")


class Owners:
    def __init__(self, folder: Path, usual: Path | None) -> None:
        """`usual` is the skill that `folder` as a whole goes with."""
        self.usual = usual
        self._takes_hints = not usual or (folder.name in owner.EVAL_FOLDERS and usual not in folder.parents)
        """In a folder that is one skill's own, a name may be stale, or be a topic that another skill shares."""
        self._find = cache(partial(owner.find, near=folder))
        self._is_usual = cache(partial(owner.is_called, usual))

    def of_file(self, path: Path, hints: Sequence[str] = ()) -> Path | None:
        if not self._takes_hints:
            return self.usual
        hinted = next(filter(None, map(self._skill, hints)), None)
        return hinted or owner.named(path.name.partition(".")[0], path.parent) or self.usual

    def of_case(self, case: Node, headings: Sequence[str], log: Log) -> Path | None:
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
