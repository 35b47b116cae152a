"""What a node means to the field that asks. Each reader raises `InputError` at the node's line."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

from skill_eval.errors import InputError
from skill_eval.models import fields
from skill_eval.models.base import Problem
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical

T = TypeVar("T")
Word = TypeVar("Word", bound=str)
Reader = Callable[[Node], T]

FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
_RANGES = re.compile(r"[\W_]*(?:[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9])+[\W_]*")


def wrong(node: Node, wanted: str) -> InputError:
    if isinstance(node.value, str):
        found = f'"{node.value[:60]}"' if node.value.strip() else "empty"
    else:
        found = "a list" if isinstance(node.value, list) else "a mapping"
    subject = f'"{node.key}"' if node.key else "this"
    return node.error(f"{subject} is {found}. Write {wanted}.")


def text(node: Node) -> str:
    """Any text, as typed: `no` and `1.10` too."""
    if isinstance(node.value, str):
        return node.value
    if node.typed is None:
        raise wrong(node, "text, in quotes if it holds a colon or starts with a bracket")
    return node.typed


def words(node: Node) -> str:
    """Text that is not blank, without the white space around it."""
    if found := text(node).strip():
        return found
    raise wrong(node, "some text, or remove it")


def literal(node: Node) -> str:
    """Text to look for, with the white space around it kept."""
    if found := text(node):
        return found
    raise wrong(node, 'the text to look for, in quotes if it starts with "#"')


def prompt(node: Node) -> str:
    if found := text(node).strip():
        return found
    raise node.error(
        f'"{node.key}" is empty, and an agent cannot start with no prompt. Write what the user types.'
    )


def flag(node: Node) -> bool:
    found = FLAGS.get(node.value.strip().lower()) if isinstance(node.value, str) else None
    if found is None:
        raise wrong(node, "true or false")
    return found


def _number(node: Node) -> float:
    try:
        return float(node.value) if isinstance(node.value, str) else math.nan
    except ValueError:
        return math.nan


def number(node: Node) -> float:
    """A number from 0."""
    if 0 <= (found := _number(node)) < 1e15:
        return found
    raise wrong(node, "a number from 0, such as 2 or 0.5")


def integer(least: int = 0, most: int | None = None) -> Reader[int]:
    def read(node: Node) -> int:
        found = _number(node)
        if found.is_integer() and least <= found <= (2**53 if most is None else most):
            return int(found)
        raise wrong(node, f"a whole number from {least}" + ("" if most is None else f" to {most}"))

    return read


def choice(*options: Word) -> Reader[Word]:
    def read(node: Node) -> Word:
        given = canonical(node.value) if isinstance(node.value, str) else ""
        for option in options:
            if canonical(option).replace("_", "") == given.replace("_", ""):
                return option
        raise wrong(node, f"one of: {', '.join(options)}")

    return read


def parsed(parse: Callable[[Any], T]) -> Reader[T]:
    """A reader from a function, such as those in `domain.values`, that takes text or a list of texts."""

    def read(node: Node) -> T:
        try:
            return parse([text(each) for each in node.value] if isinstance(node.value, list) else text(node))
        except ValueError as error:
            raise node.error(f'"{node.key}": {error}.') from None

    return read


def each(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """A list, or one value in its place. Every bad entry is reported."""

    def read_all(node: Node) -> tuple[T, ...]:
        found: list[T] = []
        problems: list[Problem] = []
        for entry in node.entries:
            try:
                found.append(read(entry))
            except InputError as error:
                problems.extend(error.problems)
        if problems:
            raise InputError(*problems)
        return tuple(found)

    return read_all


def some(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """A list that is not empty, for a test that would otherwise look for nothing."""

    def read_some(node: Node) -> tuple[T, ...]:
        if not node.entries:
            raise node.error(f'"{node.key}" is an empty list, so it cannot fail. Fill it, or remove it.')
        return each(read)(node)

    return read_some


def named(read: Reader[T]) -> Reader[dict[str, T]]:
    """A mapping whose keys are the author's own, such as `env`."""

    def read_all(node: Node) -> dict[str, T]:
        if not isinstance(node.value, dict):
            raise wrong(node, "a mapping of names to values")
        return {key: read(value) for key, value in node.value.items()}

    return read_all


def checked_pattern(node: Node, expression: str) -> str:
    """`expression`, which came from `node`, once it is known to compile."""
    import regex

    try:
        regex.compile(expression)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        mend = "Mend it, or put a backslash before a sign that is meant literally."
        raise node.error(f"/{expression[:80]}/ is not a regular expression: {error}. {mend}") from None
    return expression


def pattern(node: Node) -> str:
    """A regular expression in the syntax of the `regex` package."""
    if not (expression := _character_class(node) or text(node)):
        raise wrong(node, "a regular expression")
    return checked_pattern(node, expression)


def patterns(node: Node) -> tuple[str, ...]:
    return (pattern(node),) if _character_class(node) else some(pattern)(node)


def _character_class(node: Node) -> str | None:
    """`[0-9]` with no quotes is a list to YAML, and a pattern to its author."""
    entries = node.value if isinstance(node.value, list) else []
    parts = [each.value for each in entries if each.bare and each.line == node.line]
    is_class = len(parts) == len(entries) and any(_RANGES.fullmatch(str(part)) for part in parts)
    return f"[{','.join(map(str, parts))}]" if is_class else None


def url(node: Node) -> str:
    if re.match(r"(?i)https?://[^/\s:]", address := words(node)):
        return address
    raise wrong(node, "an address such as http://localhost:8080/health")


def env(node: Node) -> dict[str, str]:
    variables = named(text)(node)
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise node.mapping[name].error(f'"{name}" cannot be an environment variable. Write NAME: value.')
    return variables


def tool_rules(node: Node) -> tuple[str, ...]:
    """YAML cuts `[Bash(a, b)]` at the comma, so a list is joined before it is split."""
    return parsed(lambda _: fields.split_tool_rules(", ".join(texts(node))))(node)


texts = each(text)
literals = some(literal)
duration = parsed(fields.parse_duration)
share = parsed(fields.parse_share)
dollars = parsed(fields.parse_dollars)
labels = parsed(fields.split_list)
names = parsed(fields.split_names)
