"""Lets a pydantic model parse an eval file, and report each problem with its line, its cause and a fix.

The file's values reach pydantic as plain texts, lists and dicts that remember their node. So a field may have
any type, and an error's input says where the error is.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, cast, get_args

from pydantic import (
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
)
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from skill_eval.errors import InputError
from skill_eval.models.base import FrozenModel, Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, nearest

if TYPE_CHECKING:
    from skill_eval.models.script import Script

UnknownKeys = Literal["error", "warning", "ignore"]

_WANTED = {
    "string": "text, in quotes if it holds a colon or starts with a bracket",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping of names to values",
    "model": "a mapping of fields, as name: value",
}
"""What to write, by the first word of pydantic's error type."""


class InFile(Enum):
    """Marks a field, as in `Annotated[str, InFile.REQUIRED]`."""

    REQUIRED = "required"
    """A file must give it. Its default only lets the rest of an invalid file load."""
    OPTIONAL = "optional"
    """A file may leave it out, since `long_form` then fills it in."""
    NULLABLE = "nullable"
    """Null is a value of it. For any other field, null counts as absent."""
    OR_FILE = "or file"
    """A file may give its text as `NAME_file: path` instead."""
    NEVER = "never"
    """It is worked out, and no file can give it."""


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


class FileModel(FrozenModel):
    """Keys match whatever their case, dashes or underscores. A field's alias is its name in a file."""

    model_config = ConfigDict(validate_by_name=True)

    spellings: ClassVar[Mapping[str, str]] = {}
    """Other names that files use, in snake case, each with the field's own name in a file."""
    shorthand: ClassVar[str | None] = None
    """The field that a value alone stands for."""
    ignored: ClassVar[tuple[str, ...]] = ()
    """Keys that are known and change nothing."""
    unknown_keys: ClassVar[UnknownKeys] = "warning"
    """A near miss of a known key is an error under "warning" too."""

    @classmethod
    def parse(
        cls, node: Node, log: Diagnostics, files: CaseFiles | None = None, base: Path | None = None
    ) -> Self | None:
        """Never raises. A bad field is logged and left at its default; None if it has no default."""
        try:
            return cls.model_validate(locate(node), context=ValidationContext(log, files, base))
        except ValidationError as error:
            log.add(*_problems(error, node))
            return None

    @classmethod
    def long_form(cls, node: Node) -> Node:
        """The mapping that `node` stands for."""
        if cls.shorthand and not isinstance(node.value, dict):
            return Node({cls.shorthand: node}, node.document, node.line, key=node.key)
        return node

    @classmethod
    def field_for(cls, key: str) -> str | None:
        """The field that a file's key names."""
        return _fields_by_key(cls).get(canonical(key))

    @classmethod
    def file_keys(cls) -> list[str]:
        """The keys that a file may give, in their usual spelling."""
        keys = list(cls.ignored)
        for name, field in cls.model_fields.items():
            if InFile.NEVER not in field.metadata:
                keys.append(field.alias or name)
            if InFile.OR_FILE in field.metadata:
                keys.append(f"{field.alias or name}_file")
        return sorted(keys)

    @classmethod
    def find(cls, node: Node, name: str) -> Node | None:
        """The value that a mapping gives a field, under any of its spellings."""
        for key, value in node.mapping.items():
            if cls.field_for(key) == name and not _is_absent(value, cls.model_fields[name]):
                return value
        return None

    def stated(self) -> dict[str, Any]:
        """The fields that were given."""
        return {name: value for name, value in self if name in self.model_fields_set}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> CoreSchema:
        # Outside the model's own validators, so that their errors get a line too.
        inner: Any = dict(handler.resolve_ref_schema(handler(source)))
        if inner["type"] == "function-wrap" and inner["function"]["function"] == cls._validate:
            return cast(CoreSchema, inner)  # pydantic gave back what was built for this class before.
        reference = inner.pop("ref", None)
        return core_schema.with_info_wrap_validator_function(cls._validate, inner, ref=reference)

    @classmethod
    def _validate(cls, value: Any, build: ValidatorFunctionWrapHandler, info: ValidationInfo[Any]) -> Any:
        if not isinstance(value, Located):
            if cls.shorthand and isinstance(value, str | list | tuple | Path):
                value = {cls.shorthand: value}
            return build(value)
        with as_validation_error():
            node = cls.long_form(value.node)
            require_mapping(node)
        log: Diagnostics = info.context.log
        given = _match_keys(cls, _with_texts_of_files(cls, node, info.context), log)
        try:
            return build(given)
        except ValidationError as error:
            problems = _problems(error, node)
            bad_keys = {details["loc"][0] for details in error.errors() if details["loc"]}
        log.add(*problems)
        try:
            return build({key: entry for key, entry in given.items() if key not in bad_keys})
        except ValidationError:
            # Whatever is wrong now follows from what has been logged.
            raise InvalidError.of(InputError(*problems)) from None


def require_mapping(node: Node) -> None:
    """Raises `InputError` unless it is a mapping. Null counts as an empty one."""
    if not isinstance(node.value, dict) and not node.is_null:
        raise node.wrong(_WANTED["model"])


@cache
def _fields_by_key(model: type[FileModel]) -> dict[str, str]:
    fields = {}
    for name, field in model.model_fields.items():
        if InFile.NEVER not in field.metadata:
            fields[canonical(field.alias or name)] = name
    others = {spelling: fields[key] for spelling, key in model.spellings.items() if key in fields}
    return others | fields


def _is_absent(node: Node, field: FieldInfo) -> bool:
    return node.is_null and InFile.NULLABLE not in field.metadata


def _with_texts_of_files(model: type[FileModel], node: Node, context: ValidationContext) -> Node:
    """`node`, with the text that each `NAME_file` names as the value of `NAME`."""
    for name in _readable_from_files(model):
        path = node.get(f"{name}_file")
        if path and context.files:
            with context.log.catching():
                text = path.with_text(context.files.read_text(path))
                others = {key: value for key, value in node.mapping.items() if model.field_for(key) != name}
                node = node.with_fields(**others, **{name: text})
    return node


@cache
def _readable_from_files(model: type[FileModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if InFile.OR_FILE in field.metadata]


def _match_keys(model: type[FileModel], node: Node, log: Diagnostics) -> dict[str, Any]:
    """The node's values, by the names that pydantic expects."""
    fields = model.model_fields
    found: dict[str, Node] = {}
    unknown: list[str] = []
    for key, entry in node.mapping.items():
        name = model.field_for(key)
        if name is None:
            if _report_unknown(model, key, entry, log):
                unknown.append(key)
        elif _is_absent(entry, fields[name]):
            continue
        elif name not in found:
            found[name] = entry if entry.key else replace(entry, key=key)
        elif entry.data() != found[name].data():
            log.error(entry, f'"{key}" and "{found[name].key}" are the same field. Keep one.')
    for name in _required(model):
        key = fields[name].alias or name
        # A typo of its name has been reported already.
        if name not in found and not any(nearest(other, [key]) for other in unknown):
            log.error(node, f'"{key}" is missing. Add it.')
    return {
        fields[name].alias or name: entry.data() if name in _free_form(model) else locate(entry)
        for name, entry in found.items()
    }


@cache
def _required(model: type[FileModel]) -> list[str]:
    fields = model.model_fields.items()
    return [name for name, field in fields if field.is_required() or InFile.REQUIRED in field.metadata]


@cache
def _free_form(model: type[FileModel]) -> set[str]:
    """Fields such as `list[Any]`, whose texts pydantic would never turn into numbers or booleans."""

    def holds_any(annotation: Any) -> bool:
        if hasattr(annotation, "__metadata__"):  # It has a validator of its own.
            return False
        return annotation in (Any, object, dict, list) or any(map(holds_any, get_args(annotation)))

    fields = model.model_fields.items()
    return {name for name, field in fields if not field.metadata and holds_any(field.annotation)}


def _report_unknown(model: type[FileModel], key: str, node: Node, log: Diagnostics) -> bool:
    """Whether the key was reported."""
    known = model.file_keys()
    if model.unknown_keys == "ignore" or canonical(key) in map(canonical, known):
        return False
    others = [spelling for spelling in model.spellings if model.field_for(spelling)]
    if model.unknown_keys == "error" and not nearest(key, known + others):
        log.error(node, f'unknown field "{key}". Use one of: {", ".join(known)}.')
    else:
        report_unknown_key(key, node, known + others, log)
    return True


def report_unknown_key(key: str, node: Node, known: Iterable[str], log: Diagnostics) -> None:
    """A near miss of a known key is an error, since its author counts on it. Any other is a warning."""
    if meant := nearest(key, known):
        log.error(node, f'unknown field "{key}". Did you mean "{meant}"?')
    else:
        log.warn(node, f'unknown field "{key}" has no effect. Remove it, or make it a comment.')


def _problems(error: ValidationError, parent: Node) -> tuple[Problem, ...]:
    problems: list[Problem] = []
    seen = set()
    for details in error.errors():
        value = details["input"]
        node = value.node if isinstance(value, Located) else _follow(parent, details["loc"])
        # A union gives an error for each of its members.
        if id(node) not in seen or isinstance(details.get("ctx", {}).get("error"), InvalidError):
            problems += _describe(details, node)
        seen.add(id(node))
    return tuple(problems)


def _follow(node: Node, path: tuple[int | str, ...]) -> Node:
    """Where a value stood that a validator has since replaced."""
    for step in path:
        node = node.get(str(step)) or node
    return node


def _describe(details: ErrorDetails, node: Node) -> tuple[Problem, ...]:
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, InvalidError):
        return node.error(str(cause)).problems if cause.problems is None else cause.problems
    if details["type"] == "default_factory_not_called":  # It follows from another error.
        return ()
    if details["type"] == "extra_forbidden":  # Of a plain model inside a `FileModel`.
        return node.error(f'unknown field "{details["loc"][-1]}". Remove it, or fix its name.').problems
    if details["type"] == "missing":
        # `_match_keys` reports these for a `FileModel`, but not for a plain model inside one.
        is_reported = len(details["loc"]) == 1
        return () if is_reported else node.error(f'"{details["loc"][-1]}" is missing. Add it.').problems
    if cause is not None:
        return node.error(f'"{node.key}": {str(cause).removesuffix(".")}.').problems
    kind, _, detail = details["type"].partition("_")
    if kind in _WANTED and detail in ("type", "parsing", "from_float"):
        return node.wrong(_WANTED[kind]).problems
    if details["type"] == "literal_error":
        options = re.findall(r"'(.*?)'", details["ctx"]["expected"])
        return node.wrong(f"one of: {', '.join(options) or details['ctx']['expected']}").problems
    if details["msg"].startswith("Input should be "):
        return node.wrong(details["msg"].replace("Input should be", "a value that is")).problems
    return node.error(f'"{node.key}" is invalid: {details["msg"]}.').problems
