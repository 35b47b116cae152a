"""The one tree that YAML, JSON and TOML are read into. Scalars stay text until a field says what they are."""

import math
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from skill_eval.errors import InputError
from skill_eval.models.base import Problem, Source
from skill_eval.models.spelling import canonical

MAX_DEPTH = 64
MAX_NODES = 500_000
TOO_DEEP = f"the data is nested more than {MAX_DEPTH} levels deep. Flatten it."
TOO_MANY = f"the file holds more than {MAX_NODES:,} values, aliases included. Split it, or use fewer aliases."

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def absolute(path: Path) -> Path:
    """Without `..`, and with links kept: a skill is named after the folder that the user sees."""
    if path.is_absolute() and ".." not in path.parts:
        return path
    return Path(os.path.abspath(path))  # noqa: PTH100


def shown(path: Path) -> Path:
    """`path` as the user would name it: from the current folder, where it lies under it."""
    name, here = str(path), os.getcwd().rstrip(os.sep) + os.sep  # noqa: PTH109 (text is far quicker)
    return Path(name[len(here) :]) if (name + os.sep).startswith(here) else path


def source(path: Path, line: int | None = None) -> Source:
    return Source(file=shown(path), line=line)


def input_error(path: Path, line: int | None, message: str) -> InputError:
    return InputError(Problem(source=source(path, line), message=message))


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    first_line: int = 1

    @cached_property
    def shown(self) -> Path:
        return shown(self.path)

    @cached_property
    def lines(self) -> list[str]:
        return re.split("[\n\x85\u2028\u2029]", self.text)  # The breaks that a YAML parser counts.

    def error(self, line: int | None, message: str) -> InputError:
        return input_error(self.path, line, message)


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    document: Document
    line: int
    """For a mapping's value, the line of its key. 0 where the parser keeps no lines."""
    bare: bool = False
    """A scalar with no quotes, which may so be a number, a boolean or null."""
    typed: str | None = None
    """The text as typed, where YAML found structure in what may be a sentence: `- Mentions: for_each`."""
    comment: str | None = None
    """What YAML cut from the end of a sentence as a comment, such as `#12`."""
    key: str = ""
    """The field that it is the value of, or an entry of."""

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in _NULLS

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.value, str)

    @property
    def mapping(self) -> "dict[str, Node]":
        """Its fields, or none: for a look at a file's shape before it is read."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def entries(self) -> "list[Node]":
        """Its entries. One value stands for a list of one, and null for an empty list."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.is_null else [self]

    @property
    def text(self) -> str:
        """Any text, as typed: `no` and `1.10` too."""
        if isinstance(self.value, str):
            return self.value
        if self.typed is None:
            raise self.wrong("text, in quotes if it holds a colon or starts with a bracket")
        return self.typed

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(entry.text for entry in self.entries)

    @property
    def words(self) -> str:
        """Its text, which must not be blank, without the white space around it."""
        if not self.text.strip():
            raise self.wrong("some text, or remove it")
        return self.text.strip()

    @property
    def source(self) -> Source:
        return Source(file=self.document.shown, line=self.line or None)

    def get(self, *names: str) -> "Node | None":
        """The first field that has one of these names, however it is spelled. Null counts as absent."""
        for key, node in self.mapping.items():
            if canonical(key) in names and not node.is_null:
                return node
        return None

    def with_fields(self, /, **fields: "Node") -> "Node":
        """A mapping in this node's place."""
        return Node(fields, self.document, self.line, key=self.key)

    def without(self, *keys: str) -> "Node":
        """This mapping, less these keys."""
        return self.with_fields(**{key: node for key, node in self.mapping.items() if key not in keys})

    def with_entries(self, *entries: "Node") -> "Node":
        """A list in this node's place."""
        return Node(list(entries), self.document, self.line, key=self.key)

    def with_text(self, text: str) -> "Node":
        """A text in this node's place."""
        return Node(text, self.document, self.line, key=self.key)

    def wrong(self, wanted: str) -> InputError:
        if isinstance(self.value, str):
            found = f'"{self.value[:60]}"' if self.value.strip() else "empty"
        else:
            found = "a list" if isinstance(self.value, list) else "a mapping"
        subject = f'"{self.key}"' if self.key else "this"
        return self.error(f"{subject} is {found}. Write {wanted}.")

    def error(self, message: str) -> InputError:
        return InputError(self.problem(message))

    def problem(self, message: str, severity: Literal["error", "warning"] = "error") -> Problem:
        if not self.line and self.key and f'"{self.key}"' not in message:
            message = f'in "{self.key}": {message}'
        return Problem(source=self.source, message=message, severity=severity)

    def data(self) -> Any:
        """Plain data with JSON's types, for free-form values such as a schema. `no` and `on` stay text."""
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        return _resolve(self.value) if self.bare else self.value


def _resolve(text: str) -> str | float | bool | None:
    if text in _NULLS:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = _NUMBER.fullmatch(text)
    if not number or not math.isfinite(float(text)):
        return text
    return float(text) if number[1] or number[2] else int(text)


def put(mapping: dict[str, Node], key: str, line: int, node: Node) -> None:
    """Add a field. A repeated key is refused, since one of its values would be lost."""
    if key in mapping:
        message = f'duplicate key "{key}", first on line {mapping[key].line}. Remove one, or join them.'
        raise node.document.error(line, message)
    node.key, node.line = key, line
    if isinstance(node.value, list):
        for entry in node.value:
            entry.key = key
    mapping[key] = node
