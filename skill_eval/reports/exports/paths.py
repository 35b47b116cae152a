"""Safe places for exported files."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from skill_eval.errors import SkillEvalError

_OPENING_LENGTH = 2000
_TITLE_AND_PROVENANCE = re.compile(r"# .*\n\n(.* · )?\S+ of \S+ cases? · skill-eval")


def file_names(labels: Iterable[str]) -> dict[str, str]:
    """A name for each label that is safe in a path and unique, also where the file system ignores case."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for label in labels:
        plain = re.sub(r"[^\w.-]+", "-", label).encode()[:120].decode(errors="ignore").strip(".") or "-"
        names[label] = next(name for name in numbered(plain, "-") if name.lower() not in taken)
        taken.add(names[label].lower())
    return names


def numbered(name: str, separator: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{separator}{number}" for number in itertools.count(2))


def refuse_links(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_symlink():
            raise SkillEvalError(
                f"{path}: this is a link, and an export follows none. Remove it and export again."
            )


def refuse_foreign(paths: Iterable[Path], is_exported: Callable[[Path], bool]) -> None:
    for path in paths:
        refuse_links([path])
        if os.path.lexists(path) and not is_exported(path):
            raise SkillEvalError(
                f"{path}: it was not written by skill-eval, and the export would write over it. "
                "Move it away, or leave out --export."
            )


def has_provenance(path: Path) -> bool:
    """Whether it opens as an exported report does: a title, then the line that names skill-eval."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _TITLE_AND_PROVENANCE.match(file.read(_OPENING_LENGTH)) is not None
