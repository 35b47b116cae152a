"""The base of every model that is parsed from an eval file: which keys it takes, and how each is matched."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, cast, get_args

from pydantic import (
    ConfigDict,
    GetCoreSchemaHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
)
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, core_schema

from skill_eval.errors import InputError
from skill_eval.models.base import FrozenModel
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.located import (
    CaseFiles,
    InvalidError,
    Located,
    ValidationContext,
    as_validation_error,
    locate,
)
from skill_eval.models.spelling import canonical, nearest
from skill_eval.models.statements import asks_for_grading
from skill_eval.models.validation_errors import EXPECTED_BY_TYPE, to_problems

UnknownKeys = Literal["error", "warning", "ignore"]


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
        whole = Located()
        whole.node = node  # `_validate` locates its fields, one by one.
        try:
            return cls.model_validate(whole, context=ValidationContext(log, files, base))
        except ValidationError as error:
            log.add(*to_problems(error, node))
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
        return {name: getattr(self, name) for name in self.model_fields_set}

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
        given = _match_keys(cls, _inline_file_texts(cls, node, info.context), log)
        try:
            return build(given)
        except ValidationError as error:
            problems = to_problems(error, node)
            bad_keys = {details["loc"][0] for details in error.errors() if details["loc"]}
        log.add(*problems)
        # Built again without the bad fields, so that the rest of the file still loads and is checked.
        try:
            return build({key: entry for key, entry in given.items() if key not in bad_keys})
        except ValidationError:
            # Whatever is wrong now follows from what has been logged.
            raise InvalidError.of(InputError(*problems)) from None


def require_mapping(node: Node) -> None:
    """Raises `InputError` unless it is a mapping. Null counts as an empty one."""
    if not isinstance(node.value, dict) and not node.is_null:
        raise node.wrong(EXPECTED_BY_TYPE["model"])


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


def _inline_file_texts(model: type[FileModel], node: Node, context: ValidationContext) -> Node:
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
    for name in _required_fields(model):
        key = fields[name].alias or name
        # A typo of its name has been reported already.
        if name not in found and not any(nearest(other, [key]) for other in unknown):
            log.error(node, f'"{key}" is missing. Add it.')
    values: dict[str, Any] = {}
    for name, entry in found.items():
        is_free_form = name in _free_form_fields(model)
        values[fields[name].alias or name] = entry.data() if is_free_form else locate(entry)
    return values


@cache
def _required_fields(model: type[FileModel]) -> list[str]:
    fields = model.model_fields.items()
    return [name for name, field in fields if field.is_required() or InFile.REQUIRED in field.metadata]


@cache
def _free_form_fields(model: type[FileModel]) -> set[str]:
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
    elif asks_for_grading(key, node):
        fix = 'Write it as criteria or checks of a case, or move it under "notes".'
        log.warn_ungraded(node, key, f'unknown field "{key}" has no effect, and is not graded. {fix}')
    else:
        log.warn(node, f'unknown field "{key}" has no effect. Remove it, or make it a comment.')
