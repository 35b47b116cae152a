"""What the formats of other tools have in common."""

import re
from collections.abc import Iterable
from pathlib import Path

from skill_eval.domain.problems import Problem
from skill_eval.domain.suite import Case
from skill_eval.domain.tool_rules import split_rule
from skill_eval.formats.reading import Node, read, source
from skill_eval.formats.reading.read import Reader

FILE_TOOLS = ("Read", "Glob", "Grep", "Write", "Edit", "MultiEdit", "NotebookEdit")
_SNIFFED_BYTES = 1_000_000


def mentions(path: Path, pattern: re.Pattern[str]) -> bool:
    """Tells whose a file is by its keys, so that one in a bad syntax or encoding is reported and not passed over."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_SNIFFED_BYTES)
    except OSError:
        return False
    # Without its zero bytes and its mark, a key in UTF-16 reads as it does in UTF-8.
    return pattern.search(head.replace(b"\0", b"").decode("ascii", "ignore")) is not None


def filled(node: Node) -> str:
    """Text that is not empty, with the white space around it kept."""
    if text := read.text(node):
        return text
    raise read.wrong(node, "some text")


def some(read_one: Reader[str]) -> Reader[tuple[str, ...]]:
    """A list with at least one entry, since an empty one would ask nothing of the agent."""

    def read_all(node: Node) -> tuple[str, ...]:
        if entries := read.each(read_one)(node):
            return entries
        raise node.error(f'"{node.key}" is an empty list, so it asks for nothing. Add an entry.')

    return read_all


def unreadable(name: str, path: Path, problems: tuple[Problem, ...]) -> Case:
    """Stands for a case whose file cannot be parsed, so that the others still load."""
    return Case(id=name, name=name, source=source(path), prompt="", expect_skill=None, problems=problems)


def grants_among(rules: Iterable[str]) -> tuple[str, ...] | None:
    """The rules to grant as they stand. A bare file tool or `Bash` would reach beyond the workspace.

    `acceptEdits` covers the first, and `wants_shell` the second.
    """
    unbounded = {(name, None) for name in (*FILE_TOOLS, "Bash")}
    return tuple(rule for rule in rules if split_rule(rule) not in unbounded) or None
