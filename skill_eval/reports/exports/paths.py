"""Safe places for exported files."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skill_eval.errors import SkillEvalError


def file_names(labels: Iterable[str]) -> dict[str, str]:
    """A name for each label that is safe in a path and unique, also where the file system ignores case."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for label in labels:
        plain = re.sub(r"[^\w.-]+", "-", label).encode()[:120].decode(errors="ignore").strip(".") or "-"
        names[label] = next(name for name in numbered(plain, "-") if name.lower() not in taken)
        taken.add(names[label].lower())
    return names


def numbered(name: str, joint: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{joint}{number}" for number in itertools.count(2))


def refuse_links(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_symlink():
            raise SkillEvalError(
                f"{path}: this is a link, and an export follows none. Remove it and export again."
            )
