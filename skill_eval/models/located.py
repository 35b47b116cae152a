"""Values that remember their place in a file, and the validators that convert them.

A file's values reach pydantic as plain strings, lists and dicts that carry their node. So a field may have any
type, and an error's input says where the error is.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from pydantic import (
    BeforeValidator,
    ValidationInfo,
)

from skill_eval.errors import InputError
from skill_eval.models.base import Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node

if TYPE_CHECKING:
    from skill_eval.models.script import Script


class CaseFiles(Protocol):
    """Finds the files that a case names. Each method raises `InputError` at the node."""

    @property
    def folder(self) -> Path: ...

    def find_fixture(self, node: Node) -> Path: ...

    def find_input(self, node: Node) -> Path: ...

    def read_text(self, node: Node) -> str: ...

    def read_tree(self, node: Node) -> Node: ...

    def read_script(self, node: Node) -> "Script":
        """The command, pointed at the scripts beside the case."""


@dataclass(frozen=True)
class ValidationContext:
    """What a validator finds in `info.context` while a file is parsed."""

    log: Diagnostics
    files: CaseFiles | None = None
    base: Path | None = None
    """The folder that relative paths start from, if it is not that of the file that names them."""


class Located:
    """A value from a file."""

    node: Node


class _Text(Located, str): ...


class _List(Located, list[Any]): ...


class _Mapping(Located, dict[str, Any]): ...


def locate(node: Node) -> Located:
    value: Located
    if isinstance(node.value, dict):
        value = _Mapping({key: locate(entry) for key, entry in node.value.items()})
    elif isinstance(node.value, list):
        value = _List(locate(entry) for entry in node.value)
    else:
        value = _Text(node.value)
    value.node = node
    return value


class InvalidError(ValueError):
    """Raised by a validator, with the cause and the fix. It is reported where the value stands."""

    problems: tuple[Problem, ...] | None = None

    @classmethod
    def of(cls, error: InputError) -> Self:
        """For problems that know their own place."""
        invalid = cls(str(error))
        invalid.problems = error.problems
        return invalid


@contextmanager
def as_validation_error() -> Iterator[None]:
    """pydantic goes on to the other fields only after a `ValueError`."""
    try:
        yield
    except InputError as error:
        raise InvalidError.of(error) from None


def from_file(read: Callable[[Node], Any]) -> BeforeValidator:
    """Converts a value that comes from a file, and leaves one from code alone. `read` raises `InputError`."""
    return from_case_files(lambda node, files: read(node), needs_files=False)


def from_case_files(read: Callable[[Node, Any], Any], needs_files: bool = True) -> BeforeValidator:
    """As `from_file`, for a value that may name another file. `read` also gets the `CaseFiles`."""

    def validate(value: Any, info: ValidationInfo[ValidationContext]) -> Any:
        if not isinstance(value, Located):
            return value
        if needs_files and info.context.files is None:
            return value.node.data()
        with as_validation_error():
            converted = read(value.node, info.context.files)
        return locate(converted) if isinstance(converted, Node) else converted

    return BeforeValidator(validate)


def from_base(read: Callable[[Node, Path | None], Any]) -> BeforeValidator:
    """As `from_file`, for a path. `read` also gets the `base` that was given to `parse`."""

    def validate(value: Any, info: ValidationInfo[ValidationContext]) -> Any:
        if not isinstance(value, Located):
            return value
        with as_validation_error():
            return read(value.node, info.context.base)

    return BeforeValidator(validate)
